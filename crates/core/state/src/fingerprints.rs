//! Short hashes of the inputs that a state was made from. They tell which inputs have changed since, and
//! are too short to tell what any of them was.

use std::num::NonZeroU16;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

/// What the stored text starts with. Another way to hash needs another prefix.
const PREFIX: &str = "1:";

/// Stands for an input that some objects follow and others do not. It matches no fingerprint.
const UNSETTLED: u16 = 0;

/// The hash of an input's name, and a fingerprint of what it held, for each input. They are sorted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprints(Arc<[(u32, u16)]>);

impl FromIterator<(u32, NonZeroU16)> for Fingerprints {
    fn from_iter<I: IntoIterator<Item = (u32, NonZeroU16)>>(entries: I) -> Self {
        Self::sorted(entries.into_iter().map(|(key, print)| (key, print.get())).collect())
    }
}

impl Fingerprints {
    fn sorted(mut entries: Vec<(u32, u16)>) -> Self {
        entries.sort_unstable();
        entries.dedup();
        Self(entries.into())
    }

    /// Whether there was such an input.
    pub fn has(&self, key: u32) -> bool {
        self.0.binary_search_by_key(&key, |(key, _)| *key).is_ok()
    }

    /// Whether there was such an input, and it had this fingerprint.
    pub fn matches(&self, key: u32, print: NonZeroU16) -> bool {
        self.0.binary_search(&(key, print.get())).is_ok()
    }

    /// Returns what holds after an apply that went only part of the way to `goal`: an input that
    /// differs there counts as changed, even if it is set back.
    #[must_use]
    pub fn part_way_to(&self, goal: &Self) -> Self {
        let entry = |kept @ &(key, _): &(u32, u16)| match goal.0.binary_search(kept) {
            Ok(_) => *kept,
            Err(_) => (key, UNSETTLED),
        };
        Self::sorted(self.0.iter().map(entry).collect())
    }

    pub(crate) fn encode(&self) -> String {
        let bytes =
            |(key, print): &(u32, u16)| key.to_be_bytes().into_iter().chain(print.to_be_bytes());
        PREFIX.to_owned() + &BASE64_STANDARD.encode(Vec::from_iter(self.0.iter().flat_map(bytes)))
    }

    /// Reads a JSON string. Anything else counts as no fingerprints, since a state is whole without them.
    pub(crate) fn decode(json: &str) -> Option<Self> {
        let text: String = serde_json::from_str(json).ok()?;
        let bytes = BASE64_STANDARD.decode(text.strip_prefix(PREFIX)?).ok()?;
        let (entries, []) = bytes.as_chunks() else { return None };
        let entry = |&[a, b, c, d, e, f]: &[u8; 6]| {
            (u32::from_be_bytes([a, b, c, d]), u16::from_be_bytes([e, f]))
        };
        Some(Self::sorted(entries.iter().map(entry).collect()))
    }
}

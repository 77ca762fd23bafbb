//! The fingerprints of a root variable: one for its value, and one for each part near the top of that.

use std::num::NonZeroU16;

use orogen_state::Fingerprints;
use orogen_value::{Value, View};

use crate::hash::{Digest, Key};

/// The most parts of one variable that get a fingerprint of their own.
const MAX_PARTS: usize = 256;

/// Goes level by level, so that the outer parts get the room.
pub(crate) fn record(name: &str, value: &Value, out: &mut Vec<(Key, NonZeroU16)>) {
    let (mut parts, mut done) = (vec![(Key::of_variable(name), value)], 0);
    while let Some(&(key, value)) = parts.get(done) {
        done += 1;
        out.push((key, Digest::of(|it| it.value(value))));
        let children = value.children();
        if has_parts(value) && parts.len() + children.len() <= MAX_PARTS {
            out.push((key.shape(), Digest::of(|it| it.shape(value))));
            parts.extend(
                children.iter().enumerate().map(|(at, it)| (key.child(&name_at(value, at)), it)),
            );
        }
    }
}

/// The members of a set have no names that outlast a change.
fn has_parts(value: &Value) -> bool {
    matches!(value.view(), View::List(_) | View::Tuple(_) | View::Map(_) | View::Object(_))
}

fn name_at(value: &Value, at: usize) -> String {
    value.as_entries().map_or_else(|| at.to_string(), |entries| entries.keys()[at].to_string())
}

/// A root variable or a part of one, as it is now, beside its fingerprints.
#[derive(Clone, Copy)]
pub struct StoredVariable<'a> {
    stored: &'a Fingerprints,
    key: Key,
    /// There is none if the part is gone.
    value: Option<&'a Value>,
}

impl<'a> StoredVariable<'a> {
    /// Finds a variable's fingerprints, if it has any. `value` is the one that its module sees.
    pub fn find(stored: &'a Fingerprints, name: &str, value: &'a Value) -> Option<Self> {
        let key = Key::of_variable(name);
        (stored.has(key.0) && value.is_wholly_known()).then_some(Self {
            stored,
            key,
            value: Some(value),
        })
    }

    /// A number that tells it from other variables and parts.
    pub fn id(&self) -> u32 {
        self.key.0
    }

    /// Whether it has changed, come or gone.
    pub fn has_changed(&self) -> bool {
        match self.value {
            Some(value) => !self.stored.matches(self.key.0, Digest::of(|it| it.value(value))),
            None => self.stored.has(self.key.0),
        }
    }

    /// Whether its keys or its length have changed, if the fingerprints tell.
    pub fn has_changed_shape(&self) -> Option<bool> {
        let value = self.divided()?;
        Some(!self.stored.matches(self.key.shape().0, Digest::of(|it| it.shape(value))))
    }

    /// The part with this key or index, if the parts have fingerprints.
    pub fn part(&self, name: &str) -> Option<Self> {
        let whole = self.divided()?;
        let value = match whole.as_entries() {
            Some(entries) => entries.get(name),
            None => name.parse().ok().and_then(|at: usize| whole.children().get(at)),
        };
        Some(Self { key: self.key.child(name), value, ..*self })
    }

    /// All its parts, if they have fingerprints.
    pub fn parts(&self) -> Option<Vec<Self>> {
        let whole = self.divided()?;
        (0..whole.children().len()).map(|at| self.part(&name_at(whole, at))).collect()
    }

    fn divided(&self) -> Option<&'a Value> {
        self.value.filter(|value| has_parts(value) && self.stored.has(self.key.shape().0))
    }
}

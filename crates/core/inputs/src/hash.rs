//! The hashes that fingerprints are made of. They are stored, so they are the same on every platform, and a
//! change here needs a new prefix in [`orogen_state::Fingerprints`].

use std::num::NonZeroU16;

use orogen_config::Module;
use orogen_value::{Value, View};

/// The fingerprint of something of which it only matters that it is there.
pub(crate) const MARK: NonZeroU16 = NonZeroU16::MIN;

/// The hash of an input's name.
#[derive(Clone, Copy)]
pub(crate) struct Key(pub u32);

impl Key {
    pub fn of_module(module: &Module) -> Self {
        Self(0).child("module").child(&module.dir.replace('\\', "/"))
    }

    pub fn of_variable(name: &str) -> Self {
        Self(0).child("var").child(name)
    }

    pub fn child(self, name: &str) -> Self {
        let mut digest = Digest(crc32fast::Hasher::new_with_initial(self.0));
        digest.text(name);
        Self(digest.0.finalize())
    }

    pub fn element(self, index: usize) -> Self {
        self.child(&index.to_string())
    }

    /// The key for a module that has one fingerprint in all.
    pub fn whole(self) -> Self {
        self.child("\0whole")
    }

    /// The key that says that this input was there, and got no fingerprint.
    pub fn withheld(self) -> Self {
        self.child("\0withheld")
    }

    /// The key for which names or how many elements a value has.
    pub fn shape(self) -> Self {
        self.child("\0shape")
    }
}

/// A fingerprint that is being taken.
#[derive(Default)]
pub(crate) struct Digest(crc32fast::Hasher);

impl Digest {
    pub fn of(fill: impl FnOnce(&mut Self)) -> NonZeroU16 {
        let mut digest = Self::default();
        fill(&mut digest);
        digest.finish()
    }

    pub fn text(&mut self, text: &str) {
        self.number(text.len());
        self.0.update(text.as_bytes());
    }

    pub fn number(&mut self, number: usize) {
        self.0.update(&(number as u64).to_le_bytes());
    }

    pub fn value(&mut self, value: &Value) {
        match value.view() {
            View::Null => self.text("null"),
            View::Unknown => self.text("unknown"),
            View::Bool(it) => self.text(if it { "true" } else { "false" }),
            View::Number(number) => self.text(&number.to_string()),
            View::String(text) => ["\"", text].into_iter().for_each(|it| self.text(it)),
            _ => self.shape(value),
        }
        value.children().iter().for_each(|child| self.value(child));
    }

    pub fn shape(&mut self, value: &Value) {
        self.number(value.children().len());
        value.as_entries().iter().flat_map(|it| it.keys()).for_each(|key| self.text(key));
    }

    pub fn finish(self) -> NonZeroU16 {
        let hash = self.0.finalize();
        NonZeroU16::new((hash ^ hash >> 16) as u16).unwrap_or(MARK)
    }
}

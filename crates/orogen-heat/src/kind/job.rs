//! One action on one object.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::data::{Outcome, Text};

/// What a read observes of a property whose change has begun and has not ended well.
pub const UNDER_WAY: &str = "(being changed)";

/// What the state keeps of an object beside its properties and attributes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memory {
    /// The name that it has if its template gives none. No two objects share it.
    pub name: String,
    /// The ids that names stood for when they were first given, by `CONSTRAINT NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub found: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub notes: Map<String, Value>,
    /// The attributes that other resources have taken. The first release did not note them.
    pub taken: Option<BTreeSet<Text>>,
}

/// Another object of the same resource: the one that is being replaced, or one left by a failure.
pub struct Made {
    pub id: String,
    /// Whether it is someone else's, and must not be changed.
    pub is_external: bool,
    pub notes: Map<String, Value>,
}

/// What a job may ask of the run around it.
pub(crate) trait Surroundings {
    fn checkpoint(&self, job: &Job<'_>) -> Outcome<()>;
    fn pause(&self, length: Duration) -> Outcome<()>;
    fn claim(&self, candidates: &[String]) -> Option<String>;
    fn wants(&self, attribute: &str) -> bool;
}

/// Whatever a job has in `id` and `notes` when it ends is stored, even if it fails.
pub struct Job<'a> {
    /// Empty until the object exists.
    pub id: String,
    /// For an object whose template gives it no name.
    pub default_name: String,
    /// Converted, with defaults, and with ids in place of names.
    pub properties: Value,
    /// In an update, what they were.
    pub previous: Value,
    pub notes: Map<String, Value>,
    /// To be filled in by every action but a delete.
    pub attributes: Map<String, Value>,
    /// For a read to fill in: the updatable properties as they really are.
    pub observed: Map<String, Value>,
    /// For a read to set.
    pub is_gone: bool,
    /// In a delete, whether to keep a copy of the object's data.
    pub takes_snapshot: bool,
    pub others: Vec<Made>,
    pub(crate) surroundings: &'a dyn Surroundings,
}

impl Job<'_> {
    pub fn has_changed(&self, property: &str) -> bool {
        self.properties[property] != self.previous[property]
    }

    /// Whether the template reads this attribute. One that costs a request is fetched only then.
    pub fn wants(&self, attribute: &str) -> bool {
        self.surroundings.wants(attribute)
    }

    /// In a create, stores `id` and `notes` so that they outlive a kill.
    pub fn checkpoint(&self) -> Outcome<()> {
        self.surroundings.checkpoint(self)
    }

    /// Sleeps. It fails once the run is interrupted, or out of time.
    pub fn pause(&self, length: Duration) -> Outcome<()> {
        self.surroundings.pause(length)
    }

    /// For a create whose answer was lost: takes one of the objects that it may have made.
    /// If there are more of them than lost answers, one is someone else's: it warns, and takes none.
    pub fn claim(&self, candidates: &[String]) -> Option<String> {
        self.surroundings.claim(candidates)
    }
}

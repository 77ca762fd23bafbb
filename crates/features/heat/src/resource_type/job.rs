//! One action on one object, as the driver of its type sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ResourceType;
use crate::data::{Outcome, Text};

/// The value that a read reports for a property whose change has begun and has not ended well.
pub const UNDER_WAY: &str = "(being changed)";

/// The note of an object whose update has begun and has not ended well. The next run updates it again, even if its
/// properties are back to what they were.
pub const UNSETTLED: &str = "unsettled";

/// What the state keeps of an object beside its properties and attributes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PrivateData {
    /// The object's name if its template gives none. No two objects share it.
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
pub struct OtherObject {
    pub id: String,
    pub notes: Map<String, Value>,
}

/// Where a resource stands in its stack.
pub struct Place {
    /// The resource's key in its template.
    pub name: String,
    /// The name and id of the stack, or of the nested stack, as `NAME/ID`. It is `None` once no template has the resource.
    pub stack: Option<String>,
}

/// What a job may ask of the run around it.
pub(crate) trait JobRunner {
    fn checkpoint(&self, job: &Job<'_>) -> Outcome<()>;
    fn pause(&self, length: Duration) -> Outcome<()>;
    fn claim(&self, candidates: &[String]) -> Option<String>;
    fn wants(&self, attribute: &str) -> bool;
    fn notes_of(&self, id: &str) -> Option<Map<String, Value>>;
    fn software_config(&self, id: &str) -> Option<Value>;
    fn place(&self) -> Place;
}

/// One action on one object: what a driver is given, and what it fills in. Whatever is in `id` and
/// `notes` when the job ends is stored, even if it fails.
pub struct Job<'a> {
    pub kind: &'static ResourceType,
    /// The object's id, which is empty until the object exists.
    pub id: String,
    /// The name to give the object if its template gives none.
    pub default_name: String,
    /// The properties, converted, with defaults, and with ids in place of names.
    pub properties: Value,
    /// In an update, the properties as they were before.
    pub previous: Value,
    pub notes: Map<String, Value>,
    /// The object's attributes. Every action but a delete fills them in.
    pub attributes: Map<String, Value>,
    /// The updatable properties as they really are. A read fills them in.
    pub observed: Map<String, Value>,
    /// Whether the object no longer exists. A read sets this.
    pub is_gone: bool,
    /// In a delete, whether to keep a copy of the object's data.
    pub takes_snapshot: bool,
    /// The resource's other objects. External ones are left out, since they must not be changed.
    pub others: Vec<OtherObject>,
    pub(crate) runner: &'a dyn JobRunner,
}

impl Job<'_> {
    /// Whether an update gives this property another value.
    pub fn has_changed(&self, property: &str) -> bool {
        self.properties[property] != self.previous[property]
    }

    /// Whether the template reads this attribute. One that costs a request is fetched only then.
    pub fn wants(&self, attribute: &str) -> bool {
        self.runner.wants(attribute)
    }

    /// Returns the notes of the stack's object with this id.
    pub fn notes_of(&self, id: &str) -> Option<Map<String, Value>> {
        self.runner.notes_of(id)
    }

    /// Returns the stack's software config with this id: its `name`, `group`, `config`, `options`, `inputs` and `outputs`.
    pub fn software_config(&self, id: &str) -> Option<Value> {
        self.runner.software_config(id)
    }

    /// Returns where the resource stands in its stack.
    pub fn place(&self) -> Place {
        self.runner.place()
    }

    /// In a create, stores `id` and `notes` so that they outlive a kill.
    pub fn checkpoint(&self) -> Outcome<()> {
        self.runner.checkpoint(self)
    }

    /// Sleeps, and fails once the run is interrupted or out of time.
    pub fn pause(&self, length: Duration) -> Outcome<()> {
        self.runner.pause(length)
    }

    /// Adopts one of the objects that a create may have made, if its answer was lost. If there are
    /// more candidates than lost answers, one is someone else's: it then warns, and adopts none.
    pub fn claim(&self, candidates: &[String]) -> Option<String> {
        self.runner.claim(candidates)
    }
}

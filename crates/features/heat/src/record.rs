//! What is kept of a stack beside its objects. It travels in the stack's state, as one sensitive
//! output that holds JSON, so every backend stores, locks and encrypts it with the rest.

use std::collections::{BTreeMap, HashMap};

use orogen_state::{OutputState, State};
use orogen_syntax::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::codes;
use crate::data::Data;
use crate::definition::Definition;
use crate::scaling::Group;
use crate::template::choices;
use crate::unfinished::Unfinished;

const OUTPUT: &str = "orogen_stack";
const FORMAT: u32 = 1;
const MAX_EVENTS: usize = 1000;

/// What is stored about a stack beside its state: its definition, status, resources, outputs and
/// events.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    format: u32,
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub status: Status,
    pub created: String,
    pub updated: Option<String>,
    pub rolls_back: bool,
    pub timeout_minutes: Option<u64>,
    pub tags: Vec<String>,
    pub definition: Definition,
    pub parameters: Vec<Parameter>,
    pub resources: Vec<Entry>,
    /// The members that each group has dropped, by the group's path.
    pub(crate) removed: BTreeMap<String, Vec<String>>,
    /// The scaling groups, by their paths.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) groups: BTreeMap<String, Group>,
    /// The state in which each alarm was last seen, by its id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) alarms: BTreeMap<String, String>,
    /// The objects that the next update replaces: each one's id, by its address.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unhealthy: BTreeMap<String, String>,
    pub outputs: Vec<Output>,
    /// The latest events, oldest first.
    pub events: Vec<Event>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unfinished: Unfinished,
    /// The first release did not write this. A failed update of its left drift in the state, unmarked.
    #[serde(default)]
    pub(crate) keeps_drift_out: bool,
}

/// The name and id of a nested stack or a group.
#[derive(Clone, Serialize, Deserialize)]
pub struct NestedIdentity {
    pub name: String,
    pub id: String,
}

/// The status of a stack or a resource, with its reason.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Status {
    /// Heat's name for the status, such as `CREATE_COMPLETE`.
    pub name: String,
    pub reason: String,
}

/// The value that one of the stack's parameters has.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    /// The parameter's type, as the CloudFormation form spells it.
    #[serde(rename = "type")]
    pub type_name: String,
    pub label: Option<String>,
    pub description: Option<String>,
    pub default: Option<Data>,
    pub is_hidden: bool,
    pub value: Data,
}

/// One resource in the stack's list, at any depth.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    /// The resource's path, such as `group/0/server`.
    pub path: String,
    /// The resource's address in the state.
    pub address: String,
    pub stack_name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The resource's id, which is empty until it is made. People are shown [`Entry::public_id`].
    pub(crate) id: String,
    /// The first release did not write this.
    #[serde(default)]
    pub(crate) has_secret_id: Option<bool>,
    #[serde(default, skip_serializing_if = "IdSource::is_own")]
    pub(crate) id_source: IdSource,
    /// The keys of the resources of its template that it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// The name and id of the stack that it holds, if it is a nested template or a group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nested: Option<NestedIdentity>,
    pub status: Status,
    pub updated: String,
}

impl Entry {
    /// Whether it has failed, or has not been made.
    pub(crate) fn is_unsound(&self) -> bool {
        let status = self.status.name.as_str();
        status.ends_with("FAILED") || matches!(status, "INIT_COMPLETE" | "CREATE_IN_PROGRESS")
    }

    /// Whether it is the resource at `path`, or is inside that.
    pub fn is_within(&self, path: &str) -> bool {
        is_within(&self.path, path)
    }

    /// Returns the id, unless it is a secret.
    pub fn public_id(&self) -> Option<&str> {
        (self.id.is_empty() || self.has_secret_id == Some(false)).then_some(&self.id)
    }
}

/// How a resource's id follows from the state, for when no template is at hand.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum IdSource {
    #[default]
    Own,
    /// A nested stack's id, which is not that of the object that stands for it.
    Given(String),
    /// The id of the object at this address, which a nested template gives as its `OS::stack_id`.
    Object(String),
    /// Only the template can tell.
    Computed,
}

impl IdSource {
    fn is_own(&self) -> bool {
        matches!(self, Self::Own)
    }
}

/// One output of the stack.
#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    pub key: String,
    pub description: Option<String>,
    pub value: Data,
    pub error: Option<String>,
}

/// A change of the status of the stack or of one resource.
#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    pub id: String,
    pub time: String,
    /// The path of the resource, which is empty for the stack itself.
    pub path: String,
    pub status: Status,
}

/// Whether the resource at `path` is the one at `outer`, or is inside that.
pub(crate) fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn now() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

impl Event {
    /// Makes an event that happens now.
    pub fn now(path: &str, name: String, reason: &str) -> Self {
        let status = Status { name, reason: reason.to_owned() };
        Self { id: uuid::Uuid::new_v4().to_string(), time: now(), path: path.to_owned(), status }
    }
}

impl Record {
    /// Makes the record of a new stack.
    pub fn new(name: &str) -> Self {
        let id = uuid::Uuid::new_v4().to_string();
        let (name, created) = (name.to_owned(), now());
        Self { format: FORMAT, id, name, created, keeps_drift_out: true, ..Self::default() }
    }

    /// Whether the stack's objects may have drifted values where those of its template should be.
    pub fn may_hold_drift(&self) -> bool {
        !self.keeps_drift_out
    }

    /// Takes the record out of a state, which is then the engine's alone. `None` if it has none.
    pub fn take(state: &mut State) -> Result<Option<Self>, Diagnostic> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let Some(output) = state.outputs.remove(OUTPUT) else {
            return Ok(None);
        };
        let text = output.value.as_str().unwrap_or_default();
        let detail = match serde_json::from_str(text) {
            Ok(Versioned { format }) if format > FORMAT => format!(
                "It is stored in format {format}, and this orogen reads up to {FORMAT}. Use a newer orogen."
            ),
            _ => match serde_json::from_str::<Self>(text) {
                Ok(mut record) => {
                    record.settle_old_fields();
                    return Ok(Some(record));
                }
                Err(_) => format!(
                    "The output {OUTPUT} of its state is damaged. Restore the state from a backup."
                ),
            },
        };
        Err(Diagnostic::error(codes::UNREADABLE_STACK, detail))
    }

    /// Fills in what a record of the first release lacks, while its status and parameters still tell.
    fn settle_old_fields(&mut self) {
        self.keeps_drift_out |= self.status.name.ends_with("_COMPLETE");
        let hidden = self.parameters.iter().filter(|it| it.is_hidden);
        let hidden: Vec<_> = hidden.flat_map(|it| it.value.texts()).collect();
        for entry in &mut self.resources {
            // An id that a nested template has worked out may come from any secret.
            let is_worked_out = matches!(entry.id_source, IdSource::Given(_) | IdSource::Computed)
                && uuid::Uuid::try_parse(&entry.id).is_err();
            let has_hidden_part = || hidden.iter().any(|text| entry.id.contains(text.as_str()));
            entry.has_secret_id =
                entry.has_secret_id.or_else(|| Some(is_worked_out || has_hidden_part()));
        }
    }

    /// Returns the resource with this path, such as `group/0`.
    pub fn resource(&self, path: &str) -> Result<&Entry, Diagnostic> {
        self.resources.iter().find(|it| it.path == path).ok_or_else(|| {
            let hint = choices(path, self.resources.iter().map(|it| it.path.as_str()));
            let detail = format!("The stack {:?} has no resource {path:?}.{hint}", self.name);
            Diagnostic::error(codes::UNKNOWN_RESOURCE, detail)
        })
    }

    /// Returns `state` with this record in it.
    pub fn put_in(&self, state: &State) -> State {
        // ASCII, because the state keeps its strings in a normal form and the files must not change.
        let output = OutputState::new(Data::of_serde(self).to_json().into(), true);
        let mut state = state.clone();
        state.outputs.insert(OUTPUT.into(), output);
        state
    }

    /// Adds events, each of which gives its resource or the stack a status.
    pub fn add_events(&mut self, events: impl IntoIterator<Item = Event>) {
        let first = self.events.len();
        self.events.extend(events);
        let mut latest: HashMap<&str, &Event> = HashMap::new();
        for event in &self.events[first..] {
            // The old object of a replacement is deleted last, which says nothing of the resource.
            let is_tidying =
                event.status.name.starts_with("DELETE") && !event.status.name.ends_with("FAILED");
            if (!is_tidying || event.path.is_empty()) && !event.status.name.starts_with("SIGNAL") {
                latest.insert(&event.path, event);
            }
        }
        for entry in &mut self.resources {
            if let Some(event) = latest.get(entry.path.as_str()) {
                (entry.status, entry.updated) = (event.status.clone(), event.time.clone());
            }
        }
        if let Some(event) = latest.get("") {
            self.status = event.status.clone();
            if !["ADOPT", "CHECK", "CREATE"].iter().any(|it| event.status.name.starts_with(it)) {
                self.updated = Some(event.time.clone());
            }
        }
        self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
    }

    /// Whether a run is at work on the stack, or was killed.
    pub fn is_in_progress(&self) -> bool {
        // A group is scaled without a change of the stack's own status.
        let groups = self.resources.iter().filter(|it| self.groups.contains_key(&it.path));
        groups.map(|it| &it.status).chain([&self.status]).any(|it| it.name.ends_with("IN_PROGRESS"))
    }

    /// Brings the list up to date with a state that a killed run has left.
    pub fn catch_up(&mut self, state: &State) {
        if !self.is_in_progress() {
            return;
        }
        let objects = state
            .instances()
            .filter_map(|(addr, _, it)| Some((addr.to_string(), it.current.as_ref()?)));
        let objects: HashMap<_, _> = objects.collect();
        let id_at = |address: &String| objects.get(address).and_then(|it| it.attributes.id());
        for entry in &mut self.resources {
            let Some(object) = objects.get(&entry.address) else {
                if !std::mem::take(&mut entry.id).is_empty() {
                    entry.status.name = "DELETE_COMPLETE".into();
                }
                continue;
            };
            let id = match &entry.id_source {
                IdSource::Own => id_at(&entry.address),
                IdSource::Given(id) => Some(id.clone()),
                IdSource::Object(address) => id_at(address),
                IdSource::Computed => Some(entry.id.clone()),
            };
            entry.id = id.unwrap_or_default();
            if entry.status.name == "INIT_COMPLETE" {
                entry.status.name =
                    if object.tainted { "CREATE_IN_PROGRESS" } else { "CREATE_COMPLETE" }.into();
            }
        }
    }
}

//! The engine's events as a stack's: reported as they happen, and kept for its record.

use std::collections::HashMap;
use std::sync::Mutex;

use orogen_heat::{Event, Record};
use orogen_state::event::{self, Activity, Observer};
use orogen_syntax::Diagnostics;

use crate::Root;
use crate::memory::locked;

pub(super) struct Progress<'a> {
    root: &'a Root,
    stack_name: String,
    /// Resources' paths, by their addresses in the state.
    paths: HashMap<String, String>,
    events: Mutex<Vec<Event>>,
    /// Whether the run is real. One that only rehearses has no events.
    is_real: bool,
}

impl<'a> Progress<'a> {
    pub fn new(root: &'a Root, record: &Record, is_real: bool) -> Self {
        Self {
            root,
            stack_name: record.name.clone(),
            paths: record
                .resources
                .iter()
                .map(|it| (it.address.clone(), it.path.clone()))
                .collect(),
            events: Mutex::default(),
            is_real,
        }
    }

    /// `path` is empty for the stack itself.
    pub fn tell(&self, path: &str, status: String, reason: &str) {
        if !self.is_real {
            return;
        }
        let event = Event::now(path, status, reason);
        self.root.tell(crate::Event::Stack(&self.stack_name, &event));
        locked(&self.events).push(event);
    }

    /// The events since the last call. A failure gets its reason from `diagnostics`.
    pub fn take(&self, diagnostics: &Diagnostics) -> Vec<Event> {
        let mut events = std::mem::take(&mut *locked(&self.events));
        for error in diagnostics.errors() {
            let path = error.address.as_ref().and_then(|address| self.paths.get(address));
            let failed = events
                .iter_mut()
                .filter(|it| Some(&it.path) == path && it.status.name.ends_with("FAILED"));
            failed.for_each(|event| event.status.reason.clone_from(&error.detail));
        }
        events
    }
}

impl Observer for Progress<'_> {
    fn event(&self, event: event::Event<'_>) {
        use event::Event::{Ended, Started};
        let (addr, activity, stage, reason) = match event {
            Started { addr, activity, .. } => (addr, activity, "IN_PROGRESS", "state changed"),
            Ended { addr, activity, failed: false, .. } => {
                (addr, activity, "COMPLETE", "state changed")
            }
            Ended { addr, activity, .. } => (addr, activity, "FAILED", "see the error below"),
            _ => return,
        };
        let verb = match activity {
            Activity::Create => "CREATE",
            Activity::Update => "UPDATE",
            Activity::Delete => "DELETE",
            _ => return,
        };
        let address = addr.to_string();
        self.tell(self.paths.get(&address).unwrap_or(&address), format!("{verb}_{stage}"), reason);
    }
}

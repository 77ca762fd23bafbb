//! What is made of a run: the plan that people see, the stack's outputs, and the ids in its list.

use std::collections::{BTreeSet, HashMap};

use orogen_state::State;
use orogen_state::plan::{Action, Plan};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, Path, Value};

use super::Providers;
use super::object::{Object, stored_objects};
use crate::data::{Data, Field, Text};
use crate::error::Error;
use crate::lower::{Block, instance_address};
use crate::record::{Output, Record};
use crate::{codes, resource_type};

/// How many objects are read at once for the outputs.
const READERS: usize = 10;

/// How far a run has come when one of its applies ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It has failed, or more applies follow.
    Unfinished,
    /// It has done all that it set out to do, which was only a part of the stack.
    Part,
    Whole,
}

impl Providers {
    /// Returns the engine's diagnostics in a template's terms.
    pub fn explain(&self, mut diagnostics: Diagnostics) -> Diagnostics {
        let failures = std::mem::take(&mut *self.0.failures.lock());
        if !failures.is_empty() {
            diagnostics.retain(|it| !it.is(codes::FUNCTION_FAILED));
            diagnostics.extend(failures);
        }
        diagnostics.dedup();
        // Where one resource fails, the waits that then give up add nothing.
        let is_given_up = |it: &Diagnostic| it.detail == Error::GivenUp.sentence();
        diagnostics.sort_by_key(is_given_up);
        diagnostics
    }

    /// Brings the record's list up to date with `state`, and its outputs too if the run is finished.
    pub fn conclude(&self, record: &mut Record, state: &State, ending: Ending) -> Diagnostics {
        let is_finished = ending != Ending::Unfinished;
        let stack = &self.0.stack;
        let object = |(name, block): (&Text, &Block)| {
            let addr = instance_address(name, block.kind);
            Some((name.clone(), self.0.revive(block.kind, state.object(&addr, None)?)?))
        };
        let mut objects: HashMap<_, _> = stack.blocks.iter().filter_map(object).collect();
        if ending == Ending::Whole {
            record.unfinished.clear();
            record.unhealthy.clear();
        }
        if is_finished {
            let current = objects.values().map(Object::key).collect::<BTreeSet<_>>();
            record.unfinished.retain(|key, _| current.contains(key));
            record.start_cooldowns();
            self.refresh_for_outputs(&mut objects);
        }
        let read = |name: &Text, field: &Field| match (objects.get(name), field) {
            (None, _) => Data::Null,
            (Some(object), Field::Id) => object.field("id"),
            (Some(object), Field::Attribute(name)) => object.attribute(name),
        };

        let stored: BTreeSet<_> = state.instances().map(|(addr, ..)| addr.to_string()).collect();
        let declared: HashMap<_, _> =
            stack.entries().map(|it| it.address).zip(&stack.blocks).collect();
        let entries = &mut record.resources;
        entries.retain(|it| stored.contains(&it.address) || declared.contains_key(&it.address));
        for entry in entries {
            if let Some((name, block)) = declared.get(&entry.address) {
                let id = block.reference.data.resolve(&read).ok();
                let id = id.filter(|id| objects.contains_key(*name) && !id.is_null());
                entry.id = id.map(|id| id.to_python()).unwrap_or_default();
                entry.has_secret_id = Some(block.reference.is_secret);
            }
        }
        let mut warnings = Diagnostics::new();
        if is_finished {
            let outputs = stack.outputs.iter().map(|(key, output)| {
                let value = output.value.data.resolve(&read);
                let error = value.as_ref().err().inspect(|error| {
                    let summary = codes::NULL_OUTPUT.titled(format!("The output {key:?} is null"));
                    warnings.push(Diagnostic::warning(summary, &error.detail).at(error.span));
                });
                let error = error.map(|it| it.detail.clone());
                let (description, value) = (output.description.clone(), value.unwrap_or_default());
                Output { key: key.to_string(), description, value, error }
            });
            record.outputs = outputs.collect();
        }
        warnings
    }

    /// Later resources change the attributes of earlier ones: a subnet its network's, an address its server's.
    fn refresh_for_outputs(&self, objects: &mut HashMap<Text, Object>) {
        let reads = self.0.stack.outputs.values().flat_map(|output| output.value.data.reads());
        let wanted: BTreeSet<_> =
            reads.filter(|(_, field)| *field != Field::Id).map(|(name, _)| name).collect();
        let stale =
            objects.iter_mut().filter(|(name, it)| wanted.contains(*name) && !it.kind.is_local());
        let stale: Vec<_> = stale.map(|(_, object)| object).collect();
        let reads = orogen_platform::threads::map(&stale, READERS, |object| {
            self.0.run(resource_type::Action::Read, object, None, None)
        });
        for (object, read) in stale.into_iter().zip(reads).filter(|(_, read)| !read.is_gone) {
            *object = read.object;
        }
    }

    /// Reads each object of the stack, and gives the path of each that is unhealthy, with the reason.
    pub fn check(&self, state: &State) -> Result<HashMap<String, String>, Diagnostics> {
        let kinds = self.0.kinds.values().filter(|kind| !kind.is_local());
        let objects: Vec<_> = kinds.flat_map(|kind| stored_objects(state, kind)).collect();
        let reads = orogen_platform::threads::map(&objects, READERS, |object| {
            self.0.run(resource_type::Action::Read, object, None, None)
        });
        let (mut unhealthy, mut errors) = (HashMap::new(), Diagnostics::new());
        for read in reads {
            let (path, shown) = (read.object.path(), read.object.attribute("show"));
            let statuses = ["status", "provisioning_status"].map(|key| shown.get(key).to_python());
            let broken = statuses.iter().find(|it| it.to_lowercase().starts_with("error"));
            for problem in read.problems.iter().filter(|it| it.is_error()) {
                let summary = codes::UNREADABLE_STACK.titled(format!("Cannot check {path}"));
                errors.push(Diagnostic::error(summary, &problem.detail));
            }
            let reason = match broken {
                _ if read.is_gone => "Its object no longer exists".into(),
                Some(status) => format!("Its object has the status {status}"),
                None => continue,
            };
            unhealthy.insert(path, reason);
        }
        errors.into_result(unhealthy)
    }

    /// Returns the plan without what only the engine needs, and with all the drift that it puts
    /// right in sight.
    pub fn for_display(&self, plan: &Plan) -> Plan {
        let mut plan = plan.clone();
        plan.drift.retain(|_| self.0.settings.drift_rules.converges);
        for change in plan.changes.iter_mut().chain(&mut plan.drift) {
            let text = |name| change.before.get(name).and_then(Value::as_str);
            let is_kept =
                text("external_id").is_some() || text("deletion_policy") == Some("Retain");
            if change.action == Action::Delete && is_kept {
                change.action = Action::Forget;
            }
            let kind = self.0.kinds.get(change.addr.resource.type_name.as_str());
            let id_sources = [kind.and_then(|it| it.id_property), Some("external_id")];
            let is_secret_in = |value: &Value| {
                id_sources.iter().flatten().any(|it| value.get(it).is_some_and(Value::is_marked))
            };
            let has_secret_id = is_secret_in(&change.before) || is_secret_in(&change.after);
            let values = [&mut change.before, &mut change.after];
            for value in values.into_iter().filter(|it| !it.is_null()) {
                *value = value.with_entry("attributes", Value::NULL);
                if has_secret_id {
                    *value = value.with_marks_at(&[Path::new().attr("id")], Marks::SENSITIVE);
                }
            }
        }
        plan.drift.retain(|change| change.before != change.after);
        for change in plan.drift.iter_mut().filter(|it| it.action == Action::Forget) {
            change.action = Action::Delete;
        }
        plan.relevant_attributes =
            plan.drift.iter().map(|change| (change.addr.clone(), Path::new())).collect();
        plan
    }
}

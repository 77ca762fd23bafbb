//! Compares each object with the cloud.
//!
//! As in Heat, an update compares the new template with what the last one asked for. So the state keeps
//! the template's values, and takes on the cloud's only in order to converge.

use std::collections::BTreeSet;

use orogen_provider::{Answer, Problem, Remote};
use orogen_value::Value;

use super::Service;
use super::object::Object;
use super::perform::JobResult;
use super::plan::LookupPhase;
use crate::data::{Data, Field, Map, Text};
use crate::lower::Lowered;
use crate::resource_type::{Action, Property};
use crate::unfinished::{Correction, Unfinished, with_keys_of};

/// How a run detects drift, and what it does about it.
pub struct DriftRules {
    /// Whether drift is put right. Otherwise it is only reported.
    pub converges: bool,
    pub unfinished: Unfinished,
    /// For a state that [may hold drift](crate::Record::may_hold_drift), the template of its last run.
    pub last_template: Option<Lowered>,
}

/// How one object differs from what the stack made of it.
#[derive(Clone, Default)]
pub(super) struct Drift {
    pub is_gone: bool,
    /// The actual values of the properties that are left alone.
    pub properties: Map,
    /// The actual values of the attributes that other resources have taken, and keep.
    pub attributes: Map,
    pub corrections: Vec<Correction>,
}

impl Service {
    pub(super) fn refresh(&self, mut stored: Object) -> Answer<Remote> {
        if stored.kind.is_local() {
            return Answer::of(stored.remote());
        }
        let (rules, key) = (&self.settings.drift_rules, stored.key());
        let attempt = rules.unfinished.get(&key);
        for correction in attempt.iter().flat_map(|it| &it.corrections) {
            if stored.field(&correction.property) == correction.actual {
                stored.set(&correction.property, correction.asked.to_value());
            }
        }
        if let Some(template) = &rules.last_template
            && let Err(problems) = self.take_drift_out(&mut stored, template)
        {
            return Answer { value: None, problems };
        }

        let JobResult { mut object, observed, is_gone, problems } =
            self.run(Action::Read, &stored, None, None);
        if is_gone && (rules.converges || attempt.is_some()) {
            return Answer { value: Some(Value::null(stored.value.ty().clone()).into()), problems };
        }
        let mut drift = Drift { is_gone, ..Drift::default() };
        if is_gone {
            self.drift.lock().insert(key, drift);
            return Answer { value: Some(stored.remote()), problems };
        }
        let expected = Data::from(stored.properties());
        for (property, actual) in differences(&stored, &observed) {
            let name = property.name;
            let own = attempt.and_then(|it| it.explains(property, expected.get(name), &actual));
            own.iter().for_each(|own| object.set(name, own.to_value()));
            if own.as_ref() == Some(&actual) {
                continue;
            }
            if rules.converges {
                let asked = object.field(name);
                object.set(name, actual.to_value());
                drift.corrections.push(Correction { property: name.into(), actual, asked });
            } else {
                drift.properties.insert(name.into(), actual);
            }
        }
        if !rules.converges {
            drift.attributes = self.keep_taken_attributes(&stored, &mut object);
        }
        self.drift.lock().insert(key, drift);
        Answer { value: Some(object.remote()), problems }
    }

    /// The attributes of `object` that go into other resources' properties.
    pub(super) fn taken_attributes(&self, object: &Object) -> BTreeSet<Text> {
        let block = object.block_name();
        let names = object.kind.attributes.iter().chain(&["show"]).map(|name| Text::from(*name));
        let is_taken =
            |name: &Text| self.taken.contains(&(block.clone(), Field::Attribute(name.clone())));
        // A partial lowering has not come to all that take from it.
        let earlier = object.memory.taken.iter().flatten().filter(|_| self.stack.is_partial());
        names.filter(is_taken).chain(earlier.cloned()).collect()
    }

    /// Drift must not reach other resources through an attribute, where it could replace them. So one that
    /// they have taken keeps its stored value. Gives the actual values that are held back.
    fn keep_taken_attributes(&self, stored: &Object, fresh: &mut Object) -> Map {
        let (old, new) = (stored.field("attributes"), fresh.field("attributes"));
        let (mut attributes, mut held_back) =
            (new.as_map().cloned().unwrap_or_default(), Map::new());
        for name in self.taken_attributes(stored) {
            let (old, new) = (old.get(&name), new.get(&name));
            let was_taken =
                stored.memory.taken.as_ref().map_or(!old.is_null(), |all| all.contains(&name));
            if was_taken && old != new {
                attributes.insert(name.clone(), old.clone());
                held_back.insert(name, new.clone());
            }
        }
        fresh.set("attributes", Data::from(attributes).to_value());
        held_back
    }

    /// `old`, with each value that `new` asks for and that someone has given the object already.
    /// A template that catches up with a rebuild by hand must not rebuild the server again.
    pub(super) fn with_wanted_drift(&self, old: &Object, new: &Object) -> Object {
        let (mut old, wanted) = (old.clone(), new.properties());
        let drift = self.drift.lock().get(&old.key()).cloned().unwrap_or_default();
        for (name, actual) in &drift.properties {
            if !actual.is_collection() && wanted.get(name) == Some(actual) {
                old.set(name, actual.to_value());
            }
        }
        old
    }

    /// Where `stored` differs from the template of a failed run, that is either drift or a change that
    /// the run did not get to. Unless it is certainly the second, it is taken for drift, which harms nothing.
    fn take_drift_out(&self, stored: &mut Object, template: &Lowered) -> Result<(), Vec<Problem>> {
        let block = template.blocks.get(&stored.block_name());
        let Some(block) = block.filter(|it| it.kind == stored.kind) else {
            return Ok(());
        };
        let mut asked = stored.clone();
        for property in stored.kind.properties.iter().filter(|it| it.is_updatable) {
            let argument = block.arguments.iter().find(|it| it.name == property.name);
            let written = argument.map_or(&Data::Null, |it| &it.value);
            // The cloud answers with ids, so a name can only have come from a template.
            let is_certain = stored.field(property.name).is_null() || stored.has_name_in(property);
            if written.is_known() && !is_certain {
                asked.set(property.name, written.to_value());
            }
        }
        if asked.given() == stored.given() {
            return Ok(());
        }
        // The plan reports a name that is not found, if the new template still has it.
        self.look_up(&mut asked, LookupPhase::Planning).ok();
        let JobResult { observed, problems, .. } = self.run(Action::Read, &asked, None, None);
        if problems.iter().any(Problem::is_error) {
            return Err(problems);
        }
        for (property, _) in differences(&asked, &observed) {
            let written = asked.field(property.name);
            let value = match property.has_free_keys() {
                true => with_keys_of(&stored.field(property.name), &[&written]),
                false => written,
            };
            stored.set(property.name, value.to_value());
        }
        stored.memory.found.extend(asked.memory.found);
        Ok(())
    }
}

/// The properties that a read has found to differ from `object`'s, with their actual values.
fn differences(object: &Object, observed: &Data) -> Vec<(&'static Property, Data)> {
    let expected = object.properties();
    let differing = object.kind.properties.iter().filter_map(|property| {
        let actual = observed.as_map()?.get(property.name)?;
        // What a template leaves open is not its to keep.
        (expected.get(property.name)? != actual).then(|| (property, actual.clone()))
    });
    differing.filter(|_| !object.is_external()).collect()
}

//! Whether a change is an update or a replacement, and which attributes it leaves in doubt.

use orogen_provider::{Planned, Problem, Remote};
use orogen_value::{Path, Type, Value};

use super::Service;
use super::object::{Object, found_key};
use crate::data::Data;
use crate::resource_type::{Property, Siblings, with_ids};

/// When names are looked up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LookupPhase {
    /// The stack's own objects may not exist yet.
    Planning,
    Applying,
}

pub(super) fn planned(object: Remote, requires_replace: Vec<Path>) -> Planned {
    Planned { object, requires_replace, legacy_type_system: false }
}

impl Service {
    /// `new` is the configuration, with the memory of `prior`.
    pub(super) fn plan(&self, prior: Option<Object>, mut new: Object) -> Result<Planned, Problem> {
        let kind = new.kind;
        if !new.is_external() {
            if prior.as_ref().is_none_or(|prior| prior.region() != new.region()) {
                new.memory = Default::default();
            }
            self.look_up(&mut new, LookupPhase::Planning)?;
        }
        let Some(prior) = prior else {
            let id =
                new.text(kind.id_property.filter(|_| !new.is_external()).unwrap_or("external_id"));
            let id = id.filter(|it| !it.is_empty());
            new.set("id", id.map_or(Value::unknown(Type::String).not_null(), Value::from));
            new.set("attributes", Value::DYNAMIC);
            return Ok(planned(new.remote(), Vec::new()));
        };

        let (changed, after) = (prior.changes_to(&new), Data::from(new.properties()));
        let to_make = self.with_wanted_drift(&prior, &new).changes_to(&new);
        let replacing =
            to_make.iter().filter(|(it, _)| !it.is_updatable || (kind.replaces)(it.name, &after));
        let mut causes: Vec<_> = replacing.flat_map(|(it, _)| it.spellings()).collect();
        if new.text("external_id").is_some_and(|id| id != prior.id()) {
            causes.push("external_id");
        }
        if new.region() != prior.region() {
            causes.push("cloud_region");
        }
        if kind.has_outputs && self.changes_fixed_input(&prior, &after) {
            causes.extend(["config", "input_values"]);
        }

        let is_in_doubt = |attribute: &str| {
            let affects = |(it, _): &(&Property, Data)| {
                attribute == "show" || it.name == attribute || it.affects.contains(&attribute)
            };
            changed.iter().any(affects) || prior.is_unsettled()
        };
        let known = prior.value.get("attributes").and_then(Value::as_entries);
        let attributes = known.iter().flat_map(|entries| entries.iter()).map(|(name, value)| {
            (name.clone(), if is_in_doubt(name) { Value::DYNAMIC } else { value.clone() })
        });
        new.set("attributes", Value::object(attributes));
        new.set("id", prior.value.get("id").cloned().unwrap_or(Value::NULL));
        Ok(planned(new.remote(), causes.into_iter().map(|name| Path::new().attr(name)).collect()))
    }

    /// Whether a deployment gets another value for an input whose config says `replace_on_change`.
    fn changes_fixed_input(&self, prior: &Object, after: &Data) -> bool {
        let before = Data::from(prior.properties());
        let config = |properties: &Data| self.software_config(properties.get("config").as_str()?);
        let Some(old) = config(&before) else { return false };
        // A config that is yet to be made is known from its block.
        let block = self.stack.blocks.get(&prior.block_name());
        let planned = block.and_then(|it| self.stack.blocks.named_by(it.properties.get("config")));
        let new = planned.map(|it| it.properties.clone()).or(config(after)).unwrap_or(old.clone());
        let value = |properties: &Data, input: &Data| {
            let given = properties.get("input_values");
            let found = given.as_map().and_then(|it| it.get(input.get("name").as_str()?));
            found.unwrap_or(if given.is_later() { given } else { input.get("default") }).clone()
        };
        let mut fixed =
            new.get("inputs").items().iter().filter(|it| it.get("replace_on_change").is_truthy());
        fixed.any(|input| {
            let earlier =
                old.get("inputs").items().iter().find(|it| it.get("name") == input.get("name"));
            earlier.is_some_and(|earlier| value(&before, earlier) != value(after, input))
        })
    }

    /// Checks an object's properties, and adds the ids of the names in them to its memory.
    pub(super) fn look_up(&self, object: &mut Object, moment: LookupPhase) -> Result<(), Problem> {
        let kind = object.kind;
        let properties = kind.accept(&object.given()).map_err(|fault| {
            let path = fault.path.first().map(|name| Path::new().attr(name.as_str()));
            Problem { path, ..Problem::error("Invalid property", fault.sentence(kind.name)) }
        })?;
        let (earlier, cloud) = (std::mem::take(&mut object.memory.found), self.cloud_of(object));
        for property in kind.properties {
            let mut find = |constraint: &'static str, name: &str| {
                let key = found_key(constraint, name);
                let is_promised = moment == LookupPhase::Planning && self.promised.contains(name);
                let id = match earlier.get(&key) {
                    Some(id) => id.clone(),
                    None if self.ledger.has_id(name) || is_promised => name.to_owned(),
                    None => cloud.find(constraint, name)?,
                };
                if id != name {
                    object.memory.found.insert(key, id.clone());
                }
                Ok(id)
            };
            with_ids(property, properties.get(property.name), &mut find)
                .map_err(|why| self.problem(object, "Invalid property", &why).at(property.name))?;
        }
        Ok(())
    }
}

//! The starting point of a plan: the configuration, with what the provider chose before.

use std::collections::VecDeque;

use orogen_value::Value;
use orogen_value::schema::{Attribute, Block, Nesting};
use rustc_hash::FxHashMap;

use super::{Member, NULL, field, is_present, map_members};

/// Returns `config`, with each computed attribute that it leaves null taken from `prior`.
pub fn proposed_new(block: &Block, prior: &Value, config: &Value) -> Value {
    merge_object(block, prior, config)
}

/// Returns the value of a data source or ephemeral resource whose read is put off until apply.
pub fn planned_data(block: &Block, config: &Value) -> Value {
    merge_object(block, &Value::DYNAMIC, config)
}

/// An unknown `prior` is unknown throughout.
fn merge_object(block: &Block, prior: &Value, config: &Value) -> Value {
    if prior.is_null() || !is_present(config) || prior == config {
        return config.clone();
    }
    map_members(block, config, |name, member, config| {
        let before = if prior.is_known() { field(prior, name) } else { prior };
        match (member, member.nested()) {
            (Member::Attribute(attribute), _) if attribute.computed && config.is_null() => {
                if before.is_unknown() {
                    Value::unknown(attribute.ty.clone())
                } else if was_configured(attribute, before) {
                    config.clone()
                } else {
                    before.clone()
                }
            }
            (_, Some((nesting, inner))) => merge_nested(nesting, inner, before, config),
            (_, None) => config.clone(),
        }
    })
}

fn merge_nested(nesting: Nesting, block: &Block, prior: &Value, config: &Value) -> Value {
    if nesting.is_single() {
        return merge_object(block, prior, config);
    }
    let merged = if nesting == Nesting::Set {
        merge_set(block, prior, config)
    } else {
        let mut indexes = 0..;
        config.map_children(|object| {
            let step = config.step_to(indexes.next().unwrap_or_default());
            let before = if prior.is_known() { step.get(prior) } else { Some(prior) };
            merge_object(block, before.unwrap_or(&NULL), object)
        })
    };
    // Computed attributes of any type can make the objects differ in type.
    if merged.ty().is_collection() && !Value::have_one_type(merged.children()) {
        return config.clone();
    }
    merged
}

/// Members of a set have no key, so each takes from the first unused one that it could have become.
fn merge_set(block: &Block, prior: &Value, config: &Value) -> Value {
    let fixed_part = |object: &Value| -> Vec<Value> {
        (block.attributes().iter())
            .filter(|(_, attribute)| !attribute.computed && attribute.nested.is_none())
            .map(|(name, _)| field(object, name).clone())
            .collect()
    };
    let mut unused: FxHashMap<_, VecDeque<_>> = FxHashMap::default();
    for object in prior.children() {
        unused.entry(fixed_part(object)).or_default().push_back(object);
    }
    config.map_children(|object| {
        let before = unused.get_mut(&fixed_part(object)).and_then(|candidates| {
            let fits = |candidate: &&Value| could_come_from(block, candidate, object);
            candidates.remove(candidates.iter().position(fits)?)
        });
        merge_object(block, before.unwrap_or(&NULL), object)
    })
}

/// Whether `prior` is `config` with nothing but computed attributes filled in. As in Terraform and
/// OpenTofu, sets inside must be equal, and blocks added to a list or map do not count.
fn could_come_from(block: &Block, prior: &Value, config: &Value) -> bool {
    if prior == config || prior.is_null() {
        return true;
    }
    is_present(config)
        && Member::all(block).all(|(name, member)| {
            let (prior, config) = (field(prior, name), field(config, name));
            match (member, member.nested()) {
                _ if prior == config => true,
                _ if matches!(config.ty(), orogen_value::Type::Set(_)) => false,
                (_, Some((nesting, inner))) if nesting.is_single() => {
                    could_come_from(inner, prior, config)
                }
                (_, Some((_, inner))) => prior.children().iter().enumerate().all(|(index, it)| {
                    let counterpart = prior.step_to(index).get(config);
                    counterpart.is_some_and(|config| could_come_from(inner, it, config))
                }),
                (Member::Attribute(attribute), None) => attribute.computed && config.is_null(),
                (Member::Blocks(_), None) => false,
            }
        })
}

/// Whether an optional nested value holds something that only a user can have set. Leaving it out
/// of the configuration then removes it.
fn was_configured(attribute: &Attribute, value: &Value) -> bool {
    attribute.optional && holds_argument(attribute, value)
}

fn holds_argument(attribute: &Attribute, value: &Value) -> bool {
    let Some(nested) = &attribute.nested else {
        return false;
    };
    let objects =
        if nested.nesting.is_single() { std::slice::from_ref(value) } else { value.children() };
    objects.iter().any(|object| {
        nested.block.attributes().iter().any(|(name, inner)| {
            let value = field(object, name);
            !value.is_null() && (!inner.computed || holds_argument(inner, value))
        })
    })
}

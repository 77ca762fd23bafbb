//! `ignore_changes`: puts prior values in place of configured ones.

use orogen_config::IgnoreChanges;
use orogen_value::schema::Block;
use orogen_value::{Path, PathStep, Type, Value};

use crate::program::ignored_steps;

/// Returns the configuration that a provider is asked to plan for an existing object.
pub(super) fn in_config(
    ignored: &IgnoreChanges,
    schema: &Block,
    prior: &Value,
    config: &Value,
) -> Value {
    match ignored {
        // A configuration cannot set what only the provider may.
        IgnoreChanges::All => prior.transform(&mut |path, value| {
            let is_own = matches!(path.last(), Some(PathStep::Attr(_)))
                && schema.attribute_at(path).is_some_and(|a| a.computed && !a.optional);
            if is_own { Value::null(value.ty().clone()) } else { value }
        }),
        IgnoreChanges::Paths(_) => in_plan(ignored, prior, config),
    }
}

/// Undoes ignored changes in `value`, which is a configuration or what an older SDK planned from one.
pub(super) fn in_plan(ignored: &IgnoreChanges, prior: &Value, value: &Value) -> Value {
    let IgnoreChanges::Paths(paths) = ignored else {
        return prior.clone();
    };
    paths.iter().fold(value.clone(), |value, path| {
        restore(ignored_steps(path), prior, &value).unwrap_or(value)
    })
}

/// Puts the prior value back at one path. Returns `None` if the path leads nowhere in either value,
/// since there is then no change to ignore.
fn restore(mut steps: Vec<PathStep>, prior: &Value, value: &Value) -> Option<Value> {
    // A map's entry can be ignored even where one side lacks it.
    let entry = steps.pop_if(|step| matches!(step, PathStep::Key(key) if key.as_str().is_some()));
    let (was, is) = (follow(&steps, prior)?, follow(&steps, value)?);
    if was == is {
        return None;
    }
    let restored = match (entry.as_ref().and_then(PathStep::name), is.ty()) {
        (Some(key), Type::Map(element)) if was.ty().is_mapping() => {
            restore_entry(key, element, &was, &is)?
        }
        _ => was,
    };
    value.with_value_at(&steps, restored)
}

/// Follows a path into a value. As in Terraform and OpenTofu, `.name` reaches only into an object,
/// and `[key]` only into anything else.
fn follow(steps: &[PathStep], value: &Value) -> Option<Value> {
    let mut inner = value;
    for step in steps {
        if matches!(step, PathStep::Attr(_)) != matches!(inner.ty(), Type::Object(_)) {
            return None;
        }
        inner = step.get(inner)?;
    }
    Path::from(steps.to_vec()).apply(value)
}

fn restore_entry(key: &str, element: &Type, was: &Value, is: &Value) -> Option<Value> {
    if is.is_unknown() {
        return None;
    }
    let others = is.as_entries().into_iter().flatten().filter(|(name, _)| *name != key);
    let mut entries: Vec<_> = others.map(|(name, value)| (name.as_str(), value.clone())).collect();
    if let Some(entry) = was.get(key) {
        entries
            .push((key, entry.convert(element).ok()?.with_marks(was.marks().without(is.marks()))));
    }
    let is_unset = entries.is_empty() && is.is_null();
    (!is_unset).then(|| Value::map(element.clone(), entries).with_marks(is.marks()))
}

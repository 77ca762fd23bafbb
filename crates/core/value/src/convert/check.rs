//! Which types convert to which.

use super::unify::unify;
use crate::{ObjectType, PathError, PathStep, Str, Type, Value};

/// Passes if some values of type `source` convert to `target`.
pub(super) fn check(source: &Type, target: &Type) -> Result<(), PathError> {
    match (source, target) {
        _ if source == target => Ok(()),
        (_, Type::Dynamic) | (Type::Number | Type::Bool, Type::String) => Ok(()),
        (Type::Dynamic, _) | (Type::String, Type::Number | Type::Bool) => Ok(()),
        (Type::Object(from), Type::Object(to)) => check_attributes(from, to),
        (Type::Map(element), Type::Object(to)) => {
            let mut required = to.iter().filter(|(name, _)| !to.is_optional(name));
            required.try_for_each(|(name, ty)| {
                check(element, ty).map_err(|e| e.within(PathStep::Key(name.clone().into())))
            })
        }
        (Type::Tuple(from), Type::Tuple(to)) => {
            let (have, want) = (from.elements().len(), to.elements().len());
            if have != want {
                return Err(PathError::new(format!(
                    "expected a tuple of length {want}, but found one of length {have}"
                )));
            }
            check_members(source, |index| &to.elements()[index])
        }
        (Type::List(from) | Type::Set(from), Type::List(to) | Type::Set(to))
        | (Type::Map(from), Type::Map(to)) => {
            // The fault is in every element, so the key is an unknown.
            check(from, to).map_err(|error| error.within(PathStep::Key(Value::DYNAMIC)))
        }
        (Type::Tuple(_), Type::List(_) | Type::Set(_)) | (Type::Object(_), Type::Map(_)) => {
            let element = element_target(source, target)?;
            check_members(source, |_| &element)
        }
        _ => Err(mismatch(source, target)),
    }
}

/// The type that each member of `source` is converted to on the way to the collection `target`.
pub(super) fn element_target(source: &Type, target: &Type) -> Result<Type, PathError> {
    let members = source.members();
    match target.element() {
        Some(element) if !element.is_dynamic() || members.is_empty() => Ok(element.clone()),
        _ => unify(members)
            .filter(|ty| {
                !ty.is_dynamic() || source.is_mapping() || members.iter().all(Type::is_dynamic)
            })
            .ok_or_else(|| no_common_type(target)),
    }
}

fn check_members<'a>(source: &Type, target: impl Fn(usize) -> &'a Type) -> Result<(), PathError> {
    source.members().iter().enumerate().try_for_each(|(index, member)| {
        check(member, target(index)).map_err(|error| {
            error.within(match source {
                Type::Object(object) => PathStep::Attr(object.names()[index].clone()),
                _ => PathStep::Key(index.into()),
            })
        })
    })
}

fn check_attributes(source: &ObjectType, target: &ObjectType) -> Result<(), PathError> {
    let mut missing = Vec::new();
    for (index, (name, ty)) in target.iter().enumerate() {
        match source.get(name) {
            Some(from) => check(from, ty).map_err(|e| e.within(PathStep::Attr(name.clone())))?,
            None if target.is_optional_at(index) => {}
            None => missing.push(name),
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(missing_attributes(&missing)) }
}

pub(super) fn missing_attributes(names: &[&Str]) -> PathError {
    let list = names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
    PathError::new(match names {
        [_] => format!("the required attribute {list} is missing"),
        _ => format!("the required attributes {list} are missing"),
    })
}

pub(super) fn mismatch(source: &Type, target: &Type) -> PathError {
    PathError::new(format!(
        "expected {}, but found {}",
        target.with_article(),
        source.with_article()
    ))
}

pub(super) fn no_common_type(target: &Type) -> PathError {
    PathError::new(format!(
        "the elements of a {} must have one type, and these cannot all be converted to one",
        target.keyword()
    ))
}

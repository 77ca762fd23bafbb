//! Reads the arguments of a `provisioner` or `connection` block.

use orogen_provider::Problem;
use orogen_value::Value;

/// A string argument that is neither null, unknown nor empty.
pub(crate) fn text<'a>(block: &'a Value, name: &str) -> Option<&'a str> {
    block.get(name)?.as_str().filter(|text| !text.is_empty())
}

/// The elements of a list or map argument; none if it is null.
pub(crate) fn elements<'a>(block: &'a Value, name: &str) -> &'a [Value] {
    block.get(name).map_or(&[], Value::children)
}

/// Checks that exactly one of the arguments is set. One that is unknown counts.
pub(crate) fn exactly_one(
    config: &Value,
    provisioner: &str,
    names: &[&str],
) -> Result<(), Problem> {
    let is_set = |name: &&&str| config.get(name).is_some_and(|value| !value.is_null());
    if names.iter().filter(is_set).count() == 1 {
        return Ok(());
    }
    Err(Problem::error(
        format!("Invalid {provisioner} provisioner"),
        format!("Set exactly one of these arguments: {}.", names.join(", ")),
    ))
}

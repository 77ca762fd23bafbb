//! Repairs to what the older SDKs return.

use orogen_value::Value;
use orogen_value::schema::{Block, Nesting};

use super::{Member, is_present, map_members, map_objects};

/// Returns `value`, with null lists, sets and groups of blocks made empty, as a configuration has
/// them.
pub fn normalize_legacy(block: &Block, value: &Value) -> Value {
    if block.blocks().is_empty() || !is_present(value) {
        return value.clone();
    }
    map_members(block, value, |_, member, value| match member {
        // The older SDKs have neither maps of blocks nor attributes of any type.
        Member::Blocks(nested)
            if nested.nesting != Nesting::Map && !nested.block.implied_type().has_dynamic() =>
        {
            if value.is_null() {
                return nested.empty_value();
            }
            map_objects(nested.nesting, value, |object| normalize_legacy(&nested.block, object))
        }
        _ => value.clone(),
    })
}

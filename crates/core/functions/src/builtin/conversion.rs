//! Changing a value's type or its marks.

use orogen_value::{Marks, Type, Value};

use super::{any, anything};
use crate::error::Outcome;
use crate::function::Call;
use crate::{CallError, Function};

pub(super) fn functions() -> Vec<Function> {
    let on_marks =
        |name, description| Function::new(name, description).takes([anything("value").or_marked()]);
    vec![
        converting("tobool", "Converts a value to a bool.", Type::Bool),
        converting("tonumber", "Converts a value to a number.", Type::Number),
        converting("tostring", "Converts a value to a string.", Type::String),
        converting("tolist", "Converts a value to a list.", Type::list(Type::Dynamic)),
        converting("toset", "Converts a value to a set.", Type::set(Type::Dynamic)),
        converting("tomap", "Converts a value to a map.", Type::map(Type::Dynamic)),
        on_marks("sensitive", "Marks a value so that it is never shown.")
            .may_be_null()
            .returns(Type::Dynamic, |call| Ok(call[0].clone().with_marks(Marks::SENSITIVE))),
        on_marks(
            "nonsensitive",
            "Takes the sensitive mark off a value, but not off values inside it.",
        )
        .may_be_null()
        .returns(Type::Dynamic, |call| {
            let (value, marks) = call[0].clone().unmark();
            Ok(value.with_marks(marks.without(Marks::SECRET)))
        }),
        on_marks("issensitive", "Whether the value itself is marked sensitive.").returns(
            Type::Bool,
            |call| {
                if call[0].is_known() { Ok(call[0].is_sensitive().into()) } else { call.unknown() }
            },
        ),
        on_marks("ephemeralasnull", "The value with null in place of each ephemeral part.")
            .may_be_null()
            .returns(Type::Dynamic, |call| Ok(ephemeral_as_null(&call[0]))),
    ]
}

fn converting(name: &'static str, description: &'static str, to: Type) -> Function {
    Function::new(name, description)
        .takes([any("v").or_null().or_dynamic().or_marked().or_unknown()])
        .may_be_null()
        .returns(to, convert)
}

fn convert(call: &Call) -> Outcome {
    let converted = call[0].convert(call.result_type).map_err(|error| {
        CallError::at(
            0,
            format!("cannot convert {} to {}", call[0].ty(), call.result_type.keyword()),
        )
        .showing(error)
    });
    if call[0].is_known() { converted } else { converted.and(call.unknown()) }
}

fn ephemeral_as_null(value: &Value) -> Value {
    let kept_marks = value.marks().without(Marks::EPHEMERAL);
    if value.is_unknown() {
        // It may turn out to be ephemeral, so nothing is certain about it any more.
        Value::unknown(value.ty().clone()).with_marks(kept_marks)
    } else if value.is_ephemeral() {
        Value::null(value.ty().clone()).with_marks(kept_marks)
    } else if value.deep_marks().is_ephemeral() || !value.is_wholly_known() {
        value.map_children(ephemeral_as_null)
    } else {
        value.clone()
    }
}

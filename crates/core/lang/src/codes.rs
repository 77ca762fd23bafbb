//! The codes of the diagnostics that this crate gives, each with its usual summary.

pub(crate) use orogen_syntax::codes::{
    FUNCTION_FAILED, INVALID_DEFAULT, TOO_DEEP, UNSUPPORTED_BLOCK, VALUE_TOO_LARGE,
};

orogen_syntax::codes! {
    DUPLICATE_DECLARATION = "duplicate-declaration", "Duplicate block";
    DUPLICATE_KEY = "duplicate-key", "Duplicate object key";
    INCONSISTENT_CONDITIONAL = "inconsistent-conditional", "Inconsistent conditional result types";
    INTERRUPTED = "interrupted", "Interrupted";
    INVALID_CONDITION = "invalid-condition", "Invalid condition";
    INVALID_DYNAMIC_BLOCK = "invalid-dynamic-block", "Invalid dynamic block content";
    INVALID_DYNAMIC_FOR_EACH = "invalid-dynamic-for-each", "Invalid dynamic for_each value";
    INVALID_EXPRESSION = "invalid-expression", "Invalid expression";
    INVALID_FOR_COLLECTION = "invalid-for-collection", "Invalid collection in a for expression";
    INVALID_FUNCTION_ARGUMENT = "invalid-function-argument", "Invalid function argument";
    INVALID_INDEX = "invalid-index", "Invalid index";
    INVALID_INTERPOLATION = "invalid-interpolation", "Invalid template interpolation value";
    INVALID_NUMBER = "invalid-number", "Invalid number";
    INVALID_OBJECT_KEY = "invalid-object-key", "Invalid object key";
    INVALID_OPERAND = "invalid-operand", "Invalid operand";
    INVALID_TYPE = "invalid-type", "Invalid type specification";
    MISSING_MAP_ELEMENT = "missing-map-element", "Missing map element";
    NOT_CONSTANT = "not-constant", "Variables not allowed";
    NULL_VALUE = "null-value", "Attempt to get attribute from null value";
    OPERATION_FAILED = "operation-failed", "Operation failed";
    TOO_MUCH_REPETITION = "too-much-repetition", "Too much repetition";
    UNKNOWN_FUNCTION = "unknown-function", "Call to unknown function";
    UNSUPPORTED_ATTRIBUTE = "unsupported-attribute", "Unsupported attribute";
    WRONG_ARGUMENT_COUNT = "wrong-argument-count", "Wrong number of function arguments";
    WRONG_ATTRIBUTE_TYPE = "wrong-attribute-type", "Incorrect attribute value type";
    WRONG_BLOCK_COUNT = "wrong-block-count", "Wrong number of blocks";
}

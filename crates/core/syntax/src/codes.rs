//! The codes of the diagnostics that this crate gives, each with its usual summary.

crate::codes! {
    CANNOT_FORMAT = "cannot-format", "Cannot format the file";
    DUPLICATE_ARGUMENT = "duplicate-argument", "Duplicate argument";
    FILE_TOO_LARGE = "file-too-large", "File is too large";
    FUNCTION_FAILED = "function-failed", "Error in function call";
    INVALID_DEFAULT = "invalid-default", "Invalid default value for variable";
    INVALID_ENCODING = "invalid-encoding", "Invalid character encoding";
    INVALID_JSON = "invalid-json", "Invalid JSON";
    INVALID_LINE_ENDINGS = "invalid-line-endings", "Invalid line endings";
    INVALID_SYNTAX = "invalid-syntax", "Invalid syntax";
    MISSING_ARGUMENT = "missing-argument", "Missing required argument";
    MISSING_CLOSE_BRACKET = "missing-close-bracket", "Missing close bracket";
    TOO_DEEP = "too-deep", "Nesting is too deep";
    UNEXPECTED_END_OF_TEMPLATE = "unexpected-end-of-template", "Unexpected end of template";
    UNSUPPORTED_ARGUMENT = "unsupported-argument", "Unsupported argument";
    UNSUPPORTED_BLOCK = "unsupported-block", "Unsupported block type";
    VALUE_TOO_LARGE = "value-too-large", "Value too large";
    WRONG_JSON_TYPE = "wrong-json-type", "Incorrect JSON value type";
    WRONG_LABELS = "wrong-labels", "Missing block label";
}

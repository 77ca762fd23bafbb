//! The codes of the diagnostics that this crate gives, each with its usual summary.

pub(crate) use orogen_config::codes::{
    CONFLICTING_OPTIONS, INVALID_ADDRESS, UNKNOWN_ADDRESS, UNSUPPORTED_VERSION,
};
pub(crate) use orogen_engine::codes::{INCOMPLETE_PLAN, NOTHING_TARGETED};
pub(crate) use orogen_lib::codes::{
    APPROVAL_REQUIRED, CLOUD_CONFIG, FILE_ERROR, INVALID_ENVIRONMENT_VARIABLE, INVALID_STATE,
    NO_CONFIGURATION,
};
pub(crate) use orogen_syntax::codes::CANNOT_FORMAT;

orogen_syntax::codes! {
    CANNOT_MAKE_PIPELINE = "cannot-make-pipeline", "Cannot make the pipeline";
    CANNOT_WRITE_NOTE = "cannot-write-note", "Cannot write the note";
    COMPLETION_FAILED = "completion-failed", "Cannot set up shell completion";
    INVALID_RAW_OUTPUT = "invalid-raw-output", "Unsupported value for raw output";
    NO_ANSWER = "no-answer", "No answer";
    NO_OUTPUTS = "no-outputs", "No outputs found";
    OUTPUT_WITHOUT_VALUE = "output-without-value", "The output has no value";
    OBJECTS_FORGOTTEN = "objects-forgotten", "Destroy was successful but left behind forgotten instances";
    UNKNOWN_COMMAND = "unknown-command", "Unknown command";
    UNKNOWN_OUTPUT = "unknown-output", "Output not found";
    UNREADABLE_INPUT = "unreadable-input", "Cannot read standard input";
    USAGE = "usage", "Invalid command line";
}

//! The codes of the diagnostics that this crate gives, each with its usual summary.

pub(crate) use orogen_config::codes::{
    CYCLE, INVALID_ACTION_TRIGGER, INVALID_IMPORT, INVALID_PROVIDER_INSTANCE,
    INVALID_PROVIDER_REFERENCE, INVALID_REPETITION, INVALID_TRIGGER,
    MISSING_PROVIDER_CONFIGURATION, MISSING_VARIABLE, SKIPPED_PROVISIONER, UNDECLARED_REFERENCE,
    UNDEFINED_PROVIDER, UNKNOWN_PROVISIONER, UNKNOWN_RESOURCE_TYPE,
};
pub(crate) use orogen_lang::codes::{
    INTERRUPTED, INVALID_CONDITION, INVALID_INDEX, UNKNOWN_FUNCTION, UNSUPPORTED_ATTRIBUTE,
};
pub(crate) use orogen_syntax::codes::{MISSING_ARGUMENT, UNSUPPORTED_ARGUMENT};

orogen_syntax::codes! {
    ACTION_CHANGED = "action-changed", "Action changed since the plan";
    ALREADY_MANAGED = "already-managed", "Resource already managed";
    AMBIGUOUS_MOVE = "ambiguous-move", "Ambiguous move statements";
    BLOCKED_MOVE = "blocked-move", "Unresolved resource instance address changes";
    CANNOT_RECORD_PROGRESS = "cannot-record-progress", "Cannot record progress";
    CANNOT_STORE_OBJECT = "cannot-store-object", "Cannot store object";
    CHECK_FAILED = "check-failed", "Check block assertion failed";
    CYCLIC_MOVE = "cyclic-move", "Cyclic dependency in move statements";
    DEFERRED_ACTION = "deferred-action", "Actions cannot be deferred";
    DEPRECATED = "deprecated", "Deprecated attribute";
    DUPLICATE_IMPORT = "duplicate-import", "Duplicate import";
    EPHEMERAL_NOT_ALLOWED = "ephemeral-not-allowed", "Ephemeral value not allowed";
    IMPORT_OF_SEVERAL = "import-of-several", "Import of several objects is not supported";
    INCOMPLETE_APPLY = "incomplete-apply", "Applied changes may be incomplete";
    INCOMPLETE_PLAN = "incomplete-plan", "Cannot apply incomplete plan";
    INSTANCES_CHANGED = "instances-changed", "Instances changed since the plan";
    INVALID_DEPENDS_ON = "invalid-depends-on", "Invalid depends_on reference";
    INVALID_ERROR_MESSAGE = "invalid-error-message", "Invalid error message";
    INVALID_LIMIT = "invalid-limit", "Invalid limit";
    INVALID_OUTPUT_VALUE = "invalid-output-value", "Invalid output value";
    LINT = "lint", "Lint";
    MISPLACED_REFERENCE = "misplaced-reference", "Reference to scoped resource";
    MISSING_ACTION = "missing-action", "Reference to non-existent action instance";
    MISSING_IMPORT_OBJECT = "missing-import-object", "Cannot import non-existent remote object";
    MISSING_IMPORT_TARGET = "missing-import-target", "Import target does not exist";
    MISSING_INSTANCE_KEY = "missing-instance-key", "Missing resource instance key";
    MISSING_PROVIDER_INSTANCE = "missing-provider-instance", "Provider instance not present";
    MISSING_RESOURCE_BLOCK = "missing-resource-block", "Planned resource has no block";
    MOVED_STILL_DECLARED = "moved-still-declared", "Moved object still exists";
    MOVES_LEFT = "moves-left", "Some moves are left to you";
    NOTHING_TARGETED = "nothing-targeted", "Nothing is targeted";
    NOT_REFRESHED = "not-refreshed", "Some objects were not refreshed";
    OBJECTS_IN_USE = "objects-in-use", "Objects in use are not destroyed";
    OUTPUT_PRECONDITION_FAILED = "output-precondition-failed", "Module output value precondition failed";
    POSTCONDITION_FAILED = "postcondition-failed", "Resource postcondition failed";
    PRECONDITION_FAILED = "precondition-failed", "Resource precondition failed";
    PREVENT_DESTROY = "prevent-destroy", "Instance cannot be destroyed";
    PROVIDER_INCONSISTENT_PLAN = "provider-inconsistent-plan", "Provider produced inconsistent final plan";
    PROVIDER_INCONSISTENT_RESULT = "provider-inconsistent-result", "Provider produced inconsistent result after apply";
    PROVIDER_INVALID_OBJECT = "provider-invalid-object", "Provider produced invalid object";
    PROVIDER_INVALID_PLAN = "provider-invalid-plan", "Provider produced invalid plan";
    PROVIDER_NO_ANSWER = "provider-no-answer", "Provider gave no answer";
    PROVIDER_PROBLEM = "provider-problem", "The provider reports a problem";
    PROVIDER_TOO_OLD = "provider-too-old", "Resource instance managed by newer provider version";
    PROVISIONER_PROBLEM = "provisioner-problem", "The provisioner reports a problem";
    REDUNDANT_IGNORE_CHANGES = "redundant-ignore-changes", "Redundant ignore_changes element";
    REDUNDANT_MOVE = "redundant-move", "Redundant move statement";
    REMOVED_STILL_DECLARED = "removed-still-declared", "Removed object still exists";
    SELF_REFERENCE = "self-reference", "Self-reference";
    SENSITIVE_OUTPUT = "sensitive-output", "Output refers to sensitive values";
    SKIPPED_ACTION = "skipped-action", "Destroy actions will be skipped";
    TARGETING = "targeting", "Resource targeting is in effect";
    UNDECIDED_PATTERN = "undecided-pattern", "Cannot match the pattern";
    UNEXPECTED_INSTANCE_KEY = "unexpected-instance-key", "Unexpected resource instance key";
    UNKNOWN_CONFIGURATION = "unknown-configuration", "Configuration is still unknown";
    UNMATCHED_ADDRESS = "unmatched-address", "An address matches nothing";
    UNMATCHED_REPLACE = "unmatched-replace", "Incompletely-matched force-replace resource instance";
    UNPLANNED_MOVE = "unplanned-move", "Move to another type is not planned";
    UNPROVEN_MOVES = "unproven-moves", "Cannot prove the moves";
    UNREADABLE_OBJECT = "unreadable-object", "Cannot read stored object";
    UNSUPPORTED_CONNECTION = "unsupported-connection", "Unsupported connection";
    UNSUPPORTED_PROVIDER_META = "unsupported-provider-meta", "Unsupported provider_meta";
    UNTARGETED_MOVE = "untargeted-move", "Moved resource instances excluded by targeting";
    VALIDATION_FAILED = "validation-failed", "Invalid value for variable";
}

//! The codes of the diagnostics that this crate gives, each with its usual summary.

pub(crate) use orogen_config::codes::{CHAIN_TOO_LONG, CYCLE, UNKNOWN_RESOURCE_TYPE};
pub(crate) use orogen_syntax::codes::{FUNCTION_FAILED, INVALID_DEFAULT, VALUE_TOO_LARGE};

orogen_syntax::codes! {
    CANNOT_ADOPT = "cannot-adopt", "Cannot adopt the stack";
    CONSTRAINT_NOT_CHECKED = "constraint-not-checked", "Constraint not checked";
    DISABLED_RESOURCE = "disabled-resource", "Reference to a disabled resource";
    IMMUTABLE_PARAMETER = "immutable-parameter", "Immutable parameter";
    INVALID_CONSTRAINT = "invalid-constraint", "Invalid constraint";
    INVALID_DELETION_POLICY = "invalid-deletion-policy", "Invalid deletion policy";
    INVALID_DEPENDENCY = "invalid-dependency", "Invalid dependency";
    INVALID_MAPPING = "invalid-mapping", "Invalid mapping";
    INVALID_MERGE = "invalid-merge", "Cannot merge a parameter";
    INVALID_OUTPUT = "invalid-output", "Invalid output";
    INVALID_PARAMETER = "invalid-parameter", "Invalid parameter";
    INVALID_PARAMETER_GROUP = "invalid-parameter-group", "Invalid parameter group";
    INVALID_PARAMETER_VALUE = "invalid-parameter-value", "Invalid parameter value";
    INVALID_PROPERTIES = "invalid-properties", "Invalid properties";
    INVALID_PROPERTY = "invalid-property", "Invalid property";
    INVALID_RESOURCE = "invalid-resource", "Invalid resource";
    INVALID_TEMPLATE_FUNCTION = "invalid-template-function", "Invalid get_attr";
    INVALID_TEMPLATE_VERSION = "invalid-template-version", "Invalid template version";
    INVALID_SIGNAL = "invalid-signal", "Cannot act on the signal";
    INVALID_UPDATE_POLICY = "invalid-update-policy", "Invalid update policy";
    MISSING_PARAMETER = "missing-parameter", "Missing parameter";
    MISSING_PROPERTY = "missing-property", "Missing property";
    MISSING_SERVICE = "missing-service", "The cloud lacks a service";
    NULL_OUTPUT = "null-output", "An output is null";
    OLD_OBJECT_MAY_GO_FIRST = "old-object-may-go-first", "A replacement may interrupt service";
    PARAMETER_WITHOUT_VALUE = "parameter-without-value", "Parameter without a value";
    PLAN_IN_ROUNDS = "plan-in-rounds", "This plan is not whole";
    RESTRICTED_ACTION = "restricted-action", "The environment forbids this change";
    STACK_DRIFT = "stack-drift", "Objects have changed outside of Orogen";
    STACK_TOO_LARGE = "stack-too-large", "Stack too large";
    STACK_OUT_OF_DATE = "stack-out-of-date", "The stack needs an update";
    SUBSTITUTED_TRANSPORT = "substituted-transport", "Signals go through Swift";
    UNKNOWN_ATTRIBUTE = "unknown-attribute", "Unknown attribute";
    UNKNOWN_CONDITION = "unknown-condition", "Unknown condition";
    UNKNOWN_KEY = "unknown-key", "Unknown key";
    UNKNOWN_MEMBER = "unknown-member", "Unknown member";
    UNKNOWN_PARAMETER = "unknown-parameter", "Unknown parameter";
    UNKNOWN_PROPERTY = "unknown-property", "Unknown property";
    UNKNOWN_RESOURCE = "unknown-resource", "Unknown resource";
    UNREADABLE_STACK = "unreadable-stack", "Cannot read the stack";
    UNREADABLE_TEMPLATE_FILE = "unreadable-template-file", "Cannot read a file";
    UNSUPPORTED_IN_TEMPLATE = "unsupported-in-template", "Not supported";
    UNSOUND_BRANCH = "unsound-branch", "A branch would fail";
    UPDATE_ERASES_DATA = "update-erases-data", "This update erases data";
    USELESS_PARAMETER_FLAG = "useless-parameter-flag", "Parameter flag has no effect";
    VALUE_NOT_KNOWN_IN_TIME = "value-not-known-in-time", "Value not known in time";
    WRONG_TEMPLATE_TYPE = "wrong-template-type", "Mapping expected";
}

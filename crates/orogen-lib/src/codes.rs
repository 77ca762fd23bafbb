//! The codes of the diagnostics that this crate gives, each with its usual summary.

pub(crate) use orogen_backend::codes::{
    INVALID_BACKEND_SETTING, STATE_NOT_REMOVED, STATE_NOT_UNLOCKED, UNREADABLE_JOURNAL,
    UNREADABLE_STATE,
};
pub(crate) use orogen_config::codes::{
    CONFLICTING_OPTIONS, INVALID_ADDRESS, INVALID_MODULE_SOURCE, INVALID_REFERENCE,
    MISSING_VARIABLE, OBJECT_EXPECTED, STATIC_VALUE_UNKNOWN, UNDEFINED_PROVIDER, UNKNOWN_ADDRESS,
    UNKNOWN_RESOURCE_TYPE,
};
pub(crate) use orogen_engine::codes::{INCOMPLETE_PLAN, PREVENT_DESTROY};
pub(crate) use orogen_install::codes::{
    DEVELOPMENT_PROVIDER, PROVIDER_INSTALL_FAILED, PROVIDER_NOT_INSTALLED,
};
pub(crate) use orogen_lang::codes::{DUPLICATE_DECLARATION, INTERRUPTED, INVALID_CONDITION};
pub(crate) use orogen_syntax::codes::{UNSUPPORTED_ARGUMENT, UNSUPPORTED_BLOCK};
pub(crate) use orogen_terragrunt::codes::{DEPENDENCY_WITHOUT_OUTPUTS, UNSUPPORTED_TERRAGRUNT};

orogen_syntax::codes! {
    APPROVAL_REQUIRED = "approval-required", "Plan file or auto-approve required";
    ASSERTION_FAILED = "assertion-failed", "Test assertion failed";
    BACKEND_CHANGED = "backend-changed", "Backend configuration changed";
    BACKEND_NOT_INITIALIZED = "backend-not-initialized", "Backend initialization required";
    BACKEND_SECRET = "backend-secret", "Secret in a backend setting";
    CANNOT_CREATE_WORKSPACE = "cannot-create-workspace", "Cannot create the workspace";
    CANNOT_DELETE_WORKSPACE = "cannot-delete-workspace", "Cannot delete the workspace";
    CANNOT_LIST_WORKSPACES = "cannot-list-workspaces", "Cannot list the workspaces";
    CANNOT_SAVE_PLAN = "cannot-save-plan", "Cannot save the plan";
    CANNOT_TAINT = "cannot-taint", "Cannot taint this resource";
    CLOUD_CONFIG = "cloud-config", "User data may not work at boot";
    DESTROY_LIMIT = "destroy-limit", "Too many objects to destroy";
    EARLY_EXPECTED_FAILURE = "early-expected-failure", "Expected failure while planning";
    FILE_ERROR = "file-error", "Cannot use a file";
    INVALID_BACKEND = "invalid-backend", "Invalid backend configuration";
    INVALID_ENCRYPTION = "invalid-encryption", "Invalid encryption setting";
    INVALID_ENVIRONMENT_VARIABLE = "invalid-environment-variable", "Invalid environment variable";
    INVALID_MOVE = "invalid-move", "Invalid move";
    INVALID_ROOTS_FILE = "invalid-roots-file", "Invalid list of roots";
    CANNOT_ABANDON = "cannot-abandon", "Cannot abandon the stack";
    UNREADABLE_ALARM = "unreadable-alarm", "Cannot read an alarm";
    INVALID_STACK_NAME = "invalid-stack-name", "Invalid stack name";
    INVALID_STATE = "invalid-state", "Invalid state";
    LOCK_FILE_ONE_PLATFORM = "lock-file-one-platform", "The lock file covers only this platform";
    LOCK_FILE_OUTDATED = "lock-file-outdated", "The lock file is out of date";
    LOGIN_FAILED = "login-failed", "Cannot log in";
    LOGOUT_FAILED = "logout-failed", "Cannot log out";
    MISSING_EXPECTED_FAILURE = "missing-expected-failure", "Missing expected failure";
    MODULE_INSTALL_FAILED = "module-install-failed", "Cannot install the module";
    MODULE_NOT_INSTALLED = "module-not-installed", "Module not installed";
    NO_CONFIGURATION = "no-configuration", "No configuration files";
    IGNORED_UNIT = "ignored-unit", "terragrunt.hcl is not read";
    NO_ROOTS = "no-roots", "No roots";
    NO_STATE = "no-state", "No state file was found!";
    NO_SUCH_PROVIDER = "no-such-provider", "No such provider";
    NO_TIMINGS = "no-timings", "No times have been kept";
    NOT_CONVERGED = "not-converged", "Not converged yet";
    NOT_TAINTED = "not-tainted", "Resource instance is not tainted";
    OBJECTS_ABANDONED = "objects-abandoned", "Objects are no longer managed";
    OVERRIDE_TARGET_NOT_FOUND = "override-target-not-found", "Override target not found";
    PLAN_APPLIED_IN_PART = "plan-applied-in-part", "This part of the plan cannot be applied alone";
    PLAN_LINEAGE_DIFFERS = "plan-lineage-differs", "Saved plan does not match the given state";
    PLAN_PROVIDERS_DIFFER = "plan-providers-differ", "The plan was made with other providers";
    PLAN_ROOT_DIFFERS = "plan-root-differs", "The plan is for another root";
    PLAN_VARIABLE_DIFFERS = "plan-variable-differs", "Variable differs from the saved plan";
    PLAN_WORKSPACE_DIFFERS = "plan-workspace-differs", "Saved plan is for another workspace";
    REMOTE_VERSION_DIFFERS = "remote-version-differs", "Incompatible version of the workspace";
    REPLACED_UNDER_DEFERRED = "replaced-under-deferred", "Replaced before its users can be planned";
    RING_OF_ROOTS = "ring-of-roots", "Roots depend on each other in a ring";
    ROOT_REMOVED = "root-removed", "A root has been removed";
    ROOTS_HELD_BACK = "roots-held-back", "Roots are held back";
    ROOTS_LEFT_OUT = "roots-left-out", "Roots that depend on these changes are left out";
    SHARED_STATE = "shared-state", "Two roots have one state";
    STACK_EXISTS = "stack-exists", "Stack already exists";
    STALE_PLAN = "stale-plan", "Saved plan is stale";
    STATE_NOT_PUSHED = "state-not-pushed", "The state was not pushed";
    TESTS_FOLLOW_OPENTOFU = "tests-follow-opentofu", "The tests were run as OpenTofu runs them";
    TOKEN_NOT_USED = "token-not-used", "The new token is not in use";
    UNAVAILABLE_RUN = "unavailable-run", "Reference to an unavailable run";
    UNDECLARED_VARIABLE = "undeclared-variable", "Value for undeclared variable";
    UNENCRYPTED_FORBIDDEN = "unencrypted-forbidden", "Unencrypted method is forbidden";
    UNKNOWN_REVISION = "unknown-revision", "Cannot tell what has changed";
    UNKNOWN_ROOT = "unknown-root", "No such root";
    UNKNOWN_STACK = "unknown-stack", "Stack not found";
    UNKNOWN_TEST = "unknown-test", "Unknown test file";
    UNKNOWN_WORKSPACE = "unknown-workspace", "The current workspace does not exist";
    UNREADABLE_PLAN = "unreadable-plan", "Cannot read the saved plan";
    UNREADABLE_VARIABLE_FILE = "unreadable-variable-file", "Cannot read the variable file";
    UNMATCHED_LIMIT = "unmatched-limit", "-parallelism-for names nothing";
    UNSUPPORTED_REMOTE_RUNS = "unsupported-remote-runs", "Remote runs are not supported";
    WORKSPACE_EXISTS = "workspace-exists", "Workspace already exists";
    WORKSPACE_NOT_EMPTY = "workspace-not-empty", "Workspace is not empty";
    WORKSPACE_OVERRIDDEN = "workspace-overridden", "The workspace is set by TF_WORKSPACE";
    WORKSPACES_NOT_COPIED = "workspaces-not-copied", "Other workspaces are not copied";
}

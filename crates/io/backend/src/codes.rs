//! The codes of the diagnostics that this crate gives, each with its usual summary.

orogen_syntax::codes! {
    ABANDONED_LOCK = "abandoned-lock", "Took over an abandoned lock";
    CANNOT_DECRYPT_STATE = "cannot-decrypt-state", "Cannot decrypt the state";
    DAMAGED_JOURNAL = "damaged-journal", "The journal is damaged";
    FOREIGN_JOURNAL = "foreign-journal", "The journal belongs to another folder";
    INTERRUPTED_OPERATION = "interrupted-operation", "An earlier apply ended in the middle of an operation";
    INVALID_BACKEND_SETTING = "invalid-backend-setting", "Invalid backend setting";
    INVALID_WORKSPACE_NAME = "invalid-workspace-name", "Invalid workspace name";
    LOCK_REFUSED = "lock-refused", "The state is not locked";
    STATE_NOT_LOCKED = "state-not-locked", "Error acquiring the state lock";
    STATE_NOT_REMOVED = "state-not-removed", "Cannot remove the old state";
    STATE_NOT_SAVED = "state-not-saved", "Failed to save the state";
    STATE_NOT_UNLOCKED = "state-not-unlocked", "Error releasing the state lock";
    STATE_RECOVERED = "state-recovered", "Recovered the work of an interrupted apply";
    UNREADABLE_JOURNAL = "unreadable-journal", "Cannot read the journal";
    UNREADABLE_LOCK_TABLE = "unreadable-lock-table", "Cannot read the lock table";
    UNREADABLE_STATE = "unreadable-state", "Cannot read the state";
    UNRECORDED_OBJECTS = "unrecorded-objects", "Objects from an interrupted apply are not in the state";
    UNSUPPORTED_BACKEND = "unsupported-backend", "Unsupported backend type";
}

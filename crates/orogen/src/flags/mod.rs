//! Flags as Terraform's users write them, and the groups of flags that several commands share.

mod display;
mod parse;
mod planning;
mod review;
mod state;
mod variables;

pub use display::{Deprecations, DisplayFlags};
pub use parse::{is_switch, parse, parse_posix};
pub use planning::{
    DEFAULT_PARALLELISM, OperationFlags, PlanningFlags, TargetFlags, managed_instance,
};
pub use review::ReviewFlags;
pub use state::{LockFlags, StatePathFlags};
pub use variables::{VariableFlag, VariableFlags};

//! Flags as Terraform's users write them, and the groups of flags that several commands share.

mod display;
mod parse;
mod state;
mod variables;

pub use display::DisplayFlags;
pub use parse::{is_switch, parse};
pub use state::{LockFlags, StatePathFlags};
pub use variables::{VariableFlag, VariableFlags};

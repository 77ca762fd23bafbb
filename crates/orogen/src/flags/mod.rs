//! Flags as Terraform's users write them, and the groups of flags that several commands share.

mod cloud;
mod display;
mod install;
mod json;
mod parse;
mod planning;
mod roots;
mod stack;
mod state;
mod variables;

pub use cloud::take_cloud_settings;
pub use display::DisplayFlags;
pub use install::{PlatformFlags, TestFlags};
pub use json::{JsonForm, JsonTarget};
pub use parse::{is_switch, parse, parse_posix};
pub use planning::{
    LintFlags, OperationFlags, PlanningFlags, TargetFlags, managed_instance, parallelism,
};
pub use roots::{AllFlags, ChoiceFlags, refuse_with_all, split_root};
pub use stack::{InputFlags, StackChangeFlags, UpdateFlags, WaitFlags};
pub use state::{
    EditFlags, LockFlags, LockingFlags, ReadFlags, StatePathFlags, parse_address, path, reading,
    state_source,
};
pub use variables::VariableFlags;

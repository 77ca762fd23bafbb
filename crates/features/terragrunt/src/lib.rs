//! Owns Terragrunt's files: what they say about a unit, and the folder in which the unit's module runs.
//!
//! This crate must not know of plans, state or the engine. A dependency's outputs come through [`Outputs`], and a
//! remote source through the function that [`Unit::prepare`] is given.
//!
//! A [`Reader`] parses each `file` once. `config` evaluates a file and those that it includes, on demand, and gives
//! each block as an object. `unit` turns the merged objects into the types of the other modules.
//!
//! Evaluation recurses, so call a [`Reader`] on a thread with [`orogen_lang::STACK_SIZE`] bytes of stack.

mod arguments;
mod backend;
pub mod codes;
mod config;
mod dependency;
mod disk;
mod file;
mod folder;
mod functions;
mod generate;
mod hooks;
mod input;
mod item;
mod manifest;
mod paths;
mod reader;
mod schema;
mod scope;
mod source;
mod unit;

pub use arguments::{Arguments, VariableArgument};
pub use backend::Backend;
pub use dependency::{Dependency, Outputs};
pub use folder::Fetch;
pub use generate::GeneratedFile;
pub use hooks::When;
pub use input::variable_value;
pub use reader::{Outline, Reader, is_copy, is_unit, refuse_stack};
pub use source::{Source, WorkingFolder};
pub use unit::{NotKnown, Part, Unit};

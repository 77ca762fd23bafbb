//! Plans, states, diagnostics and progress, as text for people and JSON for programs.
//!
//! This crate does not know how any of them were made, and never touches the terminal: it writes to
//! the `Write` that it is given, in the [`Style`] that it is told.

mod diagnostic;
pub mod json;
mod style;

pub use diagnostic::{DiagnosticPrinter, consolidate};
pub use style::{Ink, Style};

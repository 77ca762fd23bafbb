//! The language's built-in functions, and the rules by which any function is called.
//!
//! This crate knows values but no syntax, so `try`, `can`, `templatefile` and `templatestring` are
//! only described here, and the evaluator runs them. Files and the phase of the run come through
//! [`Host`].

mod builtin;
mod charset;
mod csv;
mod datetime;
mod error;
mod float;
mod function;
mod glob;
mod gzip;
mod host;
mod ip;
mod json;
pub mod limits;
mod paths;
mod pattern;
mod printf;
mod rsa;
mod signature;
mod unicode;
mod yaml;

pub use builtin::{all, lookup, read_text_file};
pub use error::CallError;
pub use function::Function;
pub use host::{DiskHost, FileKind, Host, Phase};
pub use signature::{Param, Signature};

//! Owns the reading of YAML, as a stream of [`events`] and as a tree of [`Node`]s with source
//! spans.
//!
//! The tree means what PyYAML's safe loader makes of the text, since Heat, cloud-init and the
//! OpenStack clients all read through it. This crate must not know what a document is for, and does
//! no I/O. No message quotes the text, which may hold secrets.

mod build;
pub mod codes;
pub mod events;
mod scalar;
mod slips;
mod tree;

use orogen_syntax::{Diagnostic, FileId, Sources};

pub use build::{MAX_ALIASED, MAX_DEPTH};
pub use events::{Dialect, Style};
pub use scalar::{Meaning, Scalar, resolve_plain};
pub use tree::{Duplicate, Entry, Mapping, Node, Value};

/// Adds a file to `sources` and reads its only document. A file without one is null.
pub fn parse_file(
    sources: &Sources,
    name: &str,
    bytes: &[u8],
    dialect: Dialect,
) -> Result<Node, Diagnostic> {
    let (file, source) = orogen_syntax::decode_file(sources, name, bytes)?;
    parse(file, source.text(), dialect)
}

/// Reads the only document of `text`, which is the whole of `file`. A text without one is null.
pub fn parse(file: FileId, text: &str, dialect: Dialect) -> Result<Node, Diagnostic> {
    let events =
        events::parse(text, dialect).map_err(|error| slips::explain(file, text, &error))?;
    build::tree(file, text, events, dialect)
}

#[cfg(test)]
mod tests;

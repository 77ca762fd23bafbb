//! The documents that other programs read.

mod encode;

pub use encode::{write_line, write_pretty};

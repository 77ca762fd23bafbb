//! The codes of the diagnostics that this crate gives, each with its usual summary.

pub(crate) use orogen_config::codes::{INVALID_ADDRESS, UNKNOWN_ADDRESS};

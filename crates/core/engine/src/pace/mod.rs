//! How much work runs at once: the limits that users set, and the pace that reads find for themselves.

mod admission;
mod parallelism;
#[cfg(test)]
mod simulation;
mod window;

pub(crate) use admission::{Admission, Admissions, can_hurry, runs_programs};
pub use parallelism::Parallelism;
pub(crate) use window::MAX_EXTRA_READS;

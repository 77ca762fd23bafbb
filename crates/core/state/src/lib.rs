//! Owns states and plans, what an apply records and announces, and the bytes that stand for them.
//!
//! This crate must not know where those bytes are kept, or how they are locked or encrypted. It has
//! no provider schemas: attributes stay as the file had them until a caller brings their type.

mod action;
mod change;
mod check;
mod dependencies;
mod edit;
pub mod event;
mod extra;
mod file;
mod fingerprints;
mod object;
pub mod plan;
mod state;

pub use change::{RecordError, Recorder, Slot, StateChange};
pub use check::{CheckInstance, CheckResult, CheckStatus, CheckSubject};
pub use dependencies::in_stored_order;
pub use edit::{Move, MoveError};
pub use extra::Extra;
pub use file::{FormatError, StateFile};
pub use fingerprints::Fingerprints;
pub use object::{Attributes, DeposedKey, Identity, Object};
pub use state::{InstanceState, OutputState, ResourceState, State};

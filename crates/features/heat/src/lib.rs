//! Owns Heat's templates (HOT and the CloudFormation form), which it lowers to a configuration that
//! the engine runs.
//!
//! [`lower()`] computes all that a template decides by itself and gives one resource block for each
//! resource, however deeply it is nested. [`Providers`] serves those blocks, and a [`Record`] keeps
//! what the state does not say about a stack. This crate must not know OpenStack's APIs: the types
//! that need a cloud come through [`Cloud`].

mod adoption;
pub mod codes;
mod data;
mod definition;
mod environment;
mod error;
mod functions;
mod health;
mod inspect;
mod ledger;
mod lower;
mod pattern;
mod provider;
mod record;
pub mod resource_type;
mod scaling;
mod template;
mod types;
mod unfinished;
mod version;
mod yaql;

pub use adoption::Inventory;
pub use data::{Data, Map, Outcome, Text};
pub use definition::{Changes, Definition, web_address};
pub use error::Error;
pub use inspect::{FAILURE_NOTE, Inspection, resource_types};
pub use ledger::{Ledger, restore_replaced};
pub use lower::{Facts, Lowered, Purpose, Request, UserData, lower};
pub use provider::{
    Batches, ChangeKind, DriftRules, Ending, PlannedChange, Providers, RunSettings, Stage,
};
pub use record::{Entry, Event, NestedIdentity, Output, Parameter, Record, Status};
pub use resource_type::{Action, Cloud, Job};
pub use scaling::{Alarm, Scaling};
pub use types::{to_yaml, with_first_part};

//! Owns the addresses of modules, resources and providers, as users and state files write them, and
//! versions with their constraints.
//!
//! This crate must not know of configuration, values or files. Every address is cheap to clone, and
//! prints and sorts as in Terraform and OpenTofu.

mod error;
mod event;
mod flavor;
mod key;
mod module;
mod parse;
mod path;
mod pattern;
mod provider;
mod resource;
mod target;
mod target_set;
mod version;

pub use error::AddressError;
pub use event::TriggerEvent;
pub use flavor::Flavor;
pub use key::{InstanceKey, string_literal};
pub use module::{ModuleInstance, ModulePath, ModuleStep};
pub use parse::Step;
pub use path::{PathStyle, clean_file_path, clean_path};
pub use pattern::AddressPattern;
pub use provider::{LocalProvider, ProviderAddr, ProviderConfigAddr};
pub use resource::{ConfigResource, InstanceAddr, Mode, Resource, ResourceAddr};
pub use target::Target;
pub use target_set::{TargetSet, Targeting};
pub use version::{Constraints, Version};

/// A name in an address: inline when short, shared otherwise.
pub type Name = ecow::EcoString;

#[cfg(test)]
mod tests;

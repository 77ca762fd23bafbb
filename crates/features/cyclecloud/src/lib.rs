//! Owns the provider `hashicorp/cyclecloud`, which no registry has and which runs in our own
//! process: Azure CycleCloud's HTTP API, and how arguments become a template's parameters.
//!
//! This crate must not know of the engine. It has not met a real server, so it assumes little of
//! what one answers.

mod api;
mod cluster;
mod connection;
mod parameters;
mod provider;
mod resource;
mod schema;
mod template;
mod template_file;

use orogen_addr::{ProviderAddr, Version};
use orogen_provider::Problem;
use orogen_value::Value;

pub use provider::Factory;

type Result<T = (), E = Problem> = std::result::Result<T, E>;

/// Returns the provider's address.
pub fn address() -> ProviderAddr {
    ProviderAddr::implied("cyclecloud")
}

/// Returns the provider's version, which `required_providers` is held to.
pub fn version() -> Version {
    Version::new(1, 0, 0)
}

/// An attribute, which is null if `object` is null or unknown.
fn argument<'v>(object: &'v Value, name: &str) -> &'v Value {
    static NULL: Value = Value::NULL;
    object.get(name).unwrap_or(&NULL)
}

/// A string attribute, which is empty if it is null or unknown.
fn text<'v>(object: &'v Value, name: &str) -> &'v str {
    argument(object, name).as_str().unwrap_or_default()
}

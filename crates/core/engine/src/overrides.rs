//! The providers, resources and modules that a test replaces with values of its own.

use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, LocalProvider, Mode, ModuleInstance, Name, Target};
use orogen_value::Value;

/// The resources, modules and providers that a test replaces. Where several entries match, the last
/// one counts.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// Resources and data sources, with values for their computed attributes.
    pub resources: Vec<(Target, Option<Value>)>,
    /// Modules, with their outputs.
    pub modules: Vec<(Target, Option<Value>)>,
    /// Configurations of the root module that start no provider.
    pub providers: BTreeMap<LocalProvider, Mock>,
    /// The outputs of earlier runs, which the root module's provider blocks read as `run.NAME`.
    pub runs: Option<Value>,
}

/// A provider configuration that a test replaces: it invents values and makes nothing.
#[derive(Clone, Debug, Default)]
pub struct Mock {
    /// Values for the computed attributes of each type.
    pub defaults: BTreeMap<(Mode, Name), Value>,
    /// Overrides that hold only for what this provider serves.
    pub resources: Vec<(Target, Option<Value>)>,
}

impl Overrides {
    pub(crate) fn module_outputs(&self, addr: &ModuleInstance) -> Option<Value> {
        let is_match = |target: &Target| {
            target.contains_module(addr)
                || target.touches_module(&addr.path()) && target.is_keyless()
        };
        let (_, outputs) = self.modules.iter().rfind(|(target, _)| is_match(target))?;
        Some(outputs.clone().unwrap_or_else(Value::empty_object))
    }
}

pub(crate) fn values_for<'o>(
    overrides: &'o [(Target, Option<Value>)],
    addr: &InstanceAddr,
) -> Option<Option<&'o Value>> {
    let is_match = |target: &Target| {
        target.contains(addr) || target.is_keyless() && target.touches(&addr.config())
    };
    overrides.iter().rfind(|(target, _)| is_match(target)).map(|(_, values)| values.as_ref())
}

//! An address that selects part of the infrastructure, as `-target`, `moved` and `state rm` take it.

use derive_more::Display;

use crate::{ConfigResource, InstanceAddr, Mode, ModuleInstance, ModulePath, ResourceAddr};

/// An address that selects a module, a resource or one instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
pub enum Target {
    /// A module instance. Without a key on its last step, it stands for every instance of that
    /// call.
    Module(ModuleInstance),
    /// Every instance of a resource.
    Resource(ResourceAddr),
    /// One instance, written with its key.
    Instance(InstanceAddr),
}

/// An instance without a key is written as its resource is.
impl From<InstanceAddr> for Target {
    fn from(addr: InstanceAddr) -> Self {
        if addr.key.is_none() { Self::Resource(addr.resource_addr()) } else { Self::Instance(addr) }
    }
}

impl Target {
    /// Returns the module instance that the target names or lies in.
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Self::Module(module) => module,
            Self::Resource(addr) => &addr.module,
            Self::Instance(addr) => &addr.module,
        }
    }

    /// Returns the mode of the block that the target names, unless it names a module.
    pub fn mode(&self) -> Option<Mode> {
        match self {
            Self::Module(_) => None,
            Self::Resource(addr) => Some(addr.resource.mode),
            Self::Instance(addr) => Some(addr.resource.mode),
        }
    }

    /// Whether it names no instance at any level.
    pub fn is_keyless(&self) -> bool {
        !matches!(self, Self::Instance(_))
            && self.module().steps().iter().all(|step| step.key.is_none())
    }

    /// Whether the target selects this instance.
    pub fn contains(&self, instance: &InstanceAddr) -> bool {
        match self {
            Self::Module(_) => self.contains_module(&instance.module),
            Self::Resource(addr) => {
                addr.resource == instance.resource && addr.module == instance.module
            }
            Self::Instance(addr) => addr == instance,
        }
    }

    /// Whether everything in `instance` is selected.
    pub fn contains_module(&self, instance: &ModuleInstance) -> bool {
        let Self::Module(module) = self else {
            return false;
        };
        let Some((last, ancestors)) = module.steps().split_last() else {
            return true;
        };
        let Some(step) = instance.steps().get(ancestors.len()) else {
            return false;
        };
        instance.steps().starts_with(ancestors)
            && step.name == last.name
            && (last.key.is_none() || step.key == last.key)
    }

    /// Whether some instance of this block could be selected.
    pub fn touches(&self, block: &ConfigResource) -> bool {
        match self {
            Self::Module(_) => self.touches_module(&block.module),
            Self::Resource(addr) => addr.config() == *block,
            Self::Instance(addr) => addr.config() == *block,
        }
    }

    /// Whether some instance of this module call could be selected whole.
    pub fn touches_module(&self, path: &ModulePath) -> bool {
        matches!(self, Self::Module(module) if path.starts_with(&module.path()))
    }
}

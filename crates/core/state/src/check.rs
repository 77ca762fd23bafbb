//! The results of conditions, validations and `check` blocks.

use std::fmt;

use orogen_addr::{ConfigResource, InstanceKey, ModuleInstance, ModulePath, Name};

/// The results for one block, over all its instances.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckResult {
    pub subject: CheckSubject,
    pub status: CheckStatus,
    pub instances: Vec<CheckInstance>,
}

/// A block that has conditions. It displays as its address in the configuration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CheckSubject {
    Resource(ConfigResource),
    Output(ModulePath, Name),
    Variable(ModulePath, Name),
    Check(ModulePath, Name),
}

/// The result of a block's conditions for one of its instances.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckInstance {
    pub module: ModuleInstance,
    /// The instance's key. Only a resource has one.
    pub key: InstanceKey,
    pub status: CheckStatus,
    pub messages: Vec<String>,
}

/// How a block's conditions turned out. A worse status compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CheckStatus {
    Pass,
    Unknown,
    Fail,
    Error,
}

impl CheckSubject {
    /// Returns the module that declares the block.
    pub fn module(&self) -> &ModulePath {
        match self {
            Self::Resource(addr) => &addr.module,
            Self::Output(module, _) | Self::Variable(module, _) | Self::Check(module, _) => module,
        }
    }

    /// Returns the word that state uses for this kind of block: `resource`, `output`, `var` or
    /// `check`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Resource(_) => "resource",
            Self::Output(..) => "output",
            Self::Variable(..) => "var",
            Self::Check(..) => "check",
        }
    }

    /// Returns the address of one instance, such as `module.a[0].var.size`.
    pub fn instance_address(&self, instance: &CheckInstance) -> String {
        let dot = if instance.module.is_root() { "" } else { "." };
        let name = self.local_address();
        format!("{}{dot}{name}{}", instance.module, instance.key)
    }

    fn local_address(&self) -> String {
        match self {
            Self::Resource(addr) => addr.resource.to_string(),
            Self::Output(_, name) | Self::Variable(_, name) | Self::Check(_, name) => {
                format!("{}.{name}", self.kind())
            }
        }
    }
}

impl fmt::Display for CheckSubject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.module().is_root() { "" } else { "." };
        write!(f, "{}{dot}{}", self.module(), self.local_address())
    }
}

impl CheckStatus {
    /// Returns the word that state and JSON output use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Unknown => "unknown",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }
}

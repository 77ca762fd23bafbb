//! Installs providers and modules, and keeps the records of them: the CLI configuration, the lock
//! file, checksums, and the layout of `.terraform`, all in the forms that both references use.
//!
//! This crate knows nothing of the engine, reads no configuration files, and never runs a provider.

mod archive;
mod environment;
mod error;
mod files;
mod modules;
mod parallel;
mod providers;
mod redact;
mod settings;
mod workdir;

pub use environment::Environment;
pub use error::Error;
pub use modules::{Call, Manifest, ModuleInstaller, Stale};
pub use providers::{
    LockFile, Locked, Package, Platform, ProviderInstaller, Requirement, Requirements,
};
pub use settings::Settings;
pub use workdir::Workdir;

use redact::redact;

/// Hears how an installation goes, from several threads.
pub trait Progress: Sync {
    /// A line for the user.
    fn step(&self, line: &str);
    fn warning(&self, summary: &str, detail: &str);
}

/// What the installers of one run share.
pub struct Session<'a> {
    workdir: &'a Workdir,
    settings: &'a Settings,
    progress: &'a dyn Progress,
}

impl<'a> Session<'a> {
    pub fn new(workdir: &'a Workdir, settings: &'a Settings, progress: &'a dyn Progress) -> Self {
        Self {
            workdir,
            settings,
            progress,
        }
    }
}

#[cfg(test)]
mod tests;

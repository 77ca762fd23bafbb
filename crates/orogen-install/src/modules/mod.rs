//! Modules: their addresses, the record of what is installed, and fetching them.

mod installer;
mod manifest;
mod source;

use orogen_addr::{Constraints, ModulePath};

pub use self::installer::ModuleInstaller;
pub use self::manifest::Manifest;

/// A `module` block, with its source and version worked out.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    pub version: &'a Constraints,
    /// The folder of the module that makes the call.
    pub caller_dir: &'a str,
}

impl Call<'_> {
    /// The call's name in the manifest, such as `eks.kms`.
    fn key(&self) -> String {
        self.path.names().join(".")
    }
}

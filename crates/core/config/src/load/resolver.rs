//! From a module call to the folder that holds its module.

use orogen_addr::{Constraints, ModulePath, clean_file_path};
use orogen_syntax::{Diagnostic, Diagnostics, Span};

use crate::codes;

/// A module call, with its source and version evaluated.
#[derive(Clone, Copy, Debug)]
pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    /// The call's `version`, which is empty if it has none.
    pub version: &'a Constraints,
    pub caller_dir: &'a str,
    /// The header of the block.
    pub span: Span,
    pub source_span: Span,
    pub version_span: Option<Span>,
}

/// Finds the folder that holds a called module, perhaps by installing it.
pub trait Resolver {
    /// Returns the module's folder, relative to the working folder. `None` leaves the call out of
    /// the tree without an error.
    fn resolve(&mut self, request: &ModuleRequest) -> Result<Option<String>, Diagnostics>;

    /// Whether the load is for installing. It then follows the calls of a root module that has errors, and
    /// keeps quiet about [`Module::errors_after_install`](crate::Module::errors_after_install).
    fn is_installing(&self) -> bool {
        false
    }
}

/// A [`Resolver`] that follows `./` and `../` sources without installing anything, and refuses all
/// others.
pub struct LocalModules;

impl Resolver for LocalModules {
    fn resolve(&mut self, request: &ModuleRequest) -> Result<Option<String>, Diagnostics> {
        let ModuleRequest { source, caller_dir, .. } = request;
        if !(source.starts_with("./") || source.starts_with("../")) || !request.version.is_empty() {
            let detail =
                "Only a local path can be used here: it starts with ./ or ../, and has no version.";
            return Err(Diagnostic::error(codes::INVALID_MODULE_SOURCE, detail)
                .at(request.source_span)
                .into());
        }
        Ok(Some(clean_file_path(format!("{caller_dir}/{source}"))))
    }
}

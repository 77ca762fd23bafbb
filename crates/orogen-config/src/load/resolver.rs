//! From a module call to the folder that holds its module.

use orogen_addr::{Constraints, ModulePath, clean_path};
use orogen_syntax::{Diagnostic, Diagnostics, Span};

use crate::codes;

/// A module call, with its source and version evaluated.
#[derive(Clone, Copy, Debug)]
pub struct ModuleRequest<'a> {
    pub path: &'a ModulePath,
    pub source: &'a str,
    /// Empty if the call has no `version`.
    pub version: &'a Constraints,
    pub caller_dir: &'a str,
    /// The header of the block.
    pub span: Span,
    pub source_span: Span,
    pub version_span: Option<Span>,
}

pub trait Resolver {
    /// The module's folder, from the working folder. With `None` the call is left out of the tree in silence.
    fn resolve(&mut self, request: &ModuleRequest) -> Result<Option<String>, Diagnostics>;

    /// Whether the load is for installing. It then follows the calls of a root module that has errors, and
    /// keeps quiet about [`Module::errors_after_install`](crate::Module::errors_after_install).
    fn is_installing(&self) -> bool {
        false
    }
}

/// Follows `./` and `../` sources without anything being installed, and refuses all others.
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
        Ok(Some(clean_path(&format!("{caller_dir}/{source}"))))
    }
}

//! Reading folders, and following their module calls.

mod checks;
mod files;
mod resolver;
mod tree;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::sync::Arc;

use orogen_addr::{Flavor, ModulePath, clean_file_path};
use orogen_syntax::{Body, Diagnostic, Diagnostics, parse_file};

pub use files::{Disk, Files, Snapshot};
use files::{MOCK_ENDINGS, MODULE_ENDINGS, QUERY_ENDINGS, TEST_ENDINGS, join, select};
pub use resolver::{LocalModules, ModuleRequest, Resolver};
use tree::TreeBuilder;
pub use tree::{MAX_MODULE_CALLS, MAX_MODULE_DEPTH, is_sound};

use crate::decode::{self, Decoder, FileRole, ParsedFile};
use crate::{Config, EarlyInputs, EarlyScope, Module, Run, TestFile, codes, testing};

/// Loads configuration. A folder is parsed once, however often it is called or loaded through one loader.
pub struct Loader<'a> {
    files: &'a dyn Files,
    inputs: EarlyInputs<'a>,
    modules: RefCell<BTreeMap<String, (Arc<Module>, Diagnostics)>>,
    snapshot: RefCell<Snapshot>,
    /// The folder whose query files are part of its module.
    queried: Option<String>,
}

impl<'a> Loader<'a> {
    /// Makes a loader that reads from `files`.
    pub fn new(files: &'a dyn Files, inputs: EarlyInputs<'a>) -> Self {
        Self {
            files,
            inputs,
            modules: RefCell::default(),
            snapshot: RefCell::default(),
            queried: None,
        }
    }

    /// Makes the query files in `dir` part of the module there.
    #[must_use]
    pub fn with_queries_in(self, dir: &str) -> Self {
        Self { queried: Some(dir.to_owned()), ..self }
    }

    /// Loads the module in `dir` and all that it calls. After an error, the result holds whatever
    /// could be loaded.
    pub fn load(&self, dir: &str, resolver: &mut dyn Resolver) -> (Config, Diagnostics) {
        TreeBuilder::new(self, resolver, ModulePath::root()).load(dir)
    }

    /// Loads the module in `dir` alone, with nothing evaluated. That is enough to find the backend
    /// and the variables.
    pub fn module(&self, dir: &str) -> (Arc<Module>, Diagnostics) {
        let mut modules = self.modules.borrow_mut();
        modules.entry(dir.to_owned()).or_insert_with(|| self.read_module(dir)).clone()
    }

    /// Returns the scope in which to evaluate the backend and the encryption settings of a root
    /// module.
    pub fn early<'m>(&'m self, root: &'m Module) -> EarlyScope<'m> {
        EarlyScope::new(self.inputs, root)
    }

    /// Returns the files and module folders of all that has been loaded.
    pub fn snapshot(&self) -> Snapshot {
        self.snapshot.borrow().clone()
    }

    /// Loads the test files in `dir` and in its subfolder `test_dir` that `flavor` would run, sorted
    /// by path. Errors that stand only in the way of running a file are left in it: see
    /// [`TestFile::all_faults`].
    pub fn test_files(
        &self,
        dir: &str,
        test_dir: &str,
        flavor: Flavor,
    ) -> (Vec<TestFile>, Diagnostics) {
        let mock_files = |source: &str, decoder: &mut Decoder| {
            self.mock_files(&clean_file_path(join(dir, source)), &mut decoder.diagnostics)
        };
        let mut diagnostics = Diagnostics::new();
        let mut folders = vec![dir.to_owned(), clean_file_path(join(dir, test_dir))];
        folders.dedup();
        let mut found = Vec::new();
        for folder in folders {
            let names = match self.files.list(&folder) {
                Err(error) if matches!(error.kind(), NotFound | NotADirectory) => continue,
                names => names.map_err(|error| unreadable("folder", &folder, &error)),
            };
            let mut names = diagnostics.ok(names).unwrap_or_default();
            if flavor == Flavor::Terraform {
                names.retain(|name| TEST_ENDINGS.iter().any(|(ending, _)| name.ends_with(ending)));
            }
            for file in select(&names, &TEST_ENDINGS) {
                let path = join(&folder, file.name);
                let body = self.parse(&path, &mut diagnostics);
                let stem = join(&folder, file.stem);
                found.push(testing::file(path, &stem, &body, &mock_files, &mut diagnostics));
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        (found, diagnostics)
    }

    fn mock_files(
        &self,
        folder: &str,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Body>, Diagnostic> {
        let mut names =
            self.files.list(folder).map_err(|error| unreadable("mock folder", folder, &error))?;
        names.retain(|it| !it.starts_with('.') && MOCK_ENDINGS.iter().any(|end| it.ends_with(end)));
        names.sort();
        Ok(names.iter().map(|name| self.parse(&join(folder, name), diagnostics)).collect())
    }

    /// Loads the module that a run's `module` block names, as a root. Returns `None` if the run has
    /// no such block, or if the module cannot be found. `root_dir` is the folder of the
    /// configuration under test.
    pub fn run_module(
        &self,
        root_dir: &str,
        run: &Run,
        resolver: &mut dyn Resolver,
    ) -> (Option<Config>, Diagnostics) {
        let Some(call) = &run.module else {
            return (None, Diagnostics::new());
        };
        let request = ModuleRequest {
            path: &call.install_path,
            source: &call.source,
            version: &call.version,
            caller_dir: root_dir,
            span: call.span,
            source_span: call.source_span,
            version_span: call.version_span,
        };
        match resolver.resolve(&request) {
            Ok(Some(dir)) => {
                let (config, diagnostics) =
                    TreeBuilder::new(self, resolver, call.install_path.clone()).load(&dir);
                (Some(config), diagnostics)
            }
            other => (None, other.err().unwrap_or_default()),
        }
    }

    fn read_module(&self, dir: &str) -> (Arc<Module>, Diagnostics) {
        let mut diagnostics = Diagnostics::new();
        let names = self.files.list(dir).map_err(|error| unreadable("module folder", dir, &error));
        let names = diagnostics.ok(names).unwrap_or_default();
        let mut files = Vec::new();
        for file in select(&names, &MODULE_ENDINGS) {
            let path = join(dir, file.name);
            let is_override = file.stem == "override" || file.stem.ends_with("_override");
            let role = if is_override { FileRole::Override } else { FileRole::Ordinary };
            files.push(ParsedFile { body: self.parse(&path, &mut diagnostics), path, role });
        }
        if self.queried.as_deref() == Some(dir) {
            for path in select(&names, &QUERY_ENDINGS).iter().map(|file| join(dir, file.name)) {
                let body = self.parse(&path, &mut diagnostics);
                files.push(ParsedFile { body, path, role: FileRole::Query });
            }
        }
        files.sort_by_key(|file| file.role);
        let (module, mut diagnostics) = decode::module(dir, files, diagnostics);
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        (Arc::new(module), diagnostics)
    }

    fn parse(&self, path: &str, diagnostics: &mut Diagnostics) -> Body {
        let bytes = self.files.read(path).map_err(|error| unreadable("file", path, &error));
        let Some(bytes) = diagnostics.ok(bytes) else {
            return Body::default();
        };
        let body = parse_file(self.inputs.sources, path, &bytes, diagnostics);
        self.snapshot.borrow_mut().files.insert(path.to_owned(), bytes);
        body
    }
}

fn unreadable(what: &str, path: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(
        codes::UNREADABLE_CONFIGURATION.titled(format!("Unreadable {what}")),
        format!("{path} cannot be read: {error}."),
    )
}

//! Reads what places a root among the others, with nothing installed and nothing written.
//!
//! A fault in the configuration is passed over here. It is reported if that root is planned.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_backend::StateAddress;
use orogen_config::{
    Disk, Files, Given, Loader, LocalModules, ModuleRequest, Resolver, RootVariables, Variable,
};
use orogen_platform::file::real_path;
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_terragrunt::{Dependency, Source};
use orogen_value::Value;

use super::member::{Member, Opened, Origin};
use super::reads::{Read, Reader};
use super::{Roots, unit};
use crate::store::{self, Encryption, StateBackend};
use crate::variables::Variables;
use crate::{Event, Root, VariableSource, codes, install};

/// What a root's files say about its place among the others. Paths are absolute.
#[derive(Default)]
pub struct Survey {
    /// Where its state is, if the backend's settings are complete.
    pub state: Option<StateAddress>,
    pub reads: Vec<Read>,
    /// Whether it needs a provider that is not built in.
    pub has_plugins: bool,
    /// The folders of its root module and of the modules that it calls.
    pub modules: BTreeSet<PathBuf>,
    /// The other files and folders that it is made from.
    pub files: BTreeSet<PathBuf>,
    /// The units that its Terragrunt files name.
    pub dependencies: Vec<Dependency>,
    /// Whether those files leave it out of this command, and whether they leave out its dependencies.
    pub is_excluded: bool,
    pub excludes_dependencies: bool,
    /// Why its place is not known.
    pub faults: Diagnostics,
    /// Why its state and its reads are not known. A hook may yet mend that, so it stops no plan.
    pub doubts: Diagnostics,
}

impl Roots {
    pub(super) fn survey(&self, member: &Member, watches: bool) -> Survey {
        let mut survey = Survey::default();
        if member.is_unit() {
            let Some(outline) = survey.faults.ok(self.units.outline(&member.folder)) else {
                return survey;
            };
            for missing in outline.dependencies.iter().filter(|it| !it.dir.is_dir()) {
                let detail = format!("There is no folder {}.", self.path_of(&missing.dir));
                survey.faults.push(Diagnostic::error(codes::UNKNOWN_ROOT, detail).at(missing.span));
            }
            // A file that is only there to be included has nothing to run.
            survey.is_excluded = outline.is_excluded || !outline.has_module;
            survey.excludes_dependencies = outline.excludes_dependencies;
            (survey.dependencies, survey.files) = (outline.dependencies, outline.files_read);
        }
        if let Ok(mut opened) = self.open(member, &unit::unknown_outputs) {
            opened.root.observer = Arc::new(|_: Event<'_>| {});
            survey.files.extend(
                member.settings.listed_in.iter().chain(&member.settings.backend_files).cloned(),
            );
            survey.doubts = survey.add(&opened, member.origin, watches).err().unwrap_or_default();
        }
        survey
    }

    /// Reads the state of a root that is not being planned. It need not be initialized.
    pub(super) fn stored_state(
        &self,
        member: &Member,
    ) -> Result<Option<Arc<StateFile>>, Diagnostics> {
        self.backend_of(member)?.read_outputs()
    }

    pub(super) fn backend_of(&self, member: &Member) -> Result<StateBackend, Diagnostics> {
        let opened = self.open(member, &unit::unknown_outputs)?;
        let root = &opened.root;
        if let Some(Err(unknown)) = root.unit.as_ref().map(|unit| &unit.backend) {
            return Err((*unknown).into());
        }
        let (variables, workspace) = (Variables::collect(root)?, root.workspace()?);
        let files = ModuleFiles::of(root);
        let loader = Loader::new(&files, install::early_inputs(root, &variables, &workspace));
        let (module, diagnostics) = loader.module(".");
        diagnostics.into_result(())?;
        let scope = loader.early(&module);
        let evaluate = store::evaluator(&scope);
        let encryption = Encryption::new(root, &module, &evaluate)?;
        StateBackend::as_configured(root, &module, &evaluate, &opened.backend_config, encryption)
    }
}

impl Survey {
    /// Whether it may read a root that it is not known to depend on.
    pub fn may_read_any(&self) -> bool {
        !self.doubts.is_empty() || self.reads.iter().any(|read| read.state.is_none())
    }

    fn add(&mut self, opened: &Opened, origin: Origin, watches: bool) -> Result<(), Diagnostics> {
        let root = &opened.root;
        self.files.extend(root.unit.iter().flat_map(|unit| unit.files_read.clone()));
        for source in &root.variables {
            if let VariableSource::File(path) = source {
                self.files.insert(root.resolve(path));
            }
        }
        let (variables, workspace) = (UnknownIfUnset(Variables::collect(root)?), root.workspace()?);
        let files = ModuleFiles::of(root);
        let loader = Loader::new(&files, install::early_inputs(root, &variables, &workspace));
        let (config, _) = loader.load(".", &mut ModulesAtHand(install::modules(root)));
        let scope = loader.early(&config.module);
        // A block that could not be loaded does not mean a local state.
        let is_lost = matches!(origin, Origin::Backend { .. }) && config.module.backend.is_none();
        if !is_lost && root.unit.as_ref().is_none_or(|unit| unit.backend.is_ok()) {
            let (evaluate, none) = (store::evaluator(&scope), Encryption::default());
            let backend = StateBackend::as_configured(
                root,
                &config.module,
                &evaluate,
                &opened.backend_config,
                none,
            );
            self.state = backend.ok().and_then(|backend| backend.address());
        }
        let mut reader = Reader::new(root, watches);
        reader.visit(&config, &scope);
        self.reads = reader.reads;
        self.has_plugins = config.provider_requirements().keys().any(|it| !it.is_built_in());

        let in_source = |path: &str| without_dots(&files.module.0.join(path));
        self.modules.extend(config.walk().map(|config| in_source(&config.module.dir)));
        self.files.extend(reader.files.iter().map(|path| in_source(path)));
        if watches {
            // A file that many roots share is often a link.
            let linked = config.walk().flat_map(|config| &config.module.files);
            self.files.extend(linked.filter_map(|path| real_path(in_source(path)).ok()));
            self.files = self.files.iter().map(|path| without_dots(path)).collect();
        }
        Ok(())
    }
}

fn without_dots(path: &Path) -> PathBuf {
    orogen_addr::clean_file_path(path).into()
}

/// The files of a root module. For a unit, they are what its working folder would be filled with.
struct ModuleFiles {
    module: Disk,
    /// The unit's own folder, whose files are laid over those of its source.
    unit: Option<Disk>,
    generated: BTreeMap<String, Vec<u8>>,
}

impl ModuleFiles {
    fn of(root: &Root) -> Self {
        let mut files = Self { module: root.disk.clone(), unit: None, generated: BTreeMap::new() };
        let Some(unit) = &root.unit else { return files };
        if let Ok(folder) = &unit.folder
            && let (Source::Local(_), Some(module)) = (&folder.source, folder.local_module())
        {
            files.module = Disk(module);
        }
        files.unit = Some(Disk(unit.dir.clone()));
        for file in &unit.generated {
            if let Ok(contents) = &file.contents {
                let name = orogen_addr::clean_file_path(&file.path);
                files.generated.insert(name, contents.clone());
            }
        }
        files
    }
}

impl Files for ModuleFiles {
    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let Some(unit) = &self.unit else { return self.module.list(dir) };
        let generated = self.generated.keys().filter(|name| dir == "." && !name.contains('/'));
        let stored =
            [&self.module, unit].into_iter().flat_map(|it| it.list(dir).unwrap_or_default());
        Ok(stored.chain(generated.cloned()).collect())
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let laid_over =
            self.generated.get(path).cloned().or_else(|| self.unit.as_ref()?.read(path).ok());
        laid_over.map_or_else(|| self.module.read(path), Ok)
    }
}

/// The variables of a root, with an unknown value for each that has none.
struct UnknownIfUnset<'a>(Variables<'a>);

impl RootVariables for UnknownIfUnset<'_> {
    fn value(&self, variable: &Variable) -> Result<Option<Given>, Diagnostics> {
        let unknown =
            variable.default.is_none().then_some(Given { value: Value::DYNAMIC, span: None });
        Ok(self.0.value(variable)?.or(unknown))
    }
}

/// Finds the modules that are local or installed, and leaves out the others.
struct ModulesAtHand<R>(R);

impl<R: Resolver> Resolver for ModulesAtHand<R> {
    fn resolve(&mut self, request: &ModuleRequest) -> Result<Option<String>, Diagnostics> {
        Ok(LocalModules.resolve(request).or_else(|_| self.0.resolve(request)).unwrap_or_default())
    }

    fn is_installing(&self) -> bool {
        true
    }
}

//! A root module's folder, with all that steers the commands which are run in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use orogen_addr::{Flavor, Name};
use orogen_addr::{PathStyle, clean_file_path};
use orogen_config::Disk;
use orogen_engine::{LintRules, Parallelism, Timings};
use orogen_lang::{DiskHost, Phase};
use orogen_platform::Environment;
use orogen_plugin::{AcceptedSettings, StartedAhead};
use orogen_syntax::{Diagnostic, Diagnostics, Sources};
use orogen_terragrunt::Unit;
use orogen_value::Value;

use crate::prompt::NoPrompt;
use crate::{Event, Observer, Prompt, Session, Timing, VariableSource, codes};

/// How many objects are worked on at once, unless [`Root::with_parallelism`] says otherwise. Reads go beyond
/// it while the cloud keeps up.
pub const DEFAULT_PARALLELISM: usize = 10;

/// A folder that holds a root module, with its environment, its variables and the way to its state.
///
/// [`Session::root`] makes one. Relative paths, here and in every method, start from the folder. Variables
/// such as `TF_WORKSPACE`, `TF_DATA_DIR` and `TF_VAR_name` are read from the root's environment, which
/// providers and provisioners inherit.
///
/// A method that fails returns its errors. Warnings go to the observer.
#[derive(Clone)]
pub struct Root {
    pub(crate) session: Session,
    pub(crate) sources: Sources,
    pub(crate) environment: Environment,
    pub(crate) disk: Disk,
    pub(crate) host: DiskHost,
    /// `.terraform`, or `TF_DATA_DIR`. It is not resolved, as it becomes part of `path.module`.
    pub(crate) data_dir: PathBuf,
    pub(crate) original_dir: String,
    pub(crate) variables: Vec<VariableSource>,
    pub(crate) locking: Locking,
    pub(crate) state_files: StateFiles,
    pub(crate) ignores_remote_version: bool,
    pub(crate) parallelism: Parallelism,
    pub(crate) timings: Timings,
    pub(crate) deprecations: Deprecations,
    pub(crate) lint: LintRules,
    pub(crate) shows_secrets: bool,
    /// Whether the query files are part of the root module.
    pub(crate) reads_queries: bool,
    /// The flavor that was asked for, whatever the project's files say.
    pub(crate) chosen_flavor: Option<Flavor>,
    /// Whether this is one of many roots that are given the same variables, and take turns with providers.
    pub(crate) is_one_of_many: bool,
    /// What providers have accepted for any of those roots.
    pub(crate) accepted_settings: Option<AcceptedSettings>,
    /// The providers that were started while this root waited for others, until its engine takes them.
    pub(crate) started_ahead: Arc<Mutex<Option<StartedAhead>>>,
    /// The Terragrunt unit whose inputs set the variables that nothing else sets.
    pub(crate) unit: Option<Arc<Unit>>,
    /// The variables that this unit sets to the text of a secret.
    pub(crate) concealed_variables: Vec<String>,
    /// The values in the saved plan that is being applied, for the variables that nothing sets.
    pub(crate) planned_variables: BTreeMap<Name, Value>,
    pub(crate) observer: Arc<dyn Observer>,
    pub(crate) prompt: Arc<dyn Prompt>,
}

/// Whether a command that may change the state locks it.
#[derive(Clone, Copy, Debug)]
pub enum Locking {
    /// No lock is taken. This is unsafe when anyone else may be using the state.
    Off,
    /// A lock is taken, after waiting up to this long for another run to release it.
    Wait(Duration),
}

/// Files to use in place of the local backend's own.
///
/// As in Terraform and OpenTofu, a remote backend ignores them, with three exceptions. Given an `input`,
/// [`Root::move_in_state`], [`Root::remove_from_state`] and [`Root::replace_provider`] edit that file, and never
/// the backend's state.
#[derive(Clone, Debug, Default)]
pub struct StateFiles {
    /// The state to read, and to write unless `output` is given.
    pub input: Option<PathBuf>,
    /// The state to write.
    pub output: Option<PathBuf>,
    /// Where to keep the previous state. `-` keeps none.
    pub backup: Option<PathBuf>,
}

/// The modules whose deprecated variables and outputs draw a warning.
#[derive(Clone, Copy, Debug)]
pub enum Deprecations {
    /// Every module.
    All,
    /// Those reached by local paths alone.
    Local,
    /// No module.
    None,
}

impl Root {
    pub(crate) fn new(session: Session, environment: Environment) -> Self {
        let folder = environment.folder();
        Self {
            sources: session.sources.clone(),
            session,
            disk: Disk(folder.to_owned()),
            host: DiskHost::new(Phase::Apply).in_folder(folder).with_home(environment.home()),
            data_dir: environment.get("TF_DATA_DIR").unwrap_or(".terraform").into(),
            original_dir: clean_file_path(
                std::path::absolute(folder.join(".")).unwrap_or_default(),
            ),
            environment,
            variables: Vec::new(),
            locking: Locking::Wait(Duration::ZERO),
            state_files: StateFiles::default(),
            ignores_remote_version: false,
            parallelism: Parallelism::paced(DEFAULT_PARALLELISM),
            timings: Timings::default(),
            is_one_of_many: false,
            accepted_settings: None,
            started_ahead: Arc::default(),
            unit: None,
            concealed_variables: Vec::new(),
            planned_variables: BTreeMap::new(),
            deprecations: Deprecations::All,
            lint: LintRules::default(),
            shows_secrets: false,
            reads_queries: false,
            chosen_flavor: None,
            observer: Arc::new(|event: Event<'_>| {
                if let Event::LockNotReleased(error) = event {
                    tracing::error!("{error}");
                }
            }),
            prompt: Arc::new(NoPrompt),
        }
    }

    /// Sets a variable, as `-var NAME=VALUE` does. A value that is given later wins.
    #[must_use]
    pub fn with_variable(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.with_variables([VariableSource::Value { name: name.into(), text: value.into() }])
    }

    /// Adds values for variables. A later source wins.
    #[must_use]
    pub fn with_variables(mut self, sources: impl IntoIterator<Item = VariableSource>) -> Self {
        self.variables.extend(sources);
        self
    }

    /// Sets who hears of progress and warnings. By default only a lock that could not be released
    /// is logged, through `tracing`.
    #[must_use]
    pub fn with_observer(self, observer: Arc<dyn Observer>) -> Self {
        Self { observer, ..self }
    }

    /// Sets who answers questions. By default a missing variable or approval is an error.
    #[must_use]
    pub fn with_prompt(self, prompt: Arc<dyn Prompt>) -> Self {
        Self { prompt, ..self }
    }

    /// Sets whether the state is locked. By default it is, and a lock that is held is an error at once.
    #[must_use]
    pub fn with_locking(self, locking: Locking) -> Self {
        Self { locking, ..self }
    }

    /// Sets the files of a local state.
    #[must_use]
    pub fn with_state_files(self, state_files: StateFiles) -> Self {
        Self { state_files, ..self }
    }

    /// Sets whether a state is written even if its workspace's own runs use a release that orogen does not
    /// stand in for. By default it is not.
    #[must_use]
    pub fn ignoring_remote_version(self, ignores_remote_version: bool) -> Self {
        Self { ignores_remote_version, ..self }
    }

    /// Sets how many objects are worked on at once. The limit is shared with clones, and with [`Self::roots`].
    #[must_use]
    pub fn with_parallelism(self, parallelism: usize) -> Self {
        Self { parallelism: self.parallelism.together(parallelism), ..self }
    }

    /// Sets how many objects of one resource type or provider are worked on at once, in all roots together.
    #[must_use]
    pub fn with_parallelism_for(self, name: &str, parallelism: usize) -> Self {
        Self { parallelism: self.parallelism.with_limit(name, parallelism), ..self }
    }

    /// Sets which modules' deprecations draw a warning. By default all do.
    #[must_use]
    pub fn with_deprecations(self, deprecations: Deprecations) -> Self {
        Self { deprecations, ..self }
    }

    /// Sets the rules that validation lints the root module with. By default there are none.
    #[must_use]
    pub fn with_lint(self, lint: LintRules) -> Self {
        Self { lint, ..self }
    }

    /// Sets whether provisioners and actions show their output even if they are given sensitive values.
    #[must_use]
    pub fn with_secrets_shown(self, shows_secrets: bool) -> Self {
        Self { shows_secrets, ..self }
    }

    /// Sets which tool the project uses. By default its lock file tells, or else its state.
    #[must_use]
    pub fn with_flavor(self, flavor: Flavor) -> Self {
        Self { chosen_flavor: Some(flavor), ..self }
    }

    /// Returns which tool the project uses: the one that was set, or else the one that its lock file is for.
    ///
    /// Where there is no lock file yet, [`Self::init`] asks the state, and writes one for the same tool.
    pub fn flavor(&self) -> Flavor {
        // A damaged lock file is reported by whatever needs its providers.
        self.chosen_flavor.unwrap_or_else(|| self.lock_file().unwrap_or_default().flavor)
    }

    /// Sets the value of `path.cwd`. By default it is the root's folder.
    #[must_use]
    pub fn with_original_dir(self, original_dir: impl Into<String>) -> Self {
        Self { original_dir: PathStyle::NATIVE.with_slashes(&original_dir.into()).into(), ..self }
    }

    pub(crate) fn setting(&self, name: &str) -> Option<&str> {
        self.environment.get(name)
    }

    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.environment.resolve(path)
    }

    /// The file of this name in the data folder.
    pub(crate) fn data_file(&self, name: &str) -> PathBuf {
        self.resolve(self.data_dir.join(name))
    }

    pub(crate) fn tell<'e>(&self, event: impl Into<Event<'e>>) {
        self.observer.event(event.into());
    }

    /// Fails if there is an error. Otherwise passes on the warnings, to be shown with the result.
    pub(crate) fn check(&self, diagnostics: impl Into<Diagnostics>) -> Result<(), Diagnostics> {
        self.check_with(diagnostics, Timing::WithResult)
    }

    /// Fails if there is an error. Otherwise passes on the warnings.
    pub(crate) fn check_with(
        &self,
        diagnostics: impl Into<Diagnostics>,
        timing: Timing,
    ) -> Result<(), Diagnostics> {
        let diagnostics = diagnostics.into();
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.warn(diagnostics, timing);
        Ok(())
    }

    pub(crate) fn warn(&self, warnings: impl Into<Diagnostics>, timing: Timing) {
        let warnings = warnings.into();
        if !warnings.is_empty() || timing == Timing::Now {
            self.tell(Event::Warnings(warnings, timing));
        }
    }
}

/// An error about a file, such as `Cannot write x: No space left on device.`
pub(crate) fn file_error(action: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    let detail = format!("{}: {error}.", path.display());
    Diagnostic::error(codes::FILE_ERROR.titled(format!("Cannot {action}")), detail)
}

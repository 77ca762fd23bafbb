//! The way in, and the caches that all units share.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use orogen_platform::Environment;
use orogen_platform::file::real_path;
use orogen_syntax::{Diagnostic, Diagnostics, Sources, Span, parse_file};

use crate::config::{Config, Reading, View};
use crate::file::File;
use crate::{Dependency, Outputs, Part, Unit, codes, paths, schema};

/// The names of a unit's file, in the order in which Terragrunt looks for them.
pub(crate) const UNIT_FILES: [&str; 2] = ["terragrunt.hcl.json", "terragrunt.hcl"];

/// Whether a folder is a unit. As for `terragrunt find`, a `terragrunt.hcl` that is only there to be
/// included makes one too: see [`Outline::has_module`].
pub fn is_unit(dir: &Path) -> bool {
    unit_file(dir).is_some()
}

/// Whether `dir` is the working folder into which a unit was copied.
pub fn is_copy(dir: &Path) -> bool {
    [crate::manifest::OF_SOURCE, crate::manifest::OF_UNIT].iter().any(|it| dir.join(it).exists())
}

/// Fails if a folder holds a stack file, whose units would otherwise be passed over without a word.
pub fn refuse_stack(dir: &Path) -> Result<(), Diagnostic> {
    let path = dir.join("terragrunt.stack.hcl");
    if !path.is_file() {
        return Ok(());
    }
    let detail =
        format!("{} defines a stack, and orogen does not generate stacks.", path.display());
    Err(Diagnostic::error(codes::UNSUPPORTED_TERRAGRUNT, detail))
}

pub(crate) fn unit_file(dir: &Path) -> Option<PathBuf> {
    UNIT_FILES.iter().map(|name| dir.join(name)).find(|path| path.is_file())
}

/// What a unit says about its place among the others.
#[derive(Clone, Debug)]
pub struct Outline {
    /// Each folder once, in the order written. A folder need not exist.
    pub dependencies: Vec<Dependency>,
    /// Whether an `exclude` block leaves the unit out of this command.
    pub is_excluded: bool,
    /// Whether that block leaves out the unit's dependencies too.
    pub excludes_dependencies: bool,
    /// Whether there is anything to run: a `source`, or a module or `generate` block of the unit's own.
    pub has_module: bool,
    /// The unit's file, those that it includes, and all that their local values read. The paths are absolute.
    pub files_read: BTreeSet<PathBuf>,
}

/// Computes the value of each key once, however many threads ask.
struct Cache<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = cells.entry(key).or_default().clone();
        drop(cells);
        cell.get_or_init(compute).clone()
    }
}

/// Which calls of `run_cmd` share a result.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    Folder,
    Global,
    Never,
}

/// A command's words, with the folder that it runs in if that matters.
type CommandKey = (Option<PathBuf>, Vec<String>);

/// Reads units for one command. It parses each file once, and runs each `run_cmd` once.
pub struct Reader {
    pub(crate) sources: Sources,
    pub(crate) environment: Environment,
    pub(crate) command: String,
    /// The folder that `PWD` names: without links, and as the shell has it.
    shell_folder: Option<(PathBuf, PathBuf)>,
    files: Cache<PathBuf, Result<Arc<File>, Diagnostics>>,
    commands: Cache<CommandKey, Result<String, String>>,
}

impl Reader {
    /// `command` is what `get_terraform_command()` gives, and what `exclude` and mocks are matched against.
    pub fn new(sources: &Sources, environment: Environment, command: &str) -> Self {
        let typed = environment.path("PWD").filter(|folder| folder.is_absolute());
        Self {
            shell_folder: typed.and_then(|typed| Some((real_path(&typed).ok()?, typed))),
            sources: sources.clone(),
            environment,
            command: command.to_owned(),
            files: Cache(Mutex::default()),
            commands: Cache(Mutex::default()),
        }
    }

    /// Reads what orders the unit in `dir` among the others. An error elsewhere in its files is ignored.
    pub fn outline(&self, dir: &Path) -> Result<Outline, Diagnostics> {
        let (reading, path) = self.start(dir, None)?;
        let config = Config::load(&reading, &path, None)?;
        config.declare_dependencies()?;
        let exclude = config.item(View::Merged, &schema::EXCLUDE)?;
        let exclude = exclude.as_ref().map(|item| item.known(Part::Exclusion)).transpose()?;
        let exclude = exclude.filter(|item| {
            let is_named = |action| match action {
                "all" => true,
                "all_except_output" => self.command != "output",
                _ => action == self.command,
            };
            item.flag("if") == Some(true) && item.texts("actions").any(is_named)
        });
        Ok(Outline {
            dependencies: reading.dependencies.take(),
            is_excluded: exclude.is_some(),
            excludes_dependencies: exclude.and_then(|it| it.flag("exclude_dependencies"))
                == Some(true),
            has_module: config.has_module(),
            files_read: reading.files_read(),
        })
    }

    /// Reads the whole unit in `dir`. `outputs` is asked only for folders that its [`Outline`] lists.
    pub fn unit(&self, dir: &Path, outputs: &dyn Outputs) -> Result<Unit, Diagnostics> {
        let (reading, path) = self.start(dir, Some(outputs))?;
        let unit = Config::load(&reading, &path, None).and_then(|config| Unit::new(&config));
        reading.failure_of_outputs.take().map_or(unit, Err)
    }

    fn start<'a>(
        &'a self,
        dir: &Path,
        outputs: Option<&'a dyn Outputs>,
    ) -> Result<(Reading<'a>, PathBuf), Diagnostic> {
        let dir = std::path::absolute(self.environment.resolve(dir).join("."))
            .map_err(|error| self.unreadable(dir, &error))?;
        let dir = paths::resolve(&dir, ".");
        let path = unit_file(&dir).unwrap_or_else(|| dir.join(UNIT_FILES[1]));
        Ok((Reading::new(self, dir, outputs), path))
    }

    /// Parses a file. If it cannot be read, the error points at `user`.
    pub(crate) fn file(&self, path: &Path, user: Option<Span>) -> Result<Arc<File>, Diagnostics> {
        let parsed = self.files.get(path.to_owned(), || {
            let mut errors = Diagnostics::new();
            let body =
                parse_file(&self.sources, &self.name_of(path), &self.read(path)?, &mut errors);
            File::new(path.to_owned(), &errors.into_result(body)?).map(Arc::new)
        });
        parsed.map_err(|errors| errors.into_iter().map(|error| located(error, user)).collect())
    }

    pub(crate) fn read(&self, path: &Path) -> Result<Vec<u8>, Diagnostic> {
        std::fs::read(path).map_err(|error| self.unreadable(path, &error))
    }

    fn unreadable(&self, path: &Path, error: &std::io::Error) -> Diagnostic {
        let detail = format!("Cannot read {}: {error}.", self.name_of(path));
        Diagnostic::error(codes::UNREADABLE_CONFIGURATION, detail)
    }

    /// Returns a folder by the links through which the shell reached it. Terragrunt names its copies after that path.
    pub(crate) fn as_typed(&self, dir: &Path) -> PathBuf {
        let Some((real, typed)) = self.shell_folder.as_ref().filter(|(real, typed)| real != typed)
        else {
            return dir.to_owned();
        };
        let way = paths::resolve(typed, paths::relative(real, dir));
        if real_path(&way).is_ok_and(|found| found == dir) { way } else { dir.to_owned() }
    }

    /// Returns the name by which messages call a file.
    pub(crate) fn name_of(&self, path: &Path) -> String {
        let start = self.environment.folder();
        let name = if start.is_absolute() { &paths::relative(start, path) } else { path };
        name.display().to_string()
    }

    /// Runs a program in `dir`, and returns what it prints or why it failed.
    pub(crate) fn run_command(
        &self,
        dir: &Path,
        program: &str,
        args: &[&str],
        sharing: Sharing,
    ) -> Result<String, String> {
        let run = || {
            let mut command = self.environment.clone().at(dir).command(program);
            let ended = command.args(args).stdin(Stdio::null()).output();
            let ended = ended.map_err(|error| format!("{program} cannot be started: {error}."))?;
            if !ended.status.success() {
                let said = String::from_utf8_lossy(&ended.stderr);
                return Err(format!("{program} failed ({}).\n{said}", ended.status).trim().into());
            }
            let mut text = String::from_utf8(ended.stdout)
                .map_err(|_| format!("What {program} printed is not UTF-8."))?;
            text.truncate(text.len() - usize::from(text.ends_with('\n')));
            Ok(text)
        };
        if sharing == Sharing::Never {
            return run();
        }
        let words = [program].iter().chain(args).map(|word| word.to_string()).collect();
        self.commands.get(((sharing == Sharing::Folder).then(|| dir.to_owned()), words), run)
    }
}

/// Points an error at `span`, unless it points somewhere already.
pub(crate) fn located(error: Diagnostic, span: Option<Span>) -> Diagnostic {
    if error.span.is_some() { error } else { error.at(span) }
}

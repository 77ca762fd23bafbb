//! What a root reports while it works.

use orogen_addr::Flavor;
use orogen_config::{Config, Run, TestFile};
use orogen_provider::Schemas;
use orogen_state::State;
use orogen_state::plan::{Plan, PlanMode};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::{Leftovers, RootsPlan, RunResult, TestStatus};

/// Hears what a root is doing. It may be called from several threads. A closure is an observer.
///
/// ```
/// use std::sync::{Arc, Mutex};
/// use orogen_lib::{Environment, Event, Session};
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("main.tf"), "locals {}")?;
/// std::fs::write(folder.path().join("terraform.tfvars"), "stray = 1")?;
///
/// let heard = Arc::new(Mutex::new(Vec::new()));
/// let warnings = heard.clone();
/// let observer = move |event: Event<'_>| {
///     if let Event::Warnings(found, _) = event {
///         warnings.lock().unwrap().extend(found);
///     }
/// };
/// let root = Session::new().root(Environment::default().in_folder(&folder)?);
/// root.with_observer(Arc::new(observer)).plan(&Default::default())?;
/// assert!(heard.lock().unwrap()[0].is(orogen_lib::codes::UNDECLARED_VARIABLE));
/// # Ok(())
/// # }
/// ```
pub trait Observer: Send + Sync {
    /// Is called for each event, as it happens. The work waits until it returns.
    fn event(&self, event: Event<'_>);
}

impl<F: Fn(Event<'_>) + Send + Sync> Observer for F {
    fn event(&self, event: Event<'_>) {
        self(event);
    }
}

/// Something that has happened in a root.
#[derive(derive_more::From)]
pub enum Event<'a> {
    /// Warnings, and when a person should see them. The same warning may come more than once.
    Warnings(Diagnostics, Timing),
    /// Another run holds the state's lock, and this one has begun to wait.
    WaitingForLock,
    /// The state's lock could not be released. This error comes after the work, so no method returns it.
    LockNotReleased(Diagnostic),
    /// A step of a plan or an apply.
    #[from]
    Run(RunEvent<'a>),
    /// A step of a command that works on many roots.
    #[from]
    Roots(RootsEvent<'a>),
    /// A step of `init`, or of another command that installs.
    #[from]
    Install(InstallEvent<'a>),
    /// A step of a test.
    #[from]
    Test(TestEvent<'a>),
    /// A stack or one of its resources has a new status. The first field is the stack's name.
    Stack(&'a str, &'a orogen_heat::Event),
    /// A stack is ready to be adopted. This is the plan of an update that would follow.
    StackToAdopt(&'a crate::StackPlan),
}

/// When a person should see a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// With the result, or with the next warnings that are shown at once.
    WithResult,
    /// At once, after those that were waiting: a question or slow work comes next. The list may be empty.
    Now,
    /// At once, and apart from any result. It concerns the machine and not the configuration.
    Aside,
}

/// A step of a plan or an apply.
pub enum RunEvent<'a> {
    /// The engine has started or ended work on an object.
    Progress(orogen_state::event::Event<'a>),
    /// A plan is made. If it is `errored`, it holds as much as was planned before the error.
    Planned {
        /// The plan.
        plan: &'a Plan,
        /// The configuration that it was made from.
        config: &'a Config,
        /// The schemas of its providers, which a diff needs.
        schemas: &'a Schemas,
    },
    /// A plan that was made earlier is still good, and will be applied.
    Resumed(&'a Plan),
    /// The prompt turned down a plan of this mode.
    Declined(PlanMode),
    /// An apply begins.
    Applying(&'a Plan),
    /// The apply has ended, well or not.
    Applied,
    /// The round of this number begins, to plan what the last one deferred.
    NextRound(usize),
}

/// A step of a command that works on many roots. Where there is a text first, it is the root's path.
pub enum RootsEvent<'a> {
    /// The engine has started or ended work on an object.
    Progress(&'a str, orogen_state::event::Event<'a>),
    /// A line for people about what is being installed, or from a hook.
    Line(&'a str, &'a str),
    /// The roots are planned.
    Planned {
        /// Their plans.
        plan: &'a RootsPlan,
        /// False if there are errors. Some roots may then be missing, and nothing can be applied.
        is_complete: bool,
    },
    /// The roots are locked, and their plans are about to be applied.
    Applying(&'a RootsPlan),
    /// All the changes of a root are made and stored.
    Applied(&'a str),
}

/// A step of `init`, or of another command that installs.
pub enum InstallEvent<'a> {
    /// The backend is being set up.
    Backend,
    /// The folder now uses the backend of this type or, with `None`, keeps its state itself.
    BackendChanged(Option<&'a str>),
    /// Modules are being installed.
    Modules,
    /// Providers are being installed.
    Providers,
    /// A line for people about one module or provider.
    Step(&'a str),
    /// Bytes of a package have arrived.
    Downloading {
        /// The package's name, for people.
        label: &'a str,
        /// How many have arrived so far.
        bytes: u64,
        /// How many there will be, if the server says.
        total: Option<u64>,
    },
    /// The download with this label has ended.
    DownloadEnded(&'a str),
    /// The lock file has been written.
    LockFileWritten,
}

/// A step of a test.
pub enum TestEvent<'a> {
    /// The tests are taken to be written for this tool.
    Follows(Flavor),
    /// These files will be run, in this order.
    Found(&'a [TestFile]),
    /// A file is begun.
    FileStarted(&'a TestFile),
    /// A run is begun. One that is skipped never is.
    RunStarted(&'a TestFile, &'a Run),
    /// A run has ended, or has been skipped.
    RunEnded(&'a TestFile, &'a Run, &'a RunResult),
    /// A run with `command = plan` has made this plan from this configuration.
    Planned(&'a Run, &'a Plan, &'a Config, &'a Schemas),
    /// A run has been applied, and has left this state.
    Applied(&'a Run, &'a State, &'a Schemas),
    /// The runs of a file have ended with this status, and with these results. Nothing is destroyed yet.
    FileEnded(&'a TestFile, TestStatus, Vec<RunResult>),
    /// The objects in the state that this run last applied to are about to be destroyed.
    Destroying(&'a TestFile, &'a Run),
    /// All is done for a file. Its status counts what was left behind, and these errors, which belong to no run.
    FileClosed(&'a TestFile, TestStatus, Diagnostics),
    /// What a run of a file made has been destroyed, as far as that was possible.
    CleanedUp {
        /// The test file.
        file: &'a TestFile,
        /// The run that last applied to the state.
        run: &'a Run,
        /// What went wrong while destroying.
        errors: Diagnostics,
        /// The objects that still exist, if any do.
        leftovers: Option<Leftovers>,
    },
}

//! Plans and applies Terraform configurations, runs their tests, edits their state and runs Heat stacks.
//!
//! This crate joins the engine to providers, backends and installers. It never touches the terminal, or
//! the process's folder, environment, signals or exit status: the `orogen` program does that.
//!
//! A [`Session`] holds what runs share, and makes a [`Root`] for each folder. A root has the methods
//! that commands call. It returns owned values, reports to an [`Observer`] and asks through a [`Prompt`].
//!
//! ```
//! use orogen_lib::{ApplyRequest, Environment, PlanRequest, Session};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let folder = tempfile::tempdir()?;
//! let configuration = r#"
//!     variable "name" {}
//!     resource "terraform_data" "greeting" { input = "Hello, ${var.name}" }
//!     output "text" { value = terraform_data.greeting.output }
//! "#;
//! std::fs::write(folder.path().join("main.tf"), configuration)?;
//!
//! let environment = Environment::default().in_folder(&folder)?;
//! let root = Session::new().root(environment).with_variable("name", "world");
//! root.init(&Default::default())?;
//!
//! let planned = root.plan(&PlanRequest::default())?;
//! assert_eq!(planned.plan.changes.len(), 1);
//!
//! let state = root.apply_plan(planned, &ApplyRequest::default())?;
//! assert_eq!(state.outputs["text"].value.as_str(), Some("Hello, world"));
//! # Ok(())
//! # }
//! ```
//!
//! Every method blocks until its work is done. To work on several roots at once, give each a thread.
//! `examples/apply_folders.rs` does that.

#![warn(missing_docs)]

pub mod codes;
mod event;
mod inspect;
mod install;
mod login;
mod memory;
mod project;
mod prompt;
mod root;
mod roots;
mod run;
mod runner;
mod session;
mod stacks;
mod state;
mod store;
mod testing;
mod timings;
mod user_data;
mod variables;

pub use event::{Event, InstallEvent, Observer, RootsEvent, RunEvent, TestEvent, Timing};
pub use inspect::{Console, ConsoleRequest, ProviderNeeds, ValidateRequest};
pub use install::{DeclaredModule, InitRequest, PackageSource, TestedConfig};
pub use login::LoggedIn;
pub use orogen_addr::Flavor;
pub use orogen_engine::{
    Converge, DependencyGraph, FoundObject, LintRules, ListResult, Patterns, PlanOptions, Refresh,
};
pub use orogen_platform::Environment;
pub use orogen_state::plan::{Plan, PlanMode, SavedPlan};
pub use orogen_state::{State, StateFile};
pub use orogen_syntax::{Diagnostic, Diagnostics, Sources};
pub use prompt::{Approval, Prompt, Question};
pub use root::{DEFAULT_PARALLELISM, Deprecations, Locking, Root, StateFiles};
pub use roots::{
    Job, RemoteStateRead, RootInfo, RootPlan, Roots, RootsPlan, RootsPlanRequest, RootsRequest,
};
pub use run::{ApplyRequest, PlanRequest, Planned, QueryRequest};
pub use session::{Abandoned, Activity, Session};
pub use stacks::{AdoptRequest, StackOutcome, StackPlan, StackRequest, Stacks};
pub use state::{MoveRequest, Selection, StateSource, Workspaces};
pub use store::{BackendSetup, PlanOrState, carried_schemas};
pub use testing::{
    DEFAULT_TEST_DIRECTORY, Leftovers, RunResult, TestRequest, TestStatus, TestSummary,
};
pub use timings::{KeptTimings, PassTime, StepTime, TimeReport, TypeTime};
pub use variables::VariableSource;

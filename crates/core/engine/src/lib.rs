//! Validates, plans and applies a configuration, and reports what it does as events.
//!
//! The engine must not know of terminals, networks, the environment or where state is kept: it
//! reaches the world only through the traits in [`Setup`]. It runs on the calling thread.
//! Evaluation is synchronous, and only calls to providers and provisioners overlap.
//!
//! The modules form layers, and each imports only those before it. `program` compiles the
//! configuration into one static graph. `walk` evaluates the nodes of that graph. `object` talks to
//! a provider about one instance. `schedule` puts a plan's changes in order. Then come the phases,
//! `validate`, `plan` and `apply`, each of which is one run over the graph. `joint` orders the plans
//! of many roots together.
//!
//! Four words recur. A *unit* is a compiled module, and a *slot* is the position of a block in it.
//! A *site* is one `module` block in the tree of calls, and a *frame* is one instance of a site.

mod apply;
pub mod codes;
mod dag;
mod engine;
mod evaluate;
mod graph;
mod interrupt;
pub mod joint;
mod lint;
mod log;
mod object;
mod order;
mod output;
mod overrides;
mod pace;
mod plan;
mod problem;
mod program;
mod schedule;
mod setup;
mod timings;
mod upstream;
mod validate;
mod walk;

pub use apply::{Progress, Turn};
pub use engine::{Engine, load_schemas};
pub use evaluate::Basis;
pub use graph::{DependencyGraph, GraphNode, NodeKind};
pub use interrupt::Interrupt;
pub use lint::LintRules;
pub use overrides::{Mock, Overrides, StandIn};
pub use pace::Parallelism;
pub use plan::{
    FoundObject, ListResult, Patterns, PlanOptions, Refresh, missing_inputs, spare_for_root,
    spare_unless,
};
pub use problem::diagnostic as problem_diagnostic;
pub use setup::{Advisor, Inputs, Setup};
pub use timings::{Pass, TimeRecord, Timings, Work};
pub use upstream::{Upstream, UpstreamRead};
pub use walk::{Converge, MAX_INSTANCES, is_failed_condition, name_root};

//! How the library's events and results are shown: as text, or as JSON.

mod install;
mod query;
mod review;
mod roots;
mod run;
mod sheet;
pub mod stack;
pub mod stack_resource;
mod test;

pub use install::InstallView;
pub use query::show_results;
pub use review::PlanFile;
pub use roots::{RootsView, write_by_root, write_plans};
pub use run::{RunView, ViewFlags};
pub use sheet::{Format, Sheet, SheetFlags};
pub use test::TestView;

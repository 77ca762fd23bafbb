//! How the library's events and results are shown: as text, or as JSON.

mod install;
mod run;
mod sheet;
pub mod stack;
mod test;

pub use install::InstallView;
pub use run::{RunView, ViewFlags};
pub use sheet::{Sheet, SheetFlags};
pub use test::TestView;

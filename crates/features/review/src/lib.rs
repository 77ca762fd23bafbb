//! Presents a plan to whoever must approve it: why each change is there, and the whole as a
//! summary, Markdown or a web page.
//!
//! This crate needs only what a saved plan holds. It must not know how the plan was made, starts no provider,
//! and reads no file.

mod across;
mod cause;
pub mod codes;
mod delta;
mod difference;
mod html;
mod index;
mod markdown;
mod references;
mod steps;
mod summary;
mod twins;
mod why;
mod words;

use orogen_addr::Flavor;
use orogen_config::Config;
use orogen_provider::Schemas;
use orogen_render::text::Diffs;
use orogen_state::plan::Plan;
use orogen_syntax::Sources;

pub use html::html;
pub use markdown::{MarkdownOptions, markdown};
pub use summary::summary;
pub use why::{Explanation, why};

/// A plan, and the configuration that it was made from. Each format takes one, or one for each of many roots.
#[derive(Clone, Copy)]
pub struct Review<'a> {
    /// The root's path, if the plan is one of many. Otherwise it is empty.
    pub root: &'a str,
    pub plan: &'a Plan,
    pub config: &'a Config,
    pub sources: &'a Sources,
    /// The schemas of the objects that change. A plan of an earlier release has none.
    pub schemas: &'a Schemas,
    pub flavor: Flavor,
}

impl<'a> Review<'a> {
    fn diffs(&self) -> Diffs<'a> {
        Diffs { schemas: self.schemas, flavor: self.flavor }
    }

    /// An address as it is written among many roots: `ROOT:ADDRESS`.
    fn qualify(&self, address: impl std::fmt::Display) -> String {
        if self.root.is_empty() { address.to_string() } else { format!("{}:{address}", self.root) }
    }
}

//! `orogen why`

use orogen_review::Review;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::VariableFlags;

/// Trace a change in a saved plan back to its first cause.
///
/// Each step has its file and line. No provider, credentials or `init` are needed.
#[derive(clap::Args)]
pub struct Why {
    #[command(flatten)]
    variables: VariableFlags,
    /// An instance, a resource, a module, or output.NAME.
    address: String,
    /// A file from `orogen plan -out`.
    plan: String,
}

impl Run for Why {
    fn run(self, cx: &Context) -> Outcome {
        cx.reserve_stdout();
        let root = cx.root(&self.variables)?;
        let saved = root.read_plan(self.plan.as_ref())?;
        let review = Review {
            plan: &saved.plan,
            config: &root.config_of_plan(&saved)?,
            sources: cx.sources(),
        };
        cx.terminal.print(&orogen_review::why(review, &self.address, cx.terminal.style)?);
        Ok(Exit::SUCCESS)
    }
}

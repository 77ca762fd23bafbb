//! `orogen why`

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::saved_config;
use crate::store::Encryption;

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
        let saved = Encryption::load(cx, &self.variables)?.read_plan(&self.plan)?;
        let style = cx.terminal.style;
        let text =
            saved_config::review(cx, &saved, |it| orogen_review::why(it, &self.address, style))??;
        cx.terminal.print(&text);
        Ok(Exit::SUCCESS)
    }
}

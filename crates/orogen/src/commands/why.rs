//! `orogen why`

use super::{Exit, JsonForm, Outcome, Run};
use crate::context::Context;
use crate::flags::{VariableFlags, split_root};
use crate::views::PlanFile;

/// Trace a change in a saved plan back to its first cause.
///
/// Each step has its file and line. No provider, credentials or `init` are needed.
#[derive(clap::Args)]
pub struct Why {
    #[command(flatten)]
    variables: VariableFlags,
    /// An instance, a resource, a module, output.NAME, or any part of an address. ROOT: before it picks one of many roots.
    address: String,
    /// A file from `orogen plan -out`.
    plan: String,
}

impl Run for Why {
    const JSON: Option<JsonForm> = Some(JsonForm::Document);

    fn run(self, cx: &Context) -> Outcome {
        cx.reserve_stdout();
        let file = PlanFile::read(&cx.root(&self.variables)?, &self.plan)?;
        let (root, address) = split_root(&self.address);
        let explanation = orogen_review::why(&file.reviews(cx.sources()), root, address)?;
        cx.write_json(|out| writeln!(out, "{}", serde_json::json!(explanation)));
        cx.write_text(|out| write!(out, "{}", explanation.text(cx.terminal.style)));
        Ok(Exit::SUCCESS)
    }
}

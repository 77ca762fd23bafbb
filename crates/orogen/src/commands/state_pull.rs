//! `state pull`

use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::VariableFlags;

/// Print the state as JSON
///
/// The output is not encrypted, and holds sensitive values in the clear.
#[derive(clap::Args)]
pub struct StatePull {
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for StatePull {
    fn run(self, cx: &Context) -> Outcome {
        cx.reserve_stdout();
        if let Some(file) = cx.root(&self.variables)?.state()? {
            let text = (file.encode())
                .map_err(|error| Diagnostic::error(codes::INVALID_STATE, error.to_string()))?;
            cx.terminal.print_line(&text);
        }
        Ok(Exit::SUCCESS)
    }
}

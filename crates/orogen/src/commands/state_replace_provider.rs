//! `state replace-provider`

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{EditFlags, parse_address};
use crate::prompt::provider_replacement;

/// Point the state's resources at a provider's new address
#[derive(clap::Args)]
pub struct StateReplaceProvider {
    /// Do not ask for approval
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    edit: EditFlags,
    #[arg(value_name = "FROM_PROVIDER")]
    from: String,
    #[arg(value_name = "TO_PROVIDER")]
    to: String,
}

impl Run for StateReplaceProvider {
    fn run(self, cx: &Context) -> Outcome {
        let (from, to) = (parse_address(&self.from)?, parse_address(&self.to)?);
        let say = |line: &str| cx.terminal.print_line(line);
        match cx.root_to_edit(&self.edit)?.replace_provider(&from, &to, self.auto_approve)? {
            None => say("Cancelled. Nothing was changed."),
            Some(changed) if changed.is_empty() => say("No matching resources found."),
            Some(changed) => {
                // Otherwise the prompt has shown it.
                if self.auto_approve {
                    say(&provider_replacement(&from, &to, &changed));
                }
                say(&format!("Successfully replaced provider for {} resources.", changed.len()));
            }
        }
        Ok(Exit::SUCCESS)
    }
}

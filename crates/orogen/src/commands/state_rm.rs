//! `state rm`

use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::store::{EditFlags, parse_address, required_state};

/// Forget resource instances without destroying them
///
/// Each ADDRESS selects a module, a resource or an instance.
#[derive(clap::Args)]
pub struct StateRm {
    /// Show what would be forgotten, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    edit: EditFlags,
    #[arg(value_name = "ADDRESS", required = true)]
    addresses: Vec<String>,
}

impl Run for StateRm {
    fn run(self, cx: &Context) -> Outcome {
        let store = self.edit.open(cx, &self.edit.stores(cx)?, "state-rm")?;
        let mut state = required_state(&store)?.state.clone();
        let mut removed = Vec::new();
        for address in &self.addresses {
            for addr in state.select(&parse_address(address)?) {
                state.remove_instance(&addr);
                removed.push(addr);
            }
        }
        let say = |line: &str| cx.terminal.print_line(line);
        match (self.dry_run, removed.len()) {
            (true, 0) => say("Would have removed nothing."),
            (true, _) => (removed.iter()).for_each(|addr| say(&format!("Would remove {addr}"))),
            (false, 0) => {
                let detail = "The state has nothing there. `orogen state list` shows what it has.";
                return Err(Diagnostic::error(
                    codes::INVALID_ADDRESS.titled("Invalid target address"),
                    detail,
                )
                .into());
            }
            (false, count) => {
                store.save(&state)?;
                (removed.iter()).for_each(|addr| say(&format!("Removed {addr}")));
                say(&format!("Successfully removed {count} resource instance(s)."));
            }
        }
        Ok(Exit::SUCCESS)
    }
}

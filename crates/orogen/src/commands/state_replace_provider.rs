//! `state replace-provider`

use orogen_addr::ProviderAddr;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::store::{EditFlags, parse_address, required_state};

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
        let from: ProviderAddr = parse_address(&self.from)?;
        let to: ProviderAddr = parse_address(&self.to)?;
        let stores = self.edit.stores(cx)?;
        let store = self.edit.open(cx, &stores, "state-replace-provider")?;
        let mut state = required_state(&store)?.state.clone();
        let mut changed = Vec::new();
        for (addr, resource) in &mut state.resources {
            if resource.provider.provider == from {
                resource.provider.provider = to.clone();
                changed.push(format!("  {addr}\n"));
            }
        }
        let terminal = &cx.terminal;
        if changed.is_empty() {
            terminal.print_line("No matching resources found.");
            return Ok(Exit::SUCCESS);
        }
        let (count, list) = (changed.len(), changed.concat());
        terminal.print_line(&format!(
            "  ~ Updating provider:\n    - {from}\n    + {to}\n\n\
             Changing {count} resources:\n\n{list}"
        ));
        let question = "Do you want to make these changes?";
        if !self.auto_approve && !terminal.confirm(question, "Only \"yes\" approves them.")? {
            terminal.print_line("Cancelled. Nothing was changed.");
            return Ok(Exit::SUCCESS);
        }
        store.save(&state)?;
        terminal.print_line(&format!("Successfully replaced provider for {count} resources."));
        Ok(Exit::SUCCESS)
    }
}

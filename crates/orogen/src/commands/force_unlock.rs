//! `force-unlock`

use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::store::Stores;

/// Remove a lock that a run has left on the state
///
/// LOCK_ID is in the error that the lock causes. The local backend never needs this, and refuses it: its
/// lock ends with the process that holds it.
#[derive(clap::Args)]
pub struct ForceUnlock {
    /// Do not ask for approval
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    variables: VariableFlags,
    lock_id: String,
}

impl Run for ForceUnlock {
    fn run(self, cx: &Context) -> Outcome {
        let stores = Stores::load(cx, &self.variables)?;
        let mut storage = stores.storage()?;
        let risk = "If its holder is still running, two runs could then change the state at once.\n\
                    Only \"yes\" approves this.";
        if storage.lock_outlives_holder()
            && !self.force
            && !cx.terminal.confirm("Do you want to remove the lock?", risk)?
        {
            return Err(Diagnostic::error(
                codes::STATE_NOT_UNLOCKED.titled("Cannot unlock the state"),
                "It was not approved.",
            )
            .into());
        }
        (storage.force_unlock(&self.lock_id)).map_err(|error| {
            error.into_diagnostic(codes::STATE_NOT_UNLOCKED.titled("Cannot unlock the state"))
        })?;
        (cx.terminal).print_line(&cx.terminal.success("The state has been unlocked."));
        Ok(Exit::SUCCESS)
    }
}

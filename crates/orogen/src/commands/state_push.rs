//! `state push`

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{LockFlags, VariableFlags, state_source};

/// Replace the backend's state with a file
///
/// A PATH of "-" is standard input. A file of another lineage, or older than the stored state, is refused.
#[derive(clap::Args)]
pub struct StatePush {
    /// Store the file whatever its lineage and serial
    #[arg(long)]
    force: bool,
    /// Has no effect, since it concerns the "remote" backend
    #[arg(long)]
    ignore_remote_version: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    variables: VariableFlags,
    path: String,
}

impl Run for StatePush {
    fn run(self, cx: &Context) -> Outcome {
        let root = cx.root(&self.variables)?.with_locking(self.lock.locking());
        root.push_state(state_source(self.path.into()), self.force)?;
        Ok(Exit::SUCCESS)
    }
}

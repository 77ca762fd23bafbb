//! `state push`

use super::{Exit, JsonForm, Outcome, Run};
use crate::context::Context;
use crate::flags::{LockingFlags, state_source};

/// Replace the backend's state with a file
///
/// A PATH of "-" is standard input. A file of another lineage, or older than the stored state, is refused.
#[derive(clap::Args)]
pub struct StatePush {
    /// Store the file whatever its lineage and serial
    #[arg(long)]
    force: bool,
    /// Write the state even if the workspace's own runs use a release that orogen does not stand in for
    #[arg(long)]
    ignore_remote_version: bool,
    #[command(flatten)]
    locking: LockingFlags,
    /// The state file to store, or - for standard input.
    path: String,
}

impl Run for StatePush {
    const JSON: Option<JsonForm> = Some(JsonForm::Stream);

    fn run(self, cx: &Context) -> Outcome {
        let root = cx.root_to_lock(&self.locking)?;
        root.ignoring_remote_version(self.ignore_remote_version)
            .push_state(state_source(self.path.into()), self.force)?;
        Ok(Exit::SUCCESS)
    }
}

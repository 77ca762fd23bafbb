//! `state push`

use std::cmp::Ordering;

use orogen_state::StateFile;
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{LockFlags, StatePathFlags, VariableFlags};
use crate::store::Stores;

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
        let stores = Stores::load(cx, &self.variables)?;
        // Before locking, since it may come down a pipe from `state pull`.
        let mut pushed = stores.encryption.read_given_state(&self.path)?;
        let store = stores.open(cx, &StatePathFlags::default(), &self.lock, "state-push")?;
        if let Some(stored) = store.file() {
            let is_same = stored.lineage == pushed.lineage
                && stored.serial == pushed.serial
                && stored.state.same_content(&pushed.state);
            if is_same {
                // This still moves it to a new method of encryption.
                store.save(&stored.state)?;
                return Ok(Exit::SUCCESS);
            }
            if let Some(reason) = objection(&stored, &pushed).filter(|_| !self.force) {
                let detail = format!(
                    "{reason}, so storing it could lose track of objects. If you are sure, add -force."
                );
                return Err(Diagnostic::error(codes::STATE_NOT_PUSHED, detail).into());
            }
            // Within a lineage no serial is used twice, or a stale plan could pass for a fresh one.
            if stored.lineage == pushed.lineage {
                pushed.serial = pushed.serial.max(stored.serial);
            }
        }
        let state = std::mem::take(&mut pushed.state);
        store.replace(pushed.followed_by(state))?;
        Ok(Exit::SUCCESS)
    }
}

fn objection(stored: &StateFile, pushed: &StateFile) -> Option<String> {
    if stored.state.is_empty() {
        return None;
    }
    let (theirs, ours) = (&pushed.lineage, &stored.lineage);
    if theirs != ours && !theirs.is_empty() && !ours.is_empty() {
        return Some(format!("The file has the lineage {theirs:?}, and the stored state {ours:?}"));
    }
    let (theirs, ours) = (pushed.serial, stored.serial);
    match theirs.cmp(&ours) {
        Ordering::Less => {
            Some(format!("The file has serial {theirs}, and the stored state {ours}"))
        }
        Ordering::Equal if !stored.state.same_content(&pushed.state) => {
            Some(format!("The file differs from the stored state, though both have serial {ours}"))
        }
        _ => None,
    }
}

//! `state mv`

use orogen_lib::MoveRequest;
use orogen_state::Move;

use super::{Exit, JsonForm, Outcome, Run};
use crate::context::Context;
use crate::flags::{ChoiceFlags, EditFlags, parse_address, path, refuse_with_all, split_root};

/// Give a module, a resource or an instance another address in the state
///
/// The remote objects are not touched. With -state-out, they move to another state file. To move them
/// from one root to another, write each address as ROOT:ADDRESS, in the folder above both.
#[derive(clap::Args)]
pub struct StateMv {
    /// Show what would be moved, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Move into this file, which is created if need be
    #[arg(long, value_name = "PATH")]
    state_out: Option<String>,
    /// Where to keep the previous contents of the -state-out file
    #[arg(long, value_name = "PATH")]
    backup_out: Option<String>,
    #[command(flatten)]
    edit: EditFlags,
    /// The address of a resource, an instance or a module in the state.
    source: String,
    /// The address that it is to have.
    destination: String,
}

impl Run for StateMv {
    const JSON: Option<JsonForm> = Some(JsonForm::Stream);

    fn run(self, cx: &Context) -> Outcome {
        let ((source, from), (destination, to)) =
            (split_root(&self.source), split_root(&self.destination));
        let (from, to, root) =
            (parse_address(from)?, parse_address(to)?, cx.root_to_edit(&self.edit)?);
        let (into_file, into_backup) = (path(&self.state_out), path(&self.backup_out));
        let moves = if source.is_empty() && destination.is_empty() {
            root.move_in_state(&MoveRequest {
                from,
                to,
                into_file,
                into_backup,
                is_dry_run: self.dry_run,
            })?
        } else {
            let files = self.edit.files();
            refuse_with_all(&[
                ("An address without ROOT:", source.is_empty() || destination.is_empty()),
                ("-state", files.input.is_some()),
                ("-backup", files.backup.is_some()),
                ("-state-out", into_file.is_some()),
                ("-backup-out", into_backup.is_some()),
            ])?;
            let roots = ChoiceFlags::default().roots(&root, "state")?;
            roots.move_between((source, &from), (destination, &to), self.dry_run)?
        };
        let named = |root: &str, addr| {
            if root.is_empty() { format!("{addr}") } else { format!("{root}:{addr}") }
        };
        let verb = if self.dry_run { "Would move" } else { "Move" };
        for Move { from, to } in &moves {
            cx.say(&format!("{verb} {:?} to {:?}", named(source, from), named(destination, to)));
        }
        if !self.dry_run {
            cx.say(&format!("Successfully moved {} object(s).", moves.len()));
        }
        Ok(Exit::SUCCESS)
    }
}

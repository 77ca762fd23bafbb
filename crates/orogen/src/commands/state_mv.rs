//! `state mv`

use orogen_lib::MoveRequest;
use orogen_state::Move;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{EditFlags, parse_address, path};

/// Give a module, a resource or an instance another address in the state
///
/// The remote objects are not touched. With -state-out, they move to another state file.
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
    source: String,
    destination: String,
}

impl Run for StateMv {
    fn run(self, cx: &Context) -> Outcome {
        let request = MoveRequest {
            from: parse_address(&self.source)?,
            to: parse_address(&self.destination)?,
            into_file: path(&self.state_out),
            into_backup: path(&self.backup_out),
            is_dry_run: self.dry_run,
        };
        let moves = cx.root_to_edit(&self.edit)?.move_in_state(&request)?;
        let verb = if self.dry_run { "Would move" } else { "Move" };
        for Move { from, to } in &moves {
            cx.terminal.print_line(&format!(
                "{verb} {:?} to {:?}",
                from.to_string(),
                to.to_string()
            ));
        }
        if !self.dry_run {
            cx.terminal.print_line(&format!("Successfully moved {} object(s).", moves.len()));
        }
        Ok(Exit::SUCCESS)
    }
}

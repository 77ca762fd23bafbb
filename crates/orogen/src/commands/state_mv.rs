//! `state mv`

use std::path::Path;

use orogen_addr::Target;
use orogen_state::Move;
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::store::{EditFlags, parse_address, required_state};

const OPERATION: &str = "state-mv";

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
        let from: Target = parse_address(&self.source)?;
        let to: Target = parse_address(&self.destination)?;
        let stores = self.edit.stores(cx)?;
        let source = self.edit.open(cx, &stores, OPERATION)?;
        let mut state = required_state(&source)?.state.clone();

        let is_other = |path: &&str| !path.is_empty() && !is_same_file(path, &source.location());
        let backup = self.backup_out.as_deref();
        let other_store = (self.state_out.as_deref().filter(is_other))
            .map(|path| self.edit.open_file(cx, &stores, Some(path), backup, OPERATION))
            .transpose()?;
        let mut other = (other_store.as_ref())
            .map(|store| store.file().map(|f| f.state.clone()).unwrap_or_default());

        let moves = state.move_to(&from, &to, other.as_mut()).map_err(|error| {
            let detail = format!("{from} cannot be moved to {to}: {error}. Nothing was changed.");
            Diagnostic::error(codes::INVALID_MOVE, detail)
        })?;
        let verb = if self.dry_run { "Would move" } else { "Move" };
        for Move { from, to } in &moves {
            let (from, to) = (from.to_string(), to.to_string());
            (cx.terminal).print_line(&format!("{verb} {from:?} to {to:?}"));
        }
        if self.dry_run {
            return Ok(Exit::SUCCESS);
        }
        // In this order, a failure leaves the objects in both states rather than in neither.
        if let Some((store, other)) = other_store.zip(other) {
            store.save(&other)?;
        }
        source.save(&state)?;
        (cx.terminal).print_line(&format!("Successfully moved {} object(s).", moves.len()));
        Ok(Exit::SUCCESS)
    }
}

fn is_same_file(a: &str, b: &str) -> bool {
    let real = |path| Path::new(path).canonicalize().ok();
    real(a).is_some_and(|a| Some(a) == real(b))
}

//! Flags that help whoever approves a plan.

use std::cell::RefCell;
use std::collections::BTreeSet;

use orogen_addr::{InstanceAddr, Mode};
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_syntax::Diagnostic;

use crate::codes;

/// How many addresses a refusal names.
const NAMED: usize = 20;

#[derive(clap::Args)]
pub struct ReviewFlags {
    /// Refuse to destroy or replace more than this many objects, all rounds together.
    #[arg(long, value_name = "N")]
    max_destroy: Option<usize>,
    #[arg(skip)]
    admitted: RefCell<Admitted>,
}

/// What the earlier rounds of this run have used of the limit.
#[derive(Default)]
struct Admitted {
    count: usize,
    /// Replaced new before old. A later round may destroy the old object, which is counted already.
    deposed: BTreeSet<InstanceAddr>,
}

impl ReviewFlags {
    /// Holds `plan`, with the plans admitted before it, to `-max-destroy`.
    pub fn admit(&self, plan: &Plan) -> Result<(), Diagnostic> {
        let Some(limit) = self.max_destroy else {
            return Ok(());
        };
        let admitted = &mut *self.admitted.borrow_mut();
        let destroys = |change: &&ResourceChange| {
            change.addr.resource.mode == Mode::Managed
                && (change.action == Action::Delete || change.action.is_replace())
                && !(change.deposed.is_some() && admitted.deposed.remove(&change.addr))
        };
        let doomed: Vec<_> = plan.changes.iter().filter(destroys).collect();
        if admitted.count + doomed.len() > limit {
            return Err(refusal(&doomed, admitted.count, limit));
        }
        admitted.count += doomed.len();
        let deposing = doomed.iter().filter(|change| change.action == Action::CreateThenDelete);
        admitted.deposed.extend(deposing.map(|change| change.addr.clone()));
        Ok(())
    }
}

fn refusal(doomed: &[&ResourceChange], earlier: usize, limit: usize) -> Diagnostic {
    let mut detail = format!("The plan destroys or replaces {}", doomed.len());
    if earlier > 0 {
        detail += &format!(" after {earlier} in earlier rounds");
    }
    detail += &format!(", and -max-destroy allows {limit}. None of it is applied.\n");
    for ResourceChange { addr, deposed, .. } in doomed.iter().take(NAMED) {
        detail += &format!("\n  {addr}{}", if deposed.is_some() { " (deposed)" } else { "" });
    }
    if doomed.len() > NAMED {
        detail += &format!("\n  and {} more", doomed.len() - NAMED);
    }
    Diagnostic::error(codes::DESTROY_LIMIT, detail)
}

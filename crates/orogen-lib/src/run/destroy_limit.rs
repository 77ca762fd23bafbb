//! A limit on how many objects a run may destroy.

use std::collections::BTreeSet;

use orogen_addr::{InstanceAddr, Mode};
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_syntax::Diagnostic;

use crate::codes;

/// How many addresses a refusal names.
const NAMED: usize = 20;

/// The limit, and what the earlier rounds of this run have used of it.
pub struct DestroyLimit {
    limit: Option<usize>,
    spent: usize,
    /// Replaced new before old. A later round may destroy the old object, which is counted already.
    deposed: BTreeSet<InstanceAddr>,
}

impl DestroyLimit {
    pub fn new(limit: Option<usize>) -> Self {
        Self { limit, spent: 0, deposed: BTreeSet::new() }
    }

    /// Counts what `plan` destroys, and fails if that goes over the limit.
    pub fn spend(&mut self, plan: &Plan) -> Result<(), Diagnostic> {
        let Some(limit) = self.limit else {
            return Ok(());
        };
        let destroys = |change: &&ResourceChange| {
            change.addr.resource.mode == Mode::Managed
                && (change.action == Action::Delete || change.action.is_replace())
                && !(change.deposed.is_some() && self.deposed.remove(&change.addr))
        };
        let doomed: Vec<_> = plan.changes.iter().filter(destroys).collect();
        if self.spent + doomed.len() > limit {
            return Err(refusal(&doomed, self.spent, limit));
        }
        self.spent += doomed.len();
        let deposing = doomed.iter().filter(|change| change.action == Action::CreateThenDelete);
        self.deposed.extend(deposing.map(|change| change.addr.clone()));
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

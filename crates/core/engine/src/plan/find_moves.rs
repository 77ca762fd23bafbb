//! `-generate-moved-out`: finds the `moved` blocks that keep objects, and proves them by planning with them.

use orogen_addr::Mode;
use orogen_renames::{Move, Search};
use orogen_state::State;
use orogen_state::plan::Plan;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Attempt, PlanOptions, Refresh};
use crate::{Engine, Inputs, codes};

/// How many trial plans may look for more moves. Each follows references one step further, and costs a whole plan.
/// As many again may then drop the moves that do not hold.
const MAX_SEARCHES: usize = 16;

impl Engine<'_> {
    /// As [`Self::plan`], but also returns the fewest moves that keep objects which would otherwise be destroyed and
    /// created again. The plan is made with them. A warning lists the likely moves that could not be proven.
    pub fn plan_with_moves(
        &self,
        state: &State,
        inputs: &Inputs,
        options: &PlanOptions,
    ) -> Result<(Plan, Vec<Move>, Diagnostics), Diagnostics> {
        let mut attempt = Attempt::default();
        let (first, mut diagnostics) = self.attempt_plan(state, inputs, options, &attempt)?;
        attempt.is_trial = true;
        let mut search = Search::new(&first, self.setup.config, state);
        let trials = Trials {
            engine: self,
            inputs,
            state: refreshed(&first, state),
            options: PlanOptions {
                refresh: Refresh::None,
                converge: options.converge.clone(),
                ..PlanOptions::default()
            },
            attempt,
        };
        let mut notes = Vec::new();
        let proven = trials.run(&mut search, first.errored, &mut notes).and_then(|moves| {
            if moves.is_empty() {
                return Ok(None);
            }
            let attempt = Attempt { moves, is_quiet: true, ..Attempt::default() };
            let (plan, found) = self.attempt_plan(state, inputs, options, &attempt)?;
            if plan.errored && !first.errored {
                return Err(found);
            }
            search.learn(&plan);
            search.drop_unproven();
            match search.moves() == attempt.moves {
                true => Ok(Some((plan, attempt.made.take(), found))),
                false => Err(found),
            }
        });
        let (plan, moves) = match proven {
            Ok(Some((plan, moves, found))) => {
                diagnostics = found;
                (plan, moves)
            }
            Ok(None) => (first, Vec::new()),
            Err(found) => {
                let detail = "The moves that were found did not hold when they were planned, so none is written.";
                diagnostics.push(Diagnostic::error(codes::UNPROVEN_MOVES, detail));
                diagnostics.extend(found.errors().cloned());
                diagnostics.dedup();
                return Ok((Plan { errored: true, ..first }, Vec::new(), diagnostics));
            }
        };
        let list = String::from_iter(search.doubts().iter().map(|doubt| format!("\n  - {doubt}")));
        notes.extend((!list.is_empty()).then(|| {
            format!("No block is written for these. Write one yourself for each that is the same object:{list}")
        }));
        diagnostics.extend(notes.into_iter().map(|it| Diagnostic::warning(codes::MOVES_LEFT, it)));
        Ok((plan, moves, diagnostics))
    }
}

/// Plans that differ only in their moves, and read no object again.
struct Trials<'t> {
    engine: &'t Engine<'t>,
    inputs: &'t Inputs,
    state: State,
    options: PlanOptions,
    attempt: Attempt,
}

impl Trials<'_> {
    /// Plans with the search's moves until they no longer change. If the search has seen only part of a plan, it
    /// is first shown one that `prevent_destroy` does not cut short.
    fn run(
        mut self,
        search: &mut Search<'_>,
        has_seen_part: bool,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Move>, Diagnostics> {
        if has_seen_part && !self.engine.setup.interrupt.is_raised() {
            search.learn(&self.plan()?);
        }
        for round in 0..2 * MAX_SEARCHES {
            if round < MAX_SEARCHES {
                search.extend();
            } else if round == MAX_SEARCHES {
                notes.push(format!(
                    "The search stopped after following references for {MAX_SEARCHES} steps. To find more moves, run it again with another file."
                ));
            }
            let mut moves = search.moves();
            if moves == self.attempt.moves {
                search.drop_unproven();
                moves = search.moves();
            }
            if moves == self.attempt.moves {
                return Ok(moves);
            }
            self.engine.log(format_args!("trying {} moved blocks", moves.len()));
            self.attempt.moves = moves;
            search.learn(&self.plan()?);
        }
        Err(Diagnostics::new())
    }

    fn plan(&self) -> Result<Plan, Diagnostics> {
        let (plan, diagnostics) =
            self.engine.attempt_plan(&self.state, self.inputs, &self.options, &self.attempt)?;
        if self.engine.setup.interrupt.is_raised() { Err(diagnostics) } else { Ok(plan) }
    }
}

/// The state with its objects as `plan` has read them. Its data sources are the stored ones: those that were read
/// at a new address would stand in the way of a module's move.
fn refreshed(plan: &Plan, stored: &State) -> State {
    let mut state = plan.prior_state.clone();
    state.resources.retain(|addr, _| {
        addr.resource.mode == Mode::Managed || stored.resources.contains_key(addr)
    });
    state
}

//! What can be wrong with a set of moves.

use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use orogen_addr::{InstanceAddr, Mode};
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};
use rustc_hash::FxHashMap;

use super::pattern::AddrStep;
use super::{Moves, Statement};
use crate::codes;
use crate::dag::Dag;
use crate::plan::{PlanOptions, Planner, Request};
use crate::program::Program;
use crate::walk::Frame;

pub(super) fn unambiguous(statements: &[Statement]) -> Result<(), Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    let (mut by_source, mut by_destination) = (FxHashMap::default(), FxHashMap::default());
    for statement in statements {
        let Statement { from, to, span, .. } = statement;
        if from == to {
            let detail = "This move ends where it starts. Remove it.";
            diagnostics.push(Diagnostic::error(codes::REDUNDANT_MOVE, detail).at(*span));
        }
        for (seen, end, rule) in [
            (&mut by_source, from, "An object can move to only one place"),
            (&mut by_destination, to, "Only one object can move to a place"),
        ] {
            match seen.entry(end) {
                Entry::Vacant(entry) => _ = entry.insert(statement),
                Entry::Occupied(entry) if (&entry.get().from, &entry.get().to) == (from, to) => {}
                Entry::Occupied(entry) => {
                    let mut error = Diagnostic::error(
                        codes::AMBIGUOUS_MOVE,
                        format!("{rule}. Remove one of these moves."),
                    );
                    error.related.extend(entry.get().span.map(|it| (it, "the other move".into())));
                    diagnostics.push(error.at(*span));
                }
            }
        }
    }
    diagnostics.dedup();
    diagnostics.into_result(())
}

pub(super) fn acyclic(statements: &[Statement], order: &Dag) -> Result<(), Diagnostics> {
    let explain = |cycle: Vec<usize>| {
        let mut spans = cycle.into_iter().filter_map(|index| statements[index].span);
        let detail = "These moves lead in a circle, so there is no final place for the object. Remove one of them.";
        let error = Diagnostic::error(codes::CYCLIC_MOVE, detail).at(spans.next());
        spans.fold(error, |error, span| error.with_related(span, "part of the circle"))
    };
    order.cycles().into_iter().map(explain).collect::<Diagnostics>().into_result(())
}

impl Moves {
    /// Reports the problems with the moves. A plan records every move, so its targets must cover
    /// both ends of each.
    pub(in crate::plan) fn report(&self, options: &PlanOptions) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
        if !self.blocked.is_empty() {
            let list: String = self
                .blocked
                .iter()
                .map(|(from, to)| format!("\n  - {from} could not move to {to}"))
                .collect();
            let detail = format!(
                "Objects are already recorded at these destinations:{list}\n\nWhat could not move is planned where it is. To keep it, use \"state mv\" or \"state rm\"."
            );
            diagnostics.push(Diagnostic::warning(codes::BLOCKED_MOVE, detail));
        }
        let targeting = options.targeting();
        let ends = self.origins.iter().flat_map(|(to, from)| [to, from]);
        let mut left_out: Vec<_> =
            ends.filter(|addr| !targeting.selects(addr)).map(|addr| addr.resource_addr()).collect();
        left_out.sort();
        left_out.dedup();
        if !left_out.is_empty() {
            let list: String = left_out.iter().map(|addr| format!("\n  {addr}")).collect();
            let detail = format!(
                "Objects have moved, and the plan must cover both ends of each move. Target these too, and do not exclude them:{list}"
            );
            diagnostics.push(Diagnostic::error(codes::UNTARGETED_MOVE, detail));
        }
        diagnostics
    }
}

impl Request<'_> {
    /// Checks that each object that moved to another type was converted. An object that moves to
    /// another type is converted only as it is planned. If `prior_state` kept it as it was, no
    /// later run could tell that it has the attributes of its old type.
    pub(in crate::plan) fn check_conversions(&self, prior_state: &State) -> Result<(), Diagnostic> {
        let is_untouched = |addr: &InstanceAddr| {
            let mut objects = self.state.instance(addr).into_iter().flat_map(|it| it.objects());
            objects.any(|(deposed, object)| {
                prior_state.object(addr, deposed).is_some_and(|kept| Arc::ptr_eq(kept, object))
            })
        };
        let mut unconverted: Vec<_> = (self.moves.origins.iter())
            .filter(|(to, _)| self.moves.former_type(to).is_some())
            .filter(|(to, _)| to.resource.mode == Mode::Managed && is_untouched(to))
            .map(|(to, from)| format!("\n  {from} to {to}"))
            .collect();
        if unconverted.is_empty() {
            return Ok(());
        }
        unconverted.sort();
        let detail = format!(
            "These objects move to another type, so they must be planned now, but they are left out or deferred:{}\n\nApply the move on its own, before the other changes.",
            unconverted.concat()
        );
        Err(Diagnostic::error(codes::UNPLANNED_MOVE, detail))
    }
}

impl Planner<'_> {
    /// Reports each move that starts from something that is still declared.
    pub(in crate::plan) fn check_moves(&self) {
        for statement in &self.request.moves.statements {
            if self.is_declared(&self.walk.root(), &statement.from.0) {
                let detail = "The configuration still declares what this move starts from. Rename that block to the move's destination, or remove the move.";
                self.walk.fail_at(statement.span, codes::MOVED_STILL_DECLARED, detail);
            }
        }
    }

    fn is_declared(
        &self,
        frame: &Rc<Frame>,
        steps: &[(AddrStep, Option<orogen_addr::InstanceKey>)],
    ) -> bool {
        let Some(((block, key), rest)) = steps.split_first() else {
            return true;
        };
        let program: &Program<'_> = self.walk.program;
        let unit = program.unit(frame.site);
        match (block, key) {
            (AddrStep::Resource(resource), None) => unit
                .resource_slot(resource)
                .is_some_and(|slot| self.selection.nodes[program.node(frame.site, slot)]),
            (AddrStep::Resource(resource), Some(key)) => self
                .declared
                .borrow()
                .contains(&frame.resource_addr(resource).instance(key.clone())),
            (AddrStep::Module(name), _) => {
                unit.names.calls.get(name.as_str()).is_some_and(|&slot| match key {
                    Some(key) => self
                        .walk
                        .called_frame(frame, slot, key)
                        .is_some_and(|called| self.is_declared(&called, rest)),
                    None => {
                        let called = self.walk.called_frames(frame, slot, <[_]>::to_vec);
                        called.is_some_and(|called| {
                            rest.is_empty()
                                || called.iter().any(|called| self.is_declared(called, rest))
                        })
                    }
                })
            }
        }
    }
}

//! The outputs, checks and ephemeral resources that an apply evaluates although no step needs them.

use std::cell::LazyCell;

use orogen_addr::Mode;
use orogen_state::plan::{Action, Plan, PlanMode};
use rustc_hash::FxHashSet;

use super::Schedule;
use crate::dag::NodeId;
use crate::program::{Item, Program};

pub(super) fn goals(program: &Program<'_>, plan: &Plan, schedule: &Schedule<'_>) -> Vec<NodeId> {
    let is_whole = plan.mode != PlanMode::Destroy && plan.is_whole();
    let opened = plan.changes.iter().filter(|change| change.action == Action::Open);
    let opened: FxHashSet<_> = opened.map(|change| change.addr.config()).collect();
    let may_follow = plan.mode == PlanMode::Normal && plan.deferred.is_empty();
    let follows_a_step = LazyCell::new(|| followers_of_steps(program, plan, schedule));
    let is_goal = |&node: &NodeId| match program.item(node) {
        Item::Output(output) if program.place(node).0 == Program::ROOT => {
            match plan.outputs.get(&output.name) {
                Some(change) => {
                    change.action != Action::Delete
                        && !(change.after.is_wholly_known() && output.preconditions.is_empty())
                }
                None => may_follow && follows_a_step[node],
            }
        }
        Item::Variable(variable) => is_whole && !variable.validations.is_empty(),
        Item::Check(_) => is_whole,
        Item::Resource(item) => {
            item.mode() == Mode::Ephemeral && opened.contains(&program.block_addr(node, item))
        }
        _ => false,
    };
    program.nodes().filter(is_goal).collect()
}

/// Under `-target` or `-exclude`, an output that was not planned is still brought up to date if one
/// of its direct sources changes. Its other sources count as they are stored.
fn followers_of_steps(program: &Program<'_>, plan: &Plan, schedule: &Schedule<'_>) -> Vec<bool> {
    let waiters = program.dag.reversed();
    // A source is direct if no other resource lies between it and the output.
    let is_direct = |_, waiter| !program.is_resource(waiter);
    let changing = program.nodes().filter(|&node| schedule.applies_any(node));
    let has_changing_source = waiters.reach(changing, is_direct);

    // A module's call or output that waits for something that was left out holds the output back.
    let planned: FxHashSet<_> = plan.changes.iter().map(|change| change.addr.config()).collect();
    let left_out = (program.resources())
        .filter(|&(node, item)| !planned.contains(&program.block_addr(node, item)))
        .map(|(node, _)| node);
    let waits_for_left_out = waiters.reach(left_out, |_, _| true);
    let is_of_a_module = |node| match program.item(node) {
        Item::Call(_) => true,
        Item::Output(_) => program.place(node).0 != Program::ROOT,
        _ => false,
    };
    let holding = program.nodes().filter(|&node| waits_for_left_out[node] && is_of_a_module(node));
    let is_held = waiters.reach(holding, is_direct);

    program.nodes().map(|node| has_changing_source[node] && !is_held[node]).collect()
}

//! Applying: carries out a plan's changes in order, and records each as it ends.

mod destroy;
mod goals;
mod instance;
mod provision;

use std::cell::RefCell;
use std::rc::Rc;

use futures_lite::future::block_on;
use orogen_addr::{InstanceAddr, Mode, ProviderConfigAddr, ResourceAddr, Target};
use orogen_config::Output;
use orogen_lang::Phase;
use orogen_state::event::{Activity, Event};
use orogen_state::plan::{Action, Importing, Plan, PlanMode};
use orogen_state::{InstanceState, RecordError, Recorder, State, StateChange};
use orogen_syntax::{Diagnostic, Diagnostics};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dag::{Failed, NodeId, Outcome, Task};
use crate::object::InstanceGroup;
use crate::output::stored_output;
use crate::program::{Item, Program, ResourceItem};
use crate::schedule::{NodeRole, Schedule};
use crate::walk::{Checks, Strictness, Walk, all};
use crate::{Engine, Input, Inputs, codes};

impl Engine<'_> {
    /// Carries out a plan, and tells `recorder` of each change as it starts and ends.
    ///
    /// `ephemeral` has the values of the ephemeral root variables, which no plan holds. The
    /// returned state has all that succeeded, and must be stored even if there are errors.
    pub fn apply(
        &self,
        plan: &Plan,
        ephemeral: &Inputs,
        recorder: &dyn Recorder,
    ) -> (State, Diagnostics) {
        let state = plan.prior_state.clone();
        let prepared = self
            .inputs_for(plan, ephemeral)
            .and_then(|inputs| Ok((inputs, Schedule::new(&self.program, plan)?)));
        let (inputs, schedule) = match prepared {
            Ok(prepared) => prepared,
            Err(diagnostics) => return (state, diagnostics),
        };
        let mut walk = Walk::new(self, Phase::Apply, &inputs, Some(plan.timestamp));
        walk.checks = RefCell::new(Checks::resume(&plan.checks));
        if plan.mode != PlanMode::Normal {
            walk.strictness = Strictness::Warning;
        }
        let applier = Applier {
            walk,
            plan,
            schedule: &schedule,
            recorder,
            state: RefCell::new(state),
            groups: RefCell::default(),
        };
        if applier.recorded(block_on(recorder.begin(&plan.prior_state))).is_ok() {
            applier.run();
        }
        applier.finish()
    }

    fn inputs_for(&self, plan: &Plan, ephemeral: &Inputs) -> Result<Inputs, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        if plan.errored {
            diagnostics.push(Diagnostic::error(
                codes::INCOMPLETE_PLAN,
                "Planning ended with errors. Mend them and plan again.",
            ));
        }
        let planned = plan
            .variables
            .iter()
            .map(|(name, value)| (name.clone(), Input { value: value.clone(), span: None }));
        let inputs: Inputs = ephemeral.clone().into_iter().chain(planned).collect();
        for name in plan.ephemeral_variables.iter().filter(|name| !inputs.contains_key(*name)) {
            let detail = format!(
                "The ephemeral variable \"{name}\" was set for the plan, which does not store it. Set it again."
            );
            let span = self.setup.config.module.variables.get(name).map(|variable| variable.span);
            diagnostics.push(Diagnostic::error(codes::MISSING_VARIABLE, detail).at(span));
        }
        diagnostics.into_result(inputs)
    }
}

struct Applier<'a> {
    walk: Walk<'a>,
    plan: &'a Plan,
    schedule: &'a Schedule<'a>,
    recorder: &'a dyn Recorder,

    state: RefCell<State>,
    /// The resources that have steps, expanded again now that more is known.
    groups: RefCell<FxHashMap<ResourceAddr, Rc<InstanceGroup>>>,
}

impl Applier<'_> {
    fn run(&self) {
        let (walk, schedule) = (&self.walk, self.schedule);
        self.announce_imports();
        let deleted =
            self.plan.outputs.iter().filter(|(_, change)| change.action == Action::Delete);
        if all(deleted.map(|(name, _)| {
            block_on(self.record(StateChange::Output { name: name.clone(), output: None }))
        }))
        .is_err()
        {
            return;
        }
        let goals = schedule.needs().chain(goals::goals(walk.program, self.plan));
        let is_needed = walk.program.needed_for(goals, |node| schedule.applies_any(node));
        walk.run(&schedule.dag, |node| match schedule.role(node) {
            NodeRole::Static(node) => self.visit(*node, is_needed[*node]),
            NodeRole::Apply(step) => {
                Task::run(walk.limited(self.apply_instance(step, schedule.creates_first[node])))
            }
            NodeRole::Destroy(step, provider) => {
                Task::run(walk.limited(self.destroy(step, *provider)))
            }
            NodeRole::Forget(change) => Task::run(self.forget(change)),
            NodeRole::Barrier => Task::NOTHING,
        });
    }

    fn visit(&self, node: NodeId, is_needed: bool) -> Task<'_> {
        let walk = &self.walk;
        let (site, slot) = walk.program.place(node);
        match walk.program.item(node) {
            // What was known at planning is in the prior state already.
            _ if !is_needed => Task::NOTHING,
            Item::Output(output) if site == Program::ROOT => {
                Task::run(self.root_output(slot, output))
            }
            Item::Resource(item) if item.mode() == Mode::Ephemeral => {
                Task::run(walk.open_all(node, item))
            }
            Item::Resource(item) => Task::Done(self.prepare(node, item)),
            _ => walk.visit(node),
        }
    }

    fn prepare(&self, node: NodeId, item: &ResourceItem<'_>) -> Outcome {
        let walk = &self.walk;
        let (site, slot) = walk.program.place(node);
        all(walk
            .live_frames(site)
            .iter()
            .map(|frame| walk.seed_from_plan(frame, slot, item, self.plan)))?;
        if self.schedule.applies_any(node) {
            let groups = InstanceGroup::expand_all(walk, node, item)?;
            self.groups
                .borrow_mut()
                .extend(groups.into_iter().map(|group| (group.addr.clone(), Rc::new(group))));
        }
        Ok(())
    }

    async fn root_output(&self, slot: usize, output: &Output) -> Outcome {
        let root = self.walk.root();
        if self.plan.outputs.get(&output.name).is_some_and(|it| it.after.is_wholly_known()) {
            return self.walk.output_preconditions(&root, output);
        }
        self.walk.output(&root, slot, output)?;
        let stored = stored_output(
            output,
            &root.value(slot).ok_or(Failed)?.unknown_as_null(),
            self.plan.prior_state.outputs.get(&output.name),
        );
        self.record(StateChange::Output { name: output.name.clone(), output: stored }).await
    }

    /// Tells the observer of each import. The imported objects are in the prior state already.
    fn announce_imports(&self) {
        let observer = self.walk.engine.setup.observer;
        for change in &self.plan.changes {
            let id = match &change.importing {
                Some(Importing::Id(id)) => Some(("id", id.as_str())),
                Some(Importing::ConcealedId(_) | Importing::Identity(_)) => None,
                None => continue,
            };
            let (addr, activity) = (&change.addr, Activity::Import);
            observer.event(Event::Started { addr, deposed: None, activity, id });
            observer.event(Event::Ended { addr, deposed: None, activity, id, failed: false });
        }
    }

    async fn record(&self, change: StateChange) -> Outcome {
        self.state.borrow_mut().apply(&change);
        self.recorded(self.recorder.record(change).await)
    }

    /// Halts the apply if a change could not be recorded, since further progress could be lost.
    fn recorded(&self, result: Result<(), RecordError>) -> Outcome {
        result.map_err(|RecordError(detail)| {
            self.walk.halt();
            self.walk.fail(Diagnostic::error(codes::CANNOT_RECORD_PROGRESS, detail))
        })
    }

    /// Changes the objects of one instance, and records the result.
    async fn update(
        &self,
        addr: &InstanceAddr,
        provider: &ProviderConfigAddr,
        settled: Option<orogen_state::Slot>,
        edit: impl FnOnce(&mut InstanceState),
    ) -> Outcome {
        let mut instance = self.state.borrow().instance(addr).cloned().unwrap_or_default();
        edit(&mut instance);
        self.record(StateChange::Instance {
            addr: addr.clone(),
            provider: provider.clone(),
            instance,
            settled,
        })
        .await
    }

    fn finish(self) -> (State, Diagnostics) {
        let (plan, mut state) = (self.plan, self.state.take());
        let mut diagnostics = self.walk.take_diagnostics();
        if plan.mode == PlanMode::Destroy {
            drop_unused_data(&mut state, plan);
        }
        state.checks = self.walk.checks.take().results(self.walk.program);
        if !(plan.targets.is_empty() && plan.excludes.is_empty()) {
            let detail = "With -target or -exclude, the configuration may ask for more than was planned. Run a plan without them to see.";
            diagnostics.push(Diagnostic::warning(codes::INCOMPLETE_APPLY, detail));
        }
        (state, diagnostics)
    }
}

/// A destroy forgets the data sources that it covers, unless a surviving object depends on them.
fn drop_unused_data(state: &mut State, plan: &Plan) {
    let objects = state.instances().flat_map(|(_, _, instance)| instance.objects());
    let needed: FxHashSet<_> =
        objects.flat_map(|(_, object)| object.dependencies.iter()).cloned().collect();
    let is_unused = |addr: &InstanceAddr| {
        addr.resource.mode != Mode::Managed
            && Target::selects(&plan.targets, &plan.excludes, addr)
            && !needed.contains(&addr.config())
    };
    let unused: Vec<_> = state.instances().map(|(addr, ..)| addr).filter(is_unused).collect();
    unused.iter().for_each(|addr| _ = state.remove_instance(addr));
}

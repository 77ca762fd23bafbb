//! Plans the destruction of everything in state, or of the targets and all that depends on them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{ConfigResource, InstanceAddr, Mode, ProviderConfigAddr};
use orogen_state::plan::{Plan, ResourceChange};
use orogen_state::{InstanceState, State};
use orogen_syntax::Diagnostics;

use super::actions::ActionPlanner;
use super::moves::Moves;
use super::outputs::deletion;
use super::protected::{guard, plan_end};
use super::{PlanOptions, Planner, Purpose, Request, sorted};
use crate::dag::{Dag, NodeId, Outcome, Task};
use crate::object::ObjectHandle;
use crate::order::{self, Operation, OperationKind};
use crate::program::{Item, Program, ResourceItem};
use crate::walk::{InstanceBinding, Strictness, Walk};

pub(super) fn plan(request: Request<'_>) -> (Plan, Diagnostics) {
    let mut walk = request.walk();
    walk.strictness = Strictness::Warning;
    if request.options.refresh == super::Refresh::None || request.state.resources.is_empty() {
        request.warn_of_unmatched(&walk, &Default::default());
        return DestroyPlanner::new(request, walk).run();
    }
    let planner = Planner::new(request, Purpose::BeforeDestroy).run();
    let (refreshed, mut diagnostics) = (planner.refreshed.take(), planner.walk.take_diagnostics());
    if diagnostics.has_errors() {
        return (Plan { errored: true, ..request.empty_plan(refreshed) }, diagnostics);
    }
    // A provider whose settings turn out the same need not start again.
    walk.providers.swap(&planner.walk.providers);
    let request = Request { state: &refreshed, moves: &Moves::default(), ..request };
    let (mut plan, found) = DestroyPlanner::new(request, walk).run();
    plan.links = planner.links.take();
    diagnostics.extend(found);
    diagnostics.dedup();
    (plan, diagnostics)
}

/// The block of an object, if it still has one.
type Block<'b> = Option<(NodeId, &'b ResourceItem<'b>)>;

struct InstanceToDestroy<'d> {
    addr: InstanceAddr,
    provider: &'d ProviderConfigAddr,
    instance: &'d InstanceState,
    /// The dependencies of all the instance's objects.
    dependencies: Vec<ConfigResource>,
}

struct DestroyPlanner<'d> {
    request: Request<'d>,

    walk: Walk<'d>,
    upgraded: RefCell<State>,
    changes: RefCell<Vec<ResourceChange>>,
    actions: ActionPlanner,
}

impl<'d> DestroyPlanner<'d> {
    fn new(request: Request<'d>, walk: Walk<'d>) -> Self {
        Self {
            request,
            walk,
            upgraded: RefCell::new(request.state.clone()),
            changes: RefCell::default(),
            actions: ActionPlanner::default(),
        }
    }

    fn run(self) -> (Plan, Diagnostics) {
        let (program, state) = (self.walk.program, self.request.state);
        let doomed = select(state, self.request.options);
        let mut dag = program.dag.clone();
        let mut by_provider = BTreeMap::<_, Vec<_>>::new();
        for doomed in doomed.iter().filter(|doomed| doomed.addr.resource.mode == Mode::Managed) {
            let block = program.find_resource(&doomed.addr.config());
            let provider = match block.and_then(|(node, _)| program.provider_link(node)) {
                Some(link) => Ok(link.node),
                None => self
                    .walk
                    .report(program.stored_provider(&doomed.addr.resource_addr(), doomed.provider)),
            };
            provider.into_iter().for_each(|provider| {
                by_provider.entry(provider).or_default().push((doomed, block))
            });
        }
        let batches: Vec<_> = by_provider.into_iter().collect();
        let mut goals = Vec::new();
        for (provider, batch) in &batches {
            let (node, first) = (dag.add_node(), goals.len());
            let blocks = BTreeMap::from_iter(batch.iter().filter_map(|(_, block)| *block));
            goals.extend(
                blocks.into_iter().flat_map(|(node, item)| lifecycle_inputs(program, node, item)),
            );
            goals.push(*provider);
            goals[first..].iter().for_each(|&input| dag.order(input, node));
        }
        let variables = program
            .unit(Program::ROOT)
            .names
            .variables
            .values()
            .map(|&slot| program.node(Program::ROOT, slot));
        let is_needed = program.needed_for(goals.into_iter().chain(variables), |_| false);
        self.walk.run(&dag, |node| match node.checked_sub(program.dag.len()) {
            Some(index) => Task::run(self.batch(batches[index].0, &batches[index].1)),
            None if is_needed[node] => self.visit(node),
            None => Task::NOTHING,
        });
        if !self.walk.has_errors() && !self.walk.is_stopping() {
            _ = self.walk.report(self.request.check_conversions(&self.upgraded.borrow()));
        }
        let invocations = self.actions.finish(&self.walk);
        let diagnostics = self.walk.take_diagnostics();
        let plan = Plan {
            invocations,
            changes: sorted(self.changes.take()),
            outputs: (state.outputs.iter().filter(|_| !self.request.options.is_partial()))
                .map(|(name, stored)| (name.clone(), deletion(stored)))
                .collect(),
            errored: diagnostics.has_errors(),
            ..self.request.empty_plan(self.upgraded.take())
        };
        (plan, diagnostics)
    }

    fn visit(&self, node: NodeId) -> Task<'_> {
        let walk = &self.walk;
        match walk.program.item(node) {
            Item::Resource(item) if item.mode() == Mode::Ephemeral => {
                Task::run(walk.open_all(node, item))
            }
            Item::Resource(item) => Task::Done(walk.each_frame(node, |frame, slot| {
                walk.seed_from_state(frame, slot, item, self.request.state)
            })),
            _ => walk.visit(node),
        }
    }

    /// Plans the objects that one provider configuration serves.
    async fn batch(
        &self,
        provider: NodeId,
        batch: &[(&InstanceToDestroy<'_>, Block<'_>)],
    ) -> Outcome {
        self.walk
            .all_admitted(
                batch.iter().map(|&(doomed, block)| self.instance(provider, doomed, block)),
            )
            .await?;
        for node in
            BTreeSet::from_iter(batch.iter().filter_map(|(_, block)| Some(block.as_ref()?.0)))
        {
            self.actions.triggered(&self.walk, node).await?;
        }
        Ok(())
    }

    async fn instance(
        &self,
        provider: NodeId,
        doomed: &InstanceToDestroy<'_>,
        block: Block<'_>,
    ) -> Outcome {
        for (deposed, object) in doomed.instance.objects() {
            let handle = ObjectHandle::of_stored(
                &self.walk,
                provider,
                block,
                &doomed.addr,
                deposed,
                object,
            )?;
            let _admission = handle.admit().await?;
            let live = self.request.load(&handle, object).await?;
            handle.store_in(&mut self.upgraded.borrow_mut(), live.as_ref())?;
            let Some(live) = live else { continue };
            let change = plan_end(&handle, &live).await?;
            let guarded = guard(&handle, block, change.action);
            block.inspect(|&block| {
                self.actions.note(block, &change, &InstanceBinding::of_key(&doomed.addr.key))
            });
            self.walk.engine.log_change(&change);
            self.changes.borrow_mut().push(ResourceChange {
                moved_from: self.request.moves.origin(&doomed.addr).cloned(),
                ..change
            });
            guarded?;
        }
        Ok(())
    }
}

/// What must be evaluated to tell whether a block's objects may be destroyed, and which actions that triggers.
fn lifecycle_inputs(program: &Program<'_>, node: NodeId, item: &ResourceItem<'_>) -> Vec<NodeId> {
    let lifecycle = &item.block.lifecycle;
    let triggers = lifecycle
        .action_triggers
        .iter()
        .filter(|it| it.events.iter().any(|event| event.is_destroy()));
    let named = triggers.clone().flat_map(|trigger| &trigger.actions);
    let guard = lifecycle.prevent_destroy.iter().filter(|guard| guard.constant().is_err());
    let expressions = guard
        .chain(triggers.flat_map(|it| &it.condition))
        .chain(named.clone().flat_map(|it| &it.key));
    let actions = named.filter_map(|it| Some(program.action(program.place(node).0, &it.action)?.0));
    expressions.flat_map(|expression| program.inputs_of(node, expression)).chain(actions).collect()
}

/// Selects what to destroy. A target takes with it what must be destroyed before it, and an
/// exclusion keeps what must outlive it.
fn select<'s>(state: &'s State, options: &PlanOptions) -> Vec<InstanceToDestroy<'s>> {
    let doomed = state.instances().map(|(addr, resource, instance)| {
        let objects = instance.objects().filter(|_| options.is_partial());
        let dependencies =
            objects.flat_map(|(_, object)| object.dependencies.iter().cloned()).collect();
        InstanceToDestroy { addr, provider: &resource.provider, instance, dependencies }
    });
    let doomed: Vec<_> = doomed.collect();
    if !options.is_partial() {
        return doomed;
    }
    let mut dag = Dag::with_nodes(doomed.len());
    let operations: Vec<_> = (doomed.iter().enumerate())
        .map(|(node, InstanceToDestroy { addr, dependencies, .. })| Operation {
            node,
            kind: OperationKind::Destroy,
            addr,
            is_deposed: false,
            dependencies,
            configured: dependencies,
        })
        .collect();
    order::add_edges(&mut dag, &operations);
    let (targeting, operations) = (&options.targeting(), &operations);
    let named = |is_wanted| {
        (0..doomed.len()).filter(move |&node| targeting.selects(operations[node].addr) == is_wanted)
    };
    let is_selected: Vec<_> = if options.excludes.is_empty() {
        dag.reach_all(named(true))
    } else {
        dag.reversed().reach_all(named(false)).into_iter().map(|is_kept| !is_kept).collect()
    };
    doomed
        .into_iter()
        .zip(is_selected)
        .filter_map(|(doomed, is_selected)| is_selected.then_some(doomed))
        .collect()
}

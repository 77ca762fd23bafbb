//! Planning: refresh what exists, and work out what must change.

mod actions;
mod addresses;
mod deferred;
mod destroy;
mod find_moves;
mod generate;
mod import;
mod managed;
mod moves;
mod orphan;
mod outputs;
mod protected;
mod query;
mod reading;
mod relevant;
mod resource;
mod select;
mod spare;
mod triggers;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{ConfigResource, InstanceAddr, Mode, Name, ResourceAddr, Target};
use orogen_config::Module;
use orogen_lang::Phase;
use orogen_renames::Move;
use orogen_state::plan::{Links, OutputChange, Plan, PlanMode, ResourceChange};
use orogen_state::{Attributes, ResourceState, State};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Marks;
use rustc_hash::{FxHashMap, FxHashSet};

use self::actions::ActionPlanner;
pub use self::addresses::Patterns;
use self::moves::Moves;
pub use self::query::{FoundObject, ListResult};
use self::select::Selection;
pub use self::spare::{spare_for_root, spare_unless};
use crate::dag::{NodeId, Task};
use crate::program::{Item, Program};
use crate::schedule::Schedule;
use crate::walk::{Converge, Providers, Strictness, Walk};
use crate::{Engine, Inputs, codes};

/// What a plan is for, and which resources it covers.
#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    pub mode: PlanMode,
    pub refresh: Refresh,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    pub replace: Vec<InstanceAddr>,
    pub patterns: Patterns,
    /// The action to invoke, in place of making changes. `targets` then choose its `caller`.
    pub invoke: Option<Target>,
    /// Whether to write a block for each import whose target has none.
    pub generate_config: bool,
    /// If set, what cannot be planned until other changes are made is deferred to a later round.
    pub converge: Option<Converge>,
}

/// Which objects a plan reads from their clouds, instead of trusting the state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Refresh {
    #[default]
    All,
    /// Those that would change, judging by the state.
    Minimal,
    None,
}

impl Engine<'_> {
    /// Works out what must change to make `state` match the configuration.
    ///
    /// It does not validate: call [`Engine::validate`] first. If there are errors, there may still
    /// be a plan that is marked as errored, which shows how far planning got.
    pub fn plan(
        &self,
        state: &State,
        inputs: &Inputs,
        options: &PlanOptions,
    ) -> Result<(Plan, Diagnostics), Diagnostics> {
        self.attempt_plan(state, inputs, options, &Attempt::default())
    }

    fn attempt_plan(
        &self,
        state: &State,
        inputs: &Inputs,
        options: &PlanOptions,
        attempt: &Attempt,
    ) -> Result<(Plan, Diagnostics), Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        diagnostics.extend(missing_inputs(&self.setup.config.module, inputs));
        diagnostics.extend(orphan::check_removed(&self.program));
        let mut state = state.clone();
        let moves = diagnostics.ok(Moves::make(&self.program, &attempt.moves, &mut state));
        let Some(moves) = moves.filter(|_| !diagnostics.has_errors()) else {
            return Err(diagnostics);
        };
        attempt.made.replace(moves.made(&attempt.moves));
        let request = Request::new(self, &state, &moves, inputs, options, attempt);
        let mut options = request.match_patterns(&mut diagnostics)?;
        if let Some(action) = &options.invoke {
            options.mode = PlanMode::RefreshOnly;
            options.targets.insert(0, action.clone());
        } else if options.is_partial() {
            diagnostics.push(Diagnostic::warning(
                codes::TARGETING,
                "With -target or -exclude, this plan may leave out changes that the configuration asks for.",
            ));
        }
        diagnostics.extend(moves.report(&options));
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        let request = Request { options: &options, ..request };
        let (mut plan, found) = match options.mode {
            PlanMode::Destroy => destroy::plan(request),
            PlanMode::Normal => Planner::new(request, Purpose::Changes).run().finish(),
            PlanMode::RefreshOnly => Planner::new(request, Purpose::Refresh).run().finish(),
        };
        diagnostics.extend(found);
        if let Some(action) =
            options.invoke.as_ref().filter(|_| !plan.errored && !plan.only_invokes())
        {
            let detail = format!(
                "The configuration has no action {action}. Write action.TYPE.NAME, after its module's address."
            );
            diagnostics.push(Diagnostic::error(codes::MISSING_ACTION, detail));
            return Err(diagnostics);
        }
        // A plan that cannot be put in order is better refused now than after it has been approved.
        // One with generated blocks is only shown: it is made again once they are in the configuration.
        if !plan.errored
            && plan.changes.iter().all(|change| change.generated_config.is_none())
            && let Err(cycles) = Schedule::new(&self.program, &plan, &mut Default::default())
        {
            diagnostics.extend(cycles);
            plan.errored = true;
        }
        Ok((plan, diagnostics))
    }
}

/// Returns an error for each required variable of `module` that `inputs` lacks.
pub fn missing_inputs(module: &Module, inputs: &Inputs) -> Diagnostics {
    let unset = module.variables.values().filter(|variable| !inputs.contains_key(&variable.name));
    unset.filter_map(|variable| variable.finalize(None, None).err()).collect()
}

/// Returns the time in whole seconds, which is all that a plan records.
fn now() -> jiff::Timestamp {
    jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap_or_default()
}

/// What sets apart a plan that the engine makes for its own use. The default is for an ordinary plan.
#[derive(Default)]
struct Attempt {
    /// Whether the plan will be thrown away. It is then not announced, and `prevent_destroy` does not stop it.
    is_trial: bool,
    /// Whether the work has been announced already, by an earlier plan.
    is_quiet: bool,
    /// Moves to make as if the root module had these blocks.
    moves: Vec<Move>,
    /// Those of them that moved something.
    made: RefCell<Vec<Move>>,
    /// The configured providers, which pass from one plan of this attempt to the next.
    providers: RefCell<Providers>,
}

impl Attempt {
    fn trial() -> Self {
        Self { is_trial: true, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
struct Request<'r> {
    engine: &'r Engine<'r>,
    /// The state, with the moves made.
    state: &'r State,
    moves: &'r Moves,
    inputs: &'r Inputs,
    /// The options as they were given, with their patterns.
    given: &'r PlanOptions,
    options: &'r PlanOptions,
    attempt: &'r Attempt,
    timestamp: jiff::Timestamp,
}

impl<'r> Request<'r> {
    fn new(
        engine: &'r Engine<'r>,
        state: &'r State,
        moves: &'r Moves,
        inputs: &'r Inputs,
        options: &'r PlanOptions,
        attempt: &'r Attempt,
    ) -> Self {
        Self { engine, state, moves, inputs, given: options, options, attempt, timestamp: now() }
    }

    /// Starts a walk of the planning phase.
    fn walk(&self) -> Walk<'r> {
        let mut walk = Walk::new(self.engine, Phase::Plan, self.inputs, Some(self.timestamp));
        walk.is_trial = self.attempt.is_trial;
        walk.is_quiet = self.attempt.is_trial || self.attempt.is_quiet;
        walk
    }

    /// A plan of no changes to `prior_state`.
    fn empty_plan(&self, prior_state: State) -> Plan {
        let declared = &self.engine.setup.config.module.variables;
        let dropped = Marks::ALL.without(Marks::CONCEALED);
        let value = |name| self.inputs.get(name).map(|it| it.value.remove_marks_deep(dropped));
        let (ephemeral, stored): (Vec<_>, Vec<_>) =
            declared.values().partition(|variable| variable.ephemeral);
        Plan {
            mode: self.options.mode,
            variables: (stored.into_iter())
                .filter_map(|variable| {
                    Some((
                        variable.name.clone(),
                        value(&variable.name).or(variable.default.clone())?,
                    ))
                })
                .collect(),
            ephemeral_variables: (ephemeral.into_iter().map(|variable| variable.name.clone()))
                .filter(|name| self.inputs.get(name).is_some_and(|input| !input.value.is_null()))
                .collect(),
            targets: self.options.targets.clone(),
            excludes: self.options.excludes.clone(),
            replace: self.options.replace.clone(),
            earlier_reads: Some(earlier_reads(self.state, &prior_state)),
            prior_state,
            timestamp: self.timestamp,
            ..Plan::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Changes,
    /// Refresh only.
    Refresh,
    /// A plan that is thrown away, made to refresh the state and read data before a destroy.
    BeforeDestroy,
    /// The `import` command: neither refresh nor plan.
    Import,
    /// The `query` command: run the `list` blocks, and refresh what they refer to.
    Query,
}

type Stored<'s> = (&'s ResourceAddr, &'s ResourceState);

struct Planner<'p> {
    request: Request<'p>,
    purpose: Purpose,
    walk: Walk<'p>,
    selection: Selection,
    creates_first: Vec<bool>,
    /// What state holds for each resource block.
    stored: FxHashMap<NodeId, Vec<Stored<'p>>>,
    /// What state holds that has no block.
    unconfigured: Vec<Stored<'p>>,
    /// All the dependencies of each resource that waits for a module with such objects in it.
    orphan_dependents: FxHashMap<NodeId, Arc<[ConfigResource]>>,
    /// Each block in the state, paired with each that it is recorded to depend on.
    recorded_uses: OnceCell<FxHashSet<(ConfigResource, &'p ConfigResource)>>,
    imports: RefCell<import::Imports>,
    generated: RefCell<Vec<generate::Generated>>,
    refreshed: RefCell<State>,
    refreshed_differs: Cell<bool>,
    changes: RefCell<Vec<ResourceChange>>,
    drift: RefCell<Vec<ResourceChange>>,
    outputs: RefCell<BTreeMap<Name, OutputChange>>,
    links: RefCell<Links>,
    replace: FxHashSet<&'p InstanceAddr>,
    held: deferred::HeldBackNodes,
    /// The provider configurations whose objects could not be refreshed.
    unrefreshed: RefCell<FxHashSet<NodeId>>,
    triggers: RefCell<triggers::Triggers>,
    actions: ActionPlanner,
    read_ahead: reading::ReadAhead,
    lists: RefCell<Vec<ListResult>>,
    /// The declared instances of the resources that moves start from. No move may start at one.
    declared: RefCell<FxHashSet<InstanceAddr>>,
    declared_keys: RefCell<addresses::DeclaredKeys>,
}

impl<'p> Planner<'p> {
    fn new(request: Request<'p>, purpose: Purpose) -> Self {
        let program = &request.engine.program;
        let mut walk = request.walk();
        walk.providers.swap(&request.attempt.providers);
        if purpose != Purpose::Changes {
            walk.strictness = Strictness::Warning;
        }
        walk.deferrals.converge = request.options.converge.as_ref();
        let (mut stored, mut unconfigured) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for entry @ (addr, _) in &request.state.resources {
            match program.find_resource(&addr.config()) {
                Some((node, _)) => stored.entry(node).or_default().push(entry),
                None => unconfigured.push(entry),
            }
        }
        let excludes = orogen_addr::TargetSet::from_iter(&request.options.excludes);
        let is_excluded = |(addr, _): &Stored<'_>| excludes.touches(&addr.config());
        let excluded = Vec::from_iter(unconfigured.iter().copied().filter(is_excluded));
        let waiting = Vec::from_iter(orphan::dependents(program, &excluded).into_keys());
        let selection = Selection::new(program, request.options, &waiting);
        Self {
            request,
            purpose,
            walk,
            creates_first: program.create_before_destroy(|node| selection.nodes[node]),
            selection,
            stored,
            orphan_dependents: orphan::dependents(program, &unconfigured),
            unconfigured,
            recorded_uses: OnceCell::new(),
            imports: RefCell::default(),
            generated: RefCell::default(),
            refreshed: RefCell::new(request.state.clone()),
            refreshed_differs: Cell::new(false),
            changes: RefCell::default(),
            drift: RefCell::default(),
            outputs: RefCell::default(),
            links: RefCell::default(),
            replace: request.options.replace.iter().collect(),
            held: deferred::HeldBackNodes::default(),
            unrefreshed: RefCell::default(),
            triggers: RefCell::default(),
            actions: ActionPlanner::default(),
            read_ahead: Default::default(),
            lists: RefCell::default(),
            declared: RefCell::default(),
            declared_keys: RefCell::default(),
        }
    }

    fn plans_changes(&self) -> bool {
        matches!(self.purpose, Purpose::Changes | Purpose::BeforeDestroy)
    }

    fn run(mut self) -> Self {
        let program = self.walk.program;
        let mut dag = program.dag.clone();
        let orphans = self.orphans_by_provider();
        for (provider, _) in &orphans {
            let node = dag.add_node();
            dag.order(*provider, node);
        }
        let is_changed = |node| self.purpose == Purpose::Changes && self.selection.nodes[node];
        let triggering = actions::add_trigger_nodes(program, &mut dag, is_changed);
        self.prepare_imports(&mut dag);
        let selected = (0..dag.len())
            .filter(|&node| self.selection.nodes.get(node).is_none_or(|&is_in| is_in));
        let is_needed = dag.reach_all(selected);
        let (first_reader, early) = (dag.len(), self.prepare_read_ahead());
        for (provider, _) in &early {
            let node = dag.add_node();
            dag.order(*provider, node);
        }
        if !self.walk.has_errors() {
            self.walk.run(&dag, |node| match node.checked_sub(program.dag.len()) {
                _ if let Some(index) = node.checked_sub(first_reader) => {
                    Task::run(self.read_ahead(early[index].0, &early[index].1))
                }
                _ if !is_needed[node] => Task::NOTHING,
                Some(index) => match orphans.get(index) {
                    Some((provider, orphans)) => {
                        Task::run(self.unconfigured_orphans(*provider, orphans))
                    }
                    None => Task::run(
                        self.actions.triggered(&self.walk, triggering[index - orphans.len()]),
                    ),
                },
                None => self.visit(node),
            });
        }
        self.held = self.find_held(&is_needed, &orphans);
        if !self.walk.has_errors() && !self.walk.is_stopping() {
            self.check_imports();
            self.check_moves();
            _ = self.walk.report(self.request.check_conversions(&self.refreshed.borrow()));
        }
        self.request.warn_of_unmatched(&self.walk, &self.declared_keys.borrow());
        self.remove_stale_outputs();
        self
    }

    fn visit(&self, node: NodeId) -> Task<'_> {
        let program = self.walk.program;
        self.walk.reached(node);
        match program.item(node) {
            Item::Resource(item) => {
                self.read_ahead.reached.borrow_mut().insert(node);
                Task::run(self.resource(node, item))
            }
            Item::Action(item) if let Some(action) = &self.request.options.invoke => {
                let Request { options, state, .. } = self.request;
                match action.mode() == Some(Mode::Action)
                    && action.touches(&program.block_addr(node, item))
                {
                    true => Task::run(self.actions.invoked(
                        &self.walk,
                        (node, item),
                        &options.targets,
                        state,
                    )),
                    false => Task::NOTHING,
                }
            }
            Item::Import(import) => Task::run(self.import_block(node, import)),
            Item::Output(output) if program.place(node).0 == Program::ROOT => {
                Task::Done(self.root_output(node, output))
            }
            Item::Variable(variable)
                if program.place(node).0 == Program::ROOT
                    && let Some(upstream) = self.request.engine.setup.upstream
                    && let Some(root) = upstream.deferring(&variable.name) =>
            {
                Task::Done(Err(self.walk.defer_for_root(node, &root)))
            }
            Item::Check(_) if !matches!(self.purpose, Purpose::Changes | Purpose::Refresh) => {
                Task::NOTHING
            }
            _ => self.walk.visit(node),
        }
    }

    /// Adds a change to the plan. `node` is its block, if it has one.
    fn propose(&self, node: Option<NodeId>, mut change: ResourceChange) {
        change.moved_from = self.request.moves.origin(&change.addr).cloned();
        self.walk.engine.log_change(&change);
        if let Some(node) = node.filter(|_| !change.action.is_idle()) {
            let mut pending = self.walk.deferrals.pending.borrow_mut();
            pending.entry(node).or_default().insert(change.addr.module.clone());
        }
        self.changes.borrow_mut().push(change);
    }

    fn finish(mut self) -> (Plan, Diagnostics) {
        let mut plan = Plan {
            relevant_attributes: self.relevant_attributes(),
            changes: sorted(self.changes.take()),
            deferred: std::mem::take(&mut self.held.listed),
            drift: sorted(self.drift.take()),
            invocations: self.actions.finish(&self.walk),
            outputs: self.outputs.take(),
            links: self.links.take(),
            checks: self.walk.checks.take().results(self.walk.program),
            refreshed_differs: self.refreshed_differs.get(),
            ..self.request.empty_plan(self.refreshed.take())
        };
        self.write_generated(&mut plan);
        plan.owed_replacements = self.owed_replacements(&plan);
        let in_use = spare::spare_objects_in_use(&mut plan, &self.request.given.exact_targets());
        let renames = protected::refuse_renames(&self.walk, &plan);
        let mut diagnostics = self.walk.take_diagnostics();
        diagnostics.extend(in_use.into_iter().chain(renames));
        plan.errored = diagnostics.has_errors();
        if self.request.options.is_partial()
            && self.request.options.plans_outputs()
            && plan.deferred.is_empty()
            && !plan.errored
        {
            self.request.plan_mixed_outputs(&mut plan);
        }
        self.walk.providers.swap(&self.request.attempt.providers);
        (plan, diagnostics)
    }
}

/// What each data source had in `stored`, where it has something else in `refreshed`.
fn earlier_reads(stored: &State, refreshed: &State) -> BTreeMap<InstanceAddr, Option<Arc<str>>> {
    let result = |state: &State, addr: &InstanceAddr| match &state.object(addr, None)?.attributes {
        Attributes::Json(json) => Some(json.clone()),
        Attributes::Flat(_) => None,
    };
    let data = refreshed.resources.iter().filter(|(addr, _)| addr.resource.mode == Mode::Data);
    data.flat_map(|(addr, resource)| {
        resource.instances.keys().map(|key| addr.instance(key.clone()))
    })
    .map(|addr| (result(stored, &addr), addr))
    .filter(|(earlier, addr)| *earlier != result(refreshed, addr))
    .map(|(earlier, addr)| (addr, earlier))
    .collect()
}

fn sorted(mut changes: Vec<ResourceChange>) -> Vec<ResourceChange> {
    changes.sort_by(|a, b| (&a.addr, &a.deposed).cmp(&(&b.addr, &b.deposed)));
    changes
}

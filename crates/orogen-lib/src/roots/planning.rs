//! Plans each root of a round, once those that it depends on are planned.
//!
//! A plan may find that it reads a root which is not planned yet. It is then thrown away and made again
//! after that root, so that no thread waits while it holds a lock and providers.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use orogen_addr::{Mode, Name};
use orogen_config::Config;
use orogen_engine::joint::Wiring;
use orogen_engine::{PlanOptions, Upstream, UpstreamRead, name_root};
use orogen_plugin::StartedAhead;
use orogen_provider::built_in::remote_state::{self, Source};
use orogen_state::State;
use orogen_state::plan::{
    Action, Deferral, DeferralReason, Plan, PlanMode, SavedRoot, UpstreamOutput,
};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_terragrunt::{Part, Unit};
use orogen_value::{Marks, Value};

use super::ahead::Ahead;
use super::graph::{self, States};
use super::member::{Member, Opened};
use super::outputs::{self, Outputs, StoredOutputs};
use super::plan::is_unfinished;
use super::pool::{self, Ended};
use super::{RootPlan, Roots, reads};
use crate::memory::locked;
use crate::run::{LockedProject, PLAN_OPERATION};
use crate::{InitRequest, Root, codes, store};

/// The mark by which an output is followed into a unit's inputs. No output has it of its own.
const TRACER: Marks = Marks::EPHEMERAL;

/// A root that is planned.
pub struct Planned {
    pub root: RootPlan,
    pub wiring: Wiring,
    pub offer: Offer,
}

/// What a planned root has for those that depend on it.
#[derive(Default)]
pub struct Offer {
    /// `None` if it is being destroyed, and has no state.
    outputs: Option<Outputs>,
    /// The outputs that only a later round can plan.
    deferred: BTreeSet<Name>,
    /// The outputs that a root which is being destroyed declares, and its state lacks.
    lacking: BTreeSet<Name>,
    /// The outputs that change, or that are made from something that does.
    affected: BTreeSet<Name>,
    /// The outputs that get a new value, and whether that is unknown.
    pub changed: BTreeMap<Name, bool>,
    /// Whether it changes anything, or a root that it depends on does.
    is_changing: bool,
}

impl Offer {
    /// Its outputs. With `pads`, those that it lacks are there too, as unknown.
    fn outputs(&self, pads: bool) -> Option<Outputs> {
        let mut outputs = self.outputs.clone();
        for name in self.lacking.iter().filter(|_| pads) {
            outputs.get_or_insert_default().insert(name.clone(), Value::DYNAMIC);
        }
        outputs
    }
}

/// One round of planning.
pub struct Planning<'r> {
    roots: &'r Roots,
    options: &'r BTreeMap<usize, PlanOptions>,
    states: States<'r>,
    /// The edges between all roots, as far as they are known before planning.
    known: Vec<BTreeSet<usize>>,
    /// What each root of this round depends on in it, with what plans have found.
    edges: Mutex<Vec<BTreeSet<usize>>>,
    planned: Vec<OnceLock<Planned>>,
    stored: StoredOutputs,
}

impl<'r> Planning<'r> {
    pub fn new(roots: &'r Roots, options: &'r BTreeMap<usize, PlanOptions>) -> Self {
        Self {
            roots,
            options,
            states: roots.by_state(options.keys().copied()),
            known: roots.graph_of(&(0..roots.members.len()).collect()),
            edges: Mutex::new(roots.graph_of(&options.keys().copied().collect())),
            planned: roots.members.iter().map(|_| OnceLock::new()).collect(),
            stored: StoredOutputs::default(),
        }
    }

    /// Returns the plan of each root that has one, what each depends on, and the diagnostics of all.
    pub fn run(self) -> (Vec<Option<Planned>>, Vec<BTreeSet<usize>>, Diagnostics) {
        let (edges, found) = (locked(&self.edges).clone(), Mutex::new(BTreeMap::new()));
        let mut waiting = graph::sorted_by_depth(&edges);
        waiting.retain(|&at| !edges[at].is_empty() && self.roots.members[at].survey.has_plugins);
        Ahead::during(self.roots, &waiting, |ahead| {
            pool::in_order(&edges, |at| {
                if !self.options.contains_key(&at) {
                    return Ended::Done;
                }
                let (ended, diagnostics) = self.attempt(at, ahead.begin(at));
                locked(&found).insert(at, self.roots.members[at].label(diagnostics));
                ended
            });
        });
        let mut diagnostics: Diagnostics = locked(&found).values().flatten().cloned().collect();
        if self.roots.top.session.is_interrupted() && !diagnostics.has_errors() {
            diagnostics.push(Diagnostic::error(codes::INTERRUPTED, "Not every root was planned."));
        }
        let edges = std::mem::take(&mut *locked(&self.edges));
        (self.planned.into_iter().map(OnceLock::into_inner).collect(), edges, diagnostics)
    }

    fn attempt(&self, at: usize, started: Option<StartedAhead>) -> (Ended, Diagnostics) {
        if self.roots.top.session.is_interrupted() {
            return (Ended::Failed, Diagnostics::new());
        }
        let depends_on = RefCell::new(locked(&self.edges)[at].clone());
        let (member, missed) = (&self.roots.members[at], RefCell::default());
        let options = &self.options[&at];
        let mut one =
            OneRoot { planning: self, at, member, options, depends_on, missed, pads: false };
        let mut result = one.plan(started);
        // An apply that stopped halfway has left outputs out, and what it made must still be destroyed.
        // This is only the second try, because an output that is null is left out too.
        if result.as_ref().map_or(true, |(_, diagnostics)| diagnostics.has_errors())
            && one.upstream().iter().any(|(_, it)| !it.offer.lacking.is_empty())
        {
            one.pads = true;
            result = one.plan(None);
        }
        locked(&self.edges)[at] = one.depends_on.take();
        match (result, one.missed.take()) {
            (_, missed) if !missed.is_empty() => (Ended::After(missed), Diagnostics::new()),
            (Err(errors), _) => (Ended::Failed, errors),
            (Ok((planned, diagnostics)), _) => {
                self.planned[at].get_or_init(|| planned);
                (if diagnostics.has_errors() { Ended::Failed } else { Ended::Done }, diagnostics)
            }
        }
    }

    fn offer(&self, at: usize) -> Option<&Offer> {
        self.planned[at].get().filter(|it| !it.root.plan().errored).map(|it| &it.offer)
    }
}

/// One try at planning one root.
struct OneRoot<'p> {
    planning: &'p Planning<'p>,
    at: usize,
    member: &'p Member,
    options: &'p PlanOptions,
    depends_on: RefCell<BTreeSet<usize>>,
    /// The roots that it has tried to read before they were planned.
    missed: RefCell<BTreeSet<usize>>,
    /// Whether the outputs that other roots lack count as unknown.
    pads: bool,
}

impl OneRoot<'_> {
    fn path(&self, at: usize) -> String {
        self.planning.roots.members[at].path.clone()
    }

    /// The planned roots that this one depends on.
    fn upstream(&self) -> Vec<(usize, &Planned)> {
        let planned = |&at: &usize| Some((at, self.planning.planned[at].get()?));
        self.depends_on.borrow().iter().filter_map(planned).collect()
    }

    fn has_objects(&self) -> Result<bool, Diagnostics> {
        let file = self.planning.roots.stored_state(self.member)?;
        Ok(file.is_some_and(|file| !file.state.resources.is_empty()))
    }

    fn plan(&self, started: Option<StartedAhead>) -> Result<(Planned, Diagnostics), Diagnostics> {
        let roots = self.planning.roots;
        let is_awaited = |(at, it): &(usize, &Planned)| {
            it.root.entry.is_deferred
                || self.member.waits_for.contains(at) && is_unfinished(it.root.plan())
        };
        let awaited = self.upstream().into_iter().find(is_awaited);
        if let Some((awaited, _)) = awaited.filter(|_| self.options.mode != PlanMode::Destroy) {
            return self.deferred(DeferralReason::DependencyDeferred, vec![self.path(awaited)]);
        }
        let opened =
            roots.open(self.member, &|folder: &Path| self.outputs_for_unit(folder, &[]))?;
        if let Some(unit) = &opened.root.unit {
            // The hooks of an apply are not needed until then.
            let later =
                unit.not_known(&roots.command).into_iter().filter(|it| it.part != Part::Hook);
            if let Some(unknown) = unit.not_known("plan").into_iter().chain(later).next() {
                let changing = self.changing();
                // No later round can help a unit that is to be destroyed, unless it has nothing to destroy.
                let can_wait = match self.options.mode {
                    PlanMode::Destroy => !self.has_objects()?,
                    _ => !changing.is_empty(),
                };
                if !can_wait {
                    return Err(unknown.into());
                }
                return self.deferred(DeferralReason::SettingsUnknown, changing);
            }
            if unit.prevent_destroy && self.options.mode == PlanMode::Destroy {
                let detail = "The unit has prevent_destroy = true. Remove that, or choose the other roots with -only.";
                return Err(Diagnostic::error(codes::PREVENT_DESTROY, detail).into());
            }
        }
        opened.prepare()?;
        *locked(&opened.root.started_ahead) = started;
        opened.with_hooks("plan", || {
            opened.initialized(&InitRequest::default(), || self.plan_opened(&opened))
        })
    }

    fn plan_opened(&self, opened: &Opened) -> Result<(Planned, Diagnostics), Diagnostics> {
        let (root, options) = (&opened.root, self.options);
        // Declared first, so that it is given back only when the providers have ended.
        let _share;
        let locked =
            LockedProject::open(root, ".", options.mode == PlanMode::Destroy, PLAN_OPERATION)?;
        let (project, state) = (&locked.project, locked.state());
        _share =
            self.planning.roots.memory.take(project.parts.providers.memory_for(&project.config));
        let view = View { one: self, root };
        let runner = locked.validated_runner(Some(&view))?;
        let (mut plan, diagnostics) = runner.plan(state, options)?;
        if let Some(unit) = &root.unit {
            self.trace_inputs(unit, &project.config, &mut plan);
        }
        for (at, Planned { offer, .. }) in self.upstream() {
            let output = |name: &Name| UpstreamOutput { root: self.path(at), name: name.clone() };
            plan.links
                .changed
                .extend(offer.changed.iter().map(|(name, is_unknown)| (output(name), *is_unknown)));
        }
        let (wiring, made_from) = (runner.engine.wiring(), locked.store.file());
        let offer =
            self.offer(&plan, &project.config, &wiring, made_from.as_ref().map(|it| &it.state));
        let root = RootPlan {
            entry: self.entry(root, &view.formerly_read(state)),
            saved: locked.backend.saved_plan(
                plan,
                project.snapshot.clone(),
                runner.engine.schemas(),
                made_from.as_deref(),
            )?,
            config: Config::clone(&project.config),
            schemas: runner.engine.schemas().clone(),
            flavor: project.parts.installation.lock.flavor,
            encryption: locked.backend.encryption.clone(),
        };
        Ok((Planned { root, wiring, offer }, diagnostics))
    }

    /// A plan that leaves the whole root for a later round.
    fn deferred(
        &self,
        reason: DeferralReason,
        roots: Vec<String>,
    ) -> Result<(Planned, Diagnostics), Diagnostics> {
        let backend = self.planning.roots.backend_of(self.member)?;
        let file = backend.read()?;
        let waits_for = roots.iter().map(|root| name_root(root)).collect();
        let mut plan = Plan { mode: self.options.mode, ..Plan::default() };
        plan.prior_state = file.as_ref().map(|file| file.state.clone()).unwrap_or_default();
        if plan.mode != PlanMode::Destroy {
            plan.deferred.push(Deferral {
                address: Deferral::WHOLE_ROOT.into(),
                reason,
                waits_for,
            });
        }
        let root = RootPlan {
            entry: SavedRoot {
                is_deferred: true,
                ..self.entry(&self.planning.roots.top, &BTreeSet::new())
            },
            saved: backend.saved_plan(
                plan,
                Default::default(),
                &Default::default(),
                file.as_deref(),
            )?,
            config: Config::default(),
            schemas: Default::default(),
            flavor: Default::default(),
            encryption: backend.encryption,
        };
        Ok((
            Planned { root, wiring: Wiring::default(), offer: Offer::default() },
            Diagnostics::new(),
        ))
    }

    fn entry(&self, root: &Root, formerly_read: &BTreeSet<usize>) -> SavedRoot {
        let Planning { roots, options, known, .. } = self.planning;
        let depends_on = self.depends_on.borrow();
        // A root that is left out may still stand between this one and another.
        let left_out =
            self.member.depends_on.iter().copied().filter(|at| !options.contains_key(at));
        let may_use = &graph::reach(known, left_out) | formerly_read;
        let paths = |all: &BTreeSet<usize>| {
            let others = all.iter().filter(|&at| options.contains_key(at) && *at != self.at);
            others.map(|&at| self.path(at)).collect()
        };
        SavedRoot {
            path: self.member.path.clone(),
            folder: roots.path_of(root.environment.folder()),
            depends_on: paths(&depends_on),
            waits_for: paths(&self.member.waits_for),
            may_use: paths(&(&may_use - &*depends_on)),
            secret_files: root.sources.secret_files().to_vec(),
            ..SavedRoot::default()
        }
    }

    fn offer(
        &self,
        plan: &Plan,
        config: &Config,
        wiring: &Wiring,
        stored: Option<&State>,
    ) -> Offer {
        // What depends on a root is destroyed first, so it still sees the stored outputs.
        if plan.mode == PlanMode::Destroy {
            let outputs = stored.map(store::as_read);
            let is_lacking =
                |name: &&Name| outputs.as_ref().is_none_or(|it| !it.contains_key(*name));
            let lacking = config.module.outputs.keys().filter(is_lacking).cloned().collect();
            return Offer { outputs, lacking, ..Offer::default() };
        }
        let changing = self.changing();
        let changed = plan.outputs.iter().filter(|(_, change)| change.action != Action::NoOp);
        Offer {
            outputs: Some(outputs::planned(plan)),
            lacking: BTreeSet::new(),
            deferred: config
                .module
                .outputs
                .keys()
                .filter(|it| !plan.outputs.contains_key(*it))
                .cloned()
                .collect(),
            affected: wiring.affected_outputs(plan, |root| changing.iter().any(|it| it == root)),
            changed: changed
                .map(|(name, it)| (name.clone(), !it.after.is_wholly_known()))
                .collect(),
            is_changing: !plan.is_empty() || is_unfinished(plan) || !changing.is_empty(),
        }
    }

    fn changing(&self) -> Vec<String> {
        let changing = self.upstream().into_iter().filter(|(_, it)| it.offer.is_changing);
        changing.map(|(at, _)| self.path(at)).collect()
    }

    /// The outputs of a unit's dependency. Those that are deferred or `traced` are marked.
    fn outputs_for_unit(
        &self,
        folder: &Path,
        traced: &[(usize, &Name)],
    ) -> Result<Option<Value>, Diagnostics> {
        let Planning { roots, stored, .. } = self.planning;
        let at = roots.in_folder(folder);
        let offer = at.and_then(|at| self.planning.offer(at));
        let outputs = match offer.map(|offer| (offer.outputs(self.pads), &offer.deferred)) {
            Some((Some(mut outputs), deferred)) => {
                outputs.extend(
                    deferred.iter().map(|name| (name.clone(), Value::DYNAMIC.with_marks(TRACER))),
                );
                for (_, name) in traced.iter().filter(|(root, _)| Some(*root) == at) {
                    outputs
                        .entry(Name::clone(name))
                        .and_modify(|it| *it = it.clone().with_marks(TRACER));
                }
                Ok(Value::object(outputs))
            }
            Some(_) => Err(outputs::without_state(&roots.path_of(folder)).into()),
            None => stored.of(roots, folder),
        };
        // The outputs are gone once that root is destroyed. If this one is too, it needs none.
        let has_none = outputs.as_ref().map_or(true, |it| it.children().is_empty());
        if has_none && self.options.mode == PlanMode::Destroy && !self.has_objects()? {
            return Ok(Some(Value::DYNAMIC));
        }
        outputs.map(Some)
    }

    /// Notes which variables are made from which of the outputs that have a change behind them.
    ///
    /// The unit is evaluated again with some of those outputs marked. If the mark reaches a variable, each
    /// half of them is tried in turn, so outputs that the unit does not use cost little.
    fn trace_inputs(&self, unit: &Unit, config: &Config, plan: &mut Plan) {
        let upstream = self.upstream();
        let affected =
            upstream.iter().flat_map(|(at, it)| it.offer.affected.iter().map(|name| (*at, name)));
        let affected = Vec::from_iter(affected);
        let mut pending = vec![&affected[..]];
        while let Some(traced) = pending.pop().filter(|traced| !traced.is_empty()) {
            let outputs = |folder: &Path| self.outputs_for_unit(folder, traced);
            let marked = self.planning.roots.units.unit(&self.member.folder, &outputs).ok();
            let is_reached = |name: &&Name| {
                !has_tracer(unit, name)
                    && marked.as_ref().is_none_or(|marked| has_tracer(marked, name))
            };
            let reached = Vec::from_iter(config.module.variables.keys().filter(is_reached));
            if let [(at, name)] = *traced {
                for variable in reached {
                    let output = UpstreamOutput { root: self.path(at), name: name.clone() };
                    plan.links.variables.entry(variable.clone()).or_default().insert(output);
                }
            } else if !reached.is_empty() {
                pending.extend(<[_; 2]>::from(traced.split_at(traced.len() / 2)));
            }
        }
    }
}

fn has_tracer(unit: &Unit, variable: &str) -> bool {
    unit.input(variable).is_some_and(|input| input.deep_marks().contains(TRACER))
}

/// The other roots, as the engine of the one that is being planned sees them.
struct View<'v> {
    one: &'v OneRoot<'v>,
    root: &'v Root,
}

impl View<'_> {
    /// The other root of this round whose state is read.
    fn owner(&self, source: &Source<'_>) -> Option<usize> {
        let state = reads::address(source, self.root)?;
        self.one.planning.states.owners(&state).find(|&at| at != self.one.at)
    }

    /// The roots that the last apply read. Objects from that time may use theirs.
    fn formerly_read(&self, state: &State) -> BTreeSet<usize> {
        let reads = state.instances().filter(|(addr, ..)| {
            addr.resource.mode == Mode::Data && addr.resource.type_name == remote_state::TYPE_NAME
        });
        let ty = remote_state::block().implied_type().clone();
        let values =
            reads.filter_map(|(_, _, it)| it.current.as_ref()?.attributes.decode(&ty).ok());
        values.filter_map(|value| self.owner(&Source::of(&value)?)).collect()
    }
}

impl Upstream for View<'_> {
    fn read(&self, source: &Source<'_>) -> Option<UpstreamRead> {
        let (one, at) = (self.one, self.owner(source)?);
        one.depends_on.borrow_mut().insert(at);
        let is_deferred =
            one.planning.planned[at].get().is_some_and(|it| it.root.entry.is_deferred)
                && one.options.mode != PlanMode::Destroy;
        let outputs = match one.planning.offer(at) {
            Some(offer) if is_deferred || !offer.deferred.is_empty() => None,
            Some(offer) => Some(offer.outputs(one.pads)?),
            None => {
                one.missed.borrow_mut().insert(at);
                None
            }
        };
        Some(UpstreamRead { root: one.path(at), outputs })
    }

    fn deferring(&self, variable: &str) -> Option<String> {
        self.root.unit.as_ref().filter(|unit| has_tracer(unit, variable))?;
        let (at, _) =
            self.one.upstream().into_iter().find(|(_, it)| !it.offer.deferred.is_empty())?;
        Some(self.one.path(at))
    }

    fn changing(&self) -> Vec<String> {
        self.one.changing()
    }
}

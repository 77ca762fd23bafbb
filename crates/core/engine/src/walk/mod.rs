//! What every phase shares: module instances with their values, running providers, and diagnostics.

mod checks;
mod conditions;
mod deferral;
mod expand;
mod frame;
mod functions;
mod host;
mod leases;
mod mock;
mod promised;
mod providers;
mod scope;
mod seed;
mod values;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_lite::future::{self, block_on};
use futures_util::{StreamExt, stream};
use orogen_addr::{InstanceAddr, ModuleInstance, ProviderAddr};
use orogen_lang::Phase;
use orogen_provider::Problem;
use orogen_state::event::Event;
use orogen_syntax::{Diagnostic, Diagnostics, Span, Summary};

pub(crate) use self::checks::{Checks, Stage};
pub use self::conditions::is_failed_condition;
pub(crate) use self::conditions::{ConditionSet, Strictness};
pub use self::deferral::{Converge, name_root};
pub(crate) use self::deferral::{Deferrable, Deferrals};
pub use self::expand::MAX_INSTANCES;
pub(crate) use self::expand::{InstanceBinding, Keys};
pub(crate) use self::frame::Frame;
use self::host::PhasedHost;
pub(crate) use self::leases::OpenLease;
pub(crate) use self::providers::{Providers, ServingProvider};
pub(crate) use self::scope::InstanceScope;
use crate::dag::{Dag, Failed, NodeId, Outcome, Task};
use crate::log::PassLog;
use crate::pace::{Admission, Admissions, MAX_EXTRA_READS};
use crate::program::{Item, Program, SiteId, Slot};
use crate::timings::Stopwatch;
use crate::{Engine, Inputs, codes};

/// Nodes that may be in progress beyond the parallelism, so that providers start while instances are read.
const SPARE_WIDTH: usize = 64 + MAX_EXTRA_READS;

/// One run over the graph, with all that its nodes share.
pub(crate) struct Walk<'w> {
    pub engine: &'w Engine<'w>,
    pub program: &'w Program<'w>,
    pub phase: Phase,
    /// How a false condition of a resource or an output counts.
    pub strictness: Strictness,
    /// Whether the result will be thrown away.
    pub is_trial: bool,
    /// Whether the observer is told nothing.
    pub is_quiet: bool,
    pub checks: RefCell<Checks>,
    pub providers: RefCell<Providers>,
    pub deferrals: Deferrals<'w>,
    pub promised: promised::Promised<'w>,
    pub admissions: Admissions<'w>,
    host: PhasedHost<'w>,
    recall: orogen_lang::Recall,
    inputs: &'w Inputs,
    /// The instances of each site. Those of one caller are together, in the order of their keys.
    frames: Vec<RefCell<Vec<Rc<Frame>>>>,
    instances: Cell<usize>,
    leases: leases::Leases,
    halted: Cell<bool>,
    has_failed_node: Cell<bool>,
    diagnostics: RefCell<Diagnostics>,
}

impl<'w> Walk<'w> {
    pub fn new(
        engine: &'w Engine<'w>,
        phase: Phase,
        inputs: &'w Inputs,
        planned_at: Option<jiff::Timestamp>,
    ) -> Self {
        let program = &engine.program;
        let root = Frame::new(program, Program::ROOT, ModuleInstance::root(), None);
        let frames = vec![RefCell::<Vec<_>>::default(); program.sites.len()];
        frames[Program::ROOT].borrow_mut().push(Rc::new(root));
        Self {
            engine,
            program,
            phase,
            strictness: Strictness::Error,
            is_trial: false,
            is_quiet: false,
            checks: RefCell::default(),
            providers: RefCell::default(),
            deferrals: Deferrals::default(),
            promised: promised::Promised::default(),
            host: PhasedHost::new(&engine.setup, phase, planned_at),
            recall: orogen_lang::Recall::default(),
            inputs,
            frames,
            instances: Cell::new(0),
            leases: leases::Leases::default(),
            admissions: Admissions::new(&engine.setup.parallelism, &engine.setup.timings),
            has_failed_node: Cell::new(false),
            halted: Cell::new(false),
            diagnostics: RefCell::default(),
        }
    }

    pub fn frames(&self, site: SiteId) -> Vec<Rc<Frame>> {
        self.frames[site].borrow().clone()
    }

    /// The instances of a site whose blocks are evaluated: a test may have replaced others.
    pub fn live_frames(&self, site: SiteId) -> Vec<Rc<Frame>> {
        self.frames[site]
            .borrow()
            .iter()
            .filter(|frame| frame.stand_in.is_none())
            .cloned()
            .collect()
    }

    /// Calls `visit` with each live instance of a node's module, and the node's slot. One that fails
    /// does not stop the others.
    pub fn each_frame(&self, node: NodeId, visit: impl Fn(&Rc<Frame>, Slot) -> Outcome) -> Outcome {
        let (site, slot) = self.program.place(node);
        all(self.live_frames(site).iter().map(|frame| visit(frame, slot)))
    }

    /// The instance of a site that has this address. Frames are in the order of their addresses.
    pub fn frame_at(&self, site: SiteId, addr: &ModuleInstance) -> Option<Rc<Frame>> {
        let frames = self.frames[site].borrow();
        Some(frames[frames.binary_search_by(|frame| frame.addr.cmp(addr)).ok()?].clone())
    }

    pub fn root(&self) -> Rc<Frame> {
        self.frames[Program::ROOT].borrow()[0].clone()
    }

    /// Runs the graph to its end, then closes the ephemeral resources that it opened. The graph begins with
    /// the program's nodes, and any others work on objects of the state.
    pub fn run<'t>(&self, dag: &Dag, visit: impl FnMut(NodeId) -> Task<'t>) {
        let label = |node| match node < self.program.dag.len() {
            true => self.program.label(node),
            false => "objects in the state".into(),
        };
        self.run_labelled(dag, visit, label);
    }

    /// As [`Self::run`], with the name of each node for a report of the times.
    pub fn run_labelled<'t>(
        &self,
        dag: &Dag,
        mut visit: impl FnMut(NodeId) -> Task<'t>,
        label: impl Fn(NodeId) -> String,
    ) {
        let parallelism = &self.engine.setup.parallelism;
        let width = match parallelism.limited_names().next() {
            // Nodes that wait for their own limit must not keep others from starting.
            Some(_) => usize::MAX,
            None => parallelism.width.saturating_add(SPARE_WIDTH),
        };
        let stopwatch = Stopwatch::new(dag);
        let name = match self.phase {
            Phase::Validate => "validate",
            Phase::Apply => "apply",
            _ if self.is_trial => "trial plan",
            _ => "plan",
        };
        let log = PassLog::begin(self.engine, name, dag, &stopwatch, &label);
        let visit = |node| {
            let task = if self.is_stopping() { Task::Done(Err(Failed)) } else { visit(node) };
            log.began(node, &task);
            task
        };
        let ended = |node, outcome: Outcome| {
            stopwatch.note_end(node);
            log.ended(node, outcome);
            self.has_failed_node.set(self.has_failed_node.get() || outcome.is_err());
        };
        let stop_when_asked = async {
            self.engine.setup.interrupt.raised().await;
            self.engine.log(format_args!("interrupted: asking the providers to stop"));
            self.engine.setup.provisioners.values().for_each(|provisioner| provisioner.stop());
            self.stop_providers().await;
            future::pending().await
        };
        block_on(async {
            future::or(
                dag.run(width, visit, ended),
                future::or(stop_when_asked, future::or(self.renew_leases(), log.remind())),
            )
            .await;
            self.close_leases().await;
        });
        log.end();
        stopwatch.finish(&self.engine.setup.timings, name, dag, &label);
    }

    /// Evaluates a node that is the same in every phase. Resources and imports are the caller's.
    pub fn visit(&self, node: NodeId) -> Task<'_> {
        let (site, slot) = self.program.place(node);
        let each_frame = |evaluate: &dyn Fn(&Rc<Frame>) -> Outcome| {
            let visit = |frame| if self.is_stopping() { Err(Failed) } else { evaluate(frame) };
            Task::Done(all(self.live_frames(site).iter().map(visit)))
        };
        match self.program.item(node) {
            Item::Close | Item::Import(_) | Item::Resource(_) | Item::Action(_) => Task::NOTHING,
            // What a module is given is checked even if a test replaces the module.
            Item::Variable(variable) => Task::Done(all(self.frames(site).iter().map(|frame| {
                if self.is_stopping() { Err(Failed) } else { self.variable(frame, slot, variable) }
            }))),
            Item::Local(local) => each_frame(&|frame| {
                frame.set_value(slot, self.scope(frame).evaluate(&local.value)?);
                Ok(())
            }),
            Item::Output(output) => Task::Done(all(self
                .frames(site)
                .iter()
                .map(|frame| self.output(frame, slot, output)))),
            Item::Check(check) => each_frame(&|frame| self.check_block(frame, check)),
            Item::Call(item) => each_frame(&|frame| self.expand_call(frame, slot, item)),
            Item::Provider(item) => Task::run(self.configure(node, item)),
        }
    }

    /// Waits until the limits on parallelism leave room for one instance. Fails if the walk is stopping by then.
    pub async fn admit<'a>(
        &'a self,
        provider: &'a ProviderAddr,
        addr: &'a InstanceAddr,
    ) -> Outcome<Admission<'a>> {
        let admission = self.admissions.admit(provider, &addr.resource.type_name).await;
        if self.is_stopping() { Err(Failed) } else { Ok(admission) }
    }

    /// Does the work for many instances, each of which must wait to be [admitted](Self::admit). One that
    /// fails does not stop the others.
    pub async fn all_admitted(
        &self,
        work: impl Iterator<Item = impl Future<Output = Outcome>>,
    ) -> Outcome {
        all_within(self.engine.setup.parallelism.width, work).await
    }

    /// As [`Self::all_admitted`], for instances whose reads may go beyond the parallelism.
    pub async fn all_reading(
        &self,
        work: impl Iterator<Item = impl Future<Output = Outcome>>,
    ) -> Outcome {
        all_within(self.engine.setup.parallelism.width.saturating_add(SPARE_WIDTH), work).await
    }

    /// Whether any node has failed or been deferred, so that some others will not run.
    pub fn has_failed_node(&self) -> bool {
        self.has_failed_node.get()
    }

    /// Stops the walk from starting any more work.
    pub fn halt(&self) {
        self.halted.set(true);
    }

    pub fn is_stopping(&self) -> bool {
        self.halted.get() || self.engine.setup.interrupt.is_raised()
    }

    pub fn tell(&self, event: Event<'_>) {
        crate::log::event(self.engine.setup.timings.root(), event);
        if !self.is_quiet {
            self.engine.setup.observer.event(event);
        }
    }

    pub fn add_diagnostic(&self, diagnostic: Diagnostic) {
        self.diagnostics.borrow_mut().push(diagnostic);
    }

    pub fn fail(&self, errors: impl Into<Diagnostics>) -> Failed {
        self.diagnostics.borrow_mut().extend(errors.into());
        Failed
    }

    pub fn fail_at(
        &self,
        span: impl Into<Option<Span>>,
        summary: Summary,
        detail: impl Into<String>,
    ) -> Failed {
        self.fail(Diagnostic::error(summary, detail).at(span))
    }

    pub fn report<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Outcome<T> {
        result.map_err(|errors| self.fail(errors))
    }

    /// Reports what a plugin said, each as `describe` makes it, and fails if any is an error.
    pub fn problems(
        &self,
        problems: Vec<Problem>,
        describe: impl Fn(Problem) -> Diagnostic,
    ) -> Outcome {
        let outcome = if problems.iter().any(Problem::is_error) { Err(Failed) } else { Ok(()) };
        self.diagnostics.borrow_mut().extend(problems.into_iter().map(describe));
        outcome
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.borrow().has_errors()
    }

    pub fn take_diagnostics(&self) -> Diagnostics {
        let mut diagnostics = self.diagnostics.take();
        if self.engine.setup.interrupt.is_raised() {
            diagnostics.push(Diagnostic::error(
                codes::INTERRUPTED,
                "The run was asked to stop, and started nothing new from then on.",
            ));
        }
        diagnostics.dedup();
        diagnostics
    }
}

async fn all_within(
    width: usize,
    work: impl Iterator<Item = impl Future<Output = Outcome>>,
) -> Outcome {
    let outcomes = stream::iter(work).buffer_unordered(width);
    outcomes.fold(Ok(()), async |so_far, outcome| outcome.and(so_far)).await
}

/// Fails if any fails, but only after all have run, so that independent errors come together.
pub(crate) fn all(outcomes: impl IntoIterator<Item = Outcome>) -> Outcome {
    let failures = outcomes.into_iter().filter(Result::is_err).count();
    if failures == 0 { Ok(()) } else { Err(Failed) }
}

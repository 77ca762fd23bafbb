//! What the engine writes to the log: what it does, and what it waits for.
//!
//! A line holds addresses, names from a schema, counts and times. It never holds a value, an id or a provider's
//! words, since any of those may be a secret.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::{Duration, Instant};

use futures_lite::future;
use futures_timer::Delay;
use orogen_state::event::{ActionStage, Event};
use orogen_state::plan::ResourceChange;
use orogen_value::PathStep;
use tracing::Level;

use crate::Engine;
use crate::dag::{Dag, NodeId, Outcome, Task};
use crate::timings::Stopwatch;

/// How often the log says what is still running.
const REMINDER: Duration = Duration::from_secs(10);
/// A reminder names no more steps than this.
const MOST_NAMED: usize = 20;

fn is_on() -> bool {
    tracing::event_enabled!(target: "orogen_engine", Level::DEBUG)
}

/// Writes a line, after the name of its root if there are several.
pub(crate) fn write(root: Option<&str>, line: fmt::Arguments<'_>) {
    match root {
        Some(root) => tracing::debug!(target: "orogen_engine", "{root}: {line}"),
        None => tracing::debug!(target: "orogen_engine", "{line}"),
    }
}

impl Engine<'_> {
    pub(crate) fn log(&self, line: fmt::Arguments<'_>) {
        write(self.setup.timings.root(), line);
    }

    pub(crate) fn log_change(&self, change: &ResourceChange) {
        let ResourceChange { addr, action, reason, moved_from, requires_replace, .. } = change;
        let why = fmt::from_fn(|f| {
            reason.iter().try_for_each(|reason| write!(f, ", {reason:?}"))?;
            // Further down a path there may be the key of a secret map.
            let forcing =
                requires_replace.iter().filter_map(|it| it.first().and_then(PathStep::name));
            BTreeSet::from_iter(forcing).iter().try_for_each(|name| write!(f, ", for {name}"))?;
            moved_from.iter().try_for_each(|from| write!(f, ", moved from {from}"))
        });
        self.log(format_args!("{addr}: planned {action:?}{why}"));
    }
}

/// Writes a line for an event, without its id or its output.
pub(crate) fn event(root: Option<&str>, event: Event<'_>) {
    let end = |failed| if failed { "failed" } else { "ended" };
    match event {
        Event::Started { addr, activity, .. } => {
            write(root, format_args!("{addr}: {activity:?} began"));
        }
        Event::Ended { addr, activity, failed, .. } => {
            write(root, format_args!("{addr}: {activity:?} {}", end(failed)));
        }
        Event::ProvisionerStarted { addr, provisioner } => {
            write(root, format_args!("{addr}: {provisioner} began"));
        }
        Event::ProvisionerEnded { addr, provisioner, failed } => {
            write(root, format_args!("{addr}: {provisioner} {}", end(failed)));
        }
        Event::Action { addr, stage, .. } => match stage {
            ActionStage::Started => write(root, format_args!("{addr}: began")),
            ActionStage::Complete => write(root, format_args!("{addr}: ended")),
            ActionStage::Failed(_) => write(root, format_args!("{addr}: failed")),
            ActionStage::Progress(_) => {}
        },
        Event::Deferred { addr } => write(root, format_args!("{addr}: waits until apply")),
        Event::ProvisionerOutput { .. } => {}
    }
}

/// Logs the steps of one pass over a graph. Those that only evaluate an expression are left out unless they fail.
pub(crate) struct PassLog<'l, L> {
    engine: &'l Engine<'l>,
    name: &'static str,
    dag: &'l Dag,
    stopwatch: &'l Stopwatch,
    label: L,
    /// When each step that is under way began.
    running: RefCell<BTreeMap<NodeId, Instant>>,
    /// For each step that has ended, itself if it ran, and otherwise the one that it waited for.
    causes: RefCell<BTreeMap<NodeId, NodeId>>,
}

impl<'l, L: Fn(NodeId) -> String> PassLog<'l, L> {
    pub fn begin(
        engine: &'l Engine<'l>,
        name: &'static str,
        dag: &'l Dag,
        stopwatch: &'l Stopwatch,
        label: L,
    ) -> Self {
        engine.log(format_args!("{name}: began, with {} steps", dag.len()));
        let (running, causes) = Default::default();
        Self { engine, name, dag, stopwatch, label, running, causes }
    }

    fn write(&self, line: fmt::Arguments<'_>) {
        self.engine.log(format_args!("{}: {line}", self.name));
    }

    /// The last step to end of those that `node` waits for, leaving aside those that only evaluate.
    fn awaited(&self, node: NodeId) -> Option<NodeId> {
        self.causes.borrow().get(&self.stopwatch.last_input(self.dag, node)?).copied()
    }

    pub fn began(&self, node: NodeId, task: &Task<'_>) {
        if !is_on() || matches!(task, Task::Done(_)) {
            return;
        }
        let waited =
            self.awaited(node).map(|it| format!(", after waiting for {}", (self.label)(it)));
        self.write(format_args!("{} began{}", (self.label)(node), waited.unwrap_or_default()));
        self.running.borrow_mut().insert(node, Instant::now());
    }

    pub fn ended(&self, node: NodeId, outcome: Outcome) {
        if !is_on() {
            return;
        }
        let began = self.running.borrow_mut().remove(&node);
        let cause = began.map(|_| node).or_else(|| self.awaited(node));
        self.causes.borrow_mut().extend(cause.map(|cause| (node, cause)));
        match (outcome, began) {
            (Ok(()), None) => {}
            (Ok(()), Some(began)) => {
                self.write(format_args!("{} took {:.1?}", (self.label)(node), began.elapsed()));
            }
            (Err(_), _) => self.write(format_args!(
                "{} did not succeed, so what waits for it will not run",
                (self.label)(node)
            )),
        }
    }

    /// Says now and then what the pass is waiting for. The future never ends: the walk drops it.
    pub async fn remind(&self) {
        while is_on() {
            Delay::new(REMINDER).await;
            for (&node, began) in self.running.borrow().iter().take(MOST_NAMED) {
                let (label, time) = ((self.label)(node), began.elapsed());
                self.write(format_args!("still waiting for {label}, after {time:.0?}"));
            }
        }
        future::pending().await
    }

    pub fn end(&self) {
        self.write(format_args!("ended after {:.1?}", self.stopwatch.elapsed()));
    }
}

//! Where the time of a run goes: to which providers and types, and along which chain of waits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use orogen_addr::{Name, ProviderAddr};

use crate::dag::{Dag, NodeId};

/// Steps that are quicker than this are left out of a critical path, and such waits out of the log.
pub(crate) const NOTICEABLE: Duration = Duration::from_millis(10);

/// The times that engines have measured. Clones add to the same record.
#[derive(Clone, Default)]
pub struct Timings {
    /// The root module that this clone measures, if there are several.
    root: Option<Arc<str>>,
    record: Arc<Mutex<TimeRecord>>,
}

/// What [`Timings`] has gathered.
#[derive(Clone, Default)]
pub struct TimeRecord {
    /// The work that was done for each resource type of each provider.
    pub work: BTreeMap<(ProviderAddr, Name), Work>,
    /// Each pass over a graph, in the order in which they ended.
    pub passes: Vec<Pass>,
}

/// The time spent on the objects of one type. Objects overlap, so the total can be more than the run took.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub steps: u64,
    pub total: Duration,
    pub longest: Duration,
}

/// One validation, plan or apply.
#[derive(Clone)]
pub struct Pass {
    pub root: Option<Arc<str>>,
    pub name: &'static str,
    pub elapsed: Duration,
    /// The step that ended last, after the one that it waited for longest, and so on back to the start.
    pub critical_path: Vec<(String, Duration)>,
}

impl Timings {
    /// A clone whose passes are listed under this root module.
    #[must_use]
    pub fn of_root(&self, path: &str) -> Self {
        Self { root: Some(path.into()), record: self.record.clone() }
    }

    pub(crate) fn root(&self) -> Option<&str> {
        self.root.as_deref()
    }

    /// Returns what has been gathered, and starts afresh.
    pub fn take(&self) -> TimeRecord {
        std::mem::take(&mut self.record())
    }

    pub(crate) fn add_work(&self, provider: &ProviderAddr, type_name: &Name, time: Duration) {
        let mut record = self.record();
        let work = record.work.entry((provider.clone(), type_name.clone())).or_default();
        *work = Work {
            steps: work.steps + 1,
            total: work.total + time,
            longest: work.longest.max(time),
        };
    }

    fn record(&self) -> MutexGuard<'_, TimeRecord> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Notes when each node of one pass ends.
pub(crate) struct Stopwatch {
    started: Instant,
    ends: RefCell<Vec<Duration>>,
}

impl Stopwatch {
    pub fn new(dag: &Dag) -> Self {
        Self { started: Instant::now(), ends: RefCell::new(vec![Duration::ZERO; dag.len()]) }
    }

    pub fn note_end(&self, node: NodeId) {
        self.ends.borrow_mut()[node] = self.started.elapsed();
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// The input of `node` that ended last.
    pub fn last_input(&self, dag: &Dag, node: NodeId) -> Option<NodeId> {
        let ends = self.ends.borrow();
        dag.inputs(node).iter().copied().max_by_key(|&input| ends[input])
    }

    /// Adds the pass to `timings`. A step's time runs from the end of the last step that it waited for.
    pub fn finish(
        &self,
        timings: &Timings,
        name: &'static str,
        dag: &Dag,
        label: impl Fn(NodeId) -> String,
    ) {
        let ends = self.ends.borrow();
        let mut critical_path = Vec::new();
        let mut last = (0..dag.len()).max_by_key(|&node| ends[node]);
        while let Some(node) = last.filter(|&node| ends[node] >= NOTICEABLE) {
            last = self.last_input(dag, node);
            let time = ends[node].saturating_sub(last.map_or(Duration::ZERO, |it| ends[it]));
            critical_path.extend((time >= NOTICEABLE).then(|| (label(node), time)));
        }
        critical_path.reverse();
        let (root, elapsed) = (timings.root.clone(), self.started.elapsed());
        timings.record().passes.push(Pass { root, name, elapsed, critical_path });
    }
}

//! One test file: its runs in order, and then the destruction of what they made.

use std::collections::BTreeMap;

use orogen_addr::Name;
use orogen_config::TestFile;
use orogen_engine::{Interrupt, PlanOptions};
use orogen_state::plan::PlanMode;
use orogen_syntax::Diagnostics;
use orogen_value::Value;

use super::prepared::PreparedRun;
use super::{RunResult, Suite, TestStates, TestStatus};
use crate::TestEvent;

/// One file as it is run.
pub(super) struct FileRun<'a> {
    pub suite: &'a Suite<'a>,
    pub file: &'a TestFile,
    pub states: &'a TestStates,
    /// The outputs of each run that has been applied.
    pub outputs: BTreeMap<Name, Value>,
    /// For each state, the run that last applied to it. The newest is last.
    pub applied: Vec<PreparedRun<'a>>,
}

impl<'a> FileRun<'a> {
    pub fn new(suite: &'a Suite<'a>, file: &'a TestFile, states: &'a TestStates) -> Self {
        Self { suite, file, states, outputs: BTreeMap::new(), applied: Vec::new() }
    }

    pub fn run_all(&mut self) -> Vec<RunResult> {
        let mut results: Vec<RunResult> = Vec::new();
        for run in &self.file.runs {
            let has_ended = results
                .last()
                .is_some_and(|last| matches!(last.status, TestStatus::Error | TestStatus::Skip));
            results.push(match has_ended || self.suite.parts.root.session.is_interrupted() {
                true => RunResult::new(TestStatus::Skip),
                false => self.run(run),
            });
        }
        results
    }

    /// Destroys what the runs made, and tells whether every object is gone. Later runs may have built on
    /// earlier ones, so the newest state goes first.
    pub fn clean_up(&self) -> bool {
        let mut is_clean = true;
        for prepared in self.applied.iter().rev() {
            let errors = self.destroy(prepared).err().unwrap_or_default();
            let leftovers = self.states.close(prepared.state_key());
            is_clean &= leftovers.is_none();
            let (file, run) = (self.file, prepared.run);
            self.suite.parts.root.tell(TestEvent::CleanedUp { file, run, errors, leftovers });
        }
        is_clean
    }

    fn destroy(&self, prepared: &PreparedRun<'_>) -> Result<(), Diagnostics> {
        let state = self.states.state(prepared.state_key());
        if state.resources.is_empty() {
            return Ok(());
        }
        // An interrupt is a reason to clean up, so it does not stop this.
        let runner = prepared.runner(&self.suite.parts, &state, Interrupt::default())?;
        let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
        let (plan, diagnostics) = runner.plan(&state, &options)?;
        diagnostics.into_result(())?;
        runner.apply(&plan, &mut self.states.keeper(prepared.state_key()))?.1.into_result(())
    }
}

//! Running test files: the runs of each in order, and then the destruction of all that they made.

mod assertions;
mod expectations;
mod ledger;
mod report;
mod run;
mod stage;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::Name;
use orogen_config::{Config, TestFile};
use orogen_engine::{Interrupt, PlanOptions};
use orogen_state::plan::PlanMode;
use orogen_syntax::{Diagnostics, Span};
use orogen_value::Value;

use crate::project::Toolkit;
use crate::signals;
use crate::variables::Variables;
use ledger::Ledger;
pub use report::Report;
use run::Verdict;
use stage::Stage;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Pass,
    Skip,
    /// An assertion is false.
    Fail,
    /// The run could not be carried out, so the rest of its file is skipped.
    Error,
}

pub struct Suite<'a> {
    pub toolkit: &'a Toolkit<'a>,
    pub config: &'a Config,
    /// For the runs that have a `module` block, by the run's span.
    pub run_modules: BTreeMap<Span, Config>,
    pub variables: &'a Variables<'a>,
    pub report: Report<'a>,
}

/// One file as it is run.
struct Session<'a> {
    suite: &'a Suite<'a>,
    file: &'a TestFile,
    ledger: &'a Ledger,
    interrupt: &'a Interrupt,
    /// The outputs of each run that has been applied.
    outputs: BTreeMap<Name, Value>,
    /// For each state, the run that last applied to it. The newest is last.
    applied: Vec<Stage<'a>>,
}

impl Suite<'_> {
    pub fn run(&self, files: &[TestFile]) -> Status {
        let (ledger, interrupt) = (Arc::new(Ledger::default()), Interrupt::default());
        let (raised, abandoned, announce) =
            (interrupt.clone(), ledger.clone(), self.toolkit.cx.announcer());
        let _signals = signals::watch(move || {
            if !raised.is_raised() {
                raised.raise();
                return announce(
                    "Interrupt received. Destroying what the tests made; interrupt again to leave at once.",
                );
            }
            for leftovers in abandoned.abandon_all() {
                announce(&leftovers.to_string());
            }
            std::process::exit(1);
        });

        self.report.outline(files);
        let (mut statuses, mut is_clean) = (Vec::new(), true);
        for file in files {
            let mut session = Session {
                suite: self,
                file,
                ledger: &ledger,
                interrupt: &interrupt,
                outputs: BTreeMap::new(),
                applied: Vec::new(),
            };
            let verdicts = session.run_all();
            statuses.extend(verdicts.iter().map(|verdict| verdict.status));
            self.report.file(file, worst(verdicts.iter().map(|verdict| verdict.status)), verdicts);
            is_clean &= session.clean_up();
        }
        let is_unfinished = interrupt.is_raised() || !is_clean;
        let status = worst(statuses.iter().copied().chain(is_unfinished.then_some(Status::Error)));
        self.report.summary(status, &statuses);
        status
    }
}

fn worst(statuses: impl Iterator<Item = Status>) -> Status {
    statuses.max().unwrap_or(Status::Pass)
}

impl Session<'_> {
    fn run_all(&mut self) -> Vec<Verdict> {
        let mut verdicts: Vec<Verdict> = Vec::new();
        for run in &self.file.runs {
            let has_ended = verdicts
                .last()
                .is_some_and(|last| matches!(last.status, Status::Error | Status::Skip));
            verdicts.push(match has_ended || self.interrupt.is_raised() {
                true => Verdict::new(Status::Skip),
                false => self.run(run),
            });
        }
        verdicts
    }

    /// Later runs may have built on earlier ones, so the newest state goes first. Tells whether
    /// every object is gone.
    fn clean_up(&self) -> bool {
        let mut is_clean = true;
        for stage in self.applied.iter().rev() {
            let errors = self.destroy(stage).err().unwrap_or_default();
            let leftovers = self.ledger.close(stage.state_key());
            is_clean &= leftovers.is_none();
            self.suite.report.clean_up(self.file, stage.run, errors, leftovers);
        }
        is_clean
    }

    fn destroy(&self, stage: &Stage<'_>) -> Result<(), Diagnostics> {
        let state = self.ledger.state(stage.state_key());
        if state.resources.is_empty() {
            return Ok(());
        }
        // An interrupt is a reason to clean up, so it does not stop this.
        let engine = stage.engine(self.suite.toolkit, &state, Interrupt::default())?;
        let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
        match engine.plan(&state, &stage.inputs, &options) {
            (Some(plan), diagnostics) if !diagnostics.has_errors() => {
                stage.apply(&engine, &plan, self.ledger).1.into_result(())
            }
            (_, diagnostics) => Err(diagnostics),
        }
    }
}

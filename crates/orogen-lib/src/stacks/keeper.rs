//! Keeps each apply in a stack's state, with the stack's record inside it.

use std::sync::Arc;

use orogen_backend::Store;
use orogen_heat::{Ending, Ledger, Providers, Record};
use orogen_state::plan::Plan;
use orogen_state::{Recorder, State};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::progress::Progress;
use super::run::{Goal, Verb};
use crate::runner::Keeper;

pub(super) struct StackKeeper<'a> {
    pub goal: &'a Goal,
    pub record: &'a mut Record,
    /// Without a store, the state stays in memory.
    pub store: Option<&'a Arc<Store>>,
    pub ledger: &'a Ledger,
    pub providers: &'a Providers,
    pub progress: &'a Progress<'a>,
    pub is_first: bool,
    pub is_last: bool,
}

impl StackKeeper<'_> {
    /// Reports the run's own new status, if there is one, and adds the events so far to the record.
    fn announce(&mut self, status: Option<(&str, &str)>, diagnostics: &Diagnostics) {
        if let Some((stage, reason)) = status {
            self.progress.tell(self.goal.subject(), format!("{}_{stage}", self.goal.verb), reason);
        }
        self.record.add_events(self.progress.take(diagnostics));
    }
}

impl Keeper for StackKeeper<'_> {
    fn begin(&mut self, plan: &Plan) -> Result<(), Diagnostic> {
        let reason = format!("Stack {} started", self.goal.verb);
        self.announce(self.is_first.then_some(("IN_PROGRESS", &reason)), &Diagnostics::new());
        if let Some(store) = self.store {
            store.save(&self.record.put_in(&plan.prior_state))?;
            self.ledger.open(store.clone(), self.record.clone());
        }
        Ok(())
    }

    fn recorder(&self) -> &dyn Recorder {
        self.ledger
    }

    fn keep(&mut self, _: &Plan, state: &State, diagnostics: Diagnostics) -> Diagnostics {
        let mut diagnostics = self.providers.explain(diagnostics);
        let failure = diagnostics.errors().next().map(ToString::to_string);
        let ending = match self.goal.scope {
            _ if failure.is_some() || !self.is_last => Ending::Unfinished,
            Some(_) => Ending::Part,
            None => Ending::Whole,
        };
        diagnostics.extend(self.providers.conclude(self.record, state, ending));
        let success = format!("Stack {} completed successfully", self.goal.verb);
        let status = match &failure {
            Some(reason) => Some(("FAILED", reason.as_str())),
            None => self.is_last.then_some(("COMPLETE", success.as_str())),
        };
        self.announce(status, &diagnostics);
        if let Some(store) = self.store {
            let is_gone = self.goal.verb == Verb::Delete && ending == Ending::Whole;
            diagnostics.ok(store.save(&if is_gone {
                state.clone()
            } else {
                self.record.put_in(state)
            }));
        }
        diagnostics
    }
}

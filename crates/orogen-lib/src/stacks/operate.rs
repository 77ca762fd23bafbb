//! What is done to a running stack without a template: signals, alarms and checks of its health.

use std::sync::Arc;

use orogen_backend::Store;
use orogen_heat::{Alarm, Event, Ledger, Record, Scaling, restore_replaced};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Stacks;
use super::run::{Goal, Source, StackRun, Verb};
use crate::codes;

impl Stacks<'_> {
    /// Signals the scaling policy at `path`, which resizes its group unless that is at a limit or is cooling down.
    pub fn signal(&self, name: &str, path: &str) -> Result<(), Diagnostics> {
        let (store, record, state) = self.open(name)?;
        self.scale(&mut self.run(record, state), &store, path)
    }

    /// Asks the cloud for the state of each alarm that names a scaling policy, and signals those that are due.
    pub fn poll_alarms(&self, name: &str) -> Result<Vec<Alarm>, Diagnostics> {
        let (store, record, state) = self.open(name)?;
        let alarms = record.alarms(&state, &*self.cloud);
        let alarms =
            alarms.map_err(|why| Diagnostic::error(codes::UNREADABLE_ALARM, format!("{why}.")))?;
        let (mut run, mut errors) = (self.run(record, state), Diagnostics::new());
        for alarm in &alarms {
            let scaled =
                alarm.policies.iter().try_for_each(|path| self.scale(&mut run, &store, path));
            // An alarm whose action has failed is still news at the next poll.
            if errors.ok(scaled).is_some() && run.record.note_alarm(alarm) {
                store.save(&run.record.put_in(&run.state))?;
            }
        }
        errors.into_result(alarms)
    }

    fn scale(
        &self,
        run: &mut StackRun<'_>,
        store: &Arc<Store>,
        path: &str,
    ) -> Result<(), Diagnostics> {
        let mut resized = run.record.clone();
        let (scaling, event) = resized.signal(&run.state, path)?;
        self.root.tell(crate::Event::Stack(&resized.name, &event));
        // A signal that changes nothing is not stored, or a timer would push all else out of the stack's events.
        let Scaling::Resized { group } = scaling else { return Ok(()) };
        let before = run.record.clone();
        run.record.add_events([event]);
        restore_replaced(&mut run.state, None);
        run.store_in(store);
        run.has_begun = false;
        let goal = Goal::new(Verb::Update, Some(Source::stored(&resized)));
        let outcome = run.pursue(&Goal { scope: Some(group), ..goal });
        if !run.has_begun {
            run.record = before;
        }
        outcome.map(drop)
    }

    /// Marks the resource at `path` as unhealthy, so that the next update replaces it. Without a reason, takes the
    /// mark off.
    pub fn mark(&self, name: &str, path: &str, reason: Option<&str>) -> Result<(), Diagnostics> {
        let (store, mut record, state) = self.open(name)?;
        record.mark(&state, path, reason)?;
        Ok(store.save(&record.put_in(&state))?)
    }

    /// Reads each of a stack's objects, and marks as unhealthy those that are gone or in error.
    pub fn check(&self, name: &str) -> Result<Record, Diagnostics> {
        let (store, record, state) = self.open(name)?;
        let run = self.run(record, state);
        if !run.record.status.name.ends_with("_COMPLETE")
            && !run.record.status.name.starts_with("CHECK")
        {
            let detail = format!(
                "The stack is {}, which a check would hide. Update it first.",
                run.record.status.name
            );
            return Err(Diagnostic::error(orogen_heat::codes::STACK_OUT_OF_DATE, detail).into());
        }
        let goal = Goal::new(Verb::Delete, None);
        let providers = run.providers(Arc::default(), Ledger::new(&run.state), &goal, None)?;
        let StackRun { mut record, state, .. } = run;
        let events: Vec<Event> = record.note_check(&state, providers.check(&state)?);
        events.iter().for_each(|event| self.root.tell(crate::Event::Stack(&record.name, event)));
        record.add_events(events);
        store.save(&record.put_in(&state))?;
        Ok(record)
    }
}

//! Creating, updating and deleting a stack: what is checked, locked and undone around a [`StackRun`].

use orogen_heat::{Changes, Definition, PlannedChange, Purpose, Record, restore_replaced};
use orogen_provider::Schemas;
use orogen_state::State;
use orogen_state::plan::Plan;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::run::{Goal, Source, StackRun, Verb};
use super::{Stacks, Stored, check_name, not_found};
use crate::{Approval, codes};

/// What a stack is to become.
#[derive(Default)]
pub struct StackRequest {
    /// The template, the environment files and the parameters.
    pub changes: Changes,
    /// In an update, keep all of the stack's settings that are not given here.
    pub keeps_existing: bool,
    /// In an update, also put right what has changed outside the stack. This can rebuild a server.
    pub converges: bool,
    /// Only make a plan.
    pub is_dry_run: bool,
    /// Whether to undo the change if it fails. By default it is not undone.
    pub rolls_back: Option<bool>,
    /// How long the cloud may take. The default is 60.
    pub timeout_minutes: Option<u64>,
    /// The stack's tags.
    pub tags: Option<Vec<String>>,
}

/// The result of creating or updating a stack.
pub enum StackOutcome {
    /// The change is made, and this is the stack's record.
    Changed(Box<Record>),
    /// This is a dry run's plan.
    Planned(Box<StackPlan>),
}

/// What a change would do to a stack.
pub struct StackPlan {
    /// The change of each object, attribute by attribute.
    pub plan: Plan,
    /// The schemas that it takes to show `plan`.
    pub schemas: Schemas,
    /// What happens to each resource.
    pub changes: Vec<PlannedChange>,
    /// The stack's record, which lists the resources that it has and those that it would get.
    pub record: Record,
    /// Whether that is all. Otherwise more is planned once some resources have been made.
    pub is_whole: bool,
}

impl StackRequest {
    fn source(&self, stack: &Record, earlier: Definition) -> Source {
        Source {
            stack: stack.clone(),
            earlier,
            changes: self.changes.clone(),
            purpose: Purpose::Run,
        }
    }

    fn apply_to(&self, record: &mut Record) {
        let keeps = self.keeps_existing;
        record.rolls_back = self.rolls_back.unwrap_or(keeps && record.rolls_back);
        record.timeout_minutes = self.timeout_minutes.or(record.timeout_minutes.filter(|_| keeps));
        if self.tags.is_some() || !keeps {
            record.tags = self.tags.clone().unwrap_or_default();
        }
    }
}

impl Stacks<'_> {
    /// Makes a stack from a template.
    pub fn create(&self, name: &str, request: &StackRequest) -> Result<StackOutcome, Diagnostics> {
        check_name(name)?;
        let mut run = self.run(Record::new(name), State::default());
        request.apply_to(&mut run.record);
        let goal =
            Goal::new(Verb::Create, Some(request.source(&run.record, Definition::default())));
        let lowered = run.prepare(&goal)?;
        if request.is_dry_run {
            check_vacant(&Stored::of(self.place(name).read()?)?)?;
            return run.pursue_from(&goal, lowered);
        }
        let (store, stored) = self.lock(name)?;
        check_vacant(&stored)?;
        run.store_in(&store);
        let outcome = run.pursue_from(&goal, lowered);
        if !run.has_begun {
            self.vacate(&store)?;
        }
        run.or_roll_back(outcome, |_| Goal::new(Verb::Rollback, None))
    }

    /// Changes the stack with this name or id to match a template.
    pub fn update(&self, name: &str, request: &StackRequest) -> Result<StackOutcome, Diagnostics> {
        let (store, before, state) = self.open(name)?;
        let mut run = self.run(before.clone(), state);
        restore_replaced(&mut run.state, None);
        let state_before = run.state.clone();
        request.apply_to(&mut run.record);
        let earlier =
            if request.keeps_existing { before.definition.clone() } else { Definition::default() };
        let goal = Goal::new(Verb::Update, Some(request.source(&before, earlier)));
        if !request.is_dry_run {
            run.store_in(&store);
        }
        let outcome = run.pursue(&Goal { converges: request.converges, ..goal });
        run.or_roll_back(outcome, |run| {
            restore_replaced(&mut run.state, Some(&state_before));
            Goal::new(Verb::Rollback, Some(Source::stored(&before)))
        })
    }

    /// Deletes the stacks with these names or ids, and all their objects. Unless `is_approved`, the prompt is
    /// asked first. Returns whether it went ahead.
    pub fn delete(&self, names: &[String], is_approved: bool) -> Result<bool, Diagnostics> {
        let names = names
            .iter()
            .map(|name| Ok(self.find(name)?.name))
            .collect::<Result<Vec<_>, Diagnostics>>()?;
        if !is_approved && !self.root.prompt.approve(Approval::DeleteStacks(&names))? {
            return Ok(false);
        }
        for name in &names {
            let (store, stored) = self.lock(name)?;
            let mut run = self.run(stored.record.ok_or_else(|| not_found(name, ""))?, stored.state);
            run.store_in(&store);
            run.pursue(&Goal::new(Verb::Delete, None))?;
            self.vacate(&store)?;
        }
        Ok(true)
    }

    pub(super) fn run(&self, record: Record, state: State) -> StackRun<'_> {
        StackRun::new(self.root, self.cloud.clone(), record, state)
    }
}

pub(super) fn check_vacant(stored: &Stored) -> Result<(), Diagnostic> {
    let detail = match &stored.record {
        Some(Record { name, status, .. }) => {
            format!(
                "The stack {name:?} exists, and is {}. Update it, or delete it first.",
                status.name
            )
        }
        None if stored.state.is_empty() => return Ok(()),
        None => "The state in which this stack would be kept belongs to something else.".into(),
    };
    Err(Diagnostic::error(codes::STACK_EXISTS, detail))
}

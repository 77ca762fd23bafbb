//! Why each change is in the plan, as a graph of steps that leads from effects to causes.
//!
//! A changed attribute is followed back through its expression (`trace`) until it meets another changed object
//! or an input. The state's fingerprints tell which inputs have changed (`history`). Where there are none, an
//! input is only a guess, and is told as one (`lead`).

mod action;
mod attribute;
mod body;
mod data;
mod evaluate;
mod explain;
mod first;
mod history;
mod instances;
mod lead;
mod provider;
mod reference;
mod scope;
mod shift;
mod trace;

use orogen_addr::{InstanceKey, ModuleInstance};
use orogen_state::plan::UpstreamOutput;
use orogen_syntax::Span;
use orogen_value::Path;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::first::{Cause, Certainty};
use self::shift::Shifts;
use self::trace::Tracer;
use crate::difference::Difference;
use crate::index::{ChangeId, Index};

pub(crate) type StepId = usize;

/// One statement in the explanation of a change.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    /// The word that joins it to the step that it explains.
    pub link: &'static str,
    pub text: String,
    pub span: Option<Span>,
    /// The output of another root that the step names.
    pub upstream: Option<UpstreamOutput>,
    because: Vec<StepId>,
    /// The first cause, if the way back from a change ends at this step.
    pub cause: Option<Cause>,
}

/// A changed part of an object, and the step that says so.
#[derive(Clone)]
pub(crate) struct ChangedPart {
    pub difference: Difference,
    pub step: StepId,
    /// Whether the new value is the old one of another `count` index.
    pub has_shifted: bool,
}

/// A change, or one part of its object.
type Question = (ChangeId, Option<Path>);

enum Slot {
    Step(Step),
    Same(StepId),
}

/// Works out the causes of a plan's changes as they are asked for.
pub(crate) struct Causes<'a> {
    index: &'a Index<'a>,
    tracer: Tracer<'a>,
    shifts: Shifts,
    slots: Vec<Slot>,
    interned: FxHashMap<Step, StepId>,
    asked: FxHashMap<Question, StepId>,
    /// A list and not recursion, as a chain can be as long as the plan.
    unanswered: Vec<(StepId, Question)>,
    attributes: FxHashMap<ChangeId, Vec<ChangedPart>>,
    /// The keys of each module call, by its caller and where it is declared.
    call_keys: FxHashMap<(ModuleInstance, Span), FxHashSet<InstanceKey>>,
}

impl Step {
    fn because(text: impl Into<String>, span: Option<Span>) -> Self {
        Self { link: "because", text: text.into(), span, ..Self::default() }
    }

    fn ending_in(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }
}

impl<'a> Causes<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        Self {
            index,
            tracer: Tracer::new(index),
            shifts: Shifts::default(),
            slots: Vec::new(),
            interned: FxHashMap::default(),
            asked: FxHashMap::default(),
            unanswered: Vec::new(),
            attributes: FxHashMap::default(),
            call_keys: FxHashMap::default(),
        }
    }

    /// The step that says what happens to a change's object.
    pub fn of_change(&mut self, id: ChangeId) -> StepId {
        let step = self.ask((id, None));
        self.answer_all();
        step
    }

    pub fn of_output(&mut self, name: &str) -> StepId {
        let step = self.output(name);
        let step = self.add(step);
        self.answer_all();
        step
    }

    /// What an update changes or what forces a replacement, once [`of_change`](Self::of_change) was asked.
    pub fn attributes(&self, id: ChangeId) -> &[ChangedPart] {
        self.attributes.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn step(&self, id: StepId) -> &Step {
        match &self.slots[id] {
            Slot::Step(step) => step,
            Slot::Same(other) => self.step(*other),
        }
    }

    /// The steps that explain this one, the likeliest first.
    pub fn because(&self, id: StepId) -> Vec<StepId> {
        let mut found = Vec::new();
        for &cause in &self.step(id).because {
            let cause = if let Slot::Same(other) = self.slots[cause] { other } else { cause };
            if !found.contains(&cause) {
                found.push(cause);
            }
        }
        found
    }

    /// Adds a step that needs no other. `cause` is what it says of any object, to follow "because of".
    fn add_fact(&mut self, text: &str, span: Option<Span>, cause: &str) -> StepId {
        self.add(Step::because(text, span).ending_in(Cause::known(cause, None)))
    }

    /// Adds a step that no other explains, and that names no cause.
    fn add_leaf(&mut self, text: impl Into<String>, span: Option<Span>) -> StepId {
        self.add(Step::because(text, span))
    }

    /// Adds a step that the steps in `because` explain.
    fn add_caused(&mut self, text: String, span: Span, because: Vec<StepId>) -> StepId {
        self.add(Step { because, ..Step::because(text, Some(span)) })
    }

    fn add(&mut self, step: Step) -> StepId {
        *self.interned.entry(step).or_insert_with_key(|step| {
            self.slots.push(Slot::Step(step.clone()));
            self.slots.len() - 1
        })
    }

    fn ask(&mut self, question: Question) -> StepId {
        *self.asked.entry(question).or_insert_with_key(|question| {
            self.unanswered.push((self.slots.len(), question.clone()));
            self.slots.push(Slot::Step(Step::default()));
            self.slots.len() - 1
        })
    }

    fn answer_all(&mut self) {
        while let Some((slot, (id, path))) = self.unanswered.pop() {
            self.slots[slot] = match path.map(|path| self.upstream_attribute(id, path)) {
                None => Slot::Step(self.action(id)),
                Some(Some(step)) => Slot::Step(step),
                Some(None) => Slot::Same(self.ask((id, None))),
            };
        }
    }
}

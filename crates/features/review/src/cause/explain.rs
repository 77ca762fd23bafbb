//! Turns the leads behind a value into the steps that explain it.

use std::iter::successors;

use orogen_syntax::Span;
use orogen_value::Path;

use super::lead::{Hop, Lead, Origin, Verdict};
use super::provider::PROVIDER;
use super::{Cause, Causes, Certainty, Step, StepId};

/// The cause of whatever drift explains.
pub(super) const DRIFT: &str = "changes outside of orogen";

const EDIT: &str = "an edit of the configuration";

impl Causes<'_> {
    /// Gives `step` its causes.
    pub(super) fn explain(&mut self, mut step: Step, verdict: &Verdict) -> Step {
        let (told, has_others) = verdict.told();
        let link = |at: usize| match at {
            0 if verdict.is_known => ("from", "through"),
            0 => ("perhaps from", "perhaps through"),
            _ => ("or from", "or through"),
        };
        step.because =
            told.iter().enumerate().map(|(at, lead)| self.lead(lead, link(at))).collect();
        let named = told
            .iter()
            .filter(|lead| !verdict.is_known || matches!(lead.origin, Origin::Edit { .. }));
        let mut origins = Vec::from_iter(named.map(|lead| self.name(&lead.origin)));
        let others = has_others.then(|| "other edits".to_owned());
        for text in others.into_iter().chain(verdict.may_be_edited.then(|| EDIT.into())) {
            let link = link(step.because.len()).0;
            step.because.push(self.add(Step { link, ..Step::because(&text, step.span) }));
            origins.push((text, None));
        }
        if step.because.is_empty() {
            let text =
                "a reason that orogen cannot tell: nothing that it is made from is seen to change";
            step.because.push(self.add(Step { link: "for", ..Step::because(text, None) }));
        }
        let certainty = match (verdict.is_known, origins.is_empty()) {
            // The way goes on, through another object.
            (true, true) => return step,
            (true, false) => Certainty::Known,
            (false, false) => Certainty::Guess,
            (false, true) => Certainty::Unknown,
        };
        let provider =
            told.first().and_then(|lead| hops(lead).find(|hop| hop.name.starts_with(PROVIDER)));
        let through = provider.map(|hop| hop.name.clone()).filter(|it| !origins[0].0.contains(it));
        step.ending_in(Cause { certainty, origins, through })
    }

    fn name(&self, origin: &Origin) -> (String, Option<Span>) {
        match origin {
            Origin::Edit { name, span, .. }
            | Origin::Input { name, span, .. }
            | Origin::Impure { name, span } => (name.clone(), Some(*span)),
            Origin::Upstream { output, span, .. } => (output.to_string(), Some(*span)),
            Origin::Change { id, .. } | Origin::Drift { id, .. } => {
                let addr = &self.index.change(*id).addr;
                (format!("a change of {}", addr.config()), self.index.block_span(addr))
            }
        }
    }

    /// `from` and `through` are the links for the first step, if it is an input or a named value.
    fn lead(&mut self, lead: &Lead, (from, through): (&'static str, &'static str)) -> StepId {
        let hops = Vec::from_iter(hops(lead));
        let link = if hops.is_empty() { from } else { "from" };
        let origin = match &lead.origin {
            Origin::Change { id, path, .. } => self.ask((*id, Some(path.clone()))),
            Origin::Drift { id, path } => {
                let addr = &self.index.change(*id).addr;
                let name: Path = path.iter().take(1).cloned().collect();
                let text = format!("{name} of {addr} was changed outside of orogen");
                self.add_fact(&text, self.index.block_span(addr), DRIFT)
            }
            Origin::Upstream { output, span, .. } => {
                let step = Step::because(output.to_string(), Some(*span));
                self.add(Step { link, upstream: Some(output.clone()), ..step })
            }
            Origin::Impure { name, span } => {
                let step =
                    Step::because(format!("{name} gives a new value in every run"), Some(*span));
                self.add(step.ending_in(Cause::known(name, Some(*span))))
            }
            Origin::Edit { name, span, .. } | Origin::Input { name, span, .. } => {
                self.add(Step { link, ..Step::because(name, Some(*span)) })
            }
        };
        // Another object's change is a cause in its own right, and no alternative.
        let is_object = matches!(lead.origin, Origin::Change { .. }) && through == "or through";
        hops.into_iter().enumerate().rev().fold(origin, |next, (at, hop)| {
            let link = if at == 0 && !is_object { through } else { "through" };
            self.add(Step { link, because: vec![next], ..Step::because(&hop.name, Some(hop.span)) })
        })
    }
}

fn hops(lead: &Lead) -> impl Iterator<Item = &Hop> {
    successors(lead.via.as_deref(), |hop| hop.next.as_deref())
}

//! Why an attribute or an output changes.

use orogen_render::text::{concealed, output_values};
use orogen_state::plan::{Action, ResourceChange};
use orogen_syntax::Span;
use orogen_value::Path;

use super::explain::DRIFT;
use super::lead::Leads;
use super::scope::Scope;
use super::{Cause, Causes, Certainty, ChangedPart, Step, StepId};
use crate::difference::{Difference, Pick, differences, slight_differences};
use crate::index::ChangeId;
use crate::twins::{drop_repeats, is_false_drift};

/// Past this many changes inside one attribute, they are told as one.
const MAX_PARTS: usize = 3;

/// A changed attribute, and what the configuration says of it.
struct Traced {
    difference: Difference,
    written: Option<Span>,
    leads: Leads,
}

impl Traced {
    /// Unknown only because its provider has yet to work it out: an effect of the change, not a cause.
    fn is_computed(&self) -> bool {
        self.difference.after.is_unknown() && !self.leads.has_unknown() && !self.leads.has_edit()
    }
}

impl Causes<'_> {
    /// The attributes that an update changes, that force a replacement, or that keep a read waiting.
    pub(super) fn changed_attributes(&mut self, id: ChangeId) -> Vec<StepId> {
        let change = self.index.change(id);
        let (before, after) = self.index.values(id);
        let mut found = match change.action.is_replace() {
            true => {
                change.requires_replace.iter().flat_map(|path| self.forcing(id, path)).collect()
            }
            false => differences(before, after, &[]),
        };
        // A provider may name both a block and an attribute in it.
        found.dedup_by(|inner, outer| inner.path.starts_with(&outer.path));
        found.retain(|it| change.action != Action::Read || it.is_unknown());
        if let Some((stored, _)) = self.index.drift(&change.addr).map(concealed) {
            found.retain(|Difference { path, .. }| {
                !is_false_drift(&stored, before, path)
                    || !differences(&stored, after, &Pick::of_path(path)).is_empty()
            });
        }
        drop_repeats(&mut found);
        let mut traced: Vec<_> = (found.chunk_by(|a, b| a.path.first() == b.path.first()))
            .flat_map(|parts| match parts {
                [first, .., last] if parts.len() > MAX_PARTS => {
                    let shared =
                        first.path.iter().zip(last.path.iter()).take_while(|(a, b)| a == b);
                    vec![Difference::at(before, after, shared.map(|(a, _)| a.clone()).collect())]
                }
                _ => parts.to_vec(),
            })
            .map(|difference| self.trace(id, difference))
            .collect();
        if change.action == Action::Update && traced.iter().all(Traced::is_computed) {
            let slight = slight_differences(before, after).into_iter().map(|it| self.trace(id, it));
            traced.extend(slight.filter(|it| it.written.is_some()));
        }
        if change.action == Action::Read || !traced.iter().all(Traced::is_computed) {
            traced.retain(|it| !it.is_computed());
        }
        let forces = if change.action.is_replace() { ", which forces replacement" } else { "" };
        let part = |traced: Traced| {
            let text =
                format!("{} {}{forces}", traced.difference.path, traced.difference.predicate());
            let (step, has_shifted) = self.attribute(id, &traced, text);
            ChangedPart { step: self.add(step), has_shifted, difference: traced.difference }
        };
        let mut parts = Vec::from_iter(traced.into_iter().map(part));
        // The first one gives the change its cause.
        parts.sort_by_key(|part| {
            self.step(part.step).cause.as_ref().map_or(Certainty::Known, |it| it.certainty)
        });
        let steps = parts.iter().map(|part| part.step).collect();
        self.attributes.insert(id, parts);
        steps
    }

    /// A provider may name a path at which nothing is seen to differ, such as a write-only attribute.
    fn forcing(&self, id: ChangeId, path: &Path) -> Vec<Difference> {
        let (before, after) = self.index.values(id);
        match differences(before, after, &Pick::of_path(path)) {
            found if found.is_empty() => {
                vec![Difference::at(before, after, path.iter().take(1).cloned().collect())]
            }
            found => found,
        }
    }

    /// Explains an attribute of another change. Returns `None` if it only follows from what happens
    /// to its object as a whole.
    pub(super) fn upstream_attribute(&mut self, id: ChangeId, path: Path) -> Option<Step> {
        let ResourceChange { addr, action, .. } = self.index.change(id);
        if path.is_empty() || !(*action == Action::Update || action.is_replace()) {
            return None;
        }
        // The path was found against the stored object, in which less may have been secret.
        let (before, after) = self.index.values(id);
        let found = differences(before, after, &Pick::of_path(&path));
        let path = found.first()?.path.iter().take(path.len()).cloned().collect();
        let traced = self.trace(id, Difference::at(before, after, path));
        if traced.written.is_none() && traced.leads.is_empty() || traced.is_computed() {
            return None;
        }
        let text =
            format!("{} of {addr} {}", traced.difference.path, traced.difference.predicate());
        Some(self.attribute(id, &traced, text).0)
    }

    fn trace(&self, id: ChangeId, difference: Difference) -> Traced {
        let (mut leads, part) = (Leads::default(), Pick::of_path(&difference.path));
        let scope = self.tracer.evaluator.scope_of(&self.index.change(id).addr);
        let written = scope
            .and_then(|(scope, block)| self.tracer.body(&block.body, &part, &scope, &mut leads));
        let written = written.or_else(|| {
            self.tracer.provider_default(self.index.change(id), &difference, &mut leads)
        });
        Traced { difference, written, leads }
    }

    /// Also tells whether the value has shifted here from another `count` index.
    fn attribute(&mut self, id: ChangeId, traced: &Traced, text: String) -> (Step, bool) {
        let (index, change) = (self.index, self.index.change(id));
        let span = traced.written.or(index.block_span(&change.addr));
        let (step, part) = (Step::because(text, span), Pick::of_path(&traced.difference.path));
        let mut end_with = |reason: &str, cause: Cause| {
            (
                Step { because: vec![self.add_leaf(reason, span)], ..step.clone() }
                    .ending_in(cause),
                false,
            )
        };
        let stored = index.drift(&change.addr).map(|drift| concealed(drift).0);
        let (before, after) = index.values(id);
        let differs_from_stored =
            |now| stored.as_ref().map(|it| !differences(it, now, &part).is_empty());
        let has_drifted = differs_from_stored(before) == Some(true);
        let verdict = traced.leads.judge(Some(&traced.difference));
        if has_drifted && differs_from_stored(after) == Some(false) {
            return end_with("it was changed outside of orogen", Cause::known(DRIFT, None));
        } else if traced.is_computed() {
            return end_with("the provider computes it anew", Cause::default());
        } else if change.importing.is_some() {
            return end_with(
                "the imported object is not as the configuration says",
                Cause::known("imports", None),
            );
        } else if traced.written.is_none() && verdict.leads.is_empty() {
            let reason = "the configuration does not set it, which leaves it to the provider";
            return end_with(reason, Cause::default());
        }
        let shift = traced
            .leads
            .is_by_index
            .then(|| self.shifts.origin(index, id, &traced.difference))
            .flatten();
        let mut step = match shift {
            Some(other) => {
                let other = &index.change(other).addr;
                let text = format!(
                    "count indexes have shifted: {other} had this value; for_each would keep each object with its value"
                );
                let shifted = self.explain(Step::because(text, span), &verdict);
                Step { cause: shifted.cause.clone(), because: vec![self.add(shifted)], ..step }
            }
            None => self.explain(step, &verdict),
        };
        if has_drifted {
            step.because.push(self.add_leaf("it was also changed outside of orogen", span));
        }
        (step, shift.is_some())
    }

    pub(super) fn output(&mut self, name: &str) -> Step {
        let (index, label) = (self.index, format!("output.{name}"));
        let block = index.config.module.outputs.get(name);
        let step = |fate: &str| Step::because(format!("{label} {fate}"), block.map(|it| it.span));
        let scope = Scope::new(index.config, &Default::default());
        let (change, block, scope) = match (index.plan.outputs.get(name), block, scope) {
            (Some(change), Some(block), Some(scope)) if change.action == Action::Update => {
                (change, block, scope)
            }
            (Some(change), ..) if change.action == Action::Create => return step("is new"),
            (Some(change), ..) if change.action != Action::NoOp => return step("is removed"),
            _ => return step("does not change"),
        };
        let (before, after) = output_values(change);
        let step = step(&Difference::at(&before, &after, Path::new()).predicate());
        let (found, mut leads) = (differences(&before, &after, &[]), Leads::default());
        let part = found.first().map(|first| Pick::of_path(&first.path)).unwrap_or_default();
        self.tracer.expr(block.value.syntax(), &part, &scope, &mut leads);
        self.explain(step, &leads.judge(found.first()))
    }
}

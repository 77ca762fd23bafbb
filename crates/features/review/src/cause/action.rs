//! Why an object is replaced, updated, moved, imported or read late.

use orogen_addr::{InstanceAddr, InstanceKey, Mode};
use orogen_config::{AddressStep, Referent, Trigger};
use orogen_state::plan::{Action, Reason, ResourceChange};
use orogen_syntax::{Span, Traversal};
use orogen_value::Path;

use super::scope::Scope;
use super::{Causes, Step, StepId};
use crate::difference::{Pick, differences};
use crate::index::ChangeId;
use crate::references::references_in;
use crate::words::{fate, subject};

/// The most changes that are reported for one trigger or dependency.
const MAX_TOLD: usize = 3;

impl<'a> Causes<'a> {
    pub(super) fn action(&mut self, id: ChangeId) -> Step {
        let change = self.index.change(id);
        let span = self.index.block_span(&change.addr);
        let mut because = match change.action {
            Action::Create => vec![self.creation(id, span)],
            Action::Delete | Action::Forget => vec![self.removal(id, span)],
            Action::Read => self.late_read(id, span),
            Action::NoOp | Action::Open => Vec::new(),
            Action::Update
            | Action::DeleteThenCreate
            | Action::CreateThenDelete
            | Action::ForgetThenCreate => self.alteration(id, span),
        };
        if change.importing.is_some() {
            let (imports, own) = (&self.index.config.module.imports, change.addr.config());
            let block = imports.iter().find(|import| import.block == own);
            because.push(self.add_fact(
                "an import block names it",
                block.map(|it| it.span),
                "imports",
            ));
        }
        if let Some(from) = &change.moved_from {
            because.push(self.add_fact(
                &format!("it was {from}"),
                self.moved_block(&change.addr),
                "moves",
            ));
        }
        Step { because, ..Step::because(format!("{} {}", subject(change), fate(change)), span) }
    }

    fn alteration(&mut self, id: ChangeId, span: Option<Span>) -> Vec<StepId> {
        let change = self.index.change(id);
        let mut because = match change.reason.filter(|_| change.action.is_replace()) {
            Some(Reason::ReplaceBecauseTainted) => {
                vec![self.add_fact("it is tainted", span, "tainted objects")]
            }
            Some(Reason::ReplaceByRequest) => {
                vec![self.add_fact("-replace asks for it", span, "-replace")]
            }
            Some(Reason::ReplaceByTriggers) => self.triggers(id, span),
            _ => Vec::new(),
        };
        because.extend(self.changed_attributes(id));
        if because.is_empty() {
            let ResourceChange { before, after, .. } = change;
            because.push(match before.marked_paths() == after.marked_paths() {
                true => self.add_leaf("its provider asks for it", span),
                false => self.add_fact(
                    "only what is sensitive in it changes",
                    span,
                    "a change in what is sensitive",
                ),
            });
        }
        because
    }

    fn triggers(&mut self, id: ChangeId, span: Option<Span>) -> Vec<StepId> {
        let mut steps = Vec::new();
        if let Some((scope, block)) = self.tracer.evaluator.scope_of(&self.index.change(id).addr) {
            for trigger in &block.lifecycle.replace_triggered_by {
                let fired = self.fired(trigger, &scope);
                let because: Vec<_> =
                    fired.into_iter().map(|question| self.ask(question)).collect();
                let text = format!("its replace_triggered_by names {}", trigger.resource);
                if !because.is_empty() {
                    steps.push(self.add_caused(text, trigger.span, because));
                }
            }
        }
        if steps.is_empty() {
            steps.push(self.add_leaf("its replace_triggered_by fires", span));
        }
        steps
    }

    fn fired(&self, trigger: &Trigger, scope: &Scope<'a>) -> Vec<(ChangeId, Option<Path>)> {
        let pick = |step: &AddressStep| match step {
            AddressStep::Attribute(name) => Pick::Name(name.clone()),
            AddressStep::Index(key) => {
                Pick::of_key(&self.tracer.evaluator.value(key.syntax(), scope))
            }
        };
        let (index, picks) = (self.index, Vec::from_iter(trigger.steps.iter().map(pick)));
        let is_keyed = matches!(trigger.steps.first(), Some(AddressStep::Index(_)));
        let (key, part) = picks.split_at(usize::from(is_keyed));
        let addr = scope.resource(&trigger.resource);
        let named = match key.first().and_then(Pick::instance_key) {
            Some(key) => index.find(&addr.instance(key)).map_or(0..0, |id| id..id + 1),
            None => index.changes_of(&addr),
        };
        let fires = |id| {
            let (ResourceChange { addr, action, .. }, (before, after)) =
                (index.change(id), index.values(id));
            match action {
                Action::Create => index.drift(addr).map(|_| (id, None)),
                _ if *action != Action::Update && !action.is_replace() => None,
                _ if part.is_empty() => Some((id, None)),
                _ => Some((id, Some(differences(before, after, part).into_iter().next()?.path))),
            }
        };
        named.filter_map(fires).take(MAX_TOLD).collect()
    }

    fn late_read(&mut self, id: ChangeId, span: Option<Span>) -> Vec<StepId> {
        let change = self.index.change(id);
        let (because, otherwise) = match change.reason {
            Some(Reason::ReadBecauseCheckNested) => {
                return vec![self.add_fact("a check block reads it again", span, "check blocks")];
            }
            Some(Reason::ReadBecauseDependencyPending) => {
                (self.pending_dependencies(&change.addr), "something that it depends on changes")
            }
            _ => (
                self.changed_attributes(id),
                "its configuration, or its provider's, is not known yet",
            ),
        };
        if because.is_empty() { vec![self.add_leaf(otherwise, span)] } else { because }
    }

    /// Through the block's own references, and the `depends_on` of the calls around it.
    fn pending_dependencies(&mut self, addr: &InstanceAddr) -> Vec<StepId> {
        let Some((mut scope, block)) = self.tracer.evaluator.scope_of(addr) else {
            return Vec::new();
        };
        let mut references = block.depends_on.clone();
        // Unless it has conditions, a read waits only for the managed resources that it names.
        let has_conditions = !(block.preconditions.is_empty() && block.postconditions.is_empty());
        let repeated =
            block.repetition.expression().into_iter().flat_map(|it| it.references().to_vec());
        references.extend(references_in(&block.body).into_iter().chain(repeated).filter(|it| {
            has_conditions || matches!(Referent::of(it), Some(Referent::Resource(it)) if it.mode == Mode::Managed)
        }));
        let mut steps = Vec::new();
        loop {
            for reference in references {
                let Some(pending) = self.pending_change(&reference, &scope) else { continue };
                let because = vec![self.ask((pending, None))];
                let text = format!("it waits for {reference}");
                steps.push(self.add_caused(text, reference.span(), because));
            }
            let Some((caller, call, _)) = scope.caller() else { break };
            (scope, references) = (caller, call.depends_on.clone());
        }
        steps.truncate(MAX_TOLD);
        steps
    }

    fn pending_change(&self, reference: &Traversal, scope: &Scope<'a>) -> Option<ChangeId> {
        let index = self.index;
        let is_pending = |&id: &ChangeId| !index.change(id).action.is_idle();
        match Referent::of(reference)? {
            Referent::ModuleCall(name) => {
                let module = scope.module.child(name.clone(), InstanceKey::None);
                index.changes_in(&module).iter().copied().find(is_pending)
            }
            Referent::Resource(resource) => {
                index.changes_of(&scope.resource(&resource)).find(is_pending)
            }
            Referent::Variable(_) | Referent::Local(_) | Referent::BuiltIn(_) => None,
        }
    }

    pub(super) fn moved_block(&self, addr: &InstanceAddr) -> Option<Span> {
        let steps = addr.module.steps();
        (0..=steps.len()).find_map(|depth| {
            let config = self
                .index
                .config
                .descendant(&steps[..depth].iter().map(|it| it.name.clone()).collect())?;
            let relative =
                InstanceAddr { module: steps[depth..].iter().cloned().collect(), ..addr.clone() };
            config
                .module
                .moved
                .iter()
                .find(|block| block.to.contains(&relative))
                .map(|block| block.span)
        })
    }
}

//! Why an object is created or destroyed.

use orogen_addr::{ConfigResource, InstanceKey, ModuleInstance, ModuleStep};
use orogen_config::{ModuleCall, RemovedTarget, Repetition};
use orogen_inputs::Owner;
use orogen_state::plan::{PlanMode, Reason};
use orogen_syntax::Span;

use super::explain::DRIFT;
use super::lead::Leads;
use super::scope::Scope;
use super::{Cause, Causes, Certainty, Step, StepId};
use crate::index::{ChangeId, lineage};

/// One instance of a resource block or a module call.
struct Instance<'a> {
    owner: Owner,
    /// The block's address.
    name: String,
    span: Span,
    repetition: &'a Repetition,
    key: InstanceKey,
    /// Where the block stands.
    scope: Scope<'a>,
}

impl<'a> Causes<'a> {
    pub(super) fn creation(&mut self, id: ChangeId, span: Option<Span>) -> StepId {
        let (index, addr) = (self.index, &self.index.change(id).addr);
        if index.drift(addr).is_some() {
            return self.add_fact("it was deleted outside of orogen", span, DRIFT);
        }
        let existing = index.existing();
        // The instances that had no object, from the outside in, and whether their blocks had others that did.
        let modules = lineage(&addr.module).filter(|module| !existing.modules.contains(module));
        let calls = modules
            .filter_map(|it| Some((self.call_instance(&it)?, existing.calls.contains(&it.path()))));
        let own = self.block_instance(id).map(|it| (it, existing.blocks.contains(&addr.config())));
        let mut guess = None;
        for (instance, has_siblings) in Vec::from_iter(calls.chain(own)) {
            let history = &self.tracer.history;
            if !existing.has_objects
                || history.is_new(&instance.scope, &instance.owner) && !has_siblings
            {
                break;
            }
            let module = &instance.scope.module;
            let was_there = module.is_root()
                || existing.modules.contains(module)
                || history.knows(&instance.scope);
            let Some(step) = self.comes_or_goes(&instance, "gains", has_siblings) else { continue };
            match step.cause.as_ref().map_or(Certainty::Known, |it| it.certainty) {
                Certainty::Known => return self.add(step),
                Certainty::Guess if was_there => guess = guess.or(Some(step)),
                _ if has_siblings => guess = guess.or(Some(step)),
                _ => {}
            }
        }
        let new = Cause { certainty: Certainty::New, ..Cause::default() };
        self.add(
            guess.unwrap_or_else(|| {
                Step::because("it is not in the state yet", span).ending_in(new)
            }),
        )
    }

    pub(super) fn removal(&mut self, id: ChangeId, span: Option<Span>) -> StepId {
        let (index, change) = (self.index, self.index.change(id));
        let addr = &change.addr;
        if index.plan.mode == PlanMode::Destroy {
            return self.add_fact("this plan is made with -destroy", None, "-destroy");
        }
        if change.deposed.is_some() {
            let cause = "a replacement that did not finish";
            return self.add_fact(&format!("it is left over from {cause}"), span, cause);
        }
        if let span @ Some(_) = self.removed_block(&addr.config()) {
            return self.add(
                Step::because("a removed block names it", span)
                    .ending_in(Cause::known("a removed block", span)),
            );
        }
        if change.reason == Some(Reason::DeleteBecauseNoMoveTarget) {
            let (text, cause) = (
                "it is moved to an address that has no block",
                "a move to an address that has no block",
            );
            return self.add_fact(text, self.moved_block(addr), cause);
        }
        for module in lineage(&addr.module) {
            let Some(scope) = Scope::new(index.config, &module) else {
                let path = module.path();
                return self.add_fact(
                    &format!("{path} is not in the configuration"),
                    None,
                    &format!("the removal of {path}"),
                );
            };
            let is_gone = scope.caller().is_some_and(|(caller, call, ModuleStep { key, .. })| {
                change.reason == Some(Reason::DeleteBecauseNoModule)
                    && !self.declares(call, &caller, key)
            });
            let instance = self.call_instance(&module).filter(|_| is_gone);
            if let Some(step) = instance.and_then(|it| self.comes_or_goes(&it, "loses", true)) {
                return self.add(step);
            }
        }
        match self.block_instance(id).and_then(|it| self.comes_or_goes(&it, "loses", true)) {
            Some(step) => self.add(step),
            None => self.add_fact(
                "its block is not in the configuration",
                None,
                "blocks that are no longer in the configuration",
            ),
        }
    }

    /// Whether a call is known to have the instance `key`.
    fn declares(&mut self, call: &ModuleCall, caller: &Scope<'a>, key: &InstanceKey) -> bool {
        let keys = self.call_keys.entry((caller.module.clone(), call.span)).or_insert_with(|| {
            self.tracer.evaluator.instance_keys(call, caller).into_iter().flatten().collect()
        });
        keys.contains(key)
    }

    fn call_instance(&self, module: &ModuleInstance) -> Option<Instance<'a>> {
        let inside = Scope::new(self.index.config, module)?;
        let (scope, ModuleCall { name, span, repetition, .. }, step) = inside.caller()?;
        let (owner, key) = (Owner::Call(name.clone()), step.key.clone());
        Some(Instance {
            owner,
            name: module.path().to_string(),
            span: *span,
            repetition,
            key,
            scope,
        })
    }

    fn block_instance(&self, id: ChangeId) -> Option<Instance<'a>> {
        let addr = &self.index.change(id).addr;
        let (scope, block) =
            (Scope::new(self.index.config, &addr.module)?, self.index.block(addr)?);
        let (owner, name) = (Owner::Resource(block.addr.clone()), addr.config().to_string());
        Some(Instance {
            owner,
            name,
            span: block.span,
            repetition: &block.repetition,
            key: addr.key.clone(),
            scope,
        })
    }

    /// Says that a block gains or loses an instance, unless it is a plain block that can do neither.
    /// `is_sure` tells whether the block is known to have been there before.
    fn comes_or_goes(
        &mut self,
        instance: &Instance<'a>,
        verb: &str,
        is_sure: bool,
    ) -> Option<Step> {
        let Instance { owner, name, repetition, key, scope, .. } = instance;
        let span = Some(repetition.expression().map_or(instance.span, |it| it.span()));
        let edited = |how: &str, what: &str| {
            Some(
                Step::because(format!("{name} {how}"), span)
                    .ending_in(Cause::known(format!("an edit of {what}{owner}"), span)),
            )
        };
        let argument = match (repetition, key) {
            (Repetition::Count(_), InstanceKey::Index(_)) => "count",
            (Repetition::ForEach(_), InstanceKey::Name(_)) => "for_each",
            (Repetition::Enabled(_), InstanceKey::None) => "enabled",
            (Repetition::Single, InstanceKey::None) => return None,
            (Repetition::Count(_), _) => return edited("now has count", "count in "),
            (Repetition::ForEach(_), _) => return edited("now has for_each", "for_each in "),
            _ => return edited("no longer has count or for_each", ""),
        };
        let mut leads = Leads::default();
        self.tracer.repetition(repetition, scope, &mut leads);
        let mut verdict = leads.judge(None);
        if let InstanceKey::Name(key) = key {
            verdict.narrow_to(key);
        }
        let of_call =
            if matches!(owner, Owner::Call(_)) { format!(" of {name}") } else { String::new() };
        let effect = if key.is_none() { "changes".into() } else { format!("{verb} {key}") };
        let or_new =
            if is_sure || self.tracer.history.knows(scope) { "" } else { ", or the block is new" };
        Some(self.explain(
            Step::because(format!("{argument}{of_call} {effect}{or_new}"), span),
            &verdict,
        ))
    }

    fn removed_block(&self, addr: &ConfigResource) -> Option<Span> {
        self.index.config.walk().find_map(|config| {
            let names_it = |from: &RemovedTarget| match from {
                RemovedTarget::Module(path) => addr.module.starts_with(&config.path.join(path)),
                RemovedTarget::Resource(from) => {
                    from.resource == addr.resource && config.path.join(&from.module) == addr.module
                }
            };
            config.module.removed.iter().find(|block| names_it(&block.from)).map(|block| block.span)
        })
    }
}

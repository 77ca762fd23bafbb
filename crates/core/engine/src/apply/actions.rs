//! Invokes one action, and holds its arguments to the plan that was approved.

use std::sync::Arc;

use orogen_addr::InstanceKey;
use orogen_config::{ActionTrigger, OnActionFailure};
use orogen_provider::contract::check_compatible;
use orogen_provider::{Problem, Provider};
use orogen_state::event::{ActionStage, Event};
use orogen_state::plan::{Invocation, Origin, Triggered};
use orogen_syntax::Severity;
use orogen_value::Value;

use super::Applier;
use crate::codes;
use crate::dag::{Failed, NodeId, Outcome};
use crate::object::{DeclaredInstance, without_write_only};
use crate::problem::diagnostic;
use crate::program::ResourceItem;

/// An action that is ready to run.
struct ReadyAction {
    /// The provider's process, or `None` if a test mocks the provider.
    client: Option<Arc<dyn Provider>>,
    config: Value,
}

impl Applier<'_> {
    /// Invokes an instance of the action at `node`.
    pub(super) async fn invoke(&self, invocation: &Invocation, node: NodeId) -> Outcome {
        let (walk, trigger) = (&self.walk, invocation.trigger());
        let item = walk.program.item(node).as_served().ok_or(Failed)?;
        let ready = match trigger.is_some_and(|it| it.event.is_destroy()) {
            true => self.as_planned(invocation, node)?,
            false => self.evaluated(invocation, (node, item))?,
        };
        let mut problems = self.run_action(invocation, item, ready).await;
        let block = trigger.and_then(|it| self.trigger_block(it));
        let on_failure = block.map_or(OnActionFailure::Halt, |block| block.on_failure);
        if on_failure == OnActionFailure::Continue && !walk.is_stopping() {
            problems.iter_mut().for_each(|problem| problem.severity = Severity::Warning);
        }
        let named = block.zip(trigger).and_then(|(block, it)| block.actions.get(it.position));
        let span = named.map_or(item.block.span, |named| named.span);
        let outcome =
            walk.problems(problems, |it| diagnostic(it).at(span).with_address(&invocation.addr));
        if let Some(trigger) =
            trigger.filter(|_| outcome.is_err() && on_failure == OnActionFailure::Taint)
        {
            self.taint(trigger).await?;
        }
        outcome
    }

    fn trigger_block(&self, trigger: &Triggered) -> Option<&ActionTrigger> {
        let (_, item) = self.walk.program.find_resource(&trigger.resource.config())?;
        item.block.lifecycle.action_triggers.get(trigger.block)
    }

    /// What a destruction's action refers to may be gone by now, so the plan has all its arguments.
    fn as_planned(&self, invocation: &Invocation, node: NodeId) -> Outcome<ReadyAction> {
        let provider = self.walk.program.provider_link(node).ok_or(Failed)?.node;
        let served = self.walk.served_by(provider, &InstanceKey::None, &invocation.addr);
        Ok(ReadyAction {
            client: self.walk.report(served)?.client,
            config: invocation.config.clone(),
        })
    }

    fn evaluated(
        &self,
        invocation: &Invocation,
        (node, item): (NodeId, &ResourceItem<'_>),
    ) -> Outcome<ReadyAction> {
        let (walk, addr) = (&self.walk, &invocation.addr);
        let changed = |what: &dyn std::fmt::Display| {
            let detail = format!("{addr} is not as it was planned: {what}. Plan again.");
            walk.fail_at(item.block.span, codes::ACTION_CHANGED, detail)
        };
        let frame = walk.frame_at(walk.program.place(node).0, &addr.module);
        let group = self.actions.of(
            walk,
            (node, item),
            &frame.ok_or_else(|| changed(&"its module is gone"))?,
        )?;
        let each = group.find(&addr.key).ok_or_else(|| changed(&"its instance is gone"))?;
        let (declared, caller) = (group.declared(walk, node, item, each), self.caller(invocation)?);
        let declared = DeclaredInstance { env: declared.env.with_self(&caller), ..declared };
        let (client, config) = (declared.handle()?.provider.client, declared.config()?);
        if !config.is_wholly_known() {
            return Err(changed(&"it refers to values that are not known yet"));
        }
        let (schema, approved) = (&item.schema.block, invocation.config.without_marks_deep());
        match check_compatible(
            schema,
            &approved,
            &without_write_only(schema, &config.without_marks_deep()),
        )
        .first()
        {
            Some(breach) => Err(changed(breach)),
            None => Ok(ReadyAction { client, config }),
        }
    }

    /// The value of `caller`: the planned object before a change, and else the stored one.
    fn caller(&self, invocation: &Invocation) -> Outcome<Value> {
        let addr = match &invocation.origin {
            Origin::Command(None) => return Ok(Value::DYNAMIC),
            Origin::Trigger(Triggered { resource, event, .. }) if event.is_before() => {
                return Ok(self.plan.changes[self.plan.position_of(resource).ok_or(Failed)?]
                    .after
                    .clone());
            }
            Origin::Command(Some(addr)) | Origin::Trigger(Triggered { resource: addr, .. }) => addr,
        };
        let (block, state) = (self.walk.program.find_resource(&addr.config()), self.state.borrow());
        let stored = block.zip(state.object(addr, None));
        stored
            .map_or(Ok(Value::DYNAMIC), |((_, item), object)| self.walk.report(item.decode(object)))
    }

    async fn run_action(
        &self,
        invocation: &Invocation,
        item: &ResourceItem<'_>,
        ready: ReadyAction,
    ) -> Vec<Problem> {
        let (setup, addr, trigger) =
            (&self.walk.engine.setup, &invocation.addr, invocation.trigger());
        let (observer, root) = (setup.observer, setup.timings.root());
        // The provider calls this from another thread, which cannot have the walk.
        let tell = |stage: ActionStage<'_>| {
            let event = Event::Action { addr, trigger, stage };
            crate::log::event(root, event);
            observer.event(event);
        };
        let has_write_only = without_write_only(&item.schema.block, &ready.config) != ready.config;
        let is_secret = (ready.config.deep_marks() | invocation.config.deep_marks()).is_secret();
        let is_hidden = has_write_only || is_secret && !setup.shows_secrets;
        tell(ActionStage::Started);
        if is_hidden {
            tell(ActionStage::Progress("(output suppressed due to sensitive value in config)"));
        }
        let show = |message: &str| {
            if !is_hidden {
                tell(ActionStage::Progress(message));
            }
        };
        let problems = match ready.client {
            Some(client) => {
                client
                    .invoke_action(
                        &addr.resource.type_name,
                        &ready.config.without_marks_deep(),
                        &show,
                    )
                    .await
            }
            None => Vec::new(),
        };
        let error = problems.iter().find(|problem| problem.is_error());
        tell(error.map_or(ActionStage::Complete, |error| ActionStage::Failed(&error.summary)));
        problems
    }

    async fn taint(&self, trigger: &Triggered) -> Outcome {
        let addr = &trigger.resource;
        let stored =
            self.state.borrow().resources.get(&addr.resource_addr()).map(|it| it.provider.clone());
        let Some(provider) = stored.filter(|_| !trigger.event.is_destroy()) else { return Ok(()) };
        self.update(addr, &provider, None, |instance| {
            instance.current.iter_mut().for_each(|object| Arc::make_mut(object).tainted = true);
        })
        .await
    }
}

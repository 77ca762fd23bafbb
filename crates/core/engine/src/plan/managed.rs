//! Plans one declared instance of a managed resource.

use std::sync::Arc;

use orogen_addr::{ConfigResource, InstanceAddr};
use orogen_config::When;
use orogen_provider::{Answer, Remote};
use orogen_state::plan::{Action, DeferralReason, Reason, ResourceChange};
use orogen_state::{Object, in_stored_order};
use orogen_syntax::Diagnostic;
use orogen_value::Value;

use super::protected::guard;
use super::{Planner, Purpose, Refresh, Request};
use crate::codes;
use crate::dag::Outcome;
use crate::object::{DeclaredInstance, LiveObject, ObjectHandle, Reading, ReplaceOptions};

impl Request<'_> {
    /// Brings a stored object to the schema of the address that it now has.
    pub(super) async fn load(
        &self,
        handle: &ObjectHandle<'_>,
        object: &Object,
    ) -> Outcome<Option<LiveObject>> {
        match (
            self.moves.former_type(&handle.addr),
            self.state.resources.get(&handle.addr.resource_addr()),
        ) {
            (Some(former_type), Some(resource)) => {
                handle.adopt(object, &resource.provider.provider, former_type).await
            }
            _ => handle.upgrade(object).await,
        }
    }
}

impl Planner<'_> {
    pub(super) async fn managed(&self, declared: DeclaredInstance<'_>) -> Outcome {
        let handle = declared.handle()?;
        let object = self.request.state.object(&handle.addr, None);
        let reading = match object {
            Some(object) => self.reading(&handle, object).await,
            None => None,
        };
        let _admission = handle.admit().await?;
        let (stored, answer) = match object {
            Some(object) => self.load(&handle, object, reading).await?,
            None => (None, None),
        };
        let is_triggered = self.plans_changes() && self.is_triggered(declared)?;
        let is_forced = is_triggered || self.replace.contains(&handle.addr);
        let creates_first = self.creates_first[declared.node];
        let replacing = ReplaceOptions { is_forced, creates_first };
        // A minimal refresh first plans from the state, unless that was stored under an older schema.
        let is_current = object.is_some_and(|it| it.schema_version == handle.schema.version);
        let trial = match &stored {
            Some(stored) if is_current && self.refresh_mode() == Refresh::Minimal => {
                declared.preconditions()?;
                Some(handle.diff(&declared.config()?, Some(stored), replacing).await?)
            }
            _ => None,
        };
        let may_change = trial.as_ref().is_none_or(|change| change.action != Action::NoOp);
        let import = self.imports.borrow().wanted(&handle.addr).filter(|_| stored.is_none());
        let mut current = match (&stored, &import) {
            (Some(stored), _) => self.refresh(&handle, stored, answer, may_change).await?,
            (None, Some(import)) => Some(LiveObject {
                skip_destroy: declared.item.block.lifecycle.destroy == Some(false),
                ..self.import(&handle, import).await?
            }),
            (None, None) => None,
        };
        let dependencies = (self.orphan_dependents.get(&declared.node))
            .unwrap_or_else(|| self.walk.program.dependencies(declared.node));
        if let Some(current) = current.as_mut().filter(|_| stored.is_some()) {
            current.create_before_destroy = creates_first;
            current.skip_destroy = declared.item.block.lifecycle.destroy == Some(false);
            if self.refreshes() {
                // Until the object has been changed, it may depend on the old as well as the new.
                current.dependencies = merged(
                    &current.dependencies,
                    &self.without_users(&handle.addr, &current.dependencies, dependencies),
                );
            }
        }
        self.refreshed_differs.set(self.refreshed_differs.get() || current != stored);
        if !self.plans_changes() {
            self.keep(&handle, current.as_ref())?;
            return self.leave_as_it_is(declared, current);
        }

        if trial.is_none() {
            declared.preconditions()?;
        }
        let config = declared.config()?;
        handle.seek_advice(&config);
        let mut change = match trial {
            Some(change) if !may_change => change,
            _ => handle.diff(&config, current.as_ref(), replacing).await?,
        };
        if is_triggered {
            change.reason = Some(Reason::ReplaceByTriggers);
        }
        change.importing = import.map(|import| import.key);
        if let Some(current) = current.as_mut().filter(|_| change.action == Action::NoOp) {
            current.dependencies = dependencies.clone();
            if (current.value.deep_marks() | change.after.deep_marks()).is_concealed() {
                // What is concealed can change although nothing is to be applied.
                current.value = change.after.clone();
            }
        }
        self.keep(&handle, current.as_ref())?;
        if declared.item.is_trigger {
            self.triggers.borrow_mut().record(&change, stored.map(|stored| stored.value));
        }
        let block = (declared.node, declared.item);
        let (after, guarded) =
            (handle.mark(&change.after, &[]), guard(&handle, Some(block), change.action));
        self.actions.note(block, &change, declared.env.each);
        if change.action == Action::CreateThenDelete
            && current.is_some_and(|current| !current.tainted)
        {
            self.warn_of_skipped_provisioners(&handle);
        }
        self.propose(Some(declared.node), change);
        guarded?;
        declared.conclude(&after)
    }

    fn leave_as_it_is(
        &self,
        declared: DeclaredInstance<'_>,
        current: Option<LiveObject>,
    ) -> Outcome {
        let value = current.map(|current| current.value);
        value.iter().for_each(|value| declared.publish(value.clone()));
        if self.purpose == Purpose::Import {
            return Ok(());
        }
        declared.preconditions()?;
        declared.postconditions(&value.unwrap_or(Value::DYNAMIC))
    }

    /// Only a plan of changes can tell which objects would change.
    pub(super) fn refresh_mode(&self) -> Refresh {
        match self.request.options.refresh {
            Refresh::Minimal if self.purpose != Purpose::Changes => Refresh::All,
            refresh => refresh,
        }
    }

    fn refreshes(&self) -> bool {
        self.refresh_mode() != Refresh::None
    }

    /// Gives a stored object in its current form and, if it has been read already, the answer.
    pub(super) async fn load(
        &self,
        handle: &ObjectHandle<'_>,
        object: &Object,
        reading: Option<Box<Reading>>,
    ) -> Outcome<(Option<LiveObject>, Option<Answer<Remote>>)> {
        let Some(Reading { stored, warnings, answer }) = reading.map(|it| *it) else {
            return Ok((self.request.load(handle, object).await?, None));
        };
        handle.problems(warnings)?;
        Ok((Some(stored), Some(answer)))
    }

    /// Refreshes an object that `may_change`, unless asked not to, and notes how it has drifted.
    pub(super) async fn refresh(
        &self,
        handle: &ObjectHandle<'_>,
        stored: &LiveObject,
        answer: Option<Answer<Remote>>,
        may_change: bool,
    ) -> Outcome<Option<LiveObject>> {
        let current = match (self.refreshes() && may_change, handle.provider.is_settled) {
            (true, true) => match answer {
                Some(answer) => handle.refreshed(stored, answer)?,
                None => handle.refresh(stored).await?,
            },
            (true, false) => self.pass_over(handle).map(|()| Some(stored.clone()))?,
            // The object might be destroyed before another root has made the settings known.
            (false, false) if self.request.engine.setup.upstream.is_some() => {
                self.pass_over(handle).map(|()| Some(stored.clone()))?
            }
            (false, _) => Some(stored.clone()),
        };
        let moved_from = self.request.moves.origin(&handle.addr).cloned();
        let action = match &current {
            _ if handle.deposed.is_some() => return Ok(current),
            None => Action::Delete,
            Some(current) if current.value != stored.value => Action::Update,
            // Any other plan shows a move among its changes.
            Some(_) if moved_from.is_some() && self.purpose == Purpose::Refresh => Action::NoOp,
            Some(_) => return Ok(current),
        };
        let after = current.as_ref().map_or_else(|| handle.null(), |current| current.value.clone());
        self.drift.borrow_mut().push(ResourceChange {
            moved_from,
            ..handle.change(action, stored.value.clone(), after)
        });
        Ok(current)
    }

    /// Skips an object whose provider has unknown settings. That provider would ask the wrong
    /// server, and find live objects gone.
    fn pass_over(&self, handle: &ObjectHandle<'_>) -> Outcome {
        self.walk.defer(handle.waiter(), DeferralReason::ProviderConfigUnknown)?;
        let (program, provider) = (self.walk.program, handle.provider.node);
        if self.unrefreshed.borrow_mut().insert(provider) {
            let cure = match self.request.options.converge {
                Some(_) => "Plan again after this apply.",
                None => "Plan again after this apply, or use `orogen apply -converge`.",
            };
            let detail = format!(
                "The configuration of {} is not known until apply, so its objects are planned from the state, and drift in them is not seen. {cure}",
                program.label(provider)
            );
            let warning = Diagnostic::warning(codes::NOT_REFRESHED, detail);
            self.walk.add_diagnostic(warning.at(program.item(provider).span()));
        }
        Ok(())
    }

    /// Puts an object, or its absence, in the state that apply will start from.
    pub(super) fn keep(&self, handle: &ObjectHandle<'_>, live: Option<&LiveObject>) -> Outcome {
        handle.store_in(&mut self.refreshed.borrow_mut(), live)
    }

    pub(super) fn warn_of_skipped_provisioners(&self, handle: &ObjectHandle<'_>) {
        let provisioners = handle.item.iter().flat_map(|item| &item.block.provisioners);
        for provisioner in
            provisioners.filter(|provisioner| matches!(provisioner.when, When::Destroy))
        {
            let detail = "This provisioner does not run for an old object that create_before_destroy has set aside.";
            let warning = Diagnostic::warning(codes::SKIPPED_PROVISIONER, detail);
            self.walk.add_diagnostic(warning.at(provisioner.span).with_address(&handle.addr));
        }
    }
}

fn merged(
    stored: &Arc<[ConfigResource]>,
    configured: &Arc<[ConfigResource]>,
) -> Arc<[ConfigResource]> {
    if stored == configured || stored.is_empty() {
        return configured.clone();
    }
    union(stored, configured)
}

/// Merges two lists of dependencies, in the order that state keeps.
pub(super) fn union(some: &[ConfigResource], more: &[ConfigResource]) -> Arc<[ConfigResource]> {
    in_stored_order([some, more].concat())
}

impl Planner<'_> {
    /// Leaves out of `configured` the blocks that the state records as users of `addr`, if everything is to be
    /// destroyed. The dependency has been reversed but never applied, so the objects still need the old order.
    fn without_users(
        &self,
        addr: &InstanceAddr,
        stored: &[ConfigResource],
        configured: &Arc<[ConfigResource]>,
    ) -> Arc<[ConfigResource]> {
        if self.purpose != Purpose::BeforeDestroy
            || self.request.options.is_partial()
            || *stored == **configured
        {
            return configured.clone();
        }
        let uses = self.recorded_uses.get_or_init(|| {
            let objects = (self.request.state.instances()).flat_map(|(user, _, instance)| {
                instance.objects().map(move |(_, object)| (user.config(), object))
            });
            objects
                .flat_map(|(user, object)| {
                    object.dependencies.iter().map(move |used| (user.clone(), used))
                })
                .collect()
        });
        let own = addr.config();
        configured.iter().filter(|&block| !uses.contains(&(block.clone(), &own))).cloned().collect()
    }
}

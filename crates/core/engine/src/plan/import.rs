//! Brings existing objects under management: `import` blocks and the `import` command.

use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, InstanceKey, Mode, ResourceAddr, Step, Target};
use orogen_config::{AddressStep, Import, ImportBy};
use orogen_lang::Expression;
use orogen_provider::{ImportKey, Remote};
use orogen_state::State;
use orogen_state::event::Activity;
use orogen_state::plan::{DeferralReason, Importing};
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_value::{Marks, Type, Value};
use rustc_hash::FxHashMap;

use super::moves::Moves;
use super::{Attempt, PlanOptions, Planner, Purpose, Request};
use crate::dag::{Dag, Failed, NodeId, Outcome};
use crate::object::{InstanceGroup, LiveObject, ObjectHandle};
use crate::program::{Item, instance_key};
use crate::walk::{InstanceBinding, InstanceScope, Keys};
use crate::{Engine, Inputs, codes};

/// The imports that a plan is asked to make, by resource and instance key.
#[derive(Default)]
pub(super) struct Imports(FxHashMap<ResourceAddr, BTreeMap<InstanceKey, ImportRequest>>);

/// One object that is to be imported.
#[derive(Clone)]
pub(super) struct ImportRequest {
    pub key: Importing,
    /// The block that asks for it, if one does.
    pub span: Option<Span>,
    pub is_declared: bool,
}

impl Imports {
    pub fn wanted(&self, addr: &InstanceAddr) -> Option<ImportRequest> {
        if self.0.is_empty() {
            return None;
        }
        self.0.get(&addr.resource_addr())?.get(&addr.key).cloned()
    }

    /// Whether any instance of this resource is to be imported.
    pub fn touch(&self, addr: &ResourceAddr) -> bool {
        self.0.contains_key(addr)
    }

    pub fn note_declared(&mut self, group: &InstanceGroup) {
        for (key, wanted) in self.0.get_mut(&group.addr).into_iter().flatten() {
            wanted.is_declared = group.find(key).is_some();
        }
    }

    fn add(&mut self, addr: &InstanceAddr, wanted: ImportRequest) -> Option<ImportRequest> {
        self.0.entry(addr.resource_addr()).or_default().insert(addr.key.clone(), wanted)
    }
}

impl Engine<'_> {
    /// Imports the object `id` as `addr`, and returns `state` with that object added, and any warnings.
    pub fn import(
        &self,
        state: &State,
        inputs: &Inputs,
        addr: &InstanceAddr,
        id: &str,
    ) -> Result<(State, Diagnostics), Diagnostics> {
        let refusal = if addr.resource.mode != Mode::Managed {
            Some((codes::INVALID_IMPORT.titled("Cannot import here"), "is not a managed resource."))
        } else if self.program.find_resource(&addr.config()).is_none() {
            Some((
                codes::MISSING_IMPORT_TARGET,
                "is not in the configuration. Write its resource block first.",
            ))
        } else {
            state.object(addr, None).map(|_| {
                (codes::ALREADY_MANAGED, "already has an object. Remove it from state first.")
            })
        };
        if let Some((summary, detail)) = refusal {
            return Err(Diagnostic::error(summary, format!("{addr} {detail}")).into());
        }
        let options = PlanOptions { refresh: super::Refresh::None, ..PlanOptions::default() };
        let (moves, attempt) = (Moves::default(), Attempt::default());
        let request = Request::new(self, state, &moves, inputs, &options, &attempt);
        let planner = Planner::new(request, Purpose::Import);
        planner.imports.borrow_mut().add(
            addr,
            ImportRequest { key: Importing::Id(id.into()), span: None, is_declared: false },
        );
        let (plan, diagnostics) = planner.run().finish();
        if plan.errored { Err(diagnostics) } else { Ok((plan.prior_state, diagnostics)) }
    }
}

impl Planner<'_> {
    fn follows_import_blocks(&self) -> bool {
        matches!(self.purpose, Purpose::Changes | Purpose::Refresh)
    }

    /// Makes each import without a resource block wait for a provider, which it needs to generate
    /// the block.
    pub(super) fn prepare_imports(&self, dag: &mut Dag) {
        let program = self.walk.program;
        for node in program.nodes() {
            if let Item::Import(import) = program.item(node)
                && self.follows_import_blocks()
                && program.find_resource(&program.import_target(node, import)).is_none()
                && let Ok(link) = self
                    .walk
                    .report(self.generator(node, import).map_err(|error| error.at(import.span)))
            {
                dag.order(link.node, node);
            }
        }
    }

    pub(super) async fn import_block(&self, node: NodeId, import: &Import) -> Outcome {
        if !self.follows_import_blocks() {
            return Ok(());
        }
        for frame in self.walk.live_frames(self.walk.program.place(node).0) {
            self.import_in(node, import, self.walk.scope(&frame)).await?;
        }
        Ok(())
    }

    /// Follows an import block in one instance of its module.
    async fn import_in(&self, node: NodeId, import: &Import, env: InstanceScope<'_>) -> Outcome {
        let program = self.walk.program;
        let instances = match &import.for_each {
            Some(for_each) => env.for_each(node, for_each, Keys::Any)?,
            None => vec![InstanceBinding::Single],
        };
        let is_generated = program.find_resource(&program.import_target(node, import)).is_none();
        for each in &instances {
            let env = env.with_each(each);
            let (addr, key) = (destination(env, import), import_key(env, &import.by));
            let (addr, key) = (addr?, key?);
            let wanted = ImportRequest { key, span: Some(import.span), is_declared: is_generated };
            if let Some(earlier) = self.imports.borrow_mut().add(&addr, wanted.clone()) {
                let mut error = Diagnostic::error(
                    codes::DUPLICATE_IMPORT,
                    format!("{addr} is imported twice. Keep one import."),
                );
                error.related.extend(earlier.span.map(|span| (span, "the other import".into())));
                return Err(self.walk.fail(error.at(import.span)));
            }
            if is_generated {
                self.generate(node, import, env, addr, &wanted).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn import(
        &self,
        handle: &ObjectHandle<'_>,
        wanted: &ImportRequest,
    ) -> Outcome<LiveObject> {
        let (key, id) = match &wanted.key {
            Importing::Id(id) => (ImportKey::Id(id.clone()), Some(("id", id.as_str()))),
            Importing::ConcealedId(id) => (ImportKey::Id(id.clone()), None),
            Importing::Identity(identity) => {
                (ImportKey::Identity(identity_for(handle, identity, wanted.span)?), None)
            }
        };
        if !handle.provider.is_settled {
            self.walk.defer(handle.waiter(), DeferralReason::ProviderConfigUnknown)?;
        }
        handle.started(Activity::PrepareImport, id);
        let found = handle.answer(handle.client.import(handle.type_name(), &key).await);
        handle.ended(Activity::PrepareImport, found.is_err(), None);
        let missing = || {
            let detail = format!(
                "The provider finds no such object for {}. Check the id, and the provider's region or account.",
                handle.addr
            );
            self.walk.fail_at(wanted.span, codes::MISSING_IMPORT_OBJECT, detail)
        };
        let mut found = found?;
        if found.len() > 1 {
            let detail = "The provider gives several objects for this import, and only one can be taken. Import each on its own.";
            return Err(handle.fail(codes::IMPORT_OF_SEVERAL, detail));
        }
        let object = found
            .pop()
            .map(|found| found.object)
            .filter(|object| !object.value.is_null())
            .ok_or_else(missing)?;
        let value = conceal_key(&wanted.key, handle.mark(&object.value, &[]));
        let live = handle
            .refresh(&LiveObject::new(Remote { value, ..object }))
            .await?
            .ok_or_else(missing)?;
        Ok(LiveObject { value: conceal_key(&wanted.key, live.value), ..live })
    }

    /// Reports each import whose instance was never planned, unless its block was left out or
    /// deferred.
    pub(super) fn check_imports(&self) {
        let imports = self.imports.borrow();
        let unmet = imports.0.iter().flat_map(|(addr, keys)| {
            keys.iter().map(|(key, wanted)| (addr.instance(key.clone()), wanted))
        });
        let is_planned = |addr: &InstanceAddr| {
            self.walk
                .program
                .find_resource(&addr.config())
                .is_some_and(|(node, _)| self.selection.nodes[node] && !self.held.contains(node))
        };
        let mut unmet: Vec<_> =
            unmet.filter(|(addr, wanted)| !wanted.is_declared && is_planned(addr)).collect();
        unmet.sort_by(|a, b| a.0.cmp(&b.0));
        for (addr, wanted) in unmet {
            let detail = format!(
                "The configuration has no instance {addr}. Check the key against the block's count or for_each."
            );
            self.walk.fail_at(wanted.span, codes::MISSING_IMPORT_TARGET, detail);
        }
    }
}

/// Conceals each string of an imported object that repeats a secret that it was found by.
fn conceal_key(key: &Importing, object: Value) -> Value {
    let secrets: Vec<&str> = match key {
        Importing::Id(_) => return object,
        Importing::ConcealedId(id) => vec![id],
        Importing::Identity(identity) => (identity.children().iter())
            .filter(|part| identity.is_marked() || part.is_marked())
            .filter_map(Value::as_str)
            .collect(),
    };
    object.transform(&mut |_, part| match part.as_str() {
        Some(text) if secrets.contains(&text) => part.with_marks(Marks::CONCEALED),
        _ => part,
    })
}

/// Evaluates something that is written into the plan for all to see.
fn public_value(env: InstanceScope<'_>, expression: &Expression, what: &str) -> Outcome<Value> {
    let value = env.evaluate(expression)?;
    let fault = if value.deep_marks().is_restricted() {
        "cannot be sensitive or ephemeral"
    } else if !value.is_wholly_known() {
        "must be known while planning, so it cannot come from a resource that is yet to be made"
    } else if value.is_null() {
        "cannot be null"
    } else {
        return Ok(value);
    };
    Err(refuse(env, expression.span(), what, fault))
}

fn refuse(env: InstanceScope<'_>, span: Span, what: &str, fault: &str) -> Failed {
    let summary = codes::INVALID_IMPORT.titled(format!("Invalid import {what}"));
    env.walk.fail_at(span, summary, format!("An import's {what} {fault}."))
}

fn import_key(env: InstanceScope<'_>, by: &ImportBy) -> Outcome<Importing> {
    match by {
        ImportBy::Identity(identity) => {
            public_value(env, identity, "identity").map(Importing::Identity)
        }
        ImportBy::Id(id) => {
            let value = public_value(env, id, "id")?;
            let by_id = if value.is_marked() { Importing::ConcealedId } else { Importing::Id };
            let value = value.convert(&Type::String).ok();
            let text = value.as_ref().and_then(Value::as_str).filter(|text| !text.is_empty());
            text.map(|text| by_id(text.into()))
                .ok_or_else(|| refuse(env, id.span(), "id", "must be a string that is not empty"))
        }
    }
}

fn destination(env: InstanceScope<'_>, import: &Import) -> Outcome<InstanceAddr> {
    let steps = import.to.iter().map(|step| match step {
        AddressStep::Attribute(name) => Ok(Step::Name(name.clone())),
        AddressStep::Index(index) => instance_key(&public_value(env, index, "key")?)
            .map(Step::Key)
            .ok_or_else(|| refuse(env, index.span(), "key", "must be a string or a whole number")),
    });
    let addr =
        Target::from_steps(&steps.collect::<Outcome<Vec<_>>>()?).and_then(InstanceAddr::try_from);
    let addr = addr
        .map_err(|error| refuse(env, import.to_span, "address", &format!("is wrong: {error}")))?;
    let module = env.frame.addr.steps().iter().chain(addr.module.steps()).cloned().collect();
    Ok(InstanceAddr { module, ..addr })
}

fn identity_for(handle: &ObjectHandle<'_>, identity: &Value, span: Option<Span>) -> Outcome<Value> {
    let converted = match &handle.schema.identity {
        Some(schema) => schema
            .block
            .coerce(&identity.without_marks_deep())
            .map_err(|error| format!("The identity does not fit {}: {error}.", handle.type_name())),
        None => Err(format!("{} has no identity. Import it by id.", handle.type_name())),
    };
    let summary = codes::INVALID_IMPORT.titled("Invalid import identity");
    converted.map_err(|detail| handle.walk.fail_at(span, summary, detail))
}

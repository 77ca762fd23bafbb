//! `query`: the `list` blocks search for existing objects.

use orogen_addr::{InstanceAddr, Mode, ModuleInstance, Resource, ResourceAddr, Target};
use orogen_lang::Expression;
use orogen_lang::tfvars::encode_expr;
use orogen_provider::{ListRequest, Listed, Remote};
use orogen_state::State;
use orogen_state::plan::PlanMode;
use orogen_syntax::Diagnostics;
use orogen_value::{Type, Value};

use super::generate::{draft_for, formatted};
use super::moves::Moves;
use super::{Attempt, PlanOptions, Planner, Purpose, Request};
use crate::dag::Outcome;
use crate::object::{DeclaredInstance, LiveObject, ObjectHandle};
use crate::program::resource_schema;
use crate::{Engine, Inputs, codes};

/// How many objects a block lists, unless it sets `limit`.
const DEFAULT_LIMIT: u32 = 100;

/// What one instance of a `list` block has found.
pub struct ListResult {
    pub addr: InstanceAddr,
    /// The block's arguments, with their marks.
    pub config: Value,
    /// The version of the identities' schema.
    pub identity_version: u64,
    pub objects: Vec<FoundObject>,
}

/// One existing object.
pub struct FoundObject {
    pub display_name: String,
    pub identity: Value,
    /// The whole object with its secrets marked, if the block or the query asks for it.
    pub object: Option<Value>,
    /// The `resource` block and the `import` block that would manage it, if the query asks for them.
    pub generated: Option<(String, String)>,
}

impl Engine<'_> {
    /// Runs the root module's `list` blocks. Of the rest of the configuration, only what they refer to is read.
    /// With `generate_config`, blocks are written for each object. There may be results beside errors.
    pub fn query(
        &self,
        state: &State,
        inputs: &Inputs,
        generate_config: bool,
    ) -> (Vec<ListResult>, Diagnostics) {
        let lists = self.setup.config.module.resources.keys().filter(|it| it.mode == Mode::List);
        let target = |resource: &Resource| {
            Target::Resource(ResourceAddr {
                module: ModuleInstance::root(),
                resource: resource.clone(),
            })
        };
        let targets = Vec::from_iter(lists.map(target));
        if targets.is_empty() {
            return Default::default();
        }
        let options = &PlanOptions {
            mode: PlanMode::RefreshOnly,
            targets,
            generate_config,
            ..Default::default()
        };
        let (moves, attempt) = (Moves::default(), Attempt::default());
        let request = Request::new(self, state, &moves, inputs, options, &attempt);
        let planner = Planner::new(request, Purpose::Query).run();
        let mut results = planner.lists.take();
        results.sort_by(|a, b| a.addr.cmp(&b.addr));
        (results, planner.walk.take_diagnostics())
    }
}

impl Planner<'_> {
    /// Runs one instance of a `list` block, which is at `position` among them.
    pub(super) async fn list(&self, declared: DeclaredInstance<'_>, position: usize) -> Outcome {
        let (handle, config) = (declared.handle()?, declared.config()?);
        let _admission = handle.admit().await?;
        let (listing, plain) = (&declared.item.block.listing, config.without_marks_deep());
        let includes = listing
            .include_resource
            .as_ref()
            .map_or(Ok(Some(false)), |it| declared.env.switch(it))?;
        let Some(includes) = includes.filter(|_| config.is_wholly_known()) else {
            let detail = "Some arguments refer to objects that do not exist yet. Apply the configuration first.";
            return Err(handle.fail(codes::UNKNOWN_CONFIGURATION, detail));
        };
        let limit = listing.limit.as_ref().map_or(Ok(DEFAULT_LIMIT), |it| limit(declared, it))?;
        handle.validate(&plain).await?;
        let includes_objects = includes || self.request.options.generate_config;
        let request =
            ListRequest { type_name: handle.type_name(), config: &plain, includes_objects, limit };
        let listed = handle.answer(handle.client.list(request).await)?;

        let managed = self.managed_handle(&handle)?;
        let mut objects = Vec::new();
        for (index, Listed { display_name, identity, object }) in listed.into_iter().enumerate() {
            let object = object.map(|object| managed.mark(&object, &[]));
            let mut found = FoundObject { display_name, identity, object, generated: None };
            if self.request.options.generate_config {
                let suffix = match handle.addr.key.is_none() {
                    true => format!("_{index}"),
                    false => format!("_{position}_{index}"),
                };
                found.generated = Some(generate(declared, &managed, &found, &suffix).await?);
            }
            objects.push(found);
        }
        let data = Value::tuple(objects.iter().map(|found| as_value(found, includes)));
        declared.publish(Value::object([("config", config.clone()), ("data", data)]));
        let identity_version = managed.schema.identity.as_ref().map_or(0, |schema| schema.version);
        self.lists.borrow_mut().push(ListResult {
            addr: handle.addr.clone(),
            config,
            identity_version,
            objects,
        });
        Ok(())
    }

    /// A handle for the managed resource type that a `list` block searches.
    fn managed_handle<'h>(&self, list: &ObjectHandle<'h>) -> Outcome<ObjectHandle<'h>> {
        let resource = Resource { mode: Mode::Managed, ..list.addr.resource.clone() };
        let schema =
            resource_schema(&self.walk.engine.schemas, &list.provider.addr.provider, &resource);
        let schema = self.walk.report(schema.map_err(|error| error.with_address(&list.addr)))?;
        Ok(ObjectHandle::new(list.walk, list.addr.clone(), list.provider.clone(), schema, None))
    }
}

fn limit(declared: DeclaredInstance<'_>, expression: &Expression) -> Outcome<u32> {
    let value = declared.env.evaluate(expression)?.convert(&Type::Number).ok();
    let limit = value.and_then(|value| u32::try_from(value.as_number()?.to_u64()?).ok());
    limit.filter(|&limit| limit > 0).ok_or_else(|| {
        let detail = format!("It must be a whole number from 1 to {}.", u32::MAX);
        declared.env.walk.fail_at(expression.span(), codes::INVALID_LIMIT, detail)
    })
}

/// One element of a block's `data`.
fn as_value(found: &FoundObject, includes_object: bool) -> Value {
    let state = found.object.clone().filter(|_| includes_object).map(|object| ("state", object));
    let named = [
        ("display_name", found.display_name.as_str().into()),
        ("identity", found.identity.clone()),
    ];
    Value::object(named.into_iter().chain(state))
}

/// Writes the two blocks for an object. Their name is that of the `list` block, with `suffix`.
async fn generate(
    declared: DeclaredInstance<'_>,
    managed: &ObjectHandle<'_>,
    found: &FoundObject,
    suffix: &str,
) -> Outcome<(String, String)> {
    let block = declared.item.block;
    let (type_name, name) = (&block.addr.type_name, format!("{}{suffix}", block.addr.name));
    let provider = format!("provider = {}\n", block.local_provider());
    let resource = match &found.object {
        Some(object) => {
            let identity = Some(found.identity.without_marks_deep());
            let live = LiveObject::new(Remote { identity, ..object.clone().into() });
            let draft = draft_for(managed, declared.env, &live, true).await?;
            let resource = Resource { name: name.as_str().into(), ..block.addr.clone() };
            let taken = managed.walk.engine.setup.config.module.variables.keys();
            let (provider, taken) = (block.local_provider(), &mut taken.cloned().collect());
            draft.resource_block(&resource, Some(&provider), taken, &mut |_, _| None)
        }
        None => format!("resource \"{type_name}\" \"{name}\" {{\n{provider}}}"),
    };
    let parts = found.identity.as_entries().into_iter().flatten();
    let identity = String::from_iter(parts.map(|(name, part)| {
        format!("{name} = {}\n", encode_expr(part).unwrap_or_else(|_| "null".into()))
    }));
    Ok((
        formatted(resource),
        formatted(format!(
            "import {{\nto = {type_name}.{name}\n{provider}identity = {{\n{identity}}}\n}}"
        )),
    ))
}

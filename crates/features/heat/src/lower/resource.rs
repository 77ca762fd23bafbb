//! One resource: from its declaration to its block, and to those of all that it holds.

use std::collections::BTreeSet;
use std::rc::Rc;

use orogen_syntax::{Diagnostic, Diagnostics, Span, did_you_mean};

use super::attribute::{AttributeSource, Resource};
use super::declaration::Declaration;
use super::{Argument, Block, Lowering, MarkedData, Policy, config};
use crate::data::{Data, Field, Text};
use crate::definition::{beside, is_template_name};
use crate::resource_type::{Container, Fault, Implementation, ResourceType, Siblings};
use crate::template::{invalid, refuse};
use crate::types::software::is_deployable;
use crate::{codes, types};

pub(crate) const MAX_RESOURCES: usize = 20_000;
const MAX_NESTING: usize = 16;

/// The stack, group or chain that a resource is in, and what that hands down to it.
#[derive(Clone)]
pub(super) struct Parent {
    pub path: Vec<Text>,
    pub stack_name: String,
    pub stack_id: String,
    pub region: Option<String>,
    pub needs: BTreeSet<Text>,
    pub policy: Policy,
}

impl Lowering<'_> {
    pub(super) fn resource(
        &self,
        parent: &Parent,
        mut it: Declaration,
    ) -> Result<Rc<Resource>, Diagnostics> {
        let path = [&parent.path[..], std::slice::from_ref(&it.name)].concat();
        if self.resources_begun.replace(self.resources_begun.get() + 1) >= MAX_RESOURCES
            || path.len() > MAX_NESTING
        {
            return Err(too_many(it.span).into());
        }
        let type_name = self.type_of(&it, &path)?;
        let kind = match is_template_name(&type_name) {
            true => &types::STACK,
            false => self.kind(&type_name, it.type_span)?,
        };
        let policy = match it.policy {
            Some((Policy::Snapshot, span)) if !kind.has_snapshots => {
                let detail = "This type has no snapshots. Choose Delete or Retain.";
                return refuse(codes::INVALID_DELETION_POLICY, detail, span);
            }
            Some((policy, _)) if parent.policy != Policy::Retain => policy,
            _ => parent.policy,
        };
        it.needs.extend(parent.needs.iter().cloned());
        let name = config::block_name(&path);
        let names_it = |argument: &&Argument| kind.id_property == Some(argument.name.as_str());
        let has_secret_id = it.has_secret_external_id
            || it.arguments.iter().filter(names_it).any(|it| it.is_secret);
        let mut block = Block {
            stack_name: parent.stack_name.clone(),
            stack_id: parent.stack_id.clone(),
            region: parent.region.clone(),
            restrictions: self.environment.restrictions(&path),
            nested: None,
            is_frozen: it.is_frozen,
            kind,
            written_type: it.type_name.clone(),
            span: it.span,
            arguments: Vec::new(),
            properties: Data::Null,
            reference: MarkedData { data: Data::read(&name, Field::Id), is_secret: has_secret_id },
            needs: it.needs.clone(),
            policy,
            external_id: it.external_id.clone(),
            has_secret_external_id: it.has_secret_external_id,
            path,
        };
        self.check_update_policy(&it, kind);
        let inside = match kind.implementation {
            _ if it.is_vague => AttributeSource::Unknown,
            Implementation::Placeholder => {
                block.external_id = None;
                AttributeSource::Nothing
            }
            _ if kind.is_local() && it.external_id.is_some() => {
                let detail = "Only an object in the cloud can have an external_id.";
                return refuse(codes::UNSUPPORTED_IN_TEMPLATE, detail, it.span);
            }
            Implementation::Container(container) => {
                self.container(container, parent, &it, &type_name, &mut block)?
            }
            _ => self.object(&mut it, &name, &mut block)?,
        };
        let is_secret = has_secret_id || block.arguments.iter().any(|it| it.is_secret);
        let reference = match kind.reference_attribute {
            Some(attribute) => MarkedData {
                data: Data::read(&name, Field::Attribute(attribute.into())),
                is_secret: kind.has_secret_attributes,
            },
            None => block.reference.clone(),
        };
        let resource = Resource { block: name.clone(), reference, is_secret, inside };
        self.blocks.borrow_mut().insert(name, block);
        Ok(Rc::new(resource))
    }

    /// Heat passes over the `update_policy` of a type that has no use for one.
    fn check_update_policy(&self, it: &Declaration, kind: &ResourceType) {
        use Container::{DeploymentGroup, InstanceGroup, NestedStack, ResourceGroup};
        let takes_one = matches!(
            kind.implementation,
            Implementation::Placeholder
                | Implementation::Container(
                    DeploymentGroup(_) | InstanceGroup | NestedStack | ResourceGroup
                )
        );
        if let Some((_, span)) = it.update_policy.as_ref().filter(|_| !takes_one) {
            let detail = format!("An update_policy has no effect on {}.", kind.name);
            self.warn(codes::INVALID_UPDATE_POLICY, detail, Some(*span));
        }
    }

    /// A built-in type, or the path of a template.
    fn type_of(&self, it: &Declaration, path: &[Text]) -> Result<String, Diagnostic> {
        if is_template_name(&it.type_name) {
            return Ok(beside(&it.file, &it.type_name));
        }
        let detail = "The resource_registry maps this type back to itself.";
        let resolved = self.environment.resolve(&it.type_name, path);
        resolved.ok_or_else(|| invalid(codes::CYCLE, detail, it.type_span))
    }

    fn kind(&self, name: &str, at: Span) -> Result<&'static ResourceType, Diagnostic> {
        let is_it = |kind: &&ResourceType| kind.name == name || kind.former_name == Some(name);
        self.kinds.iter().copied().find(is_it).ok_or_else(|| {
            let mut hint = did_you_mean(name, self.kinds.iter().map(|kind| kind.name));
            if hint.is_empty() {
                hint = " `orogen orchestration resource type list` lists those that are. A resource_registry can map it to a template.".into();
            }
            let detail = format!("The type {name} is not supported.{hint}");
            invalid(codes::UNKNOWN_RESOURCE_TYPE, detail, at)
        })
    }

    fn object(
        &self,
        it: &mut Declaration,
        name: &Text,
        block: &mut Block,
    ) -> Result<AttributeSource, Diagnostic> {
        let kind = block.kind;
        let may_be_blank =
            |name: &str| kind.properties.iter().any(|it| it.name == name && it.may_be_blank);
        for argument in &mut it.arguments {
            if argument.name == "user_data" || argument.name == "parts" {
                self.put_in_configs(argument);
            }
            // To the engine, a null argument is one that is left out.
            if argument.value.is_null() && may_be_blank(&argument.name) {
                argument.value = "".into();
            }
        }
        block.properties = match it.properties(kind) {
            // As in Heat, the properties of an external object need not be complete.
            Err(_) if it.external_id.is_some() => {
                it.arguments.clear();
                Data::Null
            }
            properties => properties?,
        };
        self.check_surroundings(it, block)?;
        let is_secret = it.is_secret();
        block.arguments = std::mem::take(&mut it.arguments);
        for argument in &mut block.arguments {
            let written = Some(argument.name.as_str());
            if let Some(property) = kind.properties.iter().find(|it| it.template_name == written) {
                argument.name = property.name.into();
            }
        }
        let Some(value) = types::derived(kind, &block.properties, it.span) else {
            return Ok(match kind.has_outputs {
                true => AttributeSource::Deployment(
                    kind,
                    self.outputs_of(block.properties.get("config")),
                ),
                false => AttributeSource::Object(kind),
            });
        };
        if kind.is_config() {
            let config = MarkedData { data: value.clone(), is_secret };
            self.configs.borrow_mut().insert(name.clone(), config);
        }
        Ok(AttributeSource::Derived(kind, value))
    }

    /// Checks what a resource needs of the others, and of the cloud.
    fn check_surroundings(&self, it: &Declaration, block: &Block) -> Result<(), Diagnostic> {
        let (kind, blocks) = (block.kind, self.blocks.borrow());
        let config = blocks.named_by(block.properties.get("config")).filter(|_| kind.has_outputs);
        if config.is_some_and(|config| !is_deployable(config.kind)) {
            return Err(
                it.fault(kind, &Fault::new("config", "must be the id of a software config"))
            );
        }
        (kind.check_among)(&block.properties, &*blocks).map_err(|fault| it.fault(kind, &fault))?;
        let is_new = self.is_new(&block.path.join("/"));
        if is_new && !kind.is_local() && !self.is_validating() {
            self.with_cloud(block.region.as_deref(), |cloud| cloud.offers(kind))
                .map_err(|why| invalid(codes::MISSING_SERVICE, why.sentence(), it.type_span))?;
        }
        if let Some(detail) = (kind.substitution)(&block.properties)
            && is_new
            && !self.warnings.borrow().iter().any(|told| told.detail == detail)
        {
            self.warn(codes::SUBSTITUTED_TRANSPORT, detail.into(), Some(it.span));
        }
        Ok(())
    }

    /// The names of the outputs of the config with this id, if they are known.
    fn outputs_of(&self, config: &Data) -> Option<Vec<Text>> {
        let blocks = self.blocks.borrow();
        let outputs = blocks.named_by(config)?.properties.get("outputs");
        let names = outputs.items().iter().map(|it| it.get("name").as_str().map(Text::from));
        names.collect::<Option<_>>().filter(|_| !outputs.is_later())
    }

    /// Where user data is expected, the id of a software config stands for its text.
    fn put_in_configs(&self, argument: &mut Argument) {
        let configs = self.configs.borrow();
        let reads = argument.value.reads().into_iter().filter(|(_, field)| *field == Field::Id);
        let used: Vec<_> = reads
            .filter_map(|(name, _)| Some((Data::read(&name, Field::Id), configs.get(&name)?)))
            .collect();
        argument.is_secret |= used.iter().any(|(_, config)| config.is_secret);
        let pairs = used.iter().map(|(id, config)| Data::list([id.clone(), config.data.clone()]));
        let pairs = Data::list(pairs);
        let value = exchange(&argument.value, &pairs);
        let is_left =
            |(name, field): &(Text, Field)| *field == Field::Id && configs.contains_key(name);
        let step = |both: &Data| Ok(exchange(&both.items()[0], &both.items()[1]));
        argument.value = match value.reads().iter().any(is_left) {
            true => Data::list([value, pairs]).then(codes::INVALID_PROPERTY, argument.span, step),
            false => value,
        };
    }
}

/// Replaces each value that is the first of one of the pairs by its second.
pub(super) fn exchange(data: &Data, pairs: &Data) -> Data {
    match pairs.items().iter().map(Data::items).find(|pair| pair[0] == *data) {
        Some(pair) => pair[1].clone(),
        None => data.map_children(|child| exchange(child, pairs)),
    }
}

pub(super) fn too_many(span: Span) -> Diagnostic {
    let detail = format!(
        "A stack can have {MAX_RESOURCES} resources, nested {MAX_NESTING} deep. Does a template include itself?"
    );
    invalid(codes::STACK_TOO_LARGE, detail, span)
}

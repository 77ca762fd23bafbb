//! One resource: from its declaration to its block, and to those of all that it holds.

use std::collections::BTreeSet;
use std::rc::Rc;

use orogen_syntax::{Diagnostic, Diagnostics, Span, did_you_mean};
use sha2::{Digest, Sha256};

use super::attribute::{AttributeSource, Members, Resource};
use super::declaration::Declaration;
use super::stack::Stack;
use super::{Argument, Block, Lowering, MarkedData, Policy, config, inputs};
use crate::data::{Data, Field, Map, Text};
use crate::definition::{beside, is_template_name};
use crate::resource_type::{Implementation, ResourceType};
use crate::template::{invalid, refuse};
use crate::{codes, types};

pub(super) const MAX_RESOURCES: usize = 20_000;
const MAX_NESTING: usize = 16;

/// The stack, group or chain that a resource is in, and what that hands down to it.
#[derive(Clone)]
pub(super) struct Parent {
    pub path: Vec<Text>,
    pub stack_name: String,
    pub stack_id: String,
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
        let inside = match kind.implementation {
            Implementation::Placeholder => {
                block.external_id = None;
                AttributeSource::Nothing
            }
            _ if kind.is_local() && it.external_id.is_some() => {
                let detail = "Only an object in the cloud can have an external_id.";
                return refuse(codes::UNSUPPORTED_IN_TEMPLATE, detail, it.span);
            }
            Implementation::NestedStack
            | Implementation::ResourceGroup
            | Implementation::ResourceChain => {
                self.container(parent, &it, &type_name, &mut block)?
            }
            _ => self.object(&mut it, &name, &mut block)?,
        };
        let is_secret = has_secret_id || block.arguments.iter().any(|it| it.is_secret);
        let resource =
            Resource { block: name.clone(), reference: block.reference.clone(), is_secret, inside };
        self.blocks.borrow_mut().insert(name, block);
        Ok(Rc::new(resource))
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
                hint =
                    " Map it to a template, or to OS::Heat::None, in a resource_registry.".into();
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
        let is_secret = it.is_secret();
        block.arguments = std::mem::take(&mut it.arguments);
        for argument in &mut block.arguments {
            let written = Some(argument.name.as_str());
            if let Some(property) = kind.properties.iter().find(|it| it.template_name == written) {
                argument.name = property.name.into();
            }
        }
        let Some(value) = types::derived(kind, &block.properties, it.span) else {
            return Ok(AttributeSource::Object(kind));
        };
        if kind.is_config() {
            let config = MarkedData { data: value.clone(), is_secret };
            self.configs.borrow_mut().insert(name.clone(), config);
        }
        Ok(AttributeSource::Derived(kind, value))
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

    fn container(
        &self,
        outer: &Parent,
        it: &Declaration,
        type_name: &str,
        block: &mut Block,
    ) -> Result<AttributeSource, Diagnostics> {
        // A nested stack has no record of its own, so its name and id follow from its place.
        let digest = Sha256::digest(format!("{}/{}", outer.stack_id, it.name));
        let id = uuid::Builder::from_random_bytes(std::array::from_fn(|index| digest[index]))
            .into_uuid();
        let parent = Parent {
            path: block.path.clone(),
            stack_name: format!("{}-{}-{}", outer.stack_name, it.name, types::suffix(&digest)),
            stack_id: id.to_string(),
            needs: it.needs.clone(),
            policy: block.policy,
        };
        block.reference = Data::from(parent.stack_id.as_str()).into();
        let inside = match std::mem::replace(&mut block.kind, &types::STACK).implementation {
            Implementation::ResourceGroup => self.group(&parent, it)?,
            Implementation::ResourceChain => self.chain(&parent, it)?,
            _ => {
                let template = self.template(type_name, it.type_span)?;
                let values = inputs::of_nested(self, &template, &it.arguments, it.span)?;
                let or_empty =
                    |data: &Data| if data.is_null() { Map::new().into() } else { data.clone() };
                let data = Data::map([
                    ("metadata", or_empty(&it.metadata.data)),
                    ("deletion_policy", it.policy.unwrap_or_default().0.to_string().into()),
                    ("update_policy", Map::new().into()),
                ]);
                let facade = MarkedData { data, is_secret: it.metadata.is_secret };
                let contents = Stack::new(self, &template, parent, values, Some(facade)).lower()?;
                if let Some(output) = contents.outputs.get("OS::stack_id") {
                    block.reference = output.value.clone();
                }
                AttributeSource::Template(contents)
            }
        };
        let members: Option<&Members> = match &inside {
            AttributeSource::Template(contents) => Some(&contents.members),
            AttributeSource::Group { members, .. } => Some(members),
            _ => None,
        };
        block.needs.extend(members.into_iter().flatten().map(|(_, member)| member.block.clone()));
        Ok(inside)
    }
}

/// Replaces each value that is the first of one of the pairs by its second.
fn exchange(data: &Data, pairs: &Data) -> Data {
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

//! Resources that hold others. The nested templates are here, and the groups in their own modules.

use orogen_syntax::Diagnostics;
use orogen_yaml::Dialect;
use sha2::{Digest, Sha256};

use super::attribute::AttributeSource;
use super::declaration::Declaration;
use super::resource::Parent;
use super::stack::Stack;
use super::{Block, Lowering, MarkedData, inputs, read_template};
use crate::data::{Data, Map};
use crate::definition::shown;
use crate::record::NestedIdentity;
use crate::resource_type::Container;
use crate::types::{self, REMOTE_STACK};

impl Lowering<'_> {
    pub(super) fn container(
        &self,
        container: Container,
        outer: &Parent,
        it: &Declaration,
        type_name: &str,
        block: &mut Block,
    ) -> Result<AttributeSource, Diagnostics> {
        let identity = self.identity(outer, it, block);
        let NestedIdentity { name, id } = block.nested.insert(identity).clone();
        let parent = Parent {
            path: block.path.clone(),
            stack_name: name,
            stack_id: id,
            region: outer.region.clone(),
            needs: it.needs.clone(),
            policy: block.policy,
        };
        block.reference = Data::from(parent.stack_id.as_str()).into();
        let (kind, before) =
            (std::mem::replace(&mut block.kind, &types::STACK), self.blocks.borrow().len());
        let inside = match container {
            Container::NestedStack => self.nested_stack(parent, it, type_name, block)?,
            Container::RemoteStack => self.remote_stack(parent, it)?,
            Container::ResourceGroup => self.group(&parent, it)?,
            Container::ResourceChain => self.chain(&parent, it)?,
            Container::ScalingGroup => self.scaling_group(&parent, it)?,
            Container::InstanceGroup => self.instance_group(&parent, it)?,
            Container::DeploymentGroup(member) => {
                self.deployment_group(&parent, it, kind, member)?
            }
        };
        let blocks = self.blocks.borrow();
        let members =
            blocks[before..].iter().filter(|(_, it)| it.path.len() == block.path.len() + 1);
        block.needs.extend(members.map(|(name, _)| name.clone()));
        Ok(inside)
    }

    /// A nested stack has no record of its own, so its name and id follow from its place, unless Heat gave it others.
    fn identity(&self, outer: &Parent, it: &Declaration, block: &Block) -> NestedIdentity {
        let listed = self.listed.get(block.path.join("/").as_str());
        if let Some(identity) = listed.and_then(|entry| entry.nested.clone()) {
            return identity;
        }
        let digest = Sha256::digest(format!("{}/{}", outer.stack_id, it.name));
        let id = uuid::Builder::from_random_bytes(std::array::from_fn(|index| digest[index]));
        let name = format!("{}-{}-{}", outer.stack_name, it.name, types::suffix(&digest));
        NestedIdentity { name, id: id.into_uuid().to_string() }
    }

    fn nested_stack(
        &self,
        parent: Parent,
        it: &Declaration,
        path: &str,
        block: &mut Block,
    ) -> Result<AttributeSource, Diagnostics> {
        let template = self.template(path, it.type_span)?;
        let region = parent.region.as_deref();
        let values = inputs::of_nested(self, region, &template, &it.arguments, it.span)?;
        let or_empty = |data: &Data| if data.is_null() { Map::new().into() } else { data.clone() };
        let data = Data::map([
            ("metadata", or_empty(&it.metadata.data)),
            ("deletion_policy", it.policy.unwrap_or_default().0.to_string().into()),
            ("update_policy", or_empty(&it.update_policy.clone().unwrap_or_default().0)),
        ]);
        let facade = MarkedData { data, is_secret: it.metadata.is_secret };
        let contents = Stack::new(self, &template, parent, values, Some(facade)).lower()?;
        if let Some(output) = contents.outputs.get("OS::stack_id") {
            block.reference = output.value.clone();
        }
        Ok(AttributeSource::Template(contents))
    }

    fn remote_stack(
        &self,
        mut parent: Parent,
        it: &Declaration,
    ) -> Result<AttributeSource, Diagnostics> {
        let properties = it.properties(&REMOTE_STACK)?;
        let decide = |name| self.decide(properties.get(name), it.locate(&[name]));
        let (text, context) = (decide("template")?, decide("context")?);
        let mut given = Declaration {
            written: it.written.as_ref().and_then(|it| it.get("parameters")).cloned(),
            span: it.span,
            ..Declaration::default()
        };
        let data = properties.get("parameters").clone();
        given.take_arguments(self, MarkedData { data, is_secret: it.is_secret() })?;
        let Some(text) = text.as_str().filter(|_| !given.is_vague) else {
            return Ok(AttributeSource::Unknown);
        };
        // The files that it names are beside its own, if it came from one.
        let template = match self.files.path_of(text) {
            Some(path) => self.template(&path, it.span)?,
            None => {
                let (path, sources) =
                    (format!("{}#{}", shown(&it.file), it.name), self.request.sources);
                let root =
                    orogen_yaml::parse_file(sources, &path, text.as_bytes(), Dialect::LibYaml);
                if it.arguments.iter().any(|it| it.name == "template" && it.is_secret) {
                    let span =
                        root.as_ref().map_or_else(|error| error.span, |root| Some(root.span));
                    span.into_iter().for_each(|span| sources.conceal(span));
                }
                read_template(&path, &root?, self.request)?.into()
            }
        };
        let region = context.get("region_name").as_str().filter(|it| !it.is_empty());
        parent.region = region.map(str::to_owned).or(parent.region);
        let region = parent.region.as_deref();
        let values = inputs::of_nested(self, region, &template, &given.arguments, it.span)?;
        let name = parent.stack_name.clone();
        let contents = Stack::new(self, &template, parent, values, None).lower()?;
        Ok(AttributeSource::RemoteStack { name, outputs: contents.outputs })
    }
}

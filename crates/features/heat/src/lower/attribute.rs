//! What a lowered resource offers to `get_resource` and `get_attr`.

use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;
use orogen_syntax::{Diagnostic, Span};

use self::AttributeSource::*;
use super::MarkedData;
use super::stack::{Contents, Output};
use crate::codes;
use crate::data::{Data, Field, Text};
use crate::functions::{Indexes, follow};
use crate::resource_type::{OUTPUTS, ResourceType};
use crate::template::{choices, invalid};
use crate::types::REMOTE_STACK;
use crate::types::groups::{GROUP, INSTANCE_GROUP, SCALING_GROUP};
use crate::types::software::DEPLOYMENT_GROUP;

/// A lowered resource, as `get_resource` and `get_attr` see it.
pub(super) struct Resource {
    pub block: Text,
    pub reference: MarkedData,
    /// Whether a secret went into it, and so may come out.
    pub is_secret: bool,
    pub inside: AttributeSource,
}

pub(super) type Members = IndexMap<Text, Rc<Resource>>;

/// Where the attributes of a lowered resource come from.
pub(super) enum AttributeSource {
    /// Its attributes are those of the object that the engine makes.
    Object(&'static ResourceType),
    /// It has one attribute, which follows from its properties.
    Derived(&'static ResourceType, Data),
    /// As an object, with the outputs of its config besides. Their names may not be known.
    Deployment(&'static ResourceType, Option<Vec<Text>>),
    Nothing,
    /// What it is made of is not known, which happens only while guessing.
    Unknown,
    Template(Contents),
    RemoteStack {
        name: String,
        outputs: IndexMap<Text, Output>,
    },
    Group {
        members: Members,
        removed: Vec<String>,
    },
    ScalingGroup(Members),
    InstanceGroup(Members),
    Deployments(Members),
}

impl Resource {
    fn names(&self) -> Vec<&str> {
        let kind = match &self.inside {
            Nothing | Unknown => return Vec::new(),
            Template(contents) => return contents.outputs.keys().map(Text::as_str).collect(),
            Deployment(kind, outputs) => {
                let own = kind.attributes.iter().copied().filter(|name| *name != OUTPUTS);
                return own.chain(outputs.iter().flatten().map(Text::as_str)).collect();
            }
            Object(kind) | Derived(kind, _) => *kind,
            RemoteStack { .. } => &REMOTE_STACK,
            Group { .. } => &GROUP,
            ScalingGroup(_) => &SCALING_GROUP,
            InstanceGroup(_) => &INSTANCE_GROUP,
            Deployments(_) => &DEPLOYMENT_GROUP,
        };
        kind.attributes.to_vec()
    }

    pub fn all_attributes(&self, span: Span) -> MarkedData {
        if matches!(self.inside, Unknown) {
            return Data::unknown().into();
        }
        // These two need the name of the members' attribute.
        let needs_path =
            |name: &&str| matches!(self.inside, ScalingGroup(_)) && name.starts_with("outputs");
        let names = self.names().into_iter().filter(|name| !needs_path(name));
        gather(names.map(|name| (name.into(), self.of_member(name, &[], span))), true)
    }

    /// Inside another resource, a wrong name fails only what uses it.
    fn of_member(&self, name: &str, path: &[Data], span: Span) -> MarkedData {
        self.attribute(name, path, span).unwrap_or_else(|error| Data::failed(error).into())
    }

    pub fn attribute(
        &self,
        name: &str,
        path: &[Data],
        span: Span,
    ) -> Result<MarkedData, Diagnostic> {
        let own = |data, is_secret| MarkedData { data, is_secret };
        let failed = |code, detail: &str| Data::failed(invalid(code, detail, span)).into();
        let read = |kind: &ResourceType, name: &str| {
            let data = Data::read(&self.block, Field::Attribute(name.into()));
            own(data, self.is_secret || kind.has_secret_attributes)
        };
        let each = |members: &Members, path: &[Data], is_map| {
            gather(members.iter().map(|(key, it)| (key.clone(), it.reached_by(path, span))), is_map)
        };
        let lacks_path =
            || failed(codes::INVALID_TEMPLATE_FUNCTION, "Add the name of the members' attribute.");
        let whole = match &self.inside {
            Object(kind)
                if let Some((_, cure)) = kind.refused_attributes.iter().find(|it| it.0 == name) =>
            {
                let detail =
                    format!("The attribute {name} of {} is not supported. {cure}.", kind.name);
                return Err(invalid(codes::UNSUPPORTED_IN_TEMPLATE, detail, span));
            }
            Object(kind) if name == "show" || kind.attributes.contains(&name) => read(kind, name),
            Deployment(kind, _) if name != OUTPUTS && kind.attributes.contains(&name) => {
                read(kind, name)
            }
            Deployment(_, Some(outputs)) if !outputs.iter().any(|it| it == name) => {
                let hint = choices(name, self.names());
                failed(
                    codes::UNKNOWN_ATTRIBUTE,
                    &format!("The deployment's config has no output {name:?}.{hint}"),
                )
            }
            Deployment(kind, _) => {
                let all = read(kind, OUTPUTS);
                own(follow(&all.data, &[name.into()], Indexes::Numbers, span), all.is_secret)
            }
            Derived(kind, value) if kind.attributes.contains(&name) => {
                own(value.clone(), self.is_secret)
            }
            Template(contents) if let Some(output) = contents.outputs.get(name) => {
                output.value.clone()
            }
            Template(Contents { members, .. }) | Group { members, .. } | ScalingGroup(members)
                if let Some(rest) = name.strip_prefix("resource.") =>
            {
                let (member, attribute) =
                    rest.split_once('.').map_or((rest, None), |(a, b)| (a, Some(b)));
                let path: Vec<_> =
                    attribute.map(Data::from).into_iter().chain(path.iter().cloned()).collect();
                let by_place = || members.get_index(member.parse().ok()?).map(|(_, it)| it);
                let found = if matches!(self.inside, ScalingGroup(_)) {
                    by_place()
                } else {
                    members.get(member)
                };
                return Ok(match found {
                    Some(member) => member.reached_by(&path, span),
                    None => {
                        failed(codes::UNKNOWN_MEMBER, &format!("There is no member {member:?}."))
                    }
                });
            }
            Nothing => MarkedData::default(),
            Unknown => Data::unknown().into(),
            _ if name == "show" => MarkedData::default(),
            Group { members, .. } | ScalingGroup(members)
                if matches!(name, "refs" | "refs_map") =>
            {
                each(members, &[], name == "refs_map")
            }
            Group { members, removed } => match name {
                "removed_rsrc_list" => {
                    Data::list(removed.iter().map(|it| it.as_str().into())).into()
                }
                "attributes" if path.is_empty() => lacks_path(),
                "attributes" => return Ok(each(members, path, true)),
                _ => return Ok(each(members, &[&[name.into()], path].concat(), false)),
            },
            ScalingGroup(members) if name == "current_size" => {
                Data::Int(members.len() as i128).into()
            }
            ScalingGroup(members) if matches!(name, "outputs" | "outputs_list") => {
                return Ok(if path.is_empty() {
                    lacks_path()
                } else {
                    each(members, path, name == "outputs")
                });
            }
            InstanceGroup(members) if name == "InstanceList" => {
                let all = each(members, &["first_address".into()], false);
                let join =
                    |all: &Data| Ok(all.items().iter().map(Data::to_python).join(",").into());
                own(all.data.then(codes::INVALID_TEMPLATE_FUNCTION, span, join), all.is_secret)
            }
            Deployments(members) => {
                let is_plural = DEPLOYMENT_GROUP.attributes.contains(&name);
                each(members, &[name[..name.len() - usize::from(is_plural)].into()], true)
            }
            RemoteStack { name: stack, .. } if name == "stack_name" => {
                Data::from(stack.as_str()).into()
            }
            RemoteStack { outputs, .. } if name == "outputs" => {
                // One output that fails, or that is secret, says nothing of the others.
                let wanted = path.first().and_then(Data::as_str);
                let outputs = outputs.iter().filter(|(key, _)| wanted.is_none_or(|it| *key == it));
                gather(outputs.map(|(key, it)| (key.clone(), it.value.clone())), true)
            }
            _ => {
                let hint = choices(name, self.names());
                let detail = format!("This resource has no attribute {name:?}.{hint}");
                return Err(invalid(codes::UNKNOWN_ATTRIBUTE, detail, span));
            }
        };
        Ok(own(follow(&whole.data, path, Indexes::Numbers, span), whole.is_secret))
    }

    /// Gives its id for an empty path, and otherwise the attribute that the path starts with.
    fn reached_by(&self, path: &[Data], span: Span) -> MarkedData {
        match path.split_first() {
            None => self.reference.clone(),
            Some((name, path)) => self.of_member(&name.to_python(), path, span),
        }
    }
}

fn gather(parts: impl Iterator<Item = (Text, MarkedData)>, is_map: bool) -> MarkedData {
    let parts: Vec<_> = parts.collect();
    let is_secret = parts.iter().any(|(_, part)| part.is_secret);
    let parts = parts.into_iter().map(|(key, part)| (key, part.data));
    let data = if is_map { Data::map(parts) } else { parts.map(|(_, data)| data).collect() };
    MarkedData { data, is_secret }
}

//! What a lowered resource offers to `get_resource` and `get_attr`.

use std::rc::Rc;

use indexmap::IndexMap;
use orogen_syntax::{Diagnostic, Span};

use super::Traced;
use super::evaluate::at_path;
use super::stack::Contents;
use crate::codes;
use crate::data::{Data, Field, Text};
use crate::functions::Indexes;
use crate::resource_type::ResourceType;
use crate::template::{choices, invalid};

/// A lowered resource, as `get_resource` and `get_attr` see it.
pub(super) struct Resource {
    pub block: Text,
    pub reference: Traced,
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
    Nothing,
    Template(Contents),
    Group {
        members: Members,
        removed: Vec<String>,
    },
}

impl Resource {
    fn names(&self) -> Vec<&str> {
        match &self.inside {
            AttributeSource::Object(kind) | AttributeSource::Derived(kind, _) => {
                kind.attributes.to_vec()
            }
            AttributeSource::Nothing => Vec::new(),
            AttributeSource::Template(contents) => {
                contents.outputs.keys().map(Text::as_str).collect()
            }
            AttributeSource::Group { .. } => vec!["refs", "refs_map", "removed_rsrc_list"],
        }
    }

    pub fn all_attributes(&self, span: Span) -> Traced {
        gather(
            self.names().into_iter().map(|name| (name.into(), self.of_member(name, &[], span))),
            true,
        )
    }

    /// Inside another resource, a wrong name fails only what uses it.
    fn of_member(&self, name: &str, path: &[Data], span: Span) -> Traced {
        self.attribute(name, path, span).unwrap_or_else(|error| Data::failed(error).into())
    }

    pub fn attribute(&self, name: &str, path: &[Data], span: Span) -> Result<Traced, Diagnostic> {
        let mut is_secret = false;
        let whole = match &self.inside {
            AttributeSource::Object(kind) if name == "show" || kind.attributes.contains(&name) => {
                is_secret = self.is_secret || kind.has_secret_attributes;
                Data::read(&self.block, Field::Attribute(name.into()))
            }
            AttributeSource::Derived(kind, value) if kind.attributes.contains(&name) => {
                is_secret = self.is_secret;
                value.clone()
            }
            AttributeSource::Template(contents)
                if let Some(output) = contents.outputs.get(name) =>
            {
                is_secret = output.value.is_secret;
                output.value.data.clone()
            }
            AttributeSource::Template(Contents { members, .. })
            | AttributeSource::Group { members, .. }
                if let Some(rest) = name.strip_prefix("resource.") =>
            {
                let (member, attribute) =
                    rest.split_once('.').map_or((rest, None), |(a, b)| (a, Some(b)));
                let path: Vec<_> =
                    attribute.map(Data::from).into_iter().chain(path.iter().cloned()).collect();
                return Ok(members.get(member).map_or_else(
                    || {
                        Data::failed(invalid(
                            codes::UNKNOWN_MEMBER,
                            format!("There is no member {member:?}."),
                            span,
                        ))
                        .into()
                    },
                    |member| member.reached_by(&path, span),
                ));
            }
            AttributeSource::Nothing => Data::Null,
            _ if name == "show" => Data::Null,
            AttributeSource::Group { members, removed } => {
                let each = |path: &[Data], is_map| {
                    gather(
                        members.iter().map(|(key, it)| (key.clone(), it.reached_by(path, span))),
                        is_map,
                    )
                };
                match name {
                    "refs" | "refs_map" => {
                        let ids = each(&[], name == "refs_map");
                        is_secret = ids.is_secret;
                        ids.data
                    }
                    "removed_rsrc_list" => Data::list(removed.iter().map(|it| it.as_str().into())),
                    "attributes" if path.is_empty() => Data::failed(invalid(
                        codes::INVALID_TEMPLATE_FUNCTION,
                        "Add the name of the members' attribute.",
                        span,
                    )),
                    "attributes" => return Ok(each(path, true)),
                    _ => return Ok(each(&[&[name.into()], path].concat(), false)),
                }
            }
            _ => {
                let detail = format!(
                    "This resource has no attribute {name:?}.{}",
                    choices(name, self.names())
                );
                return Err(invalid(codes::UNKNOWN_ATTRIBUTE, detail, span));
            }
        };
        Ok(Traced { data: at_path(whole, path, Indexes::Numbers, span), is_secret })
    }

    /// Its id for an empty path, and otherwise the attribute that the path starts with.
    fn reached_by(&self, path: &[Data], span: Span) -> Traced {
        match path.split_first() {
            None => self.reference.clone(),
            Some((name, path)) => self.of_member(&name.to_python(), path, span),
        }
    }
}

fn gather(parts: impl Iterator<Item = (Text, Traced)>, is_map: bool) -> Traced {
    let parts: Vec<_> = parts.collect();
    let is_secret = parts.iter().any(|(_, part)| part.is_secret);
    let parts = parts.into_iter().map(|(key, part)| (key, part.data));
    Traced {
        data: if is_map { Data::map(parts) } else { Data::list(parts.map(|(_, data)| data)) },
        is_secret,
    }
}

//! `OS::Heat::ResourceGroup`, `OS::Heat::ResourceChain`, and the groups of deployments.

use std::rc::Rc;

use orogen_syntax::{Diagnostic, Diagnostics};

use super::attribute::{AttributeSource, Members, Resource};
use super::declaration::Declaration;
use super::resource::{MAX_RESOURCES, Parent, too_many};
use super::{Argument, Lowering, MarkedData};
use crate::data::Data;
use crate::functions::substitute;
use crate::resource_type::{Fault, ResourceType};
use crate::types::groups::{CHAIN, GROUP};

impl Lowering<'_> {
    /// Gives a group's properties, with those in `decisive` known unless this is a guess. Of the definition of
    /// its members, only the type must be.
    pub(super) fn group_properties(
        &self,
        group: &Declaration,
        kind: &ResourceType,
        decisive: &[&str],
    ) -> Result<Data, Diagnostic> {
        let mut all = group.properties(kind)?.as_map().cloned().unwrap_or_default();
        let mut undecided = None;
        for (name, value) in all.iter_mut().filter(|(name, _)| decisive.contains(&name.as_str())) {
            let is_definition = matches!(name.as_str(), "resource" | "resource_def");
            if !is_definition || value.is_later() || value.get("type").is_later() {
                // Each is tried, so that one round finds out all.
                match self.decide(value, group.locate(&[name])) {
                    Ok(decided) => *value = decided,
                    Err(error) => undecided = Some(error),
                }
            }
        }
        undecided.map_or(Ok(()), Err)?;
        kind.accept(&all.into()).map_err(|fault| group.fault(kind, &fault))
    }

    /// Gives the size that a property asks for. One that is not known counts as 1.
    pub(super) fn size(
        &self,
        group: &Declaration,
        properties: &Data,
        name: &str,
    ) -> Result<usize, Diagnostic> {
        let size = usize::try_from(properties.get(name).as_integer().unwrap_or(1)).ok();
        size.filter(|it| *it <= MAX_RESOURCES).ok_or_else(|| too_many(group.locate(&[name])))
    }

    /// Lowers one member from `definition`, which is the group's property `key`.
    pub(super) fn defined_member(
        &self,
        parent: &Parent,
        group: &Declaration,
        name: &str,
        key: &str,
        definition: &Data,
    ) -> Result<Rc<Resource>, Diagnostics> {
        let mut member = group.member(name, &definition.get("type").to_python(), &[key, "type"]);
        member.written =
            group.written.as_ref().and_then(|it| it.get(key)?.get("properties")).cloned();
        self.give_properties(&mut member, group, definition.get("properties"))?;
        let data = definition.get("metadata").clone();
        member.metadata = MarkedData { data, is_secret: group.is_secret() };
        self.resource(parent, member)
    }

    /// Lowers the members with these names. As in Heat, the definition must be sound even if there are none.
    pub(super) fn members<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
        member: impl Fn(&str) -> Result<Rc<Resource>, Diagnostics>,
    ) -> Result<Members, Diagnostics> {
        let (mut members, mut waiting) = (Members::new(), None);
        for name in names {
            match member(name) {
                Ok(lowered) => drop(members.insert(name.into(), lowered)),
                // The others may wait for other things, which one round can make together.
                Err(errors)
                    if errors.iter().all(|it| it.is(crate::codes::VALUE_NOT_KNOWN_IN_TIME)) =>
                {
                    waiting = Some(errors);
                }
                Err(errors) => return Err(errors),
            }
        }
        waiting.map_or(Ok(()), Err)?;
        if members.is_empty() {
            self.try_out(|| member("0"))?;
        }
        Ok(members)
    }

    pub(super) fn group(
        &self,
        parent: &Parent,
        group: &Declaration,
    ) -> Result<AttributeSource, Diagnostics> {
        let decisive =
            ["count", "index_var", "removal_policies", "removal_policies_mode", "resource_def"];
        let properties = self.group_properties(group, &GROUP, &decisive)?;
        let definition = properties.get("resource_def");
        let placeholder = properties.get("index_var").as_str().unwrap_or("%index%");
        if placeholder.chars().count() < 3 {
            let fault = Fault::new("index_var", "must have 3 characters or more");
            return Err(group.fault(&GROUP, &fault).into());
        }
        let count = self.size(group, &properties, "count")?;
        if definition.get("type").as_str().is_none() {
            return Ok(AttributeSource::Unknown);
        }
        let member = |name: &str| {
            let own = substitute(definition.get("properties"), placeholder, name, group.span);
            let mut definition = definition.as_map().cloned().unwrap_or_default();
            definition.insert("properties".into(), own);
            self.defined_member(parent, group, name, "resource_def", &definition.into())
        };
        let removed = self.removed_members(parent, &properties);
        let mut indexes = (0..).map(|index: usize| index.to_string());
        let mut free = indexes.by_ref().filter(|name| removed.binary_search(name).is_err());
        let names: Vec<_> = free.by_ref().take(count).collect();
        let members = self.members(names.iter().map(String::as_str), member)?;
        if let Some(spare) = free.next().filter(|_| self.has_spare(parent)) {
            member(&spare)?;
        }
        self.follow_update_policy(parent, group, names.iter().map(String::as_str))?;
        Ok(match properties.get("count").is_later() {
            true => AttributeSource::Unknown,
            false => AttributeSource::Group { members, removed },
        })
    }

    /// A member that was removed once stays removed, so that its name is not used again. The names are sorted.
    fn removed_members(&self, parent: &Parent, properties: &Data) -> Vec<String> {
        let path = parent.path.join("/");
        let earlier = self.request.stack.removed.get(&path).cloned().unwrap_or_default();
        let is_appending = properties.get("removal_policies_mode").as_str() != Some("update");
        let mut removed = if is_appending { earlier.clone() } else { Vec::new() };
        let members: Vec<_> =
            self.listed_in(&path).filter(|(name, _)| !name.contains('/')).collect();
        let policies = properties.get("removal_policies").items().iter();
        for given in policies.flat_map(|it| it.get("resource_list").items()).map(Data::to_python) {
            let member = members.iter().find(|(name, it)| *name == given || it.id == given);
            let member = member.map(|(name, _)| (*name).to_owned());
            removed.extend(
                member.or((self.is_new(&path) || earlier.contains(&given)).then_some(given)),
            );
        }
        removed.sort();
        removed.dedup();
        if !removed.is_empty() && !self.is_trial.get() {
            self.removed.borrow_mut().insert(path, removed.clone());
        }
        removed
    }

    pub(super) fn chain(
        &self,
        parent: &Parent,
        chain: &Declaration,
    ) -> Result<AttributeSource, Diagnostics> {
        let decisive = ["resources", "concurrent"];
        let properties = self.group_properties(chain, &CHAIN, &decisive)?;
        if decisive.iter().any(|name| !properties.get(name).is_known()) {
            return Ok(AttributeSource::Unknown);
        }
        let mut members = Members::new();
        for (index, type_name) in properties.get("resources").items().iter().enumerate() {
            let name = index.to_string();
            let mut member = chain.member(&name, &type_name.to_python(), &["resources", &name]);
            member.written =
                chain.written.as_ref().and_then(|it| it.get("resource_properties")).cloned();
            self.give_properties(&mut member, chain, properties.get("resource_properties"))?;
            if !properties.get("concurrent").is_truthy() {
                member.needs.extend(members.last().map(|(_, last)| last.block.clone()));
            }
            members.insert(name.into(), self.resource(parent, member)?);
        }
        Ok(AttributeSource::Group { members, removed: Vec::new() })
    }

    pub(super) fn deployment_group(
        &self,
        parent: &Parent,
        group: &Declaration,
        kind: &ResourceType,
        member_type: &str,
    ) -> Result<AttributeSource, Diagnostics> {
        let span = group.locate(&["servers"]);
        let servers = self.decide_shape(group.properties(kind)?.get("servers"), span)?;
        if !servers.is_later() && servers.as_map().is_none() {
            return Err(group.fault(kind, &Fault::new("servers", "must be a map")).into());
        }
        let names: Vec<_> =
            servers.as_map().iter().flat_map(|it| it.keys()).map(|it| it.as_str()).collect();
        if names.iter().any(|name| name.contains('/')) {
            return Err(group
                .fault(kind, &Fault::new("servers", "must have no slash in a key"))
                .into());
        }
        let member = |name: &str| {
            let server =
                servers.as_map().and_then(|it| it.get(name)).cloned().unwrap_or_else(Data::unknown);
            let argument = |it: &Argument| match it.name == "servers" {
                true => Argument { name: "server".into(), value: server.clone(), ..it.clone() },
                false => it.clone(),
            };
            let arguments = group.arguments.iter().map(argument).collect();
            let written = group.written.clone();
            self.resource(
                parent,
                Declaration { arguments, written, ..group.member(name, member_type, &[]) },
            )
        };
        let members = self.members(names.iter().copied(), member)?;
        self.follow_update_policy(parent, group, names)?;
        Ok(if servers.is_later() {
            AttributeSource::Unknown
        } else {
            AttributeSource::Deployments(members)
        })
    }

    /// Gives a member its properties. As in Heat, a null property is one that is not given.
    pub(super) fn give_properties(
        &self,
        member: &mut Declaration,
        group: &Declaration,
        properties: &Data,
    ) -> Result<(), Diagnostic> {
        let properties = MarkedData { data: properties.clone(), is_secret: group.is_secret() };
        member.take_arguments(self, properties)?;
        member.arguments.retain(|argument| !argument.value.is_null());
        Ok(())
    }
}

impl Declaration {
    /// Starts the declaration of one of this group's members. `at` leads to where its type is written.
    pub(super) fn member(&self, name: &str, type_name: &str, at: &[&str]) -> Self {
        Self {
            name: name.into(),
            span: self.span,
            file: self.file.clone(),
            type_name: type_name.to_owned(),
            type_span: self.locate(at),
            ..Self::default()
        }
    }
}

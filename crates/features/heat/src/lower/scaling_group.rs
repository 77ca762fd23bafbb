//! `OS::Heat::AutoScalingGroup` and `OS::Heat::InstanceGroup`: groups whose members the stack's record remembers.

use std::collections::HashSet;
use std::rc::Rc;

use orogen_syntax::{Diagnostic, Diagnostics};

use super::attribute::{AttributeSource, Members, Resource};
use super::declaration::Declaration;
use super::resource::Parent;
use super::rollout::SPARE;
use super::{Lowering, Purpose};
use crate::codes;
use crate::data::Data;
use crate::resource_type::Fault;
use crate::scaling::Group;
use crate::template::invalid;
use crate::types::groups::{
    INSTANCE_GROUP, INSTANCE_UPDATE_POLICY, LAUNCH_CONFIGURATION, SCALING_GROUP,
};

impl Lowering<'_> {
    pub(super) fn scaling_group(
        &self,
        parent: &Parent,
        it: &Declaration,
    ) -> Result<AttributeSource, Diagnostics> {
        let decisive: Vec<_> = SCALING_GROUP.properties.iter().map(|it| it.name).collect();
        let properties = self.group_properties(it, &SCALING_GROUP, &decisive)?;
        let definition = properties.get("resource");
        if definition.get("type").as_str().is_none() {
            return Ok(AttributeSource::Unknown);
        }
        let sizes = ["min_size", "max_size", "desired_capacity"].map(|name| properties.get(name));
        let min_size = self.size(it, &properties, "min_size")?;
        let most = sizes[1].as_integer().and_then(|it| usize::try_from(it).ok());
        let desired = (!sizes[2].is_null()).then(|| self.size(it, &properties, "desired_capacity"));
        let group = Group {
            min_size,
            max_size: most.unwrap_or(usize::MAX).max(min_size),
            cooldown: properties.get("cooldown").as_float().unwrap_or_default(),
            ..self.stored_group(parent)
        };
        let member = |name: &str| self.defined_member(parent, it, name, "resource", definition);
        let rule = properties.get("rolling_updates");
        let members = self.remembered_members(parent, group, desired.transpose()?, rule, member)?;
        Ok(match sizes.iter().any(|it| it.is_later()) {
            true => AttributeSource::Unknown,
            false => AttributeSource::ScalingGroup(members),
        })
    }

    pub(super) fn instance_group(
        &self,
        parent: &Parent,
        it: &Declaration,
    ) -> Result<AttributeSource, Diagnostics> {
        let properties = self.group_properties(it, &INSTANCE_GROUP, &["Size"])?;
        let size = self.size(it, &properties, "Size")?;
        let (server, is_secret) = self.launched_server(parent, it, &properties)?;
        let rule = self.rolling_update(it)?;
        let member = |name: &str| {
            let mut member = it.member(name, "OS::Nova::Server", &[]);
            self.give_properties(&mut member, it, &server)?;
            member.arguments.iter_mut().for_each(|argument| argument.is_secret |= is_secret);
            // As in Heat, without a policy a new launch configuration is only for new members.
            member.is_frozen = rule.is_null();
            self.resource(parent, member)
        };
        let group = Group { min_size: 0, max_size: usize::MAX, ..self.stored_group(parent) };
        let members = self.remembered_members(parent, group, Some(size), &rule, member)?;
        Ok(AttributeSource::InstanceGroup(members))
    }

    fn stored_group(&self, parent: &Parent) -> Group {
        self.request.stack.groups.get(&parent.path.join("/")).cloned().unwrap_or_default()
    }

    /// Brings the group to its size, and lowers its members. Without `desired` it keeps the size that it has.
    fn remembered_members(
        &self,
        parent: &Parent,
        mut group: Group,
        desired: Option<usize>,
        rule: &Data,
        member: impl Fn(&str) -> Result<Rc<Resource>, Diagnostics>,
    ) -> Result<Members, Diagnostics> {
        let path = parent.path.join("/");
        let is_kept = self.request.purpose == Purpose::Restore
            && self.request.stack.groups.contains_key(&path);
        if !is_kept {
            let inside = self.listed_in(&path).filter(|(_, entry)| entry.is_unsound());
            let failed: HashSet<_> =
                inside.filter_map(|(rest, _)| rest.split('/').next()).collect();
            group.resize(desired.unwrap_or(group.members.len()), &failed, &parent.stack_id);
        }
        let names = || group.members.iter().map(String::as_str);
        if !self.is_trial.get() {
            self.groups.borrow_mut().insert(path, group.clone());
        }
        let members = self.members(names(), &member)?;
        if self.has_spare(parent) {
            member(SPARE)?;
        }
        if !self.is_unmade(parent) {
            self.roll_out(parent, rule, names());
        }
        Ok(members)
    }

    /// An instance group's policy, in the terms of the other groups.
    fn rolling_update(&self, it: &Declaration) -> Result<Data, Diagnostic> {
        let policy = self.update_policy(it, INSTANCE_UPDATE_POLICY)?;
        let (rule, Some((_, span))) = (policy.get("RollingUpdate"), &it.update_policy) else {
            return Ok(Data::Null);
        };
        if rule.is_null() {
            return Ok(Data::Null);
        }
        let pause =
            rule.get("PauseTime").as_str().unwrap_or("PT0S").parse::<jiff::SignedDuration>();
        let detail = "Write PauseTime as in PT1M30S.";
        let pause = pause.map_err(|_| invalid(codes::INVALID_UPDATE_POLICY, detail, *span))?;
        Ok(Data::map([
            ("max_batch_size", rule.get("MaxBatchSize").clone()),
            ("min_in_service", rule.get("MinInstancesInService").clone()),
            ("pause_time", pause.as_secs_f64().into()),
        ]))
    }

    /// The properties of the server that an instance group's launch configuration describes, and whether they
    /// hold a secret.
    fn launched_server(
        &self,
        parent: &Parent,
        group: &Declaration,
        properties: &Data,
    ) -> Result<(Data, bool), Diagnostic> {
        let (blocks, id) = (self.blocks.borrow(), properties.get("LaunchConfigurationName"));
        let launch =
            id.reads().pop().filter(|_| id.is_id()).and_then(|(name, _)| blocks.get(&name));
        let Some(launch) = launch.filter(|it| *it.kind == LAUNCH_CONFIGURATION) else {
            let clause = "must be the id of an AWS::AutoScaling::LaunchConfiguration of this stack";
            return Err(
                group.fault(&INSTANCE_GROUP, &Fault::new("LaunchConfigurationName", clause))
            );
        };
        let as_map = |pairs: &Data, more: Vec<(&'static str, Data)>| {
            pairs.clone().then(codes::INVALID_PROPERTY, group.span, move |pairs| {
                let pairs = pairs
                    .items()
                    .iter()
                    .map(|it| (it.get("Key").to_python(), it.get("Value").clone()));
                Ok(Data::map(
                    pairs.chain(more.iter().map(|(key, it)| ((*key).to_owned(), it.clone()))),
                ))
            })
        };
        let metering = vec![("metering.groupname", parent.stack_name.as_str().into())];
        let given = |name| launch.properties.get(name).clone();
        let server = Data::map([
            ("flavor", given("InstanceType")),
            ("image", given("ImageId")),
            ("image_update_policy", "REPLACE".into()),
            ("key_name", given("KeyName")),
            ("metadata", as_map(properties.get("Tags"), metering)),
            ("scheduler_hints", as_map(&given("NovaSchedulerHints"), Vec::new())),
            ("security_groups", given("SecurityGroups")),
            ("user_data", given("UserData")),
        ]);
        Ok((server, launch.arguments.iter().any(|it| it.is_secret)))
    }
}

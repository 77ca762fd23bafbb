//! The quotas of a project in Nova, Cinder, Neutron and Octavia. A delete gives the project the defaults back.

use orogen_heat::resource_type::{Fault, Property, ResourceType};
use orogen_heat::{Action, Data, Job, Outcome};
use serde_json::Value;

use crate::api::{Api, found};
use crate::collection::{Collection, link, of};
use crate::driver::{CloudType, observe, take_attributes};
use crate::identity::Service::{self, Compute, LoadBalancer, Network, Volume};
use crate::json::{take, text};

pub static TYPES: &[&dyn CloudType] = &[&CINDER, &NEUTRON, &NOVA, &OCTAVIA];

struct Quota {
    kind: ResourceType,
    /// It has one object for each project, under the project's id.
    collection: Collection<'static>,
}

macro_rules! quota {
    ($name:literal, $collection:expr, [$($limit:literal),* $(,)?]) => {
        Quota {
            kind: ResourceType {
                name: $name,
                check,
                properties: &[
                    Property::text("project").names("keystone.project").required(),
                    $(Property::integer($limit, -1, i64::MAX).updatable()),*
                ],
                ..ResourceType::DEFAULT
            },
            collection: $collection,
        }
    };
}

static CINDER: Quota = quota!(
    "OS::Cinder::Quota",
    of(Volume, "os-quota-sets", "quota_set"),
    ["backup_gigabytes", "backups", "gigabytes", "snapshots", "volumes"]
);

static NEUTRON: Quota = quota!(
    "OS::Neutron::Quota",
    of(Network, "quotas", "quota"),
    [
        "floatingip",
        "network",
        "port",
        "rbac_policy",
        "router",
        "security_group",
        "security_group_rule",
        "subnet",
        "subnetpool"
    ]
);

static NOVA: Quota = quota!(
    "OS::Nova::Quota",
    of(Compute, "os-quota-sets", "quota_set"),
    [
        "cores",
        "fixed_ips",
        "floating_ips",
        "injected_file_content_bytes",
        "injected_file_path_bytes",
        "injected_files",
        "instances",
        "key_pairs",
        "metadata_items",
        "ram",
        "security_group_rules",
        "security_groups",
        "server_group_members",
        "server_groups",
    ]
);

static OCTAVIA: Quota = quota!(
    "OS::Octavia::Quota",
    of(LoadBalancer, "lbaas/quotas", "quota"),
    ["healthmonitor", "listener", "loadbalancer", "member", "pool"]
);

fn check(properties: &Data) -> Result<(), Fault> {
    match properties.as_map().is_some_and(|it| it.len() < 2) {
        true => Err(Fault::here("must have at least one limit")),
        false => Ok(()),
    }
}

impl Quota {
    fn describe(&self, job: &mut Job<'_>, actual: &Value) {
        take_attributes(job, actual);
        for name in self.kind.properties.iter().map(|it| it.name) {
            // Octavia answers with other spellings than it takes.
            let field = name.replace("loadb", "load_b").replace("healthm", "health_m");
            // Nova no longer keeps the limits of what Neutron has taken over, and gives -1 for them.
            let is_kept = self.collection.service != Compute
                || !(name.ends_with("_ips") || name.starts_with("security_group"));
            if let Some(limit) = actual.get(name).or(actual.get(field)).filter(|_| is_kept) {
                observe(job, name, limit);
            }
        }
    }
}

impl CloudType for Quota {
    fn kind(&self) -> &ResourceType {
        &self.kind
    }

    fn service(&self) -> Service {
        self.collection.service
    }

    fn act(&self, api: &Api, action: Action, job: &mut Job<'_>) -> Outcome<()> {
        let (all, mut limits) = (self.collection, job.properties.clone());
        let project = take(&mut limits, "project");
        let actual = match action {
            Action::Create => {
                link(job, text(&project), || all.send_changes(api, text(&project), limits))?
            }
            Action::Update => all.update(api, &job.id, limits)?,
            Action::Read => all.read(api, job)?.unwrap_or_default(),
            Action::Delete if job.id.is_empty() => return Ok(()),
            Action::Delete => return Ok(found(all.at(api, &job.id).delete()).map(drop)?),
        };
        self.describe(job, &actual);
        Ok(())
    }
}

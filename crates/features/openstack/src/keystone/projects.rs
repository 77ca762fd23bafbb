//! `OS::Keystone::Domain` and `OS::Keystone::Project`

use orogen_heat::resource_type::{Property, ResourceType};
use orogen_heat::{Job, Outcome};
use serde_json::json;

use super::*;
use crate::api::Api;
use crate::collection::SECURITY_GROUPS;
use crate::json::text;

pub static DOMAIN: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::Domain",
        properties: &[NAME, DESCRIPTION, ENABLED],
        ..ResourceType::DEFAULT
    },
    collection: DOMAINS,
    name_limit: SHORT_NAME,
    before_delete: disable_if_empty,
    ..REST
};

/// Keystone deletes only a disabled domain, and with it all that the domain holds.
fn disable_if_empty(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if DOMAINS.get(api, &job.id)?.is_none_or(|it| it["enabled"] != true) {
        return Ok(());
    }
    for all in [PROJECTS, USERS, GROUPS] {
        if let Some(left) = all.list(api, &json!({"domain_id": job.id}))?.first() {
            let (noun, cure) =
                (all.noun(), "Disable the domain to delete it with all that it holds");
            return Err(format!("It still holds the {noun} {}. {cure}", left["name"]).into());
        }
    }
    DOMAINS.update(api, &job.id, json!({"enabled": false})).map(drop)
}

pub static PROJECT: Rest = Rest {
    kind: ResourceType {
        name: "OS::Keystone::Project",
        attributes: &["domain_id", "enabled", "is_domain", "name", "parent_id"],
        properties: &[
            NAME,
            DESCRIPTION.default("\"\""),
            IN_DOMAIN,
            ENABLED,
            Property::text("parent").names("keystone.project"),
            Property::texts("tags").default("[]").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: PROJECTS,
    name_limit: SHORT_NAME,
    before_delete: remove_default_group,
    ..REST
};

/// Neutron makes a security group for each project, and does not learn of the project's end.
fn remove_default_group(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if api.endpoint(SECURITY_GROUPS.service).is_err() {
        return Ok(());
    }
    let groups = SECURITY_GROUPS.list(api, &json!({"name": "default", "project_id": job.id}))?;
    groups.iter().try_for_each(|group| SECURITY_GROUPS.remove(api, job, text(&group["id"])))
}

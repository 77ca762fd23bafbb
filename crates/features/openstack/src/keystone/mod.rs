//! `OS::Keystone::` types, and what they share.

mod catalog;
mod people;
mod projects;

use orogen_heat::resource_type::Property;
use serde_json::Value;

use crate::collection::{Collection, of};
use crate::driver::CloudType;
use crate::identity::Service::Identity;
use crate::rest::Rest;

pub static TYPES: &[&dyn CloudType] = &[
    &catalog::ENDPOINT,
    &catalog::REGION,
    &catalog::SERVICE,
    &people::GROUP,
    &people::GROUP_ROLES,
    &people::ROLE,
    &people::USER,
    &people::USER_ROLES,
    &projects::DOMAIN,
    &projects::PROJECT,
];

pub const DOMAINS: Collection = of(Identity, "domains", "domain").undated();
pub const GROUPS: Collection = of(Identity, "groups", "group").undated();
pub const PROJECTS: Collection = of(Identity, "projects", "project").undated();
pub const REGIONS: Collection = of(Identity, "regions", "region").undated();
pub const ROLES: Collection = of(Identity, "roles", "role").undated();
pub const SERVICES: Collection = of(Identity, "services", "service").undated();
pub const USERS: Collection = of(Identity, "users", "user").undated();

/// The base of each declaration.
const REST: Rest = Rest {
    renames: &[
        ("default_project", "default_project_id"),
        ("domain", "domain_id"),
        ("parent", "parent_id"),
        ("parent_region", "parent_region_id"),
        ("region", "region_id"),
        ("service", "service_id"),
    ],
    apart: &["groups", "roles"],
    marks: &["name", "domain_id"],
    cleared: |field, _| match field {
        "password" => None,
        "description" => Some("".into()),
        _ => Some(Value::Null),
    },
    ..Rest::DEFAULT
};

/// The longest name of a domain, a project or a group.
const SHORT_NAME: usize = 64;

const DESCRIPTION: Property = Property::text("description").updatable();
const ENABLED: Property = Property::flag("enabled").default("true").updatable();
const IN_DOMAIN: Property = Property::text("domain")
    .names("keystone.domain")
    .default("\"default\"")
    .affects(&["domain_id"]);
const NAME: Property = Property::text("name").updatable();

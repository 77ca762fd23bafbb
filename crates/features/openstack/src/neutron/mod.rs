//! `OS::Neutron::` types, and what they share.

pub mod floating_ip;
pub mod network;
mod pools;
pub mod port;
mod provider;
mod qos;
pub mod router;
mod routes;
pub mod security;
mod trunk;

use orogen_heat::resource_type::{Property, Sibling, Siblings};
use orogen_heat::{Data, Job, Outcome};
use serde_json::{Value, json};

use crate::api::Api;
use crate::collection::Collection;
use crate::driver::CloudType;
use crate::json::{fields, items, text};
use crate::rest::Rest;

pub static TYPES: &[&dyn CloudType] = &[
    &floating_ip::ASSOCIATION,
    &floating_ip::FLOATING_IP,
    &network::NET,
    &network::SUBNET,
    &pools::ADDRESS_SCOPE,
    &pools::SUBNET_POOL,
    &port::PORT,
    &provider::PROVIDER_NET,
    &provider::RBAC_POLICY,
    &provider::SEGMENT,
    &qos::BANDWIDTH_LIMIT,
    &qos::DSCP_MARKING,
    &qos::MINIMUM_BANDWIDTH,
    &qos::MINIMUM_PACKET_RATE,
    &qos::POLICY,
    &router::GATEWAY,
    &router::INTERFACE,
    &router::ROUTER,
    &routes::ROUTE,
    &routes::ROUTE_SET,
    &security::GROUP,
    &security::RULE,
    &trunk::TRUNK,
];

/// The base of each declaration.
pub const REST: Rest = Rest {
    renames: FIELDS,
    apart: &["tags"],
    shape: |body, _| *body = request(body),
    cleared,
    is_settled,
    finish: set_tags,
    ..Rest::DEFAULT
};

const DESCRIPTION: Property = Property::text("description").updatable();
const SHARED: Property = Property::flag("shared").default("false");
const TENANT: Property = Property::text("tenant_id");
const NAME: Property = Property::text("name").updatable();
const ADMIN_STATE: Property = Property::flag("admin_state_up").default("true").updatable();
const QOS_POLICY: Property =
    Property::text("qos_policy").names("neutron.qos_policy").affects(&["qos_policy_id"]);
const TAGS: Property = Property::texts("tags").updatable();
const VALUE_SPECS: Property = Property::map("value_specs");
const NO_AGENTS: &str = "Agents are not scheduled. Leave that to Neutron";

/// Properties whose fields have other names.
const FIELDS: &[(&str, &str)] = &[
    ("address_scope", "address_scope_id"),
    ("floating_network", "floating_network_id"),
    ("floating_subnet", "subnet_id"),
    ("network", "network_id"),
    ("port", "port_id"),
    ("qos_policy", "qos_policy_id"),
    ("remote_group", "remote_group_id"),
    ("security_group", "security_group_id"),
    ("segment", "segment_id"),
    ("subnet", "subnet_id"),
    ("subnetpool", "subnetpool_id"),
];

fn field_of(property: &str) -> &str {
    FIELDS.iter().find(|(name, _)| *name == property).map_or(property, |(_, field)| field)
}

/// Converts properties, at any depth, to the fields of a request. Those of `value_specs` are added as they are.
pub fn request(properties: &Value) -> Value {
    fn convert(value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(convert).collect(),
            Value::Object(_) => {
                let all = fields(value).into_iter().filter(|(_, value)| !value.is_null());
                all.map(|(key, value)| (field_of(&key).to_owned(), convert(&value))).collect()
            }
            _ => value.clone(),
        }
    }
    let mut own = fields(properties);
    own.remove("tags");
    let added = own.remove("value_specs").unwrap_or_default();
    fields(&convert(&own.into())).into_iter().chain(fields(&added)).collect()
}

/// DOWN is no fault: a port is so until a server has it, and much else on a cloud without agents.
fn is_settled(object: &Value) -> Outcome<bool> {
    match text(&object["status"]) {
        status @ ("ERROR" | "DEGRADED") => Err(format!("It went to the status {status}").into()),
        status => Ok(status != "BUILD"),
    }
}

fn set_tags(api: &Api, job: &mut Job<'_>, all: Collection<'_>, object: &mut Value) -> Outcome<()> {
    let tags = items(&job.properties["tags"]);
    if tags != items(&job.previous["tags"]) {
        all.at(api, &job.id).at("tags").put(json!({"tags": tags}))?;
        object["tags"] = tags.into();
    }
    Ok(())
}

/// What undoes a field that the template no longer has. `None` leaves it as it is.
fn cleared(field: &str, old: &Value) -> Option<Value> {
    match (field, old) {
        ("allocation_pools" | "fixed_ips" | "security_groups", _) => None,
        (_, Value::Array(_)) => Some(json!([])),
        ("external_gateway_info", _) => Some(json!({})),
        ("address_scope_id" | "port_id" | "qos_policy_id", _) => Some(Value::Null),
        ("description" | "device_id" | "device_owner" | "dns_domain" | "dns_name", _) => {
            Some("".into())
        }
        ("binding:vnic_type", _) => Some("normal".into()),
        _ => None,
    }
}

/// Whether `other` is a subnet of this network, which may be given by its name.
pub fn is_subnet_of(network: &Data, other: Sibling<'_>, all: &dyn Siblings) -> bool {
    let parent = other.properties.get("network");
    let name_of = |id| all.named_by(id).map(|it| it.properties.get("name"));
    *other.kind == network::SUBNET.kind
        && !network.is_null()
        && (parent == network
            || name_of(parent) == Some(network)
            || name_of(network) == Some(parent))
}

/// Whether `other` is a router, its interface or its gateway. A floating address reaches a port only through
/// one, which must also outlive it.
pub fn is_route(other: Sibling<'_>) -> bool {
    [&router::ROUTER.kind, &router::INTERFACE.kind, &router::GATEWAY.kind].contains(&other.kind)
}

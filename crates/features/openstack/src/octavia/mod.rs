//! `OS::Octavia::` types. They also answer to their `OS::Neutron::LBaaS::` names, since Octavia took over that API.

mod balancer;
mod l7;
mod pool;

use orogen_heat::Outcome;
use orogen_heat::resource_type::Property;
use serde_json::Value;

use crate::api::{Api, Failure};
use crate::collection::{Collection, of};
use crate::driver::CloudType;
use crate::identity::Service::LoadBalancer;
use crate::json::{fields, has_field, text};
use crate::rest::Rest;

pub static TYPES: &[&dyn CloudType] = &[
    &balancer::BALANCER,
    &balancer::FLAVOR,
    &balancer::FLAVOR_PROFILE,
    &balancer::LISTENER,
    &l7::POLICY,
    &l7::RULE,
    &pool::MEMBER,
    &pool::MONITOR,
    &pool::POOL,
];

pub const BALANCERS: Collection = of(LoadBalancer, "lbaas/loadbalancers", "loadbalancer");
pub const FLAVORS: Collection = of(LoadBalancer, "lbaas/flavors", "flavor").undated();
pub const FLAVOR_PROFILES: Collection =
    of(LoadBalancer, "lbaas/flavorprofiles", "flavorprofile").undated();
pub const LISTENERS: Collection = of(LoadBalancer, "lbaas/listeners", "listener");
pub const POLICIES: Collection = of(LoadBalancer, "lbaas/l7policies", "l7policy");
pub const POOLS: Collection = of(LoadBalancer, "lbaas/pools", "pool");

/// The base of each declaration.
const REST: Rest = Rest {
    renames: &[
        ("default_pool", "default_pool_id"),
        ("flavor", "flavor_id"),
        ("flavor_profile", "flavor_profile_id"),
        ("listener", "listener_id"),
        ("loadbalancer", "loadbalancer_id"),
        ("pool", "pool_id"),
        ("redirect_pool", "redirect_pool_id"),
        ("subnet", "subnet_id"),
        ("tenant_id", "project_id"),
        ("vip_subnet", "vip_subnet_id"),
    ],
    // Templates pass an empty string for what they leave out, and Octavia would take it for a value.
    shape: |body, _| {
        let is_meant = |(name, value): &(String, Value)| *value != "" || name == "description";
        *body = fields(body).into_iter().filter(is_meant).collect();
    },
    is_settled: |object| match text(&object["provisioning_status"]) {
        "ERROR" => Err("It went to the status ERROR".into()),
        status => Ok(!status.starts_with("PENDING_")),
    },
    lingers: true,
    ..Rest::DEFAULT
};

const ADMIN_STATE: Property = Property::flag("admin_state_up").default("true").updatable();
const DESCRIPTION: Property = Property::text("description").default("\"\"").updatable();
const NAME: Property = Property::text("name").updatable();
const PORT: Property = Property::integer("protocol_port", 1, 65535).required();
const PROTOCOL: Property = Property::text("protocol")
    .one_of(&["TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP"])
    .required();
const TENANT: Property = Property::text("tenant_id");

/// Whether a request gives each of these fields, and with the value that `old` has.
fn shares(old: &Value, request: &Value, names: &[&str]) -> bool {
    names.iter().all(|name| request.get(name).is_some_and(|value| has_field(old, name, value)))
}

/// Whether a request was turned away only because its balancer is being changed. Octavia makes one
/// change at a time, and says the same of a balancer that has failed and will never be free.
pub fn is_busy(api: &Api, failure: &Failure) -> Outcome<bool> {
    let message = &failure.message;
    if failure.status != Some(409)
        || !["immutable", "PENDING_"].iter().any(|it| message.contains(it))
    {
        return Ok(false);
    }
    let named = message.split_once("Load Balancer ").and_then(|(_, rest)| rest.split(' ').next());
    match named {
        Some(id)
            if BALANCERS.get(api, id)?.is_some_and(|it| it["provisioning_status"] == "ERROR") =>
        {
            let cure =
                "Have it failed over, or delete it with `openstack loadbalancer delete --cascade`";
            Err(format!(
                "Its load balancer {id} has the status ERROR, and takes no changes. {cure}"
            )
            .into())
        }
        _ => Ok(true),
    }
}

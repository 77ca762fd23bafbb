//! Pools, their members and their health monitors.

use orogen_heat::Data;
use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape};

use super::*;
use crate::driver::{any_given, forbids, needs, one_of};

const OF_POOL: Property = Property::text("pool").names("octavia.pool").required();
const PERSISTENCE: Shape = Shape::Record(&[
    Property::text("cookie_name"),
    Property::text("type").one_of(&["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"]).required(),
]);

pub static POOL: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::Pool",
        former_name: Some("OS::Neutron::LBaaS::Pool"),
        attributes: &["healthmonitor_id", "listeners", "members"],
        check: check_pool,
        properties: &[
            NAME,
            ADMIN_STATE,
            DESCRIPTION,
            Property::text("lb_algorithm")
                .one_of(&["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"])
                .required()
                .updatable(),
            Property::text("listener").names("octavia.listener"),
            Property::text("loadbalancer").names("octavia.loadbalancer"),
            PROTOCOL,
            Property::new("session_persistence", PERSISTENCE).updatable(),
            Property::flag("tls_enabled").default("false").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: POOLS,
    marks: &["name", "listener_id", "loadbalancer_id"],
    // The service answers with more keys than a template may have.
    unwatched: &["session_persistence"],
    is_in_the_way: Some(|old, new| shares(old, new, &["listener_id"])),
    ..REST
};

fn check_pool(properties: &Data) -> Result<(), Fault> {
    let ends = ["listener", "loadbalancer"];
    if !any_given(properties, &ends) {
        return one_of(properties, &ends, true);
    }
    let persistence = properties.get("session_persistence");
    let checked = match persistence.get("type").as_str() {
        Some("APP_COOKIE") => needs(persistence, "cookie_name", "for APP_COOKIE"),
        Some("SOURCE_IP") => forbids(persistence, "cookie_name", "for SOURCE_IP"),
        _ => Ok(()),
    };
    checked.map_err(|fault| fault.within("session_persistence"))
}

pub static MEMBER: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::PoolMember",
        former_name: Some("OS::Neutron::LBaaS::PoolMember"),
        attributes: &["address", "pool_id"],
        properties: &[
            Property::text("address").format("ip_addr").required(),
            ADMIN_STATE,
            Property::text("monitor_address").format("ip_addr"),
            Property::integer("monitor_port", 1, 65535),
            OF_POOL,
            PORT,
            Property::text("subnet").names("neutron.subnet"),
            Property::texts("tags").updatable(),
            Property::integer("weight", 0, 256).default("1").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: of(LoadBalancer, "lbaas/pools/{}/members", "member"),
    parent: Some("pool"),
    marks: &["address", "protocol_port"],
    is_in_the_way: Some(|old, new| shares(old, new, &["address", "protocol_port"])),
    describe: |_, job, _| {
        job.attributes.insert("pool_id".into(), job.properties["pool"].clone());
        Ok(())
    },
    ..REST
};

const METHODS: &[&str] =
    &["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"];

pub static MONITOR: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::HealthMonitor",
        former_name: Some("OS::Neutron::LBaaS::HealthMonitor"),
        attributes: &["pools"],
        properties: &[
            ADMIN_STATE,
            Property::integer("delay", 0, i64::MAX).required().updatable(),
            Property::text("expected_codes").updatable(),
            Property::text("http_method").one_of(METHODS).updatable(),
            Property::integer("max_retries", 1, 10).required().updatable(),
            OF_POOL,
            TENANT,
            Property::integer("timeout", 0, i64::MAX).required().updatable(),
            Property::text("type")
                .one_of(&["PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"])
                .required(),
            Property::text("url_path").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: of(LoadBalancer, "lbaas/healthmonitors", "healthmonitor"),
    marks: &["pool_id"],
    shape: |body, job| {
        (REST.shape)(body, job);
        // LBaaS ignored these in other monitors, and Octavia refuses them.
        if !text(&body["type"]).starts_with("HTTP") {
            for name in ["expected_codes", "http_method", "url_path"] {
                crate::json::take(body, name);
            }
        }
    },
    is_in_the_way: Some(|old, new| shares(old, new, &["pool_id"])),
    ..REST
};

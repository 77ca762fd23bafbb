//! Load balancers, their listeners and their flavors.

use orogen_heat::resource_type::{Property, ResourceType};

use super::*;
use crate::driver::needs;

pub static BALANCER: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::LoadBalancer",
        former_name: Some("OS::Neutron::LBaaS::LoadBalancer"),
        attributes: &["flavor_id", "pools", "vip_address", "vip_port_id", "vip_subnet_id"],
        properties: &[
            NAME,
            ADMIN_STATE,
            Property::text("availability_zone"),
            DESCRIPTION,
            Property::text("flavor").names("octavia.flavor"),
            Property::text("provider"),
            TENANT,
            Property::text("vip_address").format("ip_addr"),
            Property::text("vip_subnet").names("neutron.subnet").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: BALANCERS,
    marks: &["name", "vip_subnet_id"],
    ..REST
};

pub static LISTENER: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::Listener",
        former_name: Some("OS::Neutron::LBaaS::Listener"),
        attributes: &["default_pool_id", "loadbalancers"],
        check: |it| match it.get("protocol").as_str() {
            Some("TERMINATED_HTTPS") => {
                needs(it, "default_tls_container_ref", "for TERMINATED_HTTPS")
            }
            _ => Ok(()),
        },
        properties: &[
            NAME,
            ADMIN_STATE,
            Property::texts("allowed_cidrs").format("net_cidr").updatable(),
            Property::integer("connection_limit", -1, i64::MAX).default("-1").updatable(),
            Property::text("default_pool").names("octavia.pool").affects(&["default_pool_id"]),
            Property::text("default_tls_container_ref").updatable(),
            DESCRIPTION,
            Property::text("loadbalancer").names("octavia.loadbalancer").required(),
            PROTOCOL,
            PORT,
            Property::texts("sni_container_refs").updatable(),
            TENANT,
        ],
        ..ResourceType::DEFAULT
    },
    collection: LISTENERS,
    marks: &["name", "loadbalancer_id", "protocol_port"],
    is_in_the_way: Some(|old, new| {
        let has_same_transport = (old["protocol"] == "UDP") == (new["protocol"] == "UDP");
        has_same_transport && shares(old, new, &["loadbalancer_id", "protocol_port"])
    }),
    ..REST
};

pub static FLAVOR: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::Flavor",
        attributes: &["flavor_profile_id"],
        properties: &[
            NAME,
            DESCRIPTION,
            Property::flag("enabled").default("true").updatable(),
            Property::text("flavor_profile").names("octavia.flavorprofile").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: FLAVORS,
    lingers: false,
    ..REST
};

pub static FLAVOR_PROFILE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Octavia::FlavorProfile",
        properties: &[
            NAME,
            Property::text("flavor_data").format("json_string").required().updatable(),
            Property::text("provider_name").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: FLAVOR_PROFILES,
    lingers: false,
    ..REST
};

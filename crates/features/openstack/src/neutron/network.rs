//! `OS::Neutron::Net` and `OS::Neutron::Subnet`

use orogen_heat::Data;
use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape};
use serde_json::Value;

use super::{ADMIN_STATE, NAME, NO_AGENTS, QOS_POLICY, Resource, TAGS, VALUE_SPECS, named_request};
use crate::collection::{NETWORKS, SUBNETS};
use crate::driver::{Driver, is_given, one_of, remove};

const NETWORK: Resource = Resource {
    collection: NETWORKS,
    request: named_request,
    watched: &[
        "name",
        "admin_state_up",
        "shared",
        "port_security_enabled",
        "qos_policy",
        "dns_domain",
        "tags",
    ],
};

pub static NET: Driver = Driver {
    kind: ResourceType {
        attributes: &[
            "admin_state_up",
            "l2_adjacency",
            "mtu",
            "name",
            "port_security_enabled",
            "qos_policy_id",
            "segments",
            "status",
            "subnets",
            "tenant_id",
        ],
        ..ResourceType::new(
            "OS::Neutron::Net",
            &[
                NAME,
                ADMIN_STATE,
                Property::texts("availability_zone_hints"),
                Property::refused("dhcp_agent_ids", NO_AGENTS),
                Property::text("dns_domain").format("dns_domain").updatable(),
                Property::flag("port_security_enabled").updatable(),
                QOS_POLICY,
                Property::flag("shared").default("false").updatable(),
                TAGS,
                Property::text("tenant_id"),
                VALUE_SPECS.affects(&["mtu"]),
            ],
        )
    },
    collection: NETWORKS,
    create: |api, job| NETWORK.create(api, job, &["name"]).map(drop),
    read: |api, job| NETWORK.read(api, job).map(drop),
    update: |api, job| NETWORK.update(api, job).map(drop),
    delete: |api, job| remove(NETWORKS, api, job),
};

const POOL: Shape = Shape::Record(&[
    Property::text("start").format("ip_addr").required(),
    Property::text("end").format("ip_addr").required(),
]);
const ROUTE: Shape = Shape::Record(&[
    Property::text("destination").format("net_cidr").required(),
    Property::text("nexthop").format("ip_addr").required(),
]);
const IPV6_MODES: &[&str] = &["dhcpv6-stateful", "dhcpv6-stateless", "slaac"];

const RANGE: Resource = Resource {
    collection: SUBNETS,
    request: |properties, job| {
        let mut body = named_request(properties, job);
        if body["gateway_ip"] == "" {
            body["gateway_ip"] = Value::Null;
        }
        body
    },
    watched: &[
        "name",
        "allocation_pools",
        "dns_nameservers",
        "enable_dhcp",
        "gateway_ip",
        "host_routes",
        "tags",
    ],
};

pub static SUBNET: Driver = Driver {
    kind: ResourceType {
        attributes: &[
            "allocation_pools",
            "cidr",
            "dns_nameservers",
            "enable_dhcp",
            "gateway_ip",
            "host_routes",
            "ip_version",
            "name",
            "network_id",
            "tenant_id",
        ],
        check: check_subnet,
        ..ResourceType::new(
            "OS::Neutron::Subnet",
            &[
                NAME,
                Property::new("allocation_pools", Shape::List(&POOL)).updatable(),
                Property::text("cidr").format("net_cidr"),
                Property::texts("dns_nameservers").format("ip_addr").default("[]").updatable(),
                Property::flag("enable_dhcp").default("true").updatable(),
                Property::text("gateway_ip").format("ip_addr").or_blank().updatable(),
                Property::new("host_routes", Shape::List(&ROUTE)).updatable(),
                Property::new("ip_version", Shape::Integer).one_of(&["4", "6"]).default("4"),
                Property::text("ipv6_address_mode").one_of(IPV6_MODES),
                Property::text("ipv6_ra_mode").one_of(IPV6_MODES),
                Property::text("network")
                    .names("neutron.network")
                    .once_called("network_id")
                    .required(),
                Property::integer("prefixlen", 0, 128),
                Property::text("segment").names("neutron.segment").updatable(),
                Property::text("subnetpool").names("neutron.subnetpool"),
                TAGS,
                Property::text("tenant_id"),
                VALUE_SPECS.updatable(),
            ],
        )
    },
    collection: SUBNETS,
    create: |api, job| RANGE.create(api, job, &["name", "network_id"]).map(drop),
    read: |api, job| RANGE.read(api, job).map(drop),
    update: |api, job| RANGE.update(api, job).map(drop),
    delete: |api, job| remove(SUBNETS, api, job),
};

fn check_subnet(properties: &Data) -> Result<(), Fault> {
    one_of(properties, &["subnetpool", "cidr"], true)?;
    one_of(properties, &["cidr", "prefixlen"], false)?;
    let [address, advertised] =
        ["ipv6_address_mode", "ipv6_ra_mode"].map(|name| properties.get(name));
    let is_version = |version: i32| *properties.get("ip_version") == version.into();
    match properties.get("cidr").as_str().map(|cidr| cidr.contains(':')) {
        Some(true) if is_version(4) => {
            return Err(Fault::new("cidr", "is of IPv6. Add `ip_version: 6`"));
        }
        Some(false) if is_version(6) => {
            return Err(Fault::new("cidr", "is of IPv4, but ip_version is 6"));
        }
        _ => {}
    }
    if is_version(4) && (is_given(address) || is_given(advertised)) {
        return Err(Fault::here("have an IPv6 mode, which needs `ip_version: 6`"));
    }
    match (address.as_str(), advertised.as_str()) {
        (Some(a), Some(b)) if a != b => {
            Err(Fault::new("ipv6_ra_mode", "must be the same as ipv6_address_mode"))
        }
        _ => Ok(()),
    }
}

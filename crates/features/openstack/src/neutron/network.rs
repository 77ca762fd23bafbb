//! `OS::Neutron::Net` and `OS::Neutron::Subnet`

use orogen_heat::Data;
use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape};
use serde_json::Value;

use super::{
    ADMIN_STATE, NAME, NO_AGENTS, QOS_POLICY, REST, SHARED, TAGS, TENANT, VALUE_SPECS, request,
};
use crate::collection::{NETWORKS, SUBNETS};
use crate::driver::{is_given, one_of};
use crate::json::take;
use crate::rest::Rest;

pub static NET: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::Net",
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
        properties: &[
            NAME,
            ADMIN_STATE,
            Property::texts("availability_zone_hints"),
            Property::refused("dhcp_agent_ids", NO_AGENTS),
            Property::text("dns_domain").format("dns_domain").updatable(),
            Property::flag("port_security_enabled").updatable(),
            QOS_POLICY,
            SHARED.updatable(),
            TAGS,
            TENANT,
            VALUE_SPECS.affects(&["mtu"]),
        ],
        ..ResourceType::DEFAULT
    },
    collection: NETWORKS,
    ..REST
};

const POOL: Shape = Shape::Record(&[
    Property::text("start").format("ip_addr").required(),
    Property::text("end").format("ip_addr").required(),
]);
pub const ROUTE: Shape = Shape::Record(&[
    Property::text("destination").format("net_cidr").required(),
    Property::text("nexthop").format("ip_addr").required(),
]);
const IPV6_MODES: &[&str] = &["dhcpv6-stateful", "dhcpv6-stateless", "slaac"];

pub static SUBNET: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::Subnet",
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
        properties: &[
            NAME,
            Property::list("allocation_pools", &POOL).updatable(),
            Property::text("cidr").format("net_cidr"),
            Property::texts("dns_nameservers").format("ip_addr").default("[]").updatable(),
            Property::flag("enable_dhcp").default("true").updatable(),
            Property::text("gateway_ip").format("ip_addr_or_auto").or_blank().updatable(),
            Property::list("host_routes", &ROUTE).updatable(),
            Property::new("ip_version", Shape::Integer).one_of(&["4", "6"]).default("4"),
            Property::text("ipv6_address_mode").one_of(IPV6_MODES),
            Property::text("ipv6_ra_mode").one_of(IPV6_MODES),
            Property::text("network").names("neutron.network").once_called("network_id").required(),
            Property::integer("prefixlen", 0, 128),
            Property::text("segment").names("neutron.segment").updatable(),
            Property::text("subnetpool").names("neutron.subnetpool"),
            TAGS,
            TENANT,
            VALUE_SPECS.updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: SUBNETS,
    marks: &["name", "network_id"],
    unwatched: &["segment"],
    shape: |body, _| {
        *body = request(body);
        match body["gateway_ip"].as_str() {
            Some("auto") => drop(take(body, "gateway_ip")),
            Some("") => body["gateway_ip"] = Value::Null,
            _ => {}
        }
    },
    prepare: |_, job| {
        let was_chosen = !job.id.is_empty() && !job.previous["gateway_ip"].is_null();
        match was_chosen && job.has_changed("gateway_ip") && job.properties["gateway_ip"] == "auto"
        {
            true => Err("Neutron chooses a gateway only for a new subnet. Give an address".into()),
            false => Ok(()),
        }
    },
    ..REST
};

fn check_subnet(properties: &Data) -> Result<(), Fault> {
    one_of(properties, &["subnetpool", "cidr"], true)?;
    one_of(properties, &["cidr", "prefixlen"], false)?;
    let [address, advertised] =
        ["ipv6_address_mode", "ipv6_ra_mode"].map(|name| properties.get(name));
    let is_version = |version: i128| *properties.get("ip_version") == version.into();
    let is_ipv6 = properties.get("cidr").as_str().map(|cidr| cidr.contains(':'));
    let modes = address.as_str().zip(advertised.as_str());
    if is_ipv6 == Some(true) && is_version(4) {
        Err(Fault::new("cidr", "is of IPv6. Add `ip_version: 6`"))
    } else if is_ipv6 == Some(false) && is_version(6) {
        Err(Fault::new("cidr", "is of IPv4, but ip_version is 6"))
    } else if is_version(4) && (is_given(address) || is_given(advertised)) {
        Err(Fault::here("have an IPv6 mode, which needs `ip_version: 6`"))
    } else if modes.is_some_and(|(a, b)| a != b) {
        Err(Fault::new("ipv6_ra_mode", "must be the same as ipv6_address_mode"))
    } else {
        Ok(())
    }
}

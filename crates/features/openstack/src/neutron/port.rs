//! The type `OS::Neutron::Port`.

use orogen_heat::resource_type::{Property, ResourceType, Shape};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use super::{ADMIN_STATE, NAME, QOS_POLICY, REST, TAGS, VALUE_SPECS, is_subnet_of};
use crate::api::Api;
use crate::collection::{NETWORKS, PORTS, SECURITY_GROUPS, SUBNETS};
use crate::json::{items, satisfies, take, text};
use crate::rest::Rest;

const FIXED_IP: Shape = Shape::Record(&[
    Property::text("ip_address").format("ip_addr"),
    Property::text("subnet").names("neutron.subnet").once_called("subnet_id"),
]);
const PAIR: Shape = Shape::Record(&[
    Property::text("ip_address").format("ip_or_cidr").required(),
    Property::text("mac_address").format("mac_addr"),
]);
const VNIC_TYPES: &[&str] = &[
    "normal",
    "direct",
    "macvtap",
    "direct-physical",
    "baremetal",
    "virtio-forwarder",
    "smart-nic",
];

const PAIRS: Property = Property::list("allowed_address_pairs", &PAIR).updatable();
const VNIC_TYPE: Property = Property::text("binding:vnic_type").one_of(VNIC_TYPES).updatable();
const MAC_ADDRESS: Property = Property::text("mac_address").format("mac_addr").updatable();
const SECURITY: Property = Property::flag("port_security_enabled").updatable();
const UPLINK_STATUS: Property = Property::flag("propagate_uplink_status").updatable();
const NO_FIXED_IPS: Property = Property::flag("no_fixed_ips").affects(&["fixed_ips", "subnets"]);

/// What a server can say of a port that is made for it.
pub const EXTRA_PROPERTIES: Shape = Shape::Record(&[
    ADMIN_STATE,
    PAIRS,
    VNIC_TYPE,
    MAC_ADDRESS,
    NO_FIXED_IPS,
    SECURITY,
    UPLINK_STATUS,
    QOS_POLICY,
    VALUE_SPECS,
]);

pub static PORT: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::Port",
        attributes: &[
            "admin_state_up",
            "allowed_address_pairs",
            "device_id",
            "device_owner",
            "dns_assignment",
            "fixed_ips",
            "mac_address",
            "name",
            "network",
            "network_id",
            "port_security_enabled",
            "propagate_uplink_status",
            "qos_policy_id",
            "security_groups",
            "status",
            "subnets",
            "tenant_id",
        ],
        hands_over: Some("fixed_ips"),
        follows: Some(|own, other, all| is_subnet_of(own.get("network"), other, all)),
        properties: &[
            NAME,
            ADMIN_STATE,
            PAIRS,
            VNIC_TYPE,
            Property::text("device_id").updatable(),
            Property::text("device_owner").updatable(),
            Property::text("dns_name").format("dns_name").affects(&["dns_assignment"]),
            Property::list("fixed_ips", &FIXED_IP).affects(&["subnets", "dns_assignment"]),
            MAC_ADDRESS,
            Property::text("network").names("neutron.network").once_called("network_id").required(),
            NO_FIXED_IPS,
            SECURITY,
            UPLINK_STATUS,
            QOS_POLICY,
            Property::text("replacement_policy").one_of(&["AUTO"]).updatable(),
            Property::texts("security_groups").names("neutron.security_group").updatable(),
            TAGS,
            VALUE_SPECS.updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: PORTS,
    marks: &["name", "network_id"],
    unwatched: &[
        "binding:vnic_type",
        "device_id",
        "device_owner",
        "dns_name",
        "propagate_uplink_status",
    ],
    shape: |body, _| {
        *body = super::request(body);
        take(body, "replacement_policy");
        // An empty list would ask for no address, and Heat leaves that to no_fixed_ips.
        if items(&body["fixed_ips"]).iter().all(|it| *it == json!({})) {
            take(body, "fixed_ips");
        }
        if take(body, "no_fixed_ips") == true {
            body["fixed_ips"] = json!([]);
        }
    },
    prepare: |api, job| {
        let properties = &job.properties;
        if job.has_changed("security_groups") && properties["security_groups"].is_null() {
            let is_secured = properties["port_security_enabled"] != false;
            let default = is_secured.then(|| SECURITY_GROUPS.find(api, "default")).transpose()?;
            job.properties["security_groups"] = default.into_iter().collect();
        }
        take_addresses(api, job)
    },
    describe: add_attributes,
    ..REST
};

/// A replacement is made while the old port still has the addresses that both ask for.
fn take_addresses(api: &Api, job: &Job<'_>) -> Outcome<()> {
    let asked = items(&job.properties["fixed_ips"]);
    let is_wanted =
        |held: &Value| asked.iter().any(|it| satisfies(&held["ip_address"], &it["ip_address"]));
    for other in &job.others {
        let old = PORTS.get(api, &other.id)?.unwrap_or_default();
        let (wanted, kept): (Vec<_>, Vec<_>) =
            items(&old["fixed_ips"]).iter().partition(|it| is_wanted(it));
        if !wanted.is_empty() && old["network_id"] == job.properties["network"] {
            PORTS.update(api, &other.id, json!({"fixed_ips": kept}))?;
        }
    }
    Ok(())
}

pub fn subnets_of(api: &Api, port: &Value) -> Outcome<Value> {
    let addresses = items(&port["fixed_ips"]).iter();
    addresses.map(|it| SUBNETS.require(api, text(&it["subnet_id"]))).collect()
}

fn add_attributes(api: &Api, job: &mut Job<'_>, port: &Value) -> Outcome<()> {
    if job.wants("subnets") {
        job.attributes.insert("subnets".into(), subnets_of(api, port)?);
    }
    if job.wants("network") {
        job.attributes.insert("network".into(), NETWORKS.require(api, text(&port["network_id"]))?);
    }
    Ok(())
}

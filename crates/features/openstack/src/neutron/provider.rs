//! Networks on the operator's own wires, their segments, and who else may use an object.

use orogen_heat::Data;
use orogen_heat::resource_type::{Fault, Property, ResourceType};

use super::{ADMIN_STATE, DESCRIPTION, NAME, REST, TAGS, TENANT};
use crate::collection::{Collection, NETWORKS, SEGMENTS, of};
use crate::driver::{forbids, needs};
use crate::identity::Service::Network;
use crate::json::{take, text};
use crate::rest::Rest;

const NETWORK_TYPE: Property = Property::text("network_type")
    .one_of(&["local", "vlan", "vxlan", "gre", "geneve", "flat"])
    .required();
const PHYSICAL_NETWORK: Property = Property::text("physical_network");
const SEGMENTATION_ID: Property = Property::integer("segmentation_id", 0, i64::MAX);

fn check_wire(properties: &Data) -> Result<(), Fault> {
    let kind = properties.get("network_type").as_str().unwrap_or_default();
    if matches!(kind, "local" | "flat") {
        forbids(properties, "segmentation_id", &format!("for a {kind} network"))?;
    }
    match kind {
        "local" | "vxlan" | "gre" | "geneve" => {
            forbids(properties, "physical_network", &format!("for a {kind} network"))
        }
        "flat" => needs(properties, "physical_network", "for a flat network"),
        _ => Ok(()),
    }
}

pub static PROVIDER_NET: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::ProviderNet",
        attributes: &["segments", "status", "subnets"],
        check: check_wire,
        properties: &[
            NAME,
            ADMIN_STATE,
            Property::texts("availability_zone_hints").updatable(),
            Property::text("dns_domain").format("dns_domain").updatable(),
            NETWORK_TYPE.updatable(),
            PHYSICAL_NETWORK.updatable(),
            Property::flag("port_security_enabled").updatable(),
            Property::flag("router_external").default("false").updatable(),
            SEGMENTATION_ID.updatable(),
            Property::flag("shared").default("true").updatable(),
            TAGS,
            TENANT,
        ],
        ..ResourceType::DEFAULT
    },
    collection: NETWORKS,
    renames: &[
        ("network_type", "provider:network_type"),
        ("physical_network", "provider:physical_network"),
        ("router_external", "router:external"),
        ("segmentation_id", "provider:segmentation_id"),
    ],
    shape: |body, _| {
        if body["provider:physical_network"] == "" {
            take(body, "provider:physical_network");
        }
    },
    ..REST
};

pub static SEGMENT: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::Segment",
        check: check_wire,
        properties: &[
            NAME,
            DESCRIPTION,
            Property::text("network").names("neutron.network").required(),
            NETWORK_TYPE,
            PHYSICAL_NETWORK,
            SEGMENTATION_ID,
        ],
        ..ResourceType::DEFAULT
    },
    collection: SEGMENTS,
    marks: &["name", "network_id"],
    ..REST
};

pub static RBAC_POLICY: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::RBACPolicy",
        check: |it| match (it.get("action").as_str(), it.get("object_type").as_str()) {
            (Some("access_as_external"), Some(kind)) if kind != "network" => Err(Fault::new(
                "action",
                "must be access_as_shared, unless the object is a network",
            )),
            _ => Ok(()),
        },
        properties: &[
            Property::text("action").one_of(&["access_as_shared", "access_as_external"]).required(),
            Property::text("object_id").required(),
            Property::text("object_type")
                .one_of(&["network", "qos_policy", "security_group", "address_scope", "subnetpool"])
                .required(),
            Property::text("target_tenant").required().updatable(),
            TENANT,
        ],
        ..ResourceType::DEFAULT
    },
    collection: of(Network, "rbac-policies", "rbac_policy").undated(),
    marks: &["object_id", "action", "target_tenant"],
    // Where its object is looked for depends on another property.
    prepare: |api, job| {
        let all =
            Collection::of_constraint(&format!("neutron.{}", text(&job.properties["object_type"])));
        if let Some(all) = all.filter(|_| job.id.is_empty()) {
            job.properties["object_id"] = all.find(api, text(&job.properties["object_id"]))?.into();
        }
        Ok(())
    },
    ..REST
};

//! `OS::Neutron::FloatingIP` and `OS::Neutron::FloatingIPAssociation`

use orogen_heat::resource_type::{Fault, Property, ResourceType};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use super::{REST, VALUE_SPECS, is_route, is_subnet_of};
use crate::api::Api;
use crate::collection::{FLOATING_IPS, link};
use crate::driver::{Driver, is_given, observe};
use crate::json::{present, text};
use crate::rest::Rest;

const PORT: Property = Property::text("port_id").names("neutron.port");
const FIXED_IP: Property = Property::text("fixed_ip_address").format("ip_addr");

pub static FLOATING_IP: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::FloatingIP",
        attributes: &[
            "fixed_ip_address",
            "floating_ip_address",
            "floating_network_id",
            "port_id",
            "router_id",
            "tenant_id",
        ],
        check: |it| match is_given(it.get("fixed_ip_address")) && !is_given(it.get("port_id")) {
            true => Err(Fault::new("fixed_ip_address", "needs a port_id")),
            false => Ok(()),
        },
        hands_over: Some("port_id"),
        follows: Some(|own, other, all| {
            is_subnet_of(own.get("floating_network"), other, all)
                || is_given(own.get("port_id")) && is_route(other)
        }),
        properties: &[
            Property::text("dns_domain").format("dns_domain").updatable(),
            Property::text("dns_name").format("rel_dns_name").updatable(),
            FIXED_IP.updatable(),
            Property::text("floating_ip_address").format("ip_addr"),
            Property::text("floating_network")
                .names("neutron.network")
                .once_called("floating_network_id")
                .required(),
            Property::text("floating_subnet").names("neutron.subnet"),
            PORT.affects(&["fixed_ip_address", "router_id"]),
            VALUE_SPECS,
        ],
        ..ResourceType::DEFAULT
    },
    collection: FLOATING_IPS,
    marks: &["floating_network_id", "port_id", "floating_ip_address"],
    unwatched: &["dns_domain", "dns_name"],
    prepare: |api, job| {
        if job.id.is_empty() {
            // A port's address can have one floating address from each network.
            for other in &job.others {
                release(api, &other.id, &job.properties["port_id"])?;
            }
        } else if job.has_changed("port_id") || job.has_changed("fixed_ip_address") {
            // Neutron takes a port and its address only together.
            FLOATING_IPS.update(api, &job.id, target(&job.properties))?;
            for name in ["port_id", "fixed_ip_address"] {
                job.previous[name] = job.properties[name].clone();
            }
        }
        Ok(())
    },
    ..REST
};

pub static ASSOCIATION: Driver = Driver {
    kind: ResourceType {
        name: "OS::Neutron::FloatingIPAssociation",
        follows: Some(|_, other, _| is_route(other)),
        properties: &[
            FIXED_IP.updatable(),
            Property::text("floatingip_id").names("neutron.floatingip").required().updatable(),
            PORT.required().updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: FLOATING_IPS,
    create: |api, job| {
        let (id, body) =
            (address(&job.properties).to_owned(), json!({"floatingip": target(&job.properties)}));
        link(job, &id, || FLOATING_IPS.at(api, &id).put(body)).map(drop)
    },
    read: read_association,
    update: |api, job| {
        if job.has_changed("floatingip_id") {
            release(api, address(&job.previous), &job.previous["port_id"])?;
        }
        FLOATING_IPS.update(api, address(&job.properties), target(&job.properties)).map(drop)
    },
    delete: |api, job| release(api, address(&job.properties), &job.properties["port_id"]),
};

fn address(association: &Value) -> &str {
    text(&association["floatingip_id"])
}

fn target(properties: &Value) -> Value {
    let mut body = present(json!({"fixed_ip_address": properties["fixed_ip_address"]}));
    body["port_id"] = properties["port_id"].clone();
    body
}

/// Frees an address, unless it has moved on to another port.
pub fn release(api: &Api, id: &str, port: &Value) -> Outcome<()> {
    if !port.is_null() && FLOATING_IPS.get(api, id)?.is_some_and(|it| it["port_id"] == *port) {
        FLOATING_IPS.update(api, id, json!({"port_id": null}))?;
    }
    Ok(())
}

fn read_association(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let id = job.properties["floatingip_id"].as_str().unwrap_or(&job.id);
    let actual = FLOATING_IPS.get(api, id)?.unwrap_or_default();
    let wanted = &job.properties["port_id"];
    job.is_gone = actual["port_id"].is_null() || !wanted.is_null() && actual["port_id"] != *wanted;
    observe(job, "fixed_ip_address", &actual["fixed_ip_address"]);
    Ok(())
}

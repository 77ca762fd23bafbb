//! `OS::Nova::FloatingIP` and its association. Nova once had an API for them, and Neutron now serves both.

use orogen_heat::resource_type::{Property, ResourceType};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use crate::api::Api;
use crate::collection::{FLOATING_IPS, NETWORKS, PORTS, link};
use crate::driver::Driver;
use crate::json::{items, text};
use crate::neutron::{self, is_route};
use crate::rest::Rest;

pub static FLOATING_IP: Rest = Rest {
    kind: ResourceType {
        name: "OS::Nova::FloatingIP",
        attributes: &["ip", "pool"],
        properties: &[Property::text("pool").names("neutron.network")],
        ..ResourceType::DEFAULT
    },
    collection: FLOATING_IPS,
    renames: &[("pool", "floating_network_id")],
    marks: &["floating_network_id"],
    prepare: |api, job| {
        if job.properties["pool"].is_null() {
            job.properties["pool"] = only_external_network(api)?;
        }
        Ok(())
    },
    describe: |_, job, it| {
        let own = [("ip", "floating_ip_address"), ("pool", "floating_network_id")];
        job.attributes.extend(own.map(|(name, field)| (name.into(), it[field].clone())));
        Ok(())
    },
    ..neutron::REST
};

fn only_external_network(api: &Api) -> Outcome<Value> {
    match &NETWORKS.list(api, &json!({"router:external": true}))?[..] {
        [only] => Ok(only["id"].clone()),
        all => {
            Err(format!("The cloud has {} external networks. Name one as the pool", all.len())
                .into())
        }
    }
}

pub static ASSOCIATION: Driver = Driver {
    kind: ResourceType {
        name: "OS::Nova::FloatingIPAssociation",
        follows: Some(|_, other, _| is_route(other)),
        properties: &[
            Property::text("floating_ip").names("neutron.floatingip").required().updatable(),
            Property::text("server_id").names("nova.server").required().updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: FLOATING_IPS,
    create: |api, job| {
        let id = text(&job.properties["floating_ip"]).to_owned();
        let body = json!({"floatingip": target(api, job)?});
        link(job, &id, || FLOATING_IPS.at(api, &id).put(body)).map(drop)
    },
    read: |api, job| {
        job.is_gone = !is_associated(api, &job.properties)?;
        Ok(())
    },
    update: |api, job| {
        let body = target(api, job)?;
        release(api, &job.previous)?;
        FLOATING_IPS.update(api, text(&job.properties["floating_ip"]), body).map(drop)
    },
    delete: |api, job| release(api, &job.properties),
};

/// The server's first port that has an IPv4 address, and that address.
fn target(api: &Api, job: &Job<'_>) -> Outcome<Value> {
    let ports = PORTS.list(api, &json!({"device_id": job.properties["server_id"]}))?;
    let found = ports.iter().find_map(|port| {
        let mut addresses = items(&port["fixed_ips"]).iter().map(|it| text(&it["ip_address"]));
        Some(json!({"port_id": port["id"], "fixed_ip_address": addresses.find(|it| !it.contains(':'))?}))
    });
    found.ok_or_else(|| "The server has no IPv4 address".into())
}

fn is_associated(api: &Api, association: &Value) -> Outcome<bool> {
    let address = FLOATING_IPS.get(api, text(&association["floating_ip"]))?.unwrap_or_default();
    let port = address["port_id"].as_str().map(|id| PORTS.get(api, id)).transpose()?.flatten();
    Ok(port.is_some_and(|it| it["device_id"] == association["server_id"]))
}

/// Frees the address, unless it has moved on to another server.
fn release(api: &Api, association: &Value) -> Outcome<()> {
    if is_associated(api, association)? {
        FLOATING_IPS.update(api, text(&association["floating_ip"]), json!({"port_id": null}))?;
    }
    Ok(())
}

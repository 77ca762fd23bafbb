//! `OS::Neutron::Router`, with its interfaces and its gateway.

use orogen_heat::resource_type::{Property, ResourceType, Shape};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use super::{ADMIN_STATE, NAME, NO_AGENTS, REST, TAGS, TENANT, VALUE_SPECS, is_subnet_of};
use crate::api::{Api, found};
use crate::collection::{PORTS, ROUTERS, link};
use crate::driver::{Driver, one_of};
use crate::json::{items, text};
use crate::rest::Rest;

const EXTERNAL_IP: Shape = Shape::Record(&[
    Property::text("ip_address").format("ip_addr"),
    Property::text("subnet").names("neutron.subnet"),
]);
const GATEWAY_INFO: Shape = Shape::Record(&[
    Property::text("network").names("neutron.network").required(),
    Property::flag("enable_snat"),
    Property::list("external_fixed_ips", &EXTERNAL_IP),
]);

pub static ROUTER: Rest = Rest {
    kind: ResourceType {
        name: "OS::Neutron::Router",
        attributes: &["admin_state_up", "external_gateway_info", "name", "status", "tenant_id"],
        follows: Some(|own, other, all| {
            is_subnet_of(own.get("external_gateway_info").get("network"), other, all)
        }),
        properties: &[
            NAME,
            ADMIN_STATE,
            Property::texts("availability_zone_hints"),
            Property::flag("distributed"),
            Property::new("external_gateway_info", GATEWAY_INFO).updatable(),
            Property::flag("ha"),
            Property::refused("l3_agent_id", NO_AGENTS),
            Property::refused("l3_agent_ids", NO_AGENTS),
            TAGS,
            TENANT,
            VALUE_SPECS.updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: ROUTERS,
    ..REST
};

pub static INTERFACE: Driver = Driver {
    kind: ResourceType {
        name: "OS::Neutron::RouterInterface",
        check: |properties| one_of(properties, &["subnet", "port"], true),
        properties: &[
            Property::text("port").names("neutron.port").once_called("port_id"),
            Property::text("router").names("neutron.router").once_called("router_id").required(),
            Property::text("subnet").names("neutron.subnet").once_called("subnet_id"),
        ],
        ..ResourceType::DEFAULT
    },
    collection: ROUTERS,
    create: |api, job| {
        let key = if job.properties["subnet"].is_null() { "port" } else { "subnet" };
        let id =
            format!("{}:{key}_id={}", text(&job.properties["router"]), text(&job.properties[key]));
        let (router, end) = ends(&id)?;
        // A subnet's gateway address can be on one router only, so the old interface must go first.
        for other in job.others.iter().filter(|other| other.id != id) {
            if ends(&other.id)?.1 == end && key == "subnet" {
                detach(api, &other.id)?;
            }
        }
        link(job, &id, || ROUTERS.at(api, router).at("add_router_interface").put(end)).map(drop)
    },
    read: read_interface,
    update: read_interface,
    delete: |api, job| if job.id.is_empty() { Ok(()) } else { detach(api, &job.id) },
};

pub static GATEWAY: Driver = Driver {
    kind: ResourceType {
        name: "OS::Neutron::RouterGateway",
        follows: Some(|own, other, all| is_subnet_of(own.get("network"), other, all)),
        properties: &[
            Property::text("network").names("neutron.network").once_called("network_id").required(),
            Property::text("router_id").names("neutron.router").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: ROUTERS,
    create: |api, job| {
        let [router, network] =
            ["router_id", "network"].map(|it| text(&job.properties[it]).to_owned());
        let body = json!({"router": {"external_gateway_info": {"network_id": network}}});
        link(job, &format!("{router}:{network}"), || ROUTERS.at(api, &router).put(body)).map(drop)
    },
    read: read_gateway,
    update: read_gateway,
    delete: |api, job| match router_with_gateway(api, &job.id)? {
        Some(router) => ROUTERS.update(api, router, json!({"external_gateway_info": {}})).map(drop),
        None => Ok(()),
    },
};

/// Returns the router of a gateway's id, unless its gateway is no longer on that network.
fn router_with_gateway<'a>(api: &Api, id: &'a str) -> Outcome<Option<&'a str>> {
    let Some((router, network)) = id.split_once(':') else {
        return Ok(None);
    };
    let actual = ROUTERS.get(api, router)?.unwrap_or_default();
    Ok((actual["external_gateway_info"]["network_id"] == network).then_some(router))
}

fn read_gateway(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    job.is_gone = router_with_gateway(api, &job.id)?.is_none();
    Ok(())
}

/// The router, and the request that names the other end.
fn ends(id: &str) -> Outcome<(&str, Value)> {
    let parts = id.split_once(':').and_then(|(router, rest)| Some((router, rest.split_once('=')?)));
    let (router, (key, end)) =
        parts.ok_or("An interface's id is ROUTER:subnet_id=SUBNET or ROUTER:port_id=PORT")?;
    Ok((router, json!({key: end})))
}

fn detach(api: &Api, id: &str) -> Outcome<()> {
    let (router, end) = ends(id)?;
    Ok(found(ROUTERS.at(api, router).at("remove_router_interface").put(end)).map(drop)?)
}

fn read_interface(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let (router, end) = ends(&job.id)?;
    let is_it = |port: &Value| {
        port["id"] == end["port_id"]
            || items(&port["fixed_ips"]).iter().any(|it| it["subnet_id"] == end["subnet_id"])
    };
    job.is_gone = !PORTS.list(api, &json!({"device_id": router}))?.iter().any(is_it);
    Ok(())
}

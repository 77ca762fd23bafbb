//! `OS::Neutron::ExtraRoute` and `OS::Neutron::ExtraRouteSet`, which own some of a router's routes.

use orogen_heat::resource_type::{Property, ResourceType};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use super::{is_route, network};
use crate::api::{Answer, Api, found};
use crate::collection::{ROUTERS, link};
use crate::driver::{Driver, list_changes};
use crate::json::{items, satisfies, text};

pub static ROUTE: Driver = Driver {
    kind: ResourceType {
        name: "OS::Neutron::ExtraRoute",
        follows: Some(|_, other, _| is_route(other)),
        properties: &[
            Property::text("destination").format("net_cidr").required(),
            Property::text("nexthop").format("ip_addr").required(),
            Property::text("router_id").names("neutron.router").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: ROUTERS,
    create: |api, job| {
        let id =
            ["router_id", "destination", "nexthop"].map(|it| text(&job.properties[it])).join(":");
        create(api, job, &id)
    },
    read: read_route,
    update: read_route,
    delete,
};

pub static ROUTE_SET: Driver = Driver {
    kind: ResourceType {
        name: "OS::Neutron::ExtraRouteSet",
        follows: Some(|_, other, _| is_route(other)),
        properties: &[
            Property::text("router").names("neutron.router").required(),
            Property::list("routes", &network::ROUTE).default("[]").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: ROUTERS,
    create: |api, job| create(api, job, &router(job)),
    read: |api, job| {
        let left = own_routes_left(api, job)?;
        job.is_gone = left.is_none();
        job.observed.insert("routes".into(), left.unwrap_or_default().into());
        Ok(())
    },
    update: |api, job| {
        let [added, dropped] = list_changes(job, "routes");
        change(api, &job.id, "add_extraroutes", &added)?;
        Ok(change(api, &job.id, "remove_extraroutes", &dropped).map(drop)?)
    },
    delete,
};

fn router(job: &Job<'_>) -> String {
    text(job.properties.get("router").unwrap_or(&job.properties["router_id"])).to_owned()
}

fn own_routes(job: &Job<'_>) -> Vec<Value> {
    let it = &job.properties;
    let single = || vec![json!({"destination": it["destination"], "nexthop": it["nexthop"]})];
    it["routes"].as_array().cloned().unwrap_or_else(single)
}

/// Returns those of the job's routes that the router has, or `None` if the router is gone.
fn own_routes_left(api: &Api, job: &Job<'_>) -> Outcome<Option<Vec<Value>>> {
    Ok(ROUTERS.get(api, &router(job))?.map(|router| {
        let is_there =
            |route: &Value| items(&router["routes"]).iter().any(|it| satisfies(it, route));
        own_routes(job).into_iter().filter(is_there).collect()
    }))
}

/// Neutron merges these with the other routes itself, so changes at the same time lose none.
fn change(api: &Api, router: &str, action: &str, routes: &[Value]) -> Answer {
    ROUTERS.at(api, router).at(action).put(json!({"router": {"routes": routes}}))
}

fn create(api: &Api, job: &mut Job<'_>, id: &str) -> Outcome<()> {
    // The delete would take it away from whoever made it.
    if let Some(route) = own_routes_left(api, job)?.unwrap_or_default().first() {
        let [destination, next] = ["destination", "nexthop"].map(|it| text(&route[it]));
        return Err(
            format!("The router has the route to {destination} through {next} already").into()
        );
    }
    let (router, routes) = (router(job), own_routes(job));
    link(job, id, || change(api, &router, "add_extraroutes", &routes)).map(drop)
}

fn read_route(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    job.is_gone = own_routes_left(api, job)?.is_none_or(|it| it.is_empty());
    Ok(())
}

fn delete(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if !job.id.is_empty() {
        found(change(api, &router(job), "remove_extraroutes", &own_routes(job)))?;
    }
    Ok(())
}

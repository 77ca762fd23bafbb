//! `OS::Swift::Container`

use itertools::Itertools;
use orogen_heat::resource_type::{Fault, Property, ResourceType};
use orogen_heat::{Data, Job, Outcome};
use reqwest::Method;
use reqwest::header::HeaderName;
use serde_json::{Value, json};

use crate::api::{Api, Call, Failure, Reply, found};
use crate::collection::{Collection, link, of, poll};
use crate::driver::{self, CloudType, Driver, observe};
use crate::identity::Service::ObjectStore;
use crate::json::{Fields, fields, items, string_values, text};

pub static TYPES: &[&dyn CloudType] = &[&CONTAINER];

/// The containers of the project's account.
pub const CONTAINERS: Collection = of(ObjectStore, "", "container");

const ACCOUNT_META: &str = "X-Account-Meta";
const META: &str = "X-Container-Meta";
const ACCESS: [&str; 2] = ["X-Container-Read", "X-Container-Write"];
/// The note of a container that was there before its resource. It is not the stack's to delete.
const FOUND: &str = "was_there";

pub static CONTAINER: Driver = Driver {
    kind: ResourceType {
        name: "OS::Swift::Container",
        attributes: &[
            "BytesUsed",
            "DomainName",
            "HeadContainer",
            "ObjectCount",
            "RootURL",
            "WebsiteURL",
        ],
        id_property: Some("name"),
        check,
        properties: &[
            Property::text("name"),
            Property::flag("PurgeOnDelete").default("false").updatable(),
            // The key of the account's temporary URLs is set here.
            Property::map(ACCOUNT_META).secret().updatable(),
            Property::map(META).affects(&["HeadContainer"]),
            Property::text(ACCESS[0]).affects(&["HeadContainer"]),
            Property::text(ACCESS[1]).affects(&["HeadContainer"]),
        ],
        ..ResourceType::DEFAULT
    },
    collection: CONTAINERS,
    create,
    read,
    update: |api, job| {
        with_changes(api, &job.id, job).raw(Method::POST, &[])?;
        set_account(api, job)?;
        read(api, job)
    },
    delete,
};

fn check(properties: &Data) -> Result<(), Fault> {
    if properties.get("name").as_str().is_some_and(|it| it.contains('/') || it.len() > 256) {
        return Err(Fault::new("name", "must have at most 256 bytes, and no slash"));
    }
    for name in [ACCOUNT_META, META] {
        let mut keys = properties.get(name).as_map().into_iter().flat_map(|it| it.keys());
        if keys.any(|key| HeaderName::from_bytes(key.as_bytes()).is_err()) {
            return Err(Fault::new(name, "has a key that cannot be part of a header's name"));
        }
    }
    Ok(())
}

fn meta_headers(properties: &Value, prefix: &str) -> Fields {
    let all = fields(&string_values(&properties[prefix])).into_iter();
    all.map(|(key, value)| (format!("{prefix}-{key}").to_lowercase(), value)).collect()
}

fn container_headers(properties: &Value) -> Fields {
    let access =
        ACCESS.iter().filter_map(|name| Some((name.to_lowercase(), properties.get(name)?.clone())));
    meta_headers(properties, META).into_iter().chain(access).collect()
}

/// Starts a request with the headers that have changed, and an empty one to remove each that is dropped.
fn with_changes<'a>(api: &'a Api, name: &str, job: &Job<'_>) -> Call<'a> {
    let [old, new] = [&job.previous, &job.properties].map(container_headers);
    let changed = old.keys().chain(new.keys()).unique().filter(|it| old.get(*it) != new.get(*it));
    changed.fold(CONTAINERS.at(api, name), |call, it| call.header(it, new.get(it).map_or("", text)))
}

/// Others may rely on the account's metadata, so a key is set and never removed.
fn set_account(api: &Api, job: &Job<'_>) -> Outcome<()> {
    let headers = meta_headers(&job.properties, ACCOUNT_META);
    if job.has_changed(ACCOUNT_META) && !headers.is_empty() {
        let call = headers
            .iter()
            .fold(api.call(ObjectStore, ""), |call, (name, it)| call.header(name, text(it)));
        call.raw(Method::POST, &[])?;
    }
    Ok(())
}

pub fn head(api: &Api, name: &str) -> Outcome<Option<Reply>> {
    Ok(found(CONTAINERS.at(api, name).raw(Method::HEAD, &[]))?)
}

fn create(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let name = driver::name(&job.properties, job, 255);
    let is_own = job.others.iter().any(|it| it.id == name && !it.notes.contains_key(FOUND));
    if !is_own && head(api, &name)?.is_some() {
        job.notes.insert(FOUND.into(), true.into());
    }
    let call = with_changes(api, &name, job);
    link(job, &name, || call.raw(Method::PUT, &[]))?;
    set_account(api, job)?;
    read(api, job)
}

fn read(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let Some(reply) = head(api, &job.id)? else {
        job.is_gone = true;
        return Ok(());
    };
    let root = api.call(ObjectStore, "").url()?;
    // These differ from one request to the next, or are secret.
    let left_out =
        ["date", "x-trans-id", "x-openstack-request-id", "x-container-meta-temp-url-key"];
    let names = reply.headers.keys().map(HeaderName::as_str);
    let names = names.filter(|name| !left_out.iter().any(|it| name.starts_with(it)));
    let headers: Value = names.map(|name| (name, reply.header(name))).collect();
    job.attributes = fields(&json!({
        "BytesUsed": reply.header("x-container-bytes-used"),
        "DomainName": root.host_str(),
        "HeadContainer": job.wants("HeadContainer").then_some(&headers),
        "ObjectCount": reply.header("x-container-object-count"),
        "RootURL": root.as_str(),
        "WebsiteURL": format!("{root}/{}", job.id),
        "show": job.wants("show").then_some(&headers),
    }));
    // Swift tidies the spaces in a list of readers or writers.
    let tidy = |list: &str| list.replace(' ', "");
    for name in ACCESS {
        let actual = reply.header(name).unwrap_or_default();
        if tidy(actual) != tidy(text(&job.properties[name])) {
            observe(job, name, &actual.into());
        }
    }
    let wanted = string_values(&job.properties[META]);
    let actual = |key: &String| Some((key.clone(), reply.header(&format!("{META}-{key}"))?.into()));
    let actual: Fields = fields(&wanted).keys().filter_map(actual).collect();
    if !crate::json::satisfies(&actual.clone().into(), &wanted) {
        job.observed.insert(META.into(), actual.into());
    }
    Ok(())
}

fn delete(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if job.id.is_empty() || job.notes.contains_key(FOUND) {
        return Ok(());
    }
    remove(api, job, &job.id, job.properties["PurgeOnDelete"] == true)
}

/// Deletes a container, and with `purges` the objects in it.
pub fn remove(api: &Api, job: &Job<'_>, name: &str, purges: bool) -> Outcome<()> {
    let container = CONTAINERS.at(api, name);
    poll(job, || {
        let page = found(container.clone().filter("format", "json").get())?.unwrap_or_default();
        if !items(&page).is_empty() && !purges {
            return Err("It still holds objects. Delete them, or first give its OS::Swift::Container `PurgeOnDelete: true`".into());
        }
        for object in items(&page) {
            job.pause(std::time::Duration::ZERO)?;
            found(container.clone().at(text(&object["name"])).raw(Method::DELETE, &[]))?;
        }
        // A listing has one page of the objects, and may lag behind their deletes.
        match found(container.raw(Method::DELETE, &[])) {
            Err(Failure { status: Some(409), .. }) => Ok(None),
            answer => Ok(answer.map(|_| Some(()))?),
        }
    })
}

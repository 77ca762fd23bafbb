//! `OS::Nova::Server`: its actions.

use orogen_heat::resource_type::UNDER_WAY;
use orogen_heat::{Error, Job, Outcome};
use serde_json::{Value, json};

use super::{interfaces, request, schema};
use crate::api::{Api, found};
use crate::collection::{SERVERS, VOLUMES, poll};
use crate::driver::{Driver, observe, take_attributes};
use crate::json::{edited_metadata, fields, given, items, present, string_values, text};
use crate::signals::channel;

const TASK: &str = "OS-EXT-STS:task_state";

pub static SERVER: Driver =
    Driver { kind: schema::SERVER_TYPE, collection: SERVERS, create, read, update, delete };

fn is_idle(server: &Value) -> bool {
    let busy = ["BUILD", "REBUILD", "RESIZE", "REVERT_RESIZE", "PASSWORD"];
    server[TASK].is_null() && !busy.contains(&text(&server["status"]))
}

fn fault(server: &Value) -> Error {
    let reason = server["fault"]["message"].as_str().unwrap_or("Nova gives no reason");
    format!("It went to the status ERROR: {reason}").into()
}

fn settle(api: &Api, job: &Job<'_>) -> Outcome<Value> {
    SERVERS.wait(api, job, &job.id, |server| match is_idle(server) {
        true if server["status"] == "ERROR" => Err(fault(server)),
        is_idle => Ok(is_idle),
    })
}

fn create(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let devices = ["block_device_mapping", "block_device_mapping_v2"]
        .map(|name| items(&job.properties[name]))
        .concat();
    let volumes =
        devices.iter().filter_map(|it| it["volume_id"].as_str()).map(|id| VOLUMES.require(api, id));
    let shares_a_volume =
        volumes.collect::<Outcome<Vec<_>>>()?.iter().any(|it| it["multiattach"] == true);
    let networks = interfaces::prepare(api, job)?;
    channel::open(api, job)?;
    let (version, body) =
        request::boot(job, &channel::user_data(api, job)?, networks, shares_a_volume);
    SERVERS.since(version).create_with(api, job, body, &["name"])?;
    let mut server = settle(api, job)?;
    if !items(&job.properties["tags"]).is_empty() {
        server["tags"] = set_tags(api, job)?;
    }
    describe(api, job, &server)
}

fn set_tags(api: &Api, job: &Job<'_>) -> Outcome<Value> {
    let tags = items(&job.properties["tags"]);
    SERVERS.at(api, &job.id).at("tags").put(json!({"tags": tags}))?;
    Ok(tags.into())
}

fn describe(api: &Api, job: &mut Job<'_>, server: &Value) -> Outcome<()> {
    take_attributes(job, server);
    let (mut addresses, mut networks) = Default::default();
    if job.wants("addresses") || job.wants("networks") {
        (addresses, networks) = interfaces::addresses(api, job)?;
    }
    let listed = fields(&server["addresses"]);
    let first = listed.values().find_map(|it| it[0]["addr"].as_str());
    job.attributes.extend([
        ("addresses".into(), addresses),
        ("networks".into(), networks),
        ("first_address".into(), first.unwrap_or_default().into()),
        ("instance_name".into(), server["OS-EXT-SRV-ATTR:instance_name"].clone()),
    ]);
    Ok(())
}

fn read(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let Some(server) = SERVERS.read(api, job)? else {
        return Ok(());
    };
    job.is_gone = matches!(text(&server["status"]), "DELETED" | "SOFT_DELETED");
    observe(job, "name", &server["name"]);
    observe(job, "tags", &server["tags"]);
    // One that boots from a volume has no image.
    match &server["image"]["id"] {
        Value::Null => {}
        // A rebuild that has failed leaves the new image's id.
        id if *id != job.properties["image"] && server["status"] == "ERROR" => {
            observe(job, "image", &UNDER_WAY.into())
        }
        id => observe(job, "image", id),
    }
    match text(&server["status"]) {
        "RESIZE" | "VERIFY_RESIZE" if job.properties["flavor_update_policy"] != "REPLACE" => {
            observe(job, "flavor", &UNDER_WAY.into())
        }
        _ => observe(job, "flavor", &server["flavor"]["id"]),
    }
    if server["metadata"] != string_values(&job.properties["metadata"]) {
        job.observed.insert("metadata".into(), server["metadata"].clone());
    }
    interfaces::observe(api, job)?;
    describe(api, job, &server)
}

fn act(api: &Api, job: &Job<'_>, microversion: &'static str, action: Value) -> Outcome<()> {
    Ok(SERVERS.at(api, &job.id).at("action").since(microversion).post(action).map(drop)?)
}

fn update(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let properties = job.properties.clone();
    if job.has_changed("flavor") {
        resize(api, job)?;
    }
    if job.has_changed("name") {
        SERVERS.update(api, &job.id, json!({"name": request::name(job)}))?;
    }
    if job.has_changed("metadata") {
        let actual = SERVERS.require(api, &job.id)?["metadata"].take();
        let metadata = edited_metadata(&actual, &job.previous["metadata"], &properties["metadata"]);
        SERVERS.at(api, &job.id).at("metadata").put(json!({"metadata": metadata}))?;
    }
    if job.has_changed("tags") {
        set_tags(api, job)?;
    }
    let password = given(&properties["admin_pass"]);
    let has_new_user_data =
        job.has_changed("user_data") && properties["user_data_update_policy"] == "REBUILD";
    if job.has_changed("image") || has_new_user_data {
        let image = properties["image"]
            .as_str()
            .ok_or("A rebuild needs an image. Set the update policy to REPLACE")?;
        let keeps_ephemeral = properties["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL";
        let mut rebuild = present(
            json!({"imageRef": image, "adminPass": password, "preserve_ephemeral": keeps_ephemeral}),
        );
        if has_new_user_data {
            rebuild["user_data"] = request::encoded(&channel::user_data(api, job)?);
        }
        act(api, job, if has_new_user_data { "2.57" } else { "2.1" }, json!({"rebuild": rebuild}))?;
        settle(api, job)?;
    } else if job.has_changed("admin_pass") && !password.is_null() {
        act(api, job, "2.1", json!({"changePassword": {"adminPass": password}}))?;
    }
    if job.has_changed("networks") {
        interfaces::update(api, job)?;
    }
    let server = settle(api, job)?;
    describe(api, job, &server)
}

fn resize(api: &Api, job: &Job<'_>) -> Outcome<()> {
    let flavor = &job.properties["flavor"];
    let has_flavor_once_confirmed = || -> Outcome<bool> {
        let mut server = settle(api, job)?;
        if server["status"] == "VERIFY_RESIZE" {
            act(api, job, "2.1", json!({"confirmResize": null}))?;
            SERVERS.wait(api, job, &job.id, |it| Ok(it["status"] != "VERIFY_RESIZE"))?;
            server = settle(api, job)?;
        }
        Ok(server["flavor"]["id"] == *flavor)
    };
    // An earlier run may have been cut short in the middle of one.
    if has_flavor_once_confirmed()? {
        return Ok(());
    }
    act(api, job, "2.1", json!({"resize": {"flavorRef": flavor}}))?;
    let gave_up = "Nova gave up the resize without an error, and the server has its old flavor. \
                   Perhaps no host has room, or the new disk is smaller";
    if has_flavor_once_confirmed()? { Ok(()) } else { Err(gave_up.into()) }
}

fn delete(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if !job.id.is_empty() {
        SERVERS.remove(api, job, &job.id)?;
        poll(job, || match SERVERS.get(api, &job.id)? {
            Some(server) if server["status"] == "ERROR" && server[TASK].is_null() => {
                Err(fault(&server))
            }
            // Where deletes are deferred, the server keeps its ports and volumes until it is reclaimed.
            Some(server) if server["status"] == "SOFT_DELETED" && server[TASK].is_null() => {
                found(SERVERS.at(api, &job.id).at("action").post(json!({"forceDelete": null})))?;
                Ok(None)
            }
            server => Ok(server.is_none_or(|it| it["status"] == "DELETED").then_some(())),
        })?;
    }
    interfaces::remove_own_ports(api, job, &[])?;
    channel::close(api, job)
}

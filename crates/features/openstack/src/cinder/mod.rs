//! `OS::Cinder::Volume` and `OS::Cinder::VolumeAttachment`

mod volume_type;

use itertools::Itertools;
use orogen_heat::resource_type::{Fault, Property, ResourceType};
use orogen_heat::{Data, Job, Outcome};
use serde_json::{Value, json};

use crate::api::{Answer, Api, found};
use crate::collection::{BACKUPS, Collection, SERVERS, VOLUMES, link, poll};
use crate::driver::{
    self, CloudType, Driver, any_given, is_given, observe, one_of, take_attributes,
};
use crate::json::{edited_metadata, fields, given, items, present, satisfies, string_values, text};

pub static TYPES: &[&dyn CloudType] =
    &[&ATTACHMENT, &VOLUME, &volume_type::ENCRYPTION, &volume_type::VOLUME_TYPE];

pub static VOLUME: Driver = Driver {
    kind: ResourceType {
        name: "OS::Cinder::Volume",
        attributes: &[
            "attachments",
            "attachments_list",
            "availability_zone",
            "bootable",
            "created_at",
            "display_description",
            "display_name",
            "encrypted",
            "metadata",
            "metadata_values",
            "multiattach",
            "size",
            "snapshot_id",
            "source_volid",
            "status",
            "volume_type",
        ],
        has_snapshots: true,
        check: check_volume,
        erases: |old, new| {
            let backup = new.get("backup_id");
            (is_given(backup) && backup != old.get("backup_id"))
                .then_some("a backup is restored over the volume, which erases what it holds")
        },
        properties: &[
            Property::text("availability_zone"),
            Property::text("backup_id").names("cinder.backup").updatable(),
            Property::text("description").affects(&["display_description"]),
            Property::text("image").names("glance.image").once_called("imageRef"),
            Property::map("metadata").affects(&["metadata_values"]),
            Property::refused("multiattach", "Choose a volume_type that allows it"),
            Property::text("name").affects(&["display_name"]),
            Property::flag("read_only").affects(&["metadata", "metadata_values"]),
            Property::map("scheduler_hints"),
            Property::integer("size", 1, i64::MAX).updatable(),
            Property::text("snapshot_id").names("cinder.snapshot"),
            Property::text("source_volid").names("cinder.volume"),
            Property::text("volume_type").names("cinder.vtype").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: VOLUMES,
    create: create_volume,
    read: read_volume,
    update: update_volume,
    delete: delete_volume,
};

fn check_volume(properties: &Data) -> Result<(), Fault> {
    one_of(properties, &["backup_id", "image", "snapshot_id", "source_volid"], false)?;
    match any_given(properties, &["size", "backup_id", "snapshot_id", "source_volid"]) {
        true => Ok(()),
        false => {
            Err(Fault::new("size", "is required, unless the volume is a copy. Give it in GiB"))
        }
    }
}

fn is_at_rest(volume: &Value) -> Outcome<bool> {
    match text(&volume["status"]) {
        status if status.starts_with("error") => {
            Err(format!("It went to the status {status}").into())
        }
        status => Ok(matches!(status, "available" | "in-use")),
    }
}

/// Asks for an action on the job's volume, and waits for its end.
fn act(volumes: Collection, api: &Api, job: &Job<'_>, action: Value) -> Outcome<Value> {
    volumes.at(api, &job.id).at("action").post(action)?;
    VOLUMES.wait(api, job, &job.id, is_at_rest)
}

fn set_read_only(api: &Api, job: &Job<'_>) -> Outcome<Value> {
    let flag = json!({"readonly": job.properties["read_only"] == true});
    act(VOLUMES, api, job, json!({"os-update_readonly_flag": flag}))
}

fn create_volume(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let properties = job.properties.clone();
    let mut volume = json!({
        "name": driver::name(&properties, job, 255),
        "imageRef": properties["image"],
        "metadata": string_values(&properties["metadata"]),
    });
    let sources = ["backup_id", "snapshot_id", "source_volid"];
    for name in ["availability_zone", "description", "size", "volume_type"].iter().chain(&sources) {
        volume[name] = given(&properties[name]);
    }
    let request = json!({"volume": present(volume), "OS-SCH-HNT:scheduler_hints": properties["scheduler_hints"]});
    let volumes = if properties["backup_id"].is_null() { VOLUMES } else { VOLUMES.since("3.47") };
    volumes.create_with(api, job, present(request), &["name"])?;
    let mut volume = VOLUMES.wait(api, job, &job.id, is_at_rest)?;
    if properties["read_only"].is_boolean() {
        volume = set_read_only(api, job)?;
    }
    describe(job, &volume);
    Ok(())
}

/// Heat gives most of a volume's attributes as Python's strings.
fn describe(job: &mut Job<'_>, volume: &Value) {
    take_attributes(job, volume);
    let data = |name| Data::of_serde(&volume[name]);
    for name in VOLUME.kind.attributes.iter().copied() {
        job.attributes.insert(name.into(), data(name).to_python().into());
    }
    job.attributes.extend(fields(&json!({
        "attachments_list": volume["attachments"],
        "display_description": volume["description"],
        "display_name": volume["name"],
        "metadata": data("metadata").to_json(),
        "metadata_values": volume["metadata"],
    })));
}

fn read_volume(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let Some(volume) = VOLUMES.read(api, job)? else {
        return Ok(());
    };
    describe(job, &volume);
    ["name", "description", "size"].into_iter().for_each(|name| observe(job, name, &volume[name]));
    if !satisfies(&volume["metadata"], &string_values(&job.properties["metadata"])) {
        observe(job, "metadata", &volume["metadata"]);
    }
    Ok(())
}

fn update_volume(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let (properties, mut volume) = (&job.properties, VOLUMES.require(api, &job.id)?);
    let size = properties["size"].as_u64().filter(|_| job.has_changed("size"));
    if size.is_some() && size < volume["size"].as_u64() {
        let cure = "Give it that size in the template";
        return Err(
            format!("It has {} GiB, and a volume cannot shrink. {cure}", volume["size"]).into()
        );
    }
    let name = driver::name(properties, job, 255);
    let mut labels = fields(&json!({"name": name, "description": properties["description"]}));
    labels.retain(|name, _| job.has_changed(name));
    if !labels.is_empty() {
        VOLUMES.update(api, &job.id, labels.into())?;
    }
    if job.has_changed("metadata") {
        let new = &properties["metadata"];
        let mut metadata = edited_metadata(&volume["metadata"], &job.previous["metadata"], new);
        // Cinder shows these among the metadata, and keeps them elsewhere.
        metadata.retain(|key, _| {
            !matches!(key.as_str(), "readonly" | "attached_mode") || new.get(key).is_some()
        });
        VOLUMES.at(api, &job.id).at("metadata").put(json!({"metadata": metadata}))?;
    }
    if job.has_changed("volume_type") && !properties["volume_type"].is_null() {
        let before = volume["volume_type"].clone();
        let retype = json!({"new_type": properties["volume_type"], "migration_policy": "never"});
        volume = act(VOLUMES, api, job, json!({"os-retype": retype}))?;
        if volume["volume_type"] == before {
            return Err(format!("Cinder left it with the type {before}").into());
        }
    }
    if size > volume["size"].as_u64() {
        let volumes = if volume["status"] == "in-use" { VOLUMES.since("3.42") } else { VOLUMES };
        let extended = act(volumes, api, job, json!({"os-extend": {"new_size": size}}))?;
        if extended["size"].as_u64() != size {
            return Err(format!("Cinder left it with {} GiB", volume["size"]).into());
        }
    }
    if job.has_changed("read_only") {
        set_read_only(api, job)?;
    }
    if let Some(backup) = properties["backup_id"].as_str().filter(|_| job.has_changed("backup_id"))
    {
        BACKUPS.at(api, backup).at("restore").post(json!({"restore": {"volume_id": job.id}}))?;
    }
    let volume = VOLUMES.wait(api, job, &job.id, is_at_rest)?;
    describe(job, &volume);
    Ok(())
}

fn delete_volume(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    if job.id.is_empty() {
        return Ok(());
    }
    // Cinder refuses to delete a volume that it is working on.
    let busy = ["creating", "downloading", "detaching", "backing-up", "extending"];
    let is_busy = |volume: &Value| busy.contains(&text(&volume["status"]));
    let look = || Ok(Some(VOLUMES.get(api, &job.id)?).filter(|it| !it.iter().any(is_busy)));
    let Some(volume) = poll(job, look)? else {
        return Ok(());
    };
    if volume["status"] == "in-use" {
        let servers =
            items(&volume["attachments"]).iter().map(|it| text(&it["server_id"])).join(" and ");
        return Err(format!("It is attached to the server {servers}. Detach it first").into());
    }
    if job.takes_snapshot && volume["status"] == "available" {
        let backup = BACKUPS.add(api, json!({"volume_id": job.id}))?;
        let is_saved = |backup: &Value| {
            is_at_rest(backup).map_err(|_| {
                format!("Its backup failed, so it is kept: {}", text(&backup["fail_reason"])).into()
            })
        };
        BACKUPS.wait(api, job, text(&backup["id"]), is_saved)?;
        VOLUMES.wait(api, job, &job.id, is_at_rest)?;
    }
    if volume["status"] != "deleting" {
        VOLUMES.remove(api, job, &job.id)?;
    }
    poll(job, || match VOLUMES.get(api, &job.id)? {
        Some(volume) if volume["status"] == "error_deleting" => {
            Err("It went to the status error_deleting".into())
        }
        volume => Ok(volume.is_none().then_some(())),
    })
}

pub static ATTACHMENT: Driver = Driver {
    kind: ResourceType {
        name: "OS::Cinder::VolumeAttachment",
        properties: &[
            Property::text("instance_uuid").names("nova.server").required().updatable(),
            Property::text("mountpoint").updatable(),
            Property::text("volume_id").names("cinder.volume").required().updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: VOLUMES,
    create: |api, job| {
        let properties = job.properties.clone();
        link(job, text(&properties["volume_id"]), || attach(api, &properties))?;
        await_attached(api, job)
    },
    read: |api, job| {
        let volume = VOLUMES.get(api, job.properties["volume_id"].as_str().unwrap_or(&job.id))?;
        job.is_gone = !volume.is_some_and(|it| {
            is_attached(&it, &job.properties)
                || matches!(text(&it["status"]), "attaching" | "reserved")
        });
        Ok(())
    },
    update: |api, job| {
        detach(api, job, &job.previous)?;
        attach(api, &job.properties)?;
        await_attached(api, job)
    },
    delete: |api, job| detach(api, job, &job.properties),
};

fn is_attached(volume: &Value, attachment: &Value) -> bool {
    let server = &attachment["instance_uuid"];
    items(&volume["attachments"]).iter().any(|it| server.is_null() || it["server_id"] == *server)
}

fn attach(api: &Api, attachment: &Value) -> Answer {
    let is_shared = VOLUMES.require(api, text(&attachment["volume_id"]))?["multiattach"] == true;
    let device = given(&attachment["mountpoint"]);
    let body = present(json!({"volumeId": attachment["volume_id"], "device": device}));
    let call = SERVERS.at(api, text(&attachment["instance_uuid"])).at("os-volume_attachments");
    call.since(is_shared.then_some("2.60")).post(json!({"volumeAttachment": body}))
}

fn await_attached(api: &Api, job: &Job<'_>) -> Outcome<()> {
    let volume = VOLUMES.wait(api, job, text(&job.properties["volume_id"]), is_at_rest)?;
    if !is_attached(&volume, &job.properties) {
        return Err("Nova took the request, but the volume did not attach".into());
    }
    Ok(())
}

fn detach(api: &Api, job: &Job<'_>, attachment: &Value) -> Outcome<()> {
    let id = text(&attachment["volume_id"]);
    let is_moving =
        |volume: &Value| matches!(text(&volume["status"]), "attaching" | "detaching" | "reserved");
    let is_still_attached = || {
        poll(job, || {
            let volume = VOLUMES.get(api, id)?.unwrap_or_default();
            Ok((!is_moving(&volume)).then(|| is_attached(&volume, attachment)))
        })
    };
    let call =
        SERVERS.at(api, text(&attachment["instance_uuid"])).at("os-volume_attachments").at(id);
    if !is_still_attached()? || found(call.delete())?.is_none() {
        return Ok(());
    }
    // Cinder lets go before Nova does, and Nova refuses the same device again until it has.
    poll(job, || {
        if found(call.get())?.is_none() {
            return Ok(Some(()));
        }
        let volume = VOLUMES.require(api, id)?;
        match volume["status"] == "in-use" && volume["multiattach"] != true {
            true => Err("Nova took the request, but the server did not release the volume".into()),
            false => Ok(None),
        }
    })?;
    is_still_attached().map(drop)
}

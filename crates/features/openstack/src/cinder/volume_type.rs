//! `OS::Cinder::VolumeType` and `OS::Cinder::EncryptedVolumeType`

use orogen_heat::resource_type::{Property, ResourceType, Shape};
use orogen_heat::{Job, Outcome};
use serde_json::{Value, json};

use crate::api::{Api, Call, found};
use crate::collection::{VOLUME_TYPES, link};
use crate::driver::{Driver, forbids, list_changes, observe, take_attributes};
use crate::json::{take, text};
use crate::rest::Rest;
use crate::sharing::{observe_specs, set_access, set_specs};

pub static VOLUME_TYPE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Cinder::VolumeType",
        check: |it| match *it.get("is_public") == true.into() {
            true => forbids(it, "projects", "for a public type"),
            false => Ok(()),
        },
        properties: &[
            Property::text("name").required().updatable(),
            Property::text("description").updatable(),
            Property::flag("is_public").default("true").updatable(),
            Property::map("metadata").updatable(),
            Property::texts("projects").names("keystone.project").updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: VOLUME_TYPES,
    apart: &["metadata", "projects"],
    shape: |body, job| {
        // The flag has another name in a create.
        if job.id.is_empty() {
            body["os-volume-type-access:is_public"] = take(body, "is_public");
        }
    },
    cleared: |_, _| Some("".into()),
    // Cinder refuses to change who has access to a public type, so access is taken away first.
    prepare: |api, job| match list_changes(job, "projects") {
        [_, dropped] if dropped.is_empty() => Ok(()),
        _ if VOLUME_TYPES.require(api, &job.id)?["is_public"] == true => Ok(()),
        [_, dropped] => set_access(VOLUME_TYPES.at(api, &job.id), [Vec::new(), dropped], "Project"),
    },
    finish: |api, job, all, _| {
        let [added, _] = list_changes(job, "projects");
        set_access(all.at(api, &job.id), [added, Vec::new()], "Project")?;
        set_specs(all.at(api, &job.id).at("extra_specs"), job, "metadata")
    },
    observe: |_, job, object| {
        object.get("extra_specs").inspect(|actual| observe_specs(job, "metadata", actual));
        Ok(())
    },
    ..Rest::DEFAULT
};

pub static ENCRYPTION: Driver = Driver {
    kind: ResourceType {
        name: "OS::Cinder::EncryptedVolumeType",
        properties: &[
            Property::text("cipher").one_of(&["aes-xts-plain64", "aes-cbc-essiv"]).updatable(),
            Property::text("control_location")
                .one_of(&["front-end", "back-end"])
                .default("\"front-end\"")
                .updatable(),
            Property::new("key_size", Shape::Integer).updatable(),
            Property::text("provider").required().updatable(),
            Property::text("volume_type").names("cinder.vtype").required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: VOLUME_TYPES,
    create: |api, job| {
        let (id, body) = (text(&job.properties["volume_type"]).to_owned(), request(job));
        link(job, &id, || encryption(api, &id).post(body))?;
        read(api, job)
    },
    read,
    update: |api, job| {
        encryption(api, &job.id).at("provider").put(request(job))?;
        read(api, job)
    },
    delete: |api, job| match job.id.is_empty() {
        true => Ok(()),
        false => Ok(found(encryption(api, &job.id).at("provider").delete()).map(drop)?),
    },
};

const SETTINGS: [&str; 4] = ["cipher", "control_location", "key_size", "provider"];

fn encryption<'a>(api: &'a Api, volume_type: &str) -> Call<'a> {
    VOLUME_TYPES.at(api, volume_type).at("encryption")
}

fn request(job: &Job<'_>) -> Value {
    json!({"encryption": SETTINGS.iter().map(|name| (*name, job.properties[name].clone())).collect::<Value>()})
}

fn read(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let actual = found(encryption(api, &job.id).get())?.unwrap_or_default();
    job.is_gone = actual["provider"].is_null();
    take_attributes(job, &actual);
    SETTINGS.into_iter().for_each(|name| observe(job, name, &actual[name]));
    Ok(())
}

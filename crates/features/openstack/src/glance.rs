//! `OS::Glance::WebImage`, an image that Glance downloads.

use orogen_heat::resource_type::{Fault, Property, ResourceType};
use orogen_heat::{Data, Job, Outcome};
use serde_json::{Value, json};

use crate::api::{Api, Failure, found};
use crate::collection::{Collection, IMAGES};
use crate::driver::{CloudType, forbids, list_changes, observe};
use crate::json::{fields, string_values, take, text};
use crate::rest::Rest;

pub static TYPES: &[&dyn CloudType] = &[&WEB_IMAGE];

const DISK_FORMATS: &[&str] =
    &["ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"];

static WEB_IMAGE: Rest = Rest {
    kind: ResourceType {
        name: "OS::Glance::WebImage",
        id_property: Some("image_id"),
        check,
        properties: &[
            Property::text("name"),
            Property::flag("active").default("true").updatable(),
            Property::text("architecture").updatable(),
            Property::text("container_format")
                .one_of(&["ami", "ari", "aki", "bare", "ovf", "ova", "docker"])
                .required(),
            Property::text("disk_format").one_of(DISK_FORMATS).required(),
            Property::map("extra_properties").updatable(),
            Property::text("image_id").written_as("id"),
            Property::text("kernel_id").updatable(),
            Property::text("location").required(),
            Property::texts("members").updatable(),
            Property::integer("min_disk", 0, i64::MAX).default("0"),
            Property::integer("min_ram", 0, i64::MAX).default("0"),
            Property::text("os_distro").updatable(),
            Property::text("os_version").updatable(),
            Property::text("owner").updatable(),
            Property::flag("protected").default("false").updatable(),
            Property::text("ramdisk_id").updatable(),
            Property::texts("tags").updatable(),
            Property::text("visibility")
                .one_of(&["public", "private", "community", "shared"])
                .default("\"private\"")
                .updatable(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: IMAGES,
    renames: &[("image_id", "id")],
    apart: &["active", "location", "members"],
    shape: |body, _| {
        let extra = fields(&string_values(&take(body, "extra_properties")));
        *body = extra.into_iter().chain(fields(body)).filter(|(_, value)| *value != "").collect();
    },
    cleared: |field, _| match field {
        "owner" => None,
        "tags" => Some(json!([])),
        _ => Some(Value::Null),
    },
    finish,
    observe: |_, job, image| {
        observe(job, "active", &(image["status"] != "deactivated").into());
        Ok(())
    },
    ..Rest::DEFAULT
};

fn check(properties: &Data) -> Result<(), Fault> {
    match properties.get("visibility").as_str() {
        Some("shared") | None => Ok(()),
        Some(_) => forbids(properties, "members", "unless the visibility is shared"),
    }
}

fn finish(api: &Api, job: &mut Job<'_>, all: Collection<'_>, image: &mut Value) -> Outcome<()> {
    let call = all.at(api, &job.id);
    if job.previous.is_null() {
        let method = json!({"name": "web-download", "uri": job.properties["location"]});
        call.clone().at("import").post(json!({"method": method}))?;
        *image = all.wait(api, job, &job.id, is_downloaded)?;
    }
    let [added, dropped] = list_changes(job, "members");
    for member in added {
        match call.clone().at("members").post(json!({"member": member})) {
            Err(Failure { status: Some(409), .. }) => {}
            answer => drop(answer?),
        }
    }
    // The members of an image that is no longer shared have no access, and cannot be removed.
    for member in dropped.iter().filter(|_| image["visibility"] == "shared") {
        found(call.clone().at("members").at(text(member)).delete())?;
    }
    if job.has_changed("active")
        && (job.properties["active"] == true) != (image["status"] == "active")
    {
        let action = if job.properties["active"] == true { "reactivate" } else { "deactivate" };
        call.at("actions").at(action).raw(reqwest::Method::POST, &[])?;
        *image = all.require(api, &job.id)?;
    }
    Ok(())
}

/// After a failed download an image is queued again, as it was before. But it then names the stores that
/// failed, or no longer names a task.
fn is_downloaded(image: &Value) -> Outcome<bool> {
    let has_failed = match text(&image["status"]) {
        "active" => return Ok(true),
        "queued" => (image["os_glance_failed_import"].as_str())
            .is_some_and(|stores| !stores.is_empty() || image["os_glance_import_task"].is_null()),
        status => status == "killed",
    };
    if has_failed {
        Err("Glance could not download it. Check its location".into())
    } else {
        Ok(false)
    }
}

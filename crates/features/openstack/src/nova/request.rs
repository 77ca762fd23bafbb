//! The request that boots a server.

use base64::Engine;
use orogen_heat::Job;
use serde_json::{Value, json};

use crate::driver;
use crate::json::{fields, given, items, present, string_values, text};

/// Heat's limit for the names that it gives, which leaves room for a domain in a host name.
const MAX_NAME: usize = 53;

pub fn name(job: &Job<'_>) -> String {
    driver::name(&job.properties, job, MAX_NAME)
}

pub fn encoded(value: &Value) -> Value {
    given(value).as_str().map(|text| base64::engine::general_purpose::STANDARD.encode(text)).into()
}

/// Builds the request that boots a server, with the microversion that it needs. `networks` is in
/// Nova's form.
pub fn boot(
    job: &Job<'_>,
    user_data: &Value,
    networks: Value,
    shares_a_volume: bool,
) -> (&'static str, Value) {
    let properties = &job.properties;
    let has_tags = items(&networks).iter().any(|it| !it["tag"].is_null());
    let mappings = items(&properties["block_device_mapping_v2"]);
    let has_volume_type = mappings.iter().any(|it| !it["volume_type"].is_null());
    let version = match shares_a_volume {
        _ if has_volume_type => "2.67",
        true => "2.60",
        false if networks.is_string() || has_tags => "2.42",
        false => "2.1",
    };
    let listed = |all: Vec<Value>| Some(all).filter(|it| !it.is_empty());
    let files = fields(&string_values(&properties["personality"]));
    let files = files
        .iter()
        .map(|(path, contents)| json!({"path": path, "contents": text(&encoded(contents))}));
    let devices = items(&properties["block_device_mapping"]).iter().map(|it| {
        let is_root =
            matches!(text(&it["device_name"]).trim_start_matches("/dev/"), "vda" | "sda" | "xvda");
        device(it, if is_root { 0 } else { -1 })
    });
    let devices = devices.chain(mappings.iter().map(|it| device(it, 0)));
    let mut devices: Vec<_> = devices.collect();
    // Beside other devices, Nova wants the image named as the one to boot from.
    let lacks_root = !devices.is_empty() && devices.iter().all(|it| it["boot_index"] != 0);
    let image = text(&properties["image"]);
    if lacks_root && !image.is_empty() {
        let root = json!({"uuid": image, "source_type": "image", "destination_type": "local", "boot_index": 0, "delete_on_termination": true});
        devices.insert(0, root);
    }
    let server = json!({
        "name": name(job),
        "flavorRef": properties["flavor"],
        "imageRef": text(&properties["image"]),
        "adminPass": given(&properties["admin_pass"]),
        "availability_zone": given(&properties["availability_zone"]),
        "block_device_mapping_v2": listed(devices),
        "config_drive": properties["config_drive"],
        "key_name": properties["key_name"],
        "metadata": string_values(&properties["metadata"]),
        "networks": if networks.is_null() && (shares_a_volume || has_volume_type) { "auto".into() } else { networks },
        "OS-DCF:diskConfig": properties["diskConfig"],
        "personality": listed(files.collect()),
        "security_groups": listed(items(&properties["security_groups"]).iter().map(|id| json!({"name": id})).collect()),
        "user_data": encoded(user_data),
    });
    let hints = properties["scheduler_hints"].as_object().filter(|hints| !hints.is_empty());
    (version, present(json!({"server": present(server), "os:scheduler_hints": hints})))
}

/// `boot_index` is for a volume that does not give its own.
fn device(mapping: &Value, boot_index: i32) -> Value {
    let sources = [("volume_id", "volume"), ("snapshot_id", "snapshot"), ("image", "image")];
    let mut device = match sources.into_iter().find(|(key, _)| !mapping[key].is_null()) {
        Some((key, source)) => json!({
            "uuid": mapping[key],
            "source_type": source,
            "destination_type": "volume",
            "boot_index": boot_index,
            "delete_on_termination": false,
        }),
        None => {
            let is_swap = !mapping["swap_size"].is_null();
            json!({
                "source_type": "blank",
                "destination_type": "local",
                "boot_index": -1,
                "delete_on_termination": true,
                "guest_format": if is_swap { "swap".into() } else { mapping["ephemeral_format"].clone() },
                "volume_size": mapping[if is_swap { "swap_size" } else { "ephemeral_size" }],
            })
        }
    };
    for key in [
        "boot_index",
        "delete_on_termination",
        "device_name",
        "device_type",
        "disk_bus",
        "volume_size",
        "volume_type",
    ] {
        if !given(&mapping[key]).is_null() {
            device[key] = mapping[key].clone();
        }
    }
    present(device)
}

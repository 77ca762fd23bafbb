//! What a template may say about a server.

use orogen_heat::Data;
use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape, Sibling, Siblings};

use crate::driver::{any_given, each, is_given, one_of};
use crate::neutron::network::SUBNET;
use crate::neutron::{is_route, is_subnet_of, port};

/// Nova takes 65,535 bytes of base64.
const MAX_USER_DATA: usize = 65_535 / 4 * 3;
const ADDRESSES: &[&str] = &["addresses", "first_address"];

const DELETE_ON_TERMINATION: Property = Property::flag("delete_on_termination");
const SNAPSHOT: Property = Property::text("snapshot_id").names("cinder.snapshot");
const VOLUME: Property = Property::text("volume_id").names("cinder.volume");
const VOLUME_SIZE: Property = Property::new("volume_size", Shape::Integer);

const DEVICE: Shape = Shape::Record(&[
    Property::text("device_name").required(),
    DELETE_ON_TERMINATION,
    SNAPSHOT,
    VOLUME,
    VOLUME_SIZE,
]);

const DEVICE_V2: Shape = Shape::Record(&[
    Property::new("boot_index", Shape::Integer),
    DELETE_ON_TERMINATION,
    Property::text("device_name"),
    Property::text("device_type").one_of(&["cdrom", "disk"]),
    Property::text("disk_bus").one_of(&["ide", "lame_bus", "sata", "scsi", "usb", "virtio"]),
    Property::text("ephemeral_format").one_of(&["ext2", "ext3", "ext4", "xfs", "ntfs"]),
    Property::integer("ephemeral_size", 1, i64::MAX),
    Property::text("image").names("glance.image").once_called("image_id"),
    SNAPSHOT,
    Property::new("swap_size", Shape::Integer),
    VOLUME,
    VOLUME_SIZE,
    Property::text("volume_type").names("cinder.vtype"),
]);

const INTERFACE: Shape = Shape::Record(&[
    Property::text("allocate_network").one_of(&["none", "auto"]),
    Property::text("fixed_ip").format("ip_addr"),
    Property::text("floating_ip").names("neutron.floatingip"),
    Property::text("network").names("neutron.network").once_called("uuid"),
    Property::text("port").names("neutron.port"),
    Property::new("port_extra_properties", port::EXTRA_PROPERTIES),
    Property::text("subnet").names("neutron.subnet"),
    Property::text("tag"),
]);

pub const SERVER_TYPE: ResourceType = ResourceType {
    name: "OS::Nova::Server",
    attributes: &[
        "accessIPv4",
        "accessIPv6",
        "addresses",
        "first_address",
        "instance_name",
        "name",
        "networks",
        "tags",
    ],
    check,
    replaces,
    erases: |old, new| rebuilds(old, new).then_some("the server is rebuilt, which erases its disk"),
    hands_over: Some("networks"),
    follows: Some(follows),
    properties: &[
        Property::text("admin_pass").secret().updatable(),
        // Heat has done nothing with this since its release 5.
        Property::text("admin_user"),
        Property::text("availability_zone"),
        Property::list("block_device_mapping", &DEVICE),
        Property::list("block_device_mapping_v2", &DEVICE_V2),
        Property::flag("config_drive"),
        Property::refused("deployment_swift_data", "Each server gets a container of its own"),
        Property::text("diskConfig").one_of(&["AUTO", "MANUAL"]),
        Property::text("flavor").names("nova.flavor").required().updatable(),
        Property::text("flavor_update_policy")
            .one_of(&["RESIZE", "REPLACE"])
            .default("\"RESIZE\"")
            .updatable(),
        Property::text("image").names("glance.image").updatable(),
        Property::text("image_update_policy")
            .one_of(&["REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL"])
            .default("\"REBUILD\"")
            .updatable(),
        Property::text("key_name").names("nova.keypair"),
        Property::map("metadata").updatable(),
        Property::text("name").updatable(),
        Property::list("networks", &INTERFACE).affects(ADDRESSES),
        Property::map("personality"),
        Property::refused("reservation_id", "Nova chooses it"),
        Property::map("scheduler_hints"),
        Property::texts("security_groups").names("neutron.security_group").default("[]"),
        // Each stands for POLL_TEMP_URL.
        Property::text("software_config_transport")
            .one_of(&["POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE"])
            .updatable(),
        Property::texts("tags").updatable(),
        Property::text("user_data").default("\"\"").updatable(),
        Property::text("user_data_format")
            .one_of(&["HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"])
            .default("\"HEAT_CFNTOOLS\""),
        Property::text("user_data_update_policy")
            .one_of(&["REPLACE", "IGNORE", "REBUILD"])
            .default("\"REPLACE\"")
            .updatable(),
    ],
    ..ResourceType::DEFAULT
};

fn replaces(property: &str, new: &Data) -> bool {
    let policy = new.get(&format!("{property}_update_policy"));
    policy.is_later() || policy.as_str() == Some("REPLACE")
}

fn rebuilds(old: &Data, new: &Data) -> bool {
    let differs = |name| old.get(name) != new.get(name);
    differs("image")
        || differs("user_data") && new.get("user_data_update_policy").as_str() == Some("REBUILD")
}

fn follows(own: &Data, other: Sibling<'_>, all: &dyn Siblings) -> bool {
    let interfaces = own.get("networks");
    interfaces.is_later() && *other.kind == SUBNET.kind
        || interfaces.items().iter().any(|it| {
            is_subnet_of(it.get("network"), other, all)
                || is_given(it.get("floating_ip")) && is_route(other)
        })
}

fn check(properties: &Data) -> Result<(), Fault> {
    one_of(properties, &["block_device_mapping", "block_device_mapping_v2"], false)?;
    each(properties, "block_device_mapping", |it| one_of(it, &["volume_id", "snapshot_id"], true))?;
    each(properties, "block_device_mapping_v2", |it| {
        one_of(it, &["volume_id", "snapshot_id", "image", "swap_size"], false)?;
        let sources = [
            "volume_id",
            "snapshot_id",
            "image",
            "swap_size",
            "ephemeral_size",
            "ephemeral_format",
        ];
        if any_given(it, &sources) { Ok(()) } else { one_of(it, &sources, true) }
    })?;
    if !any_given(properties, &["image", "block_device_mapping", "block_device_mapping_v2"]) {
        let clause = "is required, unless the server boots from a block device";
        return Err(Fault::new("image", clause));
    }
    let has_groups = !properties.get("security_groups").items().is_empty();
    let count = properties.get("networks").items().len();
    each(properties, "networks", |it| {
        let ends = ["network", "port", "subnet"];
        if it.get("allocate_network").as_str().is_some() && (count > 1 || any_given(it, &ends)) {
            return Err(Fault::new("allocate_network", "must be all that networks has"));
        }
        if !any_given(it, &ends) && !is_given(it.get("allocate_network")) {
            return one_of(it, &ends, true);
        }
        if has_groups && (it.get("port").is_id() || it.get("port").as_str().is_some()) {
            let clause = "cannot go with the server's security_groups. Put those on the port";
            return Err(Fault::new("port", clause));
        }
        one_of(it, &["port", "fixed_ip"], false)
    })?;
    match properties.get("user_data").as_str().map(str::len) {
        Some(length) if length > MAX_USER_DATA => Err(Fault::new(
            "user_data",
            format!("has {length} bytes, and Nova takes {MAX_USER_DATA}, which is 64 KB in base64"),
        )),
        _ => Ok(()),
    }
}

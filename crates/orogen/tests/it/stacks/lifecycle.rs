//! Each cloud type is made, changed as Heat changes it, and deleted.

use base64::Engine;
use serde_json::{Value, json};

use super::Test;
use super::project::Project;
use crate::Result;

pub const TESTS: &[Test] = &[
    ("server-is-renamed-resized-rebuilt-and-replaced", server_changes),
    ("deferred-delete-is-forced", deferred_delete),
    ("interfaces-come-and-go", interfaces),
    ("replaced-port-keeps-its-address", replaced_port),
    ("security-rules-change-one-by-one", security_rules),
    ("volume-grows-moves-and-is-backed-up", volumes),
    ("key-pairs-groups-and-block-devices", boot_options),
    ("image-is-the-root-beside-other-devices", image_and_devices),
    ("retained-and-external-objects-stay", kept_objects),
    ("a-group-takes-one-request-for-each-object", request_count),
    ("example-boots-with-either-file", example),
];

pub const NETWORK: &str = "
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.0.0.0/24}}";

fn user_data(server: &Value) -> Result<String> {
    let encoded = server["user_data"].as_str().ok_or("no user data")?;
    Ok(String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded)?)?)
}

fn server_changes() -> Result {
    let project = Project::of_example()?;
    project.run("heat stack-create -f t.yaml -P key_name=testkey s");
    let (first, address) = (project.only("servers"), project.only("floatingips"));
    assert_eq!(project.run("heat output-show s public_ip").trim(), address["floating_ip_address"]);
    assert!(user_data(&first)?.starts_with("#cloud-config\n") && first["key_name"] == "testkey");
    project.assert_settled();

    let update = |parameter: &str| {
        project.take_writes();
        project.run(&format!("stack update s --existing --parameter {parameter}"));
        project.assert_settled();
        project.take_writes()
    };
    assert_eq!(update("name=other"), ["PUT servers"]);
    assert_eq!(update("flavor=m1.medium"), ["POST servers resize", "POST servers confirmResize"]);
    assert_eq!(update("image=debian-13"), ["POST servers rebuild"]);
    assert_eq!(
        update("username=ops"),
        ["DELETE servers os-interface", "POST servers", "DELETE servers"]
    );
    let second = project.only("servers");
    assert!(second["id"] != first["id"] && user_data(&second)?.contains("name: ops"));
    assert_eq!(
        project.cloud().edit("ports", &address["port_id"], json!({})).unwrap()["device_id"],
        second["id"]
    );
    assert_eq!(project.outputs()["public_ip"], address["floating_ip_address"]);
    project.assert_deletes_whole()
}

fn deferred_delete() -> Result {
    let project = Project::of_example()?;
    project.cloud().defers_deletes = true;
    project.run("stack create s -t t.yaml --parameter key_name=testkey");
    project.assert_deletes_whole()?;
    assert!(project.take_writes().contains(&"POST servers forceDelete".into()));
    Ok(())
}

fn interfaces() -> Result {
    let project = Project::new(&format!(
        "parameters: {{more: {{type: boolean}}, script: {{type: string, default: a}}}}{NETWORK}
  server:
    type: OS::Nova::Server
    properties:
      image: debian-12
      flavor: m1.small
      user_data: {{get_param: script}}
      networks:
        - {{network: {{get_resource: net}}, fixed_ip: 10.0.0.5}}
        - if: [{{get_param: more}}, {{subnet: {{get_resource: subnet}}, fixed_ip: 10.0.0.6}}]
outputs:
  addresses: {{value: {{get_attr: [server, networks, {{get_resource: net}}]}}}}"
    ))?;
    project.run("stack create s -t t.yaml --parameter more=false");
    for (parameter, addresses) in [
        ("more=true", json!(["10.0.0.5", "10.0.0.6"])),
        ("script=b", json!(["10.0.0.5", "10.0.0.6"])),
        ("more=false", json!(["10.0.0.5"])),
        ("more=true", json!(["10.0.0.5", "10.0.0.6"])),
    ] {
        project.run(&format!("stack update s --existing --parameter {parameter}"));
        assert_eq!(project.outputs()["addresses"], addresses);
        assert_eq!(project.cloud().made("ports").len(), crate::facts::items(&addresses).len());
        project.assert_settled();
    }
    project.assert_deletes_whole()
}

fn replaced_port() -> Result {
    let project = Project::new(&format!(
        "{NETWORK}
  port:
    type: OS::Neutron::Port
    properties: {{network: {{get_resource: net}}, fixed_ips: [ip_address: 10.0.0.9], tags: [a]}}
outputs:
  cidr: {{value: {{get_attr: [port, subnets, 0, cidr]}}}}"
    ))?;
    project
        .cloud()
        .mishaps
        .push(("PUT ports tags", super::cloud::Mishap::Refuse(400, "No tags today")));
    project.refuses("stack create s -t t.yaml", "No tags today");
    let first = project.only("ports");
    project.run("stack update s --existing");
    let second = project.only("ports");
    assert_ne!(first["id"], second["id"]);
    assert_eq!(
        (&second["fixed_ips"][0]["ip_address"], &second["tags"]),
        (&json!("10.0.0.9"), &json!(["a"]))
    );
    assert_eq!(project.outputs()["cidr"], "10.0.0.0/24");
    project.assert_deletes_whole()
}

fn security_rules() -> Result {
    let project = Project::new(
        "
parameters: {rules: {type: json, default: [{protocol: icmp}, {remote_mode: remote_group_id}]}}
resources:
  group: {type: OS::Neutron::SecurityGroup, properties: {rules: {get_param: rules}}}
  ssh:
    type: OS::Neutron::SecurityGroupRule
    properties: {security_group: {get_resource: group}, port_range_min: 22, port_range_max: '22'}",
    )?;
    let rules = || {
        let line = |it: &Value| {
            format!("{} {} {}", it["direction"], it["protocol"], it["remote_group_id"].is_string())
        };
        let mut all: Vec<_> = project
            .cloud()
            .made("security-group-rules")
            .iter()
            .map(|it| line(it).replace('"', ""))
            .collect();
        all.sort();
        all.join(", ")
    };
    project.run("stack create s -t t.yaml");
    let at_first = "egress null false, egress null false, ingress icmp false, ingress null true, ingress tcp false";
    assert_eq!(rules(), at_first);
    project.assert_settled();
    project.take_writes();
    project.run(r#"stack update s -x -P 'rules=[{"protocol": "icmp"}, {"direction": "egress", "protocol": "udp"}]'"#);
    assert_eq!(rules(), "egress udp false, ingress icmp false, ingress tcp false");
    assert_eq!(project.take_writes().len(), 4);
    project.cloud().discard("security-group-rules", "protocol", &"icmp".into());
    project.run("stack update s --existing --clear-parameter rules");
    assert_eq!(rules(), at_first);
    project.assert_deletes_whole()
}

fn volumes() -> Result {
    let project = Project::new(
        "
parameters: {size: {type: number, default: 1}, script: {type: string, default: a}}
resources:
  server: {type: OS::Nova::Server, properties: {image: debian-12, flavor: m1.small, user_data: {get_param: script}}}
  data: {type: OS::Cinder::Volume, deletion_policy: Snapshot, properties: {size: {get_param: size}}}
  link:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: server}, volume_id: {get_resource: data}}
outputs:
  volume: {value: [get_attr: [data, size], get_attr: [data, status]]}",
    )?;
    project.run("stack create s -t t.yaml");
    project.run("stack update s --existing -P size=3 -P script=b");
    let (volume, server) = (project.only("volumes"), project.only("servers"));
    assert_eq!(volume["attachments"], json!([{"server_id": server["id"]}]));
    assert_eq!(project.outputs()["volume"], json!(["3", "in-use"]));
    project.assert_settled();
    project.refuses("stack update s --existing -P size=2", "a volume cannot shrink");
    project.run("stack delete s --yes");
    assert_eq!(project.census(), "1 backups");
    assert_eq!(project.only("backups")["volume_id"], volume["id"]);
    Ok(())
}

fn boot_options() -> Result {
    let project = Project::new(
        "
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: own, save_private_key: true}}
  apart: {type: OS::Nova::ServerGroup}
  a-server-whose-name-is-far-longer-than-a-host-name-may-be:
    type: OS::Nova::Server
    properties:
      flavor: m1.small
      key_name: {get_resource: key}
      config_drive: true
      metadata: {count: 1, roles: [a]}
      scheduler_hints: {group: {get_resource: apart}}
      block_device_mapping_v2: [{image: debian-12, volume_size: 8}, {swap_size: 512}]
outputs:
  key: {value: {get_attr: [key, private_key]}}",
    )?;
    project.run("stack create s -t t.yaml");
    let (server, image) = (project.only("servers"), project.cloud().id_of("images", "debian-12"));
    assert_eq!(server["name"].as_str().map(str::len), Some(53));
    assert_eq!(
        json!([server["key_name"], server["config_drive"], server["imageRef"]]),
        json!(["own", true, ""])
    );
    assert_eq!(server["metadata"], json!({"count": "1", "roles": "[\"a\"]"}));
    let devices = json!([
        {"uuid": image, "source_type": "image", "destination_type": "volume", "boot_index": 0, "volume_size": 8, "delete_on_termination": false},
        {"guest_format": "swap", "source_type": "blank", "destination_type": "local", "boot_index": -1, "volume_size": 512, "delete_on_termination": true},
    ]);
    assert_eq!(server["block_device_mapping_v2"], devices);
    assert_eq!(project.only("os-server-groups")["policies"], json!(["anti-affinity"]));
    project.assert_settled();
    project.run("stack update s --existing");
    assert_eq!(project.outputs()["key"], "PRIVATE");
    project.assert_deletes_whole()
}

fn image_and_devices() -> Result {
    let project = Project::new(
        "
resources:
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.small, image: debian-12, block_device_mapping_v2: [swap_size: 512]}",
    )?;
    project.run("stack create s -t t.yaml");
    let (server, image) = (project.only("servers"), project.cloud().id_of("images", "debian-12"));
    let root = json!({"uuid": image, "source_type": "image", "destination_type": "local", "boot_index": 0, "delete_on_termination": true});
    assert_eq!((&server["imageRef"], &server["block_device_mapping_v2"][0]), (&image, &root));
    assert_eq!(server["block_device_mapping_v2"][1]["guest_format"], "swap");
    project.assert_deletes_whole()
}

fn kept_objects() -> Result {
    let project = Project::new(
        "
parameters: {id: {type: string}}
resources:
  theirs: {type: OS::Neutron::Net, external_id: {get_param: id}}
  kept: {type: OS::Neutron::Net, deletion_policy: Retain}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: theirs}, cidr: 10.0.0.0/24, gateway_ip: null}}
outputs:
  name: {value: {get_attr: [theirs, name]}}",
    )?;
    let theirs = project.cloud().insert("networks", json!({"name": "theirs"}));
    project.run(&format!("stack create s -t t.yaml -P id={}", theirs["id"]));
    assert_eq!(project.outputs()["name"], "theirs");
    assert_eq!(project.only("subnets").get("gateway_ip"), Some(&Value::Null));
    project.assert_settled();
    project.run("stack delete s --yes");
    assert_eq!(project.census(), "2 networks");
    Ok(())
}

fn request_count() -> Result {
    let project = Project::new(
        "resources: {group: {type: OS::Heat::ResourceGroup, properties: {count: 20, resource_def: {type: member.yaml}}}}",
    )?;
    // The port does not name the subnet, and must wait for it all the same.
    let port = "  port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}";
    project
        .sandbox
        .write("member.yaml", &format!("heat_template_version: rocky{NETWORK}\n{port}\n"))?;
    project.run("stack create s -t t.yaml");
    assert_eq!(project.census(), "20 networks, 20 ports, 20 subnets");
    assert_eq!(project.cloud().log.drain(..).count(), 60);
    project.assert_deletes_whole()?;
    assert_eq!(project.cloud().log.len(), 60);
    Ok(())
}

fn example() -> Result {
    let project = Project::new(NETWORK)?;
    project.run("stack create network -t t.yaml");
    let network = project.only("networks")["id"].take();
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/heat");
    for file in ["first-boot.sh", "cloud-config.yaml"] {
        let inputs = format!(
            "-P key_name=testkey -P network={network} --parameter-file user_data={examples}/{file}"
        );
        project.run(&format!("heat stack-create -f {examples}/boot.yaml {inputs} s"));
        assert_eq!(
            user_data(&project.only("servers"))?,
            std::fs::read_to_string(format!("{examples}/{file}"))?
        );
        assert_eq!(
            project.outputs()["address"],
            project.only("ports")["fixed_ips"][0]["ip_address"]
        );
        project.run("heat stack-delete -y s");
    }
    Ok(())
}

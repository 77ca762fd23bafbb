//! What is changed by hand is reported and left alone, unless an update is told to converge.

use serde_json::{Value, json};

use super::Test;
use super::cloud::Mishap;
use super::project::Project;
use crate::Result;

pub const TESTS: &[Test] = &[
    ("drift-of-a-server-survives-an-update", server),
    ("drift-of-every-type-survives-an-update", every_type),
    ("drift-that-the-template-takes-on-is-not-made-again", taken_on),
    ("drift-does-not-spread-through-attributes", attributes),
    ("drift-survives-a-failed-converge", failed_converge),
    ("drift-survives-a-rollback-that-undoes-our-own-work", rollback),
    ("drift-in-the-first-releases-state-is-left-alone", first_release),
    ("drift-deleted-object-is-made-only-to-converge", deleted),
];

/// The server waits for the volume, so a failure there keeps a run from reaching it.
const TEMPLATE: &str = "
parameters:
  name: {type: string, default: web}
  role: {type: string, default: web}
  image: {type: string, default: debian-12}
  flavor: {type: string, default: m1.small}
  size: {type: number, default: 1}
  tag: {type: string, default: a}
resources:
  data:
    type: OS::Cinder::Volume
    properties: {name: {get_param: name}, description: data, size: {get_param: size}, metadata: {role: {get_param: role}}}
  box:
    type: OS::Nova::Server
    depends_on: data
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      metadata: {role: {get_param: role}}
      tags: [get_param: tag]";

const ERASES: &str = "box: the server is rebuilt, which erases its disk";

/// A stack whose server has been rebuilt, resized and labelled by hand, and whose volume has been extended.
fn drifted() -> Result<Project> {
    let project = Project::new(TEMPLATE)?;
    project.run("stack create s -t t.yaml");
    let (image, flavor) =
        (id(&project, "images", "debian-13"), id(&project, "flavors", "m1.medium"));
    let metadata = json!({"role": "web", "owner": "ops"});
    project.edit(
        "servers",
        json!({"image": {"id": image}, "flavor": {"id": flavor}, "metadata": metadata}),
    );
    project.edit("volumes", json!({"size": 5, "description": "by hand", "metadata": metadata}));
    project.take_writes();
    Ok(project)
}

fn id(project: &Project, collection: &str, name: &str) -> Value {
    project.cloud().id_of(collection, name)
}

#[track_caller]
fn assert_server(project: &Project, image: &str, flavor: &str, metadata: Value) {
    let server = project.only("servers");
    assert_eq!(
        json!([server["image"]["id"], server["flavor"]["id"], server["metadata"]]),
        json!([id(project, "images", image), id(project, "flavors", flavor), metadata])
    );
}

#[track_caller]
fn assert_has(said: &str, all: &[&str]) {
    all.iter().for_each(|words| assert!(said.contains(words), "{words}\n{said}"));
}

fn server() -> Result {
    let project = drifted()?;
    let report = [
        "box: differs from the template in flavor, image, metadata",
        "data: differs from the template in description, size",
    ];
    let plan = project.says("stack update s --existing --dry-run");
    assert_has(&plan, &report);
    assert!(plan.contains("No changes.") && !plan.contains(ERASES), "{plan}");
    assert_has(&project.says("stack update s --existing"), &report);
    assert_eq!(project.take_writes(), [""; 0]);

    assert_has(&project.says("stack update s --existing -P role=db -P name=other"), &report);
    let metadata = json!({"role": "db", "owner": "ops"});
    assert_server(&project, "debian-13", "m1.medium", metadata.clone());
    let volume = project.only("volumes");
    assert_eq!(
        json!([volume["name"], volume["description"], volume["size"], volume["metadata"]]),
        json!(["other", "by hand", 5, metadata])
    );

    project.take_writes();
    let plan = project.says("stack update s --existing -P size=5 --converge --dry-run");
    assert_has(&plan, &[ERASES, "changed outside", r#""by hand" -> "data""#]);
    assert_eq!(project.take_writes(), [""; 0]);
    project.run("stack update s --existing -P size=5 --converge");
    assert_server(&project, "debian-12", "m1.small", json!({"role": "db"}));
    project.assert_settled();
    assert_has(&project.says("stack update s --existing -P image=debian-13 --dry-run"), &[ERASES]);
    project.assert_deletes_whole()
}

fn every_type() -> Result {
    let project = Project::new(
        "
parameters: {label: {type: string, default: a}}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: label}, tags: [a]}}
  subnet: {type: OS::Neutron::Subnet, properties: {name: {get_param: label}, network: {get_resource: net}, cidr: 10.0.0.0/24}}
  router: {type: OS::Neutron::Router, properties: {name: {get_param: label}}}
  group: {type: OS::Neutron::SecurityGroup, properties: {name: {get_param: label}, rules: [protocol: icmp]}}
  port: {type: OS::Neutron::Port, properties: {name: {get_param: label}, network: {get_resource: net}}}
  box:
    type: OS::Nova::Server
    properties: {name: {get_param: label}, image: debian-12, flavor: m1.small, networks: [port: {get_resource: port}]}
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  link: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: box}, volume_id: {get_resource: data}}}",
    )?;
    project.run("stack create s -t t.yaml");
    let edits = [
        ("networks", "tags", json!(["b"])),
        ("subnets", "dns_nameservers", json!(["192.0.2.53"])),
        ("routers", "admin_state_up", json!(false)),
        ("ports", "device_id", json!("")),
        ("volumes", "attachments", json!([])),
        ("volumes", "status", json!("available")),
    ];
    let held =
        || edits.clone().map(|(collection, field, _)| project.only(collection)[field].take());
    let (at_first, census) = (held(), project.census());
    for (collection, field, value) in &edits {
        project.edit(collection, json!({*field: value}));
    }
    project.cloud().discard("security-group-rules", "protocol", &"icmp".into());

    let report = [
        "net: differs from the template in tags",
        "subnet: differs from the template in dns_nameservers",
        "router: differs from the template in admin_state_up",
        "group: differs from the template in rules",
        "box: differs from the template in networks",
        "link: has been deleted",
    ];
    assert_has(&project.says("stack update s --existing -P label=b"), &report);
    assert_eq!(held(), edits.clone().map(|(.., value)| value));
    assert_eq!(project.cloud().made("security-group-rules").len(), 2);
    project.run("stack update s --existing --converge");
    assert_eq!((held(), project.census()), (at_first, census));
    project.assert_settled();
    project.assert_deletes_whole()
}

fn taken_on() -> Result {
    let project = drifted()?;
    let said = project.says("stack update s -x -P image=debian-13 -P flavor=m1.medium -P size=5");
    assert!(!said.contains(ERASES), "{said}");
    assert_eq!(project.take_writes(), [""; 0]);
    assert_has(&project.says("stack update s -x"), &["box: differs from the template in metadata"]);
    Ok(())
}

fn attributes() -> Result {
    let project = Project::new(
        "
resources:
  net: {type: OS::Neutron::Net}
  box: {type: OS::Nova::Server, properties: {image: debian-12, flavor: m1.small, user_data: {get_attr: [net, name]}}}
outputs:
  name: {value: {get_attr: [net, name]}}",
    )?;
    project.run("stack create s -t t.yaml");
    let first = project.only("servers")["id"].take();
    project.edit("networks", json!({"name": "by-hand"}));
    for _ in 0..2 {
        let said = project.says("stack update s --existing");
        assert_has(&said, &["box: takes user_data from an attribute that has changed"]);
        assert_eq!(
            (&project.only("servers")["id"], &project.outputs()["name"]),
            (&first, &json!("by-hand"))
        );
    }
    project.run("stack update s --existing --converge");
    assert_ne!(project.only("servers")["id"], first);
    project.assert_settled();
    Ok(())
}

fn failed_converge() -> Result {
    let project = drifted()?;
    for _ in 0..2 {
        project.refuses("stack update s --existing --converge", "a volume cannot shrink");
    }
    project.run("stack update s --existing");
    assert_eq!(project.take_writes(), [""; 0]);

    project
        .cloud()
        .mishaps
        .push(("PUT volumes", Mishap::Kill(project.sandbox.folder().join("pid"))));
    let killed = project.shell("echo $$ >pid; exec $TOOL stack update s -x -P size=5 --converge");
    assert_eq!(killed.status, -1);
    project.run("stack update s --existing");
    assert_server(&project, "debian-13", "m1.medium", json!({"role": "web", "owner": "ops"}));
    Ok(())
}

fn rollback() -> Result {
    let project = drifted()?;
    // The name and the metadata have been changed by then, and the image has not.
    project.cloud().mishaps.push(("PUT servers tags", Mishap::Refuse(400, "No tags today")));
    let update =
        "stack update s -x -P name=other -P role=db -P tag=b -P image=broken --rollback enabled";
    project.refuses(update, "No tags today");
    assert_eq!(project.show()["stack_status"], "ROLLBACK_COMPLETE");
    assert_eq!([&project.only("servers")["name"], &project.only("volumes")["name"]], ["web"; 2]);
    assert_server(&project, "debian-13", "m1.medium", json!({"role": "web", "owner": "ops"}));
    Ok(())
}

/// The first release put what it read in the state, where a failed update left it.
fn first_release() -> Result {
    let project = drifted()?;
    project.cloud().mishaps.push(("PUT volumes metadata", Mishap::Refuse(400, "Not now")));
    project.refuses("stack update s --existing -P role=db", "Not now");
    project.forget_later_fields()?;
    let server = project.only("servers");
    project.edit_state(|state| {
        for resource in state["resources"].as_array_mut().unwrap() {
            let drift = match resource["name"] == "box" {
                true => json!({"image": server["image"]["id"], "flavor": server["flavor"]["id"], "metadata": server["metadata"]}),
                false => json!({"size": 5}),
            };
            for (name, value) in drift.as_object().unwrap() {
                let ty = match value {
                    Value::String(_) => json!("string"),
                    Value::Number(_) => json!("number"),
                    _ => json!(["object", {"owner": "string", "role": "string"}]),
                };
                resource["instances"][0]["attributes"][name] = json!({"value": value, "type": ty});
            }
        }
    })?;
    for flag in ["-P name=other", ""] {
        let said = project.says(&format!("stack update s --existing {flag}"));
        assert_has(&said, &["box: differs from the template in flavor, image, metadata"]);
        assert_server(&project, "debian-13", "m1.medium", json!({"role": "db", "owner": "ops"}));
        assert_eq!(project.only("servers")["name"], "other");
    }
    Ok(())
}

fn deleted() -> Result {
    let project = Project::of_example()?;
    project.run("stack create s -t t.yaml --parameter key_name=testkey");
    let address = project.only("floatingips");
    project.edit("servers", json!({"name": "by-hand"}));
    project.cloud().discard("floatingips", "id", &address["id"]);
    project.take_writes();
    assert_has(&project.says("stack update s --existing"), &["has been deleted"]);
    let plan = project.says("stack update s --existing --converge --dry-run");
    assert_has(
        &plan,
        &[
            "changed outside",
            "has been deleted",
            r#""by-hand" -> "web""#,
            "1 to add, 1 to change, 0 to destroy",
        ],
    );
    assert_eq!(project.take_writes(), [""; 0]);
    project.run("stack update s --existing --converge");
    assert_eq!(project.only("servers")["name"], "web");
    assert_eq!(project.outputs()["public_ip"], project.only("floatingips")["floating_ip_address"]);
    project.assert_deletes_whole()
}

//! What is particular to single services: their refusals, their secrets, and what a delete must spare.

use serde_json::json;

use super::Test;
use super::cloud::Mishap;
use super::lifecycle::NETWORK;
use super::project::Project;
use super::types::project_of;
use crate::Result;

pub const TESTS: &[Test] = &[
    ("replacement-takes-the-place-of-a-listener", listener_in_the_way),
    ("failed-balancer-ends-the-wait", failed_balancer),
    ("lbaas-names-are-octavias", lbaas_names),
    ("container-keeps-its-objects", container_with_objects),
    ("container-that-was-there-stays", container_found),
    ("domain-is-deleted-only-when-empty", domain),
    ("lost-grant-is-drift", lost_grant),
    ("passwords-and-payloads-are-concealed", concealed),
    ("failed-download-ends-the-wait", failed_download),
    ("alarms-that-the-lab-lacks", other_alarms),
    ("volume-type-of-a-block-device", device_type),
    ("contradictions-are-refused-at-once", contradictions),
];

fn listener_in_the_way() -> Result {
    let project = project_of("octavia")?;
    project.run("stack create s -t t.yaml");
    let census = project.census();
    project.run("stack update s -x -P protocol=TCP");
    let listeners = project.cloud().made("listeners");
    assert!(listeners.iter().any(|it| it["protocol"] == "TCP" && it["protocol_port"] == 8080));
    assert_eq!(project.census(), census);
    Ok(())
}

fn balancer(family: &str, listener: &str) -> String {
    format!(
        "parameters: {{name: {{type: string, default: a}}}}{NETWORK}
  balancer: {{type: '{family}::LoadBalancer', properties: {{vip_subnet: {{get_resource: subnet}}}}}}
  listener:
    type: {family}::Listener
    properties: {{loadbalancer: {{get_resource: balancer}}, protocol: TCP, protocol_port: 80, name: {listener}}}"
    )
}

fn failed_balancer() -> Result {
    let project = Project::new(&balancer("OS::Octavia", "{get_param: name}"))?;
    project.run("stack create s -t t.yaml");
    project.edit("loadbalancers", json!({"provisioning_status": "ERROR"}));
    project.refuses("stack update s -x -P name=b", "has the status ERROR, and takes no changes");
    Ok(())
}

fn lbaas_names() -> Result {
    let project = Project::new(&balancer("OS::Neutron::LBaaS", "web"))?;
    project.run("stack create s -t t.yaml");
    assert_eq!(project.only("listeners")["name"], "web");
    project.take_writes();
    project.sandbox.write(
        "t.yaml",
        &format!("heat_template_version: rocky\n{}", balancer("OS::Octavia", "web")),
    )?;
    project.run("stack update s -t t.yaml");
    assert_eq!(project.take_writes(), [""; 0]);
    project.assert_deletes_whole()
}

const CONTAINER: &str = "
parameters: {purge: {type: boolean, default: false}, meta: {type: json, default: {a: 1}}}
resources:
  box:
    type: OS::Swift::Container
    properties: {name: box, PurgeOnDelete: {get_param: purge}, X-Container-Meta: {get_param: meta}}
outputs:
  root: {value: {get_attr: [box, RootURL]}}";

fn container_with_objects() -> Result {
    let project = Project::new(CONTAINER)?;
    project.run("stack create s -t t.yaml");
    assert_eq!(project.outputs()["root"], format!("{}/swift/v1/AUTH_demo", project.server.http()));
    for name in ["a", "b", "c/d"] {
        project.cloud().insert("objects", json!({"bucket": "box", "name": name}));
    }
    project.run(r#"stack update s -x -P 'meta={"b": 2}'"#);
    assert_eq!(project.only("buckets")["headers"], json!({"x-container-meta-b": "2"}));
    project.refuses("stack delete s --yes", "It still holds objects");
    assert_eq!(project.census(), "1 buckets, 3 objects");
    project.run("stack update s -x -P purge=true");
    project.assert_deletes_whole()
}

fn container_found() -> Result {
    let project = Project::new(CONTAINER)?;
    project.cloud().insert("buckets", json!({"name": "box"}));
    project.cloud().insert("objects", json!({"bucket": "box", "name": "theirs"}));
    project.run("stack create s -t t.yaml -P purge=true");
    project.run("stack delete s --yes");
    assert_eq!(project.census(), "1 buckets, 1 objects");
    Ok(())
}

fn domain() -> Result {
    let project = Project::new("resources: {domain: {type: OS::Keystone::Domain}}")?;
    project.run("stack create s -t t.yaml");
    let id = project.only("domains")["id"].take();
    project.cloud().insert("users", json!({"name": "theirs", "domain_id": id}));
    project.refuses("stack delete s --yes", "It still holds the user \"theirs\"");
    assert_eq!(project.only("domains")["enabled"], true);
    project.cloud().discard("users", "domain_id", &id);
    project.assert_deletes_whole()
}

fn lost_grant() -> Result {
    let project = Project::new(
        "resources: {user: {type: OS::Keystone::User, properties: {roles: [{role: member, project: 'demo{Default}'}]}}}",
    )?;
    let demo = project.cloud().id_of("projects", "demo");
    project.cloud().edit("projects", &demo, json!({"domain_id": "default"})).unwrap();
    project
        .cloud()
        .insert("projects", json!({"name": "demo", "domain_id": "elsewhere", "given": true}));
    project.run("stack create s -t t.yaml");
    let link = project.only("links")["name"].take();
    assert!(link.to_string().contains(crate::facts::text(&demo)), "{link}");
    project.cloud().discard("links", "name", &link);
    assert!(project.says("stack update s -x --dry-run").contains("changed outside"));
    project.run("stack update s -x --converge");
    assert_eq!(project.only("links")["name"], link);
    Ok(())
}

fn concealed() -> Result {
    let template = |word: &str| {
        format!(
            "heat_template_version: rocky
resources:
  user:
    type: OS::Keystone::User
    properties:
      password: {word}-1
  secret:
    type: OS::Barbican::Secret
    properties:
      payload: {word}-2
  order:
    type: OS::Barbican::Order
    properties:
      type: asymmetric
      algorithm: rsa
      bit_length: 2048
      pass_phrase: {word}-3
  box:
    type: OS::Swift::Container
    properties:
      X-Account-Meta:
        Temp-URL-Key: {word}-4
  copy: {{type: OS::Heat::Value, properties: {{value: {{get_attr: [secret, decrypted_payload]}}}}}}"
        )
    };
    let project = Project::new("")?;
    project.sandbox.write("t.yaml", &template("swordfish"))?;
    project.sandbox.write("next.yaml", &template("goldfish"))?;
    let mut said = project.says("stack create s -t t.yaml --dry-run");
    let refusal = |it| (it, Mishap::Refuse(400, "Invalid input: BODY"));
    project.cloud().mishaps.extend(["POST users", "POST secrets", "POST orders"].map(refusal));
    said += &project.refuses("stack create s -t t.yaml", "Invalid input");
    for command in [
        "update s -x",
        "show s",
        "event list s",
        "update s -t next.yaml --dry-run",
        "update s -t next.yaml",
    ] {
        said += &project.says(&format!("stack {command}"));
    }
    assert!(!said.contains("fish"), "{said}");
    assert_eq!(project.only("users")["password"], "goldfish-1");
    Ok(())
}

fn failed_download() -> Result {
    let project = Project::new(
        "
resources:
  image:
    type: OS::Glance::WebImage
    properties: {location: 'http://127.0.0.1/missing', disk_format: raw, container_format: bare}",
    )?;
    project.refuses("stack create s -t t.yaml", "Glance could not download it");
    project.assert_deletes_whole()
}

fn other_alarms() -> Result {
    let project = Project::new(
        "
parameters: {limit: {type: number, default: 50}}
resources:
  old:
    type: OS::Aodh::Alarm
    properties:
      meter_name: cpu_util
      threshold: {get_param: limit}
      matching_metadata: {metadata.user_metadata.stack: web}
      alarm_queues: [a b]
  new: {type: OS::Aodh::PrometheusAlarm, properties: {query: up, threshold: {get_param: limit}}}",
    )?;
    project.run("stack create s -t t.yaml");
    project.run("stack update s -x -P limit=60");
    let mut alarms = project.cloud().made("alarms");
    alarms.sort_by_key(|it| it["type"].to_string());
    assert_eq!(alarms[0]["prometheus_rule"], json!({"query": "up", "threshold": 60}));
    let query = json!([{"field": "metadata.user_metadata.stack", "op": "eq", "value": "web"}]);
    assert_eq!(
        alarms[1]["threshold_rule"],
        json!({"meter_name": "cpu_util", "threshold": 60, "query": query})
    );
    assert_eq!(alarms[1]["alarm_actions"], json!(["trust+zaqar://?queue_name=a+b"]));
    project.assert_settled();
    project.assert_deletes_whole()
}

fn device_type() -> Result {
    let project = Project::new(
        "
resources:
  fast: {type: OS::Cinder::VolumeType, properties: {name: fast}}
  server:
    type: OS::Nova::Server
    depends_on: fast
    properties:
      flavor: m1.small
      block_device_mapping_v2: [{image: debian-12, volume_size: 8, volume_type: fast, disk_bus: sata}]",
    )?;
    project.run("stack create s -t t.yaml");
    let server = project.only("servers");
    let device = &server["block_device_mapping_v2"][0];
    assert_eq!(
        (&device["volume_type"], &device["disk_bus"]),
        (&project.only("types")["id"], &json!("sata"))
    );
    // The microversion that has volume types demands this.
    assert_eq!(server["networks"], "auto");
    Ok(())
}

fn contradictions() -> Result {
    let pool = "protocol: TCP, lb_algorithm: SOURCE_IP";
    for (kind, properties, words) in [
        ("Octavia::Pool", pool, "must have one of: listener, loadbalancer"),
        (
            "Octavia::Listener",
            "loadbalancer: a, protocol: TERMINATED_HTTPS, protocol_port: 443",
            "default_tls_container_ref",
        ),
        (
            "Octavia::L7Policy",
            "listener: a, action: REJECT, redirect_url: b",
            "cannot be given for REJECT",
        ),
        ("Keystone::Group", "roles: [role: a]", "must have one of: project, domain"),
        ("Designate::Zone", "name: a.", "is required for a primary zone"),
        (
            "Barbican::Secret",
            "payload: a, payload_content_type: application/octet-stream",
            "payload_content_encoding",
        ),
        (
            "Neutron::ProviderNet",
            "network_type: flat, physical_network: a, segmentation_id: 1",
            "for a flat network",
        ),
        (
            "Neutron::Subnet",
            "network: a, cidr: 10.0.0.0/24, gateway_ip: ten",
            "must be an IP address",
        ),
        ("Nova::Quota", "project: a", "at least one limit"),
        ("Swift::Container", "X-Container-Meta: {'a b': c}", "part of a header's name"),
    ] {
        let project = Project::new(&format!(
            "resources: {{it: {{type: 'OS::{kind}', properties: {{{properties}}}}}}}"
        ))?;
        project.refuses("heat template-validate -f t.yaml", words);
    }
    Ok(())
}

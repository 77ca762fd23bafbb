//! Adopting and abandoning stacks. `lab` does the same with a stack of real Heat's.

use serde_json::{Value, json};

use super::Test;
use super::project::Project;
use crate::{Result, facts};

pub const TESTS: &[Test] = &[
    ("abandoned-stack-is-adopted-whole", round_trip),
    ("stack-of-heat-is-adopted-from-its-export", from_heat),
];

fn round_trip() -> Result {
    let project = Project::new(
        "
parameters: {password: {type: string, hidden: true}}
resources:
  net: {type: OS::Neutron::Net}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.0.0.0/24}}
  token: {type: OS::Heat::RandomString}
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 2
      max_size: 3
      resource:
        type: OS::Nova::Server
        properties:
          {flavor: m1.tiny, image: debian-12, networks: [{subnet: {get_resource: subnet}}],
           user_data_format: SOFTWARE_CONFIG, admin_pass: {get_param: password}, user_data: {get_attr: [token, value]}}
  up:
    type: OS::Heat::ScalingPolicy
    properties: {auto_scaling_group_id: {get_resource: pool}, adjustment_type: exact_capacity, scaling_adjustment: 3}
outputs: {token: {value: {get_attr: [token, value]}}, ids: {value: {get_attr: [pool, refs]}}}",
    )?;
    project.run("stack create s -t t.yaml -P password=hush");
    let outputs = project.outputs();
    project.take_writes();
    project.refuses("stack abandon s -y", "Keep them with --output-file");
    assert_eq!(project.run("stack abandon s -y --output-file s.json"), "");
    assert_eq!(
        project.shell("stat -c %a s.json; rm t.yaml; $TOOL stack list -f value").stdout,
        "600\n"
    );
    let said = project.says("stack adopt s --adopt-file s.json --dry-run");
    assert!(
        said.contains("OS::Nova::Server") && said.contains("No changes.") && !said.contains("hush"),
        "{said}"
    );
    project.refuses("stack adopt s --adopt-file s.json </dev/null", "add --yes");
    assert_eq!(project.run("stack list -f value"), "");
    project.run("stack adopt s --adopt-file s.json --yes");
    assert_eq!((project.outputs(), project.take_writes()), (outputs, vec![]));
    project.assert_settled();
    project.refuses("stack adopt s --adopt-file s.json --yes", "exists");
    project.run("stack resource signal s up");
    assert_eq!(project.cloud().made("servers").len(), 3);
    project.assert_deletes_whole()
}

fn from_heat() -> Result {
    let project = Project::new("")?;
    let net = |name: &str| {
        project.cloud().insert("networks", json!({"name": name, "admin_state_up": true, "shared": false}))["id"].take()
    };
    let resource = |id: Value| json!({"action": "CREATE", "status": "COMPLETE", "resource_id": id});
    let member = json!({
        "heat_template_version": "2021-04-16",
        "parameters": {"index": {"type": "string"}},
        "resources": {"net": {"type": "OS::Neutron::Net", "properties": {"name": {"get_param": "OS::stack_name"}}}},
    });
    let nested = |name: &str, resources: Value| json!({"action": "UPDATE", "status": "COMPLETE", "name": name, "id": format!("id-{name}"), "resources": resources});
    let members = json!({"0": nested("a", json!({"net": resource(net("a"))})), "2": nested("c", json!({"net": resource(net("c"))}))});
    let mut token = resource("s-token-x".into());
    token["resource_data"] = json!({"value": "generated"});
    let definition = json!({"type": "file:///srv/member.yaml", "properties": {"index": "%index%"}});
    let mut stack = nested("s", json!({"pool": nested("pool", members), "token": token}));
    stack["files"] = json!({"file:///srv/member.yaml": member.to_string()});
    stack["environment"] = json!({"parameters": {"size": "2"}, "event_sinks": [], "resource_registry": {"resources": {}}});
    stack["template"] = json!({
        "heat_template_version": "2021-04-16",
        "parameters": {"size": {"type": "number"}},
        "resources": {
            "pool": {"type": "OS::Heat::ResourceGroup", "properties": {"count": {"get_param": "size"}, "resource_def": definition}},
            "token": {"type": "OS::Heat::RandomString"},
        },
        "outputs": {"token": {"value": {"get_attr": ["token", "value"]}}},
    });
    let adopt = "stack adopt s --adopt-file s.json --yes";
    for (place, value, words) in [
        ("/status", json!("FAILED"), "The stack is UPDATE_FAILED"),
        (
            "/resources/pool/resources/0/resources/net/resource_id",
            json!("gone"),
            "Its object does not exist",
        ),
        ("/resources/token/resource_data", json!({}), "Its value is not given"),
        ("/environment/parameters/size", json!("1"), "does not give here: pool/2, pool/2/net"),
        ("/files", json!({}), "the stack does not hold this file"),
    ] {
        let mut broken = stack.clone();
        *broken.pointer_mut(place).unwrap() = value;
        project.sandbox.write("s.json", &broken.to_string())?;
        project.refuses(adopt, words);
    }
    project.sandbox.write("s.json", "{\n\"token\": hush}")?;
    project.refuses(adopt, "s.json: it is not JSON: expected value at line 2 column 10.");
    project.sandbox.write("s.json", &stack.to_string())?;
    let said = project.says(adopt);
    assert!(said.contains("No changes.") && !said.contains("Warning"), "{said}");
    assert_eq!((project.outputs(), project.take_writes()), (json!({"token": "generated"}), vec![]));
    let shown = facts::json(&project.run("stack show id-s -f json"));
    assert_eq!(shown["stack_status"], "ADOPT_COMPLETE");
    project.run("stack update s -x -P size=3");
    assert_eq!(project.take_writes(), ["POST networks"]);
    project.assert_deletes_whole()
}

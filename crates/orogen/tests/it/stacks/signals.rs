//! Waits and software deployments, whose signals go through Swift.

use serde_json::{Value, json};

use super::Test;
use super::project::Project;
use crate::Result;
use crate::facts::text;

pub const TESTS: &[Test] = &[
    ("wait-collects-its-signals", wait),
    ("waits-do-not-keep-out-their-servers", many_waits),
    ("wait-fails-and-is-tried-again", failed_wait),
    ("wait-survives-a-kill", killed_wait),
    ("wait-ends-when-its-server-fails", given_up),
    ("signals-need-swift", without_swift),
    ("deployment-runs-each-action", deployment),
    ("failed-deployment-is-run-again", failed_deployment),
    ("deployment-survives-a-kill", killed_deployment),
    ("structured-deployments-reach-each-server", deployment_group),
];

const CREATE: &str = "stack create s -t t.yaml";

const WAIT: &str = r#"
parameters:
  signal: {type: string, default: '{"id": "n%index%", "data": "up"}'}
  count: {type: number, default: 2}
  image: {type: string, default: debian-12}
  timeout: {type: number, default: 60}
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  ready:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, count: {get_param: count}, timeout: {get_param: timeout}}
  nodes:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Nova::Server
        properties:
          flavor: m1.tiny
          image: {get_param: image}
          user_data:
            str_replace:
              template: "NOTIFY --data-binary 'SIGNAL'"
              params: {NOTIFY: {get_attr: [handle, curl_cli]}, SIGNAL: {get_param: signal}}
  after: {type: OS::Neutron::Net, depends_on: ready}
outputs: {data: {value: {get_attr: [ready, data]}}, url: {value: {get_attr: [handle, endpoint]}}}"#;

fn data(project: &Project) -> Value {
    crate::facts::json(text(&project.outputs()["data"]))
}

fn wait() -> Result {
    let project = Project::new(WAIT)?;
    let said = project.says(CREATE);
    assert_eq!(said.matches("Signals go through Swift").count(), 1, "{said}");
    assert_eq!(data(&project), json!({"n0": "up", "n1": "up"}));
    project.assert_settled();
    let url = project.outputs()["url"].take();
    for command in [
        "stack update s -x --dry-run -P signal={}",
        "stack resource show s handle",
        "stack export s",
    ] {
        assert!(!project.says(command).contains("temp_url_sig"), "{command}");
    }
    // The same id again is no new signal.
    project.cloud().send("PUT", text(&url), r#"{"id": "n0", "data": "again"}"#);
    project.refuses("stack update s -x -P count=3 -P timeout=1", "with 2 of 3 signals received");
    project.cloud().send("PUT", text(&url), "");
    project.run("stack update s -x");
    assert_eq!(data(&project), json!({"n0": "again", "n1": "up", "3": null}));
    project.assert_deletes_whole()
}

fn many_waits() -> Result {
    let project = Project::new(
        "
resources:
  handle: {type: OS::Heat::SwiftSignalHandle}
  waits:
    type: OS::Heat::ResourceGroup
    properties:
      count: 12
      resource_def: {type: OS::Heat::SwiftSignal, properties: {handle: {get_resource: handle}, timeout: 60}}
  delay: {type: OS::Heat::Delay, depends_on: handle, properties: {min_wait: 0.2}}
  server:
    type: OS::Nova::Server
    depends_on: delay
    properties: {flavor: m1.tiny, image: debian-12, user_data: {get_attr: [handle, curl_cli]}}",
    )?;
    project.run(CREATE);
    project.assert_deletes_whole()
}

fn failed_wait() -> Result {
    let project =
        Project::new(&WAIT.replace("WaitCondition\n", "WaitCondition\n    depends_on: nodes\n"))?;
    let failure = r#"-P 'signal={"status": "FAILURE", "reason": "disk full"}'"#;
    project.refuses(&format!("{CREATE} {failure}"), "reports a failure: disk full");
    assert_eq!(project.cloud().made("networks"), [Value::Null; 0]);
    project.run("stack update s -x --clear-parameter signal");
    assert_eq!(data(&project), json!({"n0": "up", "n1": "up"}));
    project.assert_deletes_whole()
}

fn killed_wait() -> Result {
    for (moment, finishes) in [
        ("PUT buckets", false),
        ("PUT buckets", true),
        ("GET objects", false),
        ("GET objects", true),
    ] {
        let project = Project::new(WAIT)?;
        project.cloud().agents_sleep = true;
        project.kill_at(moment, CREATE);
        project.cloud().agents_sleep = false;
        if finishes {
            project.run("stack update s -x");
            assert_eq!(data(&project), json!({"n0": "up", "n1": "up"}));
        }
        project.assert_deletes_whole()?;
    }
    Ok(())
}

fn given_up() -> Result {
    let project = Project::new(WAIT)?;
    project.cloud().agents_sleep = true;
    let said = project
        .refuses(&format!("{CREATE} -P image=broken -P timeout=43200"), "The wait was given up");
    assert!(said.contains("No valid host"), "{said}");
    assert!(text(&project.show()["stack_status_reason"]).contains("No valid host"));
    project.assert_deletes_whole()
}

fn without_swift() -> Result {
    for template in [WAIT, DEPLOYMENT] {
        let project = Project::new(template)?;
        project.cloud().missing_services.push("object-store");
        project.refuses(CREATE, "no public endpoint for object-store");
        assert_eq!(project.take_writes(), [""; 0]);
    }
    // A server that deploys nothing needs no Swift.
    let project = Project::new(DEPLOYMENT.split("  config:").next().unwrap())?;
    project.cloud().missing_services.push("object-store");
    project.run(CREATE);

    let project = Project::new(WAIT)?;
    project.cloud().lacks_container_keys = true;
    project.refuses(CREATE, "Temp-URL-Key=SECRET");
    let account = project.cloud().all("account")[0]["id"].clone();
    project
        .cloud()
        .edit("account", &account, json!({"headers": {"x-account-meta-temp-url-key": "theirs"}}))
        .unwrap();
    project.run("stack update s -x");
    assert!(!project.take_writes().contains(&"POST account".into()));
    project.assert_deletes_whole()
}

const DEPLOYMENT: &str = "
parameters:
  say: {type: string, default: hello}
  status: {type: number, default: 0}
  disk: {type: string, default: a}
resources:
  server:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: debian-12, user_data_format: SOFTWARE_CONFIG, user_data: '#!/bin/sh'}
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: echo $say
      inputs: [{name: say}, {name: port, default: 80}, {name: disk, replace_on_change: true}]
      outputs: [{name: result}]
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      config: {get_resource: config}
      server: {get_resource: server}
      actions: [CREATE, UPDATE, DELETE]
      input_values: {say: {get_param: say}, status: {get_param: status}, disk: {get_param: disk}}
outputs:
  result: {value: {get_attr: [deployment, result]}}
  code: {value: {get_attr: [deployment, deploy_status_code]}}";

/// The action and the input `say` of each order that has been carried out.
fn deployed(project: &Project) -> Vec<String> {
    let line = |it: &Value| {
        format!("{} {}", text(&it["inputs"]["deploy_action"]), text(&it["inputs"]["say"]))
    };
    project.cloud().deployed.iter().map(line).collect()
}

fn deployment() -> Result {
    let project = Project::new(DEPLOYMENT)?;
    project.run(CREATE);
    assert_eq!(project.outputs(), json!({"result": "hello", "code": 0}));
    let order = project.cloud().deployed[0].clone();
    assert_eq!(
        [&order["group"], &order["config"], &order["inputs"]["port"]],
        [&json!("script"), &json!("echo $say"), &json!(80)]
    );
    assert_eq!(order["inputs"]["deploy_server_id"], project.only("servers")["id"]);
    project.assert_settled();
    project.run("stack update s -x -P say=again");
    assert_eq!(project.outputs()["result"], "again");
    project.run("stack update s -x -P say=anew -P disk=b");
    project.assert_deletes_whole()?;
    assert_eq!(
        deployed(&project),
        ["CREATE hello", "UPDATE again", "CREATE anew", "DELETE again", "DELETE anew"]
    );

    project.template("t.yaml", &DEPLOYMENT.replace("user_data_format: SOFTWARE_CONFIG, ", ""))?;
    project.refuses(CREATE, "must have the user_data_format SOFTWARE_CONFIG");
    Ok(())
}

fn failed_deployment() -> Result {
    let project = Project::new(DEPLOYMENT)?;
    let said =
        project.refuses(&format!("{CREATE} -P status=3 -P say=oops"), "ended with the status 3");
    assert!(!said.contains("oops"), "{said}");
    let failures = project.says("stack failures list s");
    assert!(
        failures.starts_with("s.deployment: resource_type: OS::Heat::SoftwareDeployment")
            && failures.contains("deploy_stdout: | oops"),
        "{failures}"
    );
    project.refuses("stack update s -x", "ended with the status 3");
    project.run("stack update s -x -P status=0 -P say=fine");
    project.refuses(
        "stack update s -x -P status=1 -P say=bad --rollback enabled",
        "ended with the status 1",
    );
    assert_eq!(
        deployed(&project),
        ["CREATE oops", "CREATE oops", "CREATE fine", "UPDATE bad", "UPDATE fine"]
    );
    assert_eq!(project.run("stack failures list s"), "");
    project.assert_settled();
    project.assert_deletes_whole()
}

fn killed_deployment() -> Result {
    let project = Project::new(DEPLOYMENT)?;
    for command in [CREATE, "stack update s -x -P say=again"] {
        project.kill_at("PUT objects", command);
        project.run("stack update s -x");
    }
    assert_eq!(deployed(&project), ["CREATE hello", "UPDATE again"]);
    assert_eq!(project.outputs()["result"], "again");
    project.kill_at("PUT objects", "stack delete s -y");
    project.assert_deletes_whole()?;
    assert_eq!(deployed(&project)[2..], ["DELETE again"]);
    Ok(())
}

fn deployment_group() -> Result {
    let project = Project::new(
        "
resources:
  nodes:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Nova::Server
        properties: {flavor: m1.tiny, image: debian-12, user_data_format: SOFTWARE_CONFIG}
  config: {type: OS::Heat::StructuredConfig, properties: {config: {motd: [{get_input: say}]}}}
  all:
    type: OS::Heat::StructuredDeploymentGroup
    properties: {servers: {get_attr: [nodes, refs_map]}, config: {get_resource: config}, input_values: {say: hi}}
  component:
    type: OS::Heat::SoftwareComponent
    properties: {configs: [{actions: [DELETE], tool: script, config: stop}]}
  last:
    type: OS::Heat::SoftwareDeployment
    properties: {server: {get_attr: [nodes, resource.0]}, config: {get_resource: component}}
outputs: {said: {value: {get_attr: [all, deploy_stdouts]}}}",
    )?;
    project.run(CREATE);
    assert_eq!(project.outputs()["said"], json!({"0": "hi", "1": "hi"}));
    project.assert_deletes_whole()?;
    let configs: Value = project.cloud().deployed.iter().map(|it| it["config"].clone()).collect();
    let stop = json!({"configs": [{"actions": ["DELETE"], "tool": "script", "config": "stop"}]});
    assert_eq!(configs, json!([{"motd": ["hi"]}, {"motd": ["hi"]}, stop]));
    Ok(())
}

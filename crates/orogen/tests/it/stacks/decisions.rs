//! Templates in which a resource decides which others there are.

use serde_json::json;

use super::Test;
use super::cloud::Mishap;
use super::project::Project;
use crate::{Result, facts};

pub const TESTS: &[Test] = &[
    ("network-is-made-unless-one-is-passed-in", passed_in),
    ("attribute-decides-a-condition", condition),
    ("attribute-decides-a-count", count),
    ("mistake-beyond-a-decision-is-found-first", mistake),
    ("failure-in-a-later-round-loses-nothing", later_failure),
    ("remote-stack-is-made-in-its-region", remote_stack),
];

const CREATE: &str = "stack create s -t t.yaml";

fn passed_in() -> Result {
    let project = Project::new(
        "
resources:
  lan: {type: OS::Neutron::Net}
  given: {type: part.yaml, properties: {network: {get_resource: lan}}}
  own: {type: part.yaml}",
    )?;
    project.template(
        "part.yaml",
        "
parameters: {network: {type: string, default: ''}}
conditions: {is_own: {equals: [{get_param: network}, '']}}
resources:
  lan: {type: OS::Neutron::Net, condition: is_own}
  subnet:
    type: OS::Neutron::Subnet
    properties: {cidr: 10.0.0.0/24, network: {if: [is_own, {get_resource: lan}, {get_param: network}]}}",
    )?;
    let plan = project.says(&format!("{CREATE} --dry-run"));
    assert!(plan.contains("6 to add") && !plan.contains("not whole"), "{plan}");
    project.run(CREATE);
    assert_eq!(project.census(), "2 networks, 2 subnets");
    project.assert_settled();
    project.assert_deletes_whole()
}

const BY_NAME: &str = "
parameters: {name: {type: string, default: open}, cidr: {type: string, default: 10.0.0.0/24}}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: name}}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: {get_param: cidr}}}
  part:
    type: part.yaml
    properties: {name: {get_attr: [net, name]}, cidr: {get_attr: [subnet, cidr]}, subnet: {get_resource: subnet}}";

const ROUTED: &str = "
parameters: {name: {type: string}, cidr: {type: string}, subnet: {type: string}}
conditions:
  routed:
    and: [{not: {equals: [{get_param: cidr}, none]}}, {not: {equals: [{get_param: name}, isolated]}}]
resources:
  router: {type: OS::Neutron::Router, condition: routed}
  link:
    type: OS::Neutron::RouterInterface
    condition: routed
    properties: {router: {get_resource: router}, subnet: {get_param: subnet}}";

fn condition() -> Result {
    let project = Project::new(BY_NAME)?;
    project.template("part.yaml", ROUTED)?;
    let plan = project.says(&format!("{CREATE} --dry-run"));
    assert!(plan.contains("2 to add") && plan.contains("depends on subnet, net"), "{plan}");
    assert_eq!(
        facts::json(&project.run(&format!("{CREATE} --dry-run -f json")))["complete"],
        false
    );
    let events = project.says(CREATE);
    assert_eq!(
        [
            events.matches("[s]: CREATE_IN_PROGRESS").count(),
            events.matches("[s]: CREATE_COMPLETE").count()
        ],
        [1, 1]
    );
    assert!(!events.contains("Warning"), "{events}");
    assert_eq!(project.census(), "1 networks, 1 ports, 1 routers, 1 subnets");
    project.assert_settled();

    // The old subnet is in use until the round after its replacement.
    let router = project.only("routers");
    project.run("stack update s -x -P cidr=10.1.0.0/24");
    assert_eq!(
        (project.only("routers"), &project.only("subnets")["cidr"]),
        (router, &json!("10.1.0.0/24"))
    );

    // Drift decides nothing.
    project.edit("networks", json!({"name": "isolated"}));
    project.run("stack update s -x");
    assert_eq!(project.cloud().made("routers").len(), 1);
    project.edit("networks", json!({"name": "open"}));
    project.run("stack update s -x -P name=isolated");
    assert_eq!(project.census(), "1 networks, 1 subnets");
    project.assert_deletes_whole()
}

fn count() -> Result {
    let project = Project::new(
        "
parameters: {size: {type: string, default: '2'}}
resources:
  size: {type: OS::Heat::TestResource, properties: {value: {get_param: size}}}
  nets:
    type: OS::Heat::ResourceGroup
    properties: {count: {get_attr: [size, output]}, resource_def: {type: OS::Neutron::Net}}
outputs: {ids: {value: {get_attr: [nets, refs]}}}",
    )?;
    project.run(CREATE);
    let first = project.outputs()["ids"][0].take();
    assert_eq!(project.census(), "2 networks");
    project.refuses("stack update s -x -P size=-1", "must be at least 0");
    assert_eq!(
        (project.show()["stack_status"].take(), project.census()),
        (json!("UPDATE_FAILED"), "2 networks".into())
    );
    project.run("stack update s -x -P size=1");
    assert_eq!(project.outputs()["ids"], json!([first]));
    project.assert_deletes_whole()
}

fn mistake() -> Result {
    let project = Project::new(BY_NAME)?;
    project.template(
        "part.yaml",
        &format!("{ROUTED}\n  port: {{type: OS::Neutron::Port, properties: {{netwrk: x}}}}"),
    )?;
    project.refuses(CREATE, "netwrk");
    assert_eq!((project.census(), project.run("stack list -f value")), Default::default());

    project.template(
        "t.yaml",
        "
parameters: {flag: {type: boolean}}
resources:
  v:
    type: OS::Heat::Value
    properties: {value: {if: [{get_param: flag}, 1, {get_resource: gone}]}}",
    )?;
    let said = project.says("orchestration template validate -t t.yaml");
    assert!(said.contains("If this branch is taken: This template has no resource"), "{said}");
    Ok(())
}

fn later_failure() -> Result {
    let project = Project::new(BY_NAME)?;
    project.template("part.yaml", ROUTED)?;
    project.cloud().mishaps.push(("POST routers", Mishap::Refuse(409, "Quota exceeded")));
    project.refuses(&format!("{CREATE} --enable-rollback"), "Quota exceeded");
    assert_eq!(project.census(), "");
    project.assert_deletes_whole()?;
    for moment in ["POST subnets", "POST routers"] {
        project.kill_at(moment, CREATE);
        project.run("stack update s -x");
        assert_eq!(project.census(), "1 networks, 1 ports, 1 routers, 1 subnets");
        project.assert_deletes_whole()?;
    }
    Ok(())
}

fn remote_stack() -> Result {
    let project = Project::new(
        "
parameters: {region: {type: string, default: RegionTwo}}
resources:
  far:
    type: OS::Heat::Stack
    properties:
      context: {region_name: {get_param: region}}
      template: {get_file: far/net.yaml}
      parameters: {name: there}
outputs: {net: {value: {get_attr: [far, outputs, net]}}}",
    )?;
    project.sandbox.write("far/suffix", "-net")?;
    project.template(
        "far/net.yaml",
        "
parameters: {name: {type: string}}
resources: {net: {type: OS::Neutron::Net, properties: {name: {list_join: ['', [{get_param: name}, {get_file: suffix}]]}}}}
outputs: {net: {value: {get_resource: net}}}",
    )?;
    project.refuses(&format!("{CREATE} -P region=Nowhere"), "for network in the region Nowhere");
    project.run(CREATE);
    let first = project.only("networks");
    assert_eq!((&first["name"], &first["id"]), (&json!("there-net"), &project.outputs()["net"]));
    project.assert_settled();
    // The old network is deleted where it was made, or its driver would refuse.
    project.run("stack update s -x -P region=RegionOne");
    assert_ne!(project.only("networks")["id"], first["id"]);
    project.assert_deletes_whole()
}

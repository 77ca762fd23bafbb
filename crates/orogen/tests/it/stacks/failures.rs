//! Whatever goes wrong, a stack keeps track of all that it made, and of nothing else.

use serde_json::json;

use super::Test;
use super::cloud::Mishap;
use super::project::Project;
use crate::Result;

pub const TESTS: &[Test] = &[
    ("server-in-error-is-kept-and-replaced", server_in_error),
    ("kill-at-each-create-loses-nothing", kills),
    ("list-is-right-after-a-kill", list_after_kill),
    ("lost-answer-is-not-sent-twice", lost_answer),
    ("namesake-is-not-taken-for-a-lost-object", namesake),
    ("failed-replacement-rolls-back", rollback),
    ("silent-resize-failure-is-noticed", failed_resize),
    ("unknown-names-are-refused-first", unknown_names),
    ("faulty-user-data-draws-one-warning", user_data),
];

const CREATE: &str = "stack create s -t t.yaml -P key_name=testkey";
const WHOLE: &str = "1 floatingips, 1 networks, 2 ports, 1 routers, 3 security-group-rules, 1 security-groups, 1 servers, 1 subnets";

fn server_in_error() -> Result {
    let project = Project::of_example()?;
    project.refuses(&format!("{CREATE} -P image=broken"), "No valid host was found");
    assert_eq!(project.show()["stack_status"], "CREATE_FAILED");
    let listed = project.run("stack resource list s -f value");
    let id = project.only("servers")["id"].to_string();
    assert!(
        listed.contains(&format!("server {} OS::Nova::Server CREATE_FAILED", id.trim_matches('"'))),
        "{listed}"
    );
    project.run("stack update s --existing -P image=debian-12");
    assert_eq!(project.census(), WHOLE);
    assert_eq!(project.only("servers")["status"], "ACTIVE");
    project.assert_deletes_whole()?;

    project
        .refuses(&format!("{CREATE} -P image=broken --enable-rollback"), "No valid host was found");
    assert_eq!(project.show()["stack_status"], "ROLLBACK_COMPLETE");
    assert_eq!(project.census(), "");
    Ok(())
}

fn kills() -> Result {
    let moments = [
        "POST networks",
        "POST subnets",
        "POST routers",
        "PUT routers add_router_interface",
        "POST security-groups",
        "POST security-group-rules",
        "POST ports",
        "POST floatingips",
        "POST servers",
        "GET servers",
    ];
    for (moment, finishes) in moments.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let project = Project::of_example()?;
        project.kill_at(moment, CREATE);
        assert_eq!(project.show()["stack_status"], "CREATE_IN_PROGRESS");
        if finishes {
            project.run("stack update s --existing");
            assert_eq!(project.census(), WHOLE, "{moment}");
            project.assert_settled();
        }
        project.assert_deletes_whole()?;
    }
    Ok(())
}

fn list_after_kill() -> Result {
    let project = Project::new(
        "
resources:
  plain: {type: plain.yaml}
  alias: {type: alias.yaml}
  last: {type: OS::Neutron::Router, depends_on: [plain, alias]}
outputs:
  plain: {value: {get_attr: [plain, id]}}",
    )?;
    project.template("plain.yaml", "outputs: {id: {value: {get_param: OS::stack_id}}}")?;
    project.template(
        "alias.yaml",
        "resources: {net: {type: OS::Neutron::Net}}\noutputs: {OS::stack_id: {value: {get_resource: net}}}",
    )?;
    let listed_after = |command: &str, moment| {
        project.kill_at(moment, command);
        project.run(
            "stack resource list s -f value -c resource_name -c physical_resource_id -c resource_status",
        )
    };

    let listed = listed_after("stack create s -t t.yaml", "POST routers");
    project.run("stack update s --existing");
    let (plain, net) = (&project.outputs()["plain"], &project.only("networks")["id"]);
    let made = format!("plain {plain} CREATE_COMPLETE\nalias {net} CREATE_COMPLETE\n");
    assert!(listed.starts_with(&made.replace('"', "")), "{listed}");

    let listed = listed_after("stack delete s --yes", "DELETE networks");
    assert!(listed.ends_with("alias  DELETE_COMPLETE\nlast  DELETE_COMPLETE\n"), "{listed}");
    project.assert_deletes_whole()
}

fn lost_answer() -> Result {
    let project = Project::new(
        "
resources:
  net: {type: OS::Neutron::Net, properties: {name: shared-name}}
  key: {type: OS::Nova::KeyPair, properties: {name: own}}
  group: {type: OS::Nova::ServerGroup}
  volume: {type: OS::Cinder::Volume, properties: {size: 1}}",
    )?;
    let creates = ["POST networks", "POST os-keypairs", "POST os-server-groups", "POST volumes"];
    project.cloud().mishaps.extend(creates.map(|it| (it, Mishap::LoseAnswer)));
    project.refuses("stack create s -t t.yaml", "No answer from");
    let one_of_each = "1 networks, 1 os-keypairs, 1 os-server-groups, 1 volumes";
    assert_eq!(project.census(), one_of_each);
    project.run("stack update s --existing");
    assert_eq!(project.census(), one_of_each);
    project.assert_deletes_whole()
}

fn namesake() -> Result {
    let project = Project::new(
        "
resources:
  net: {type: OS::Neutron::Net, properties: {name: shared-name}}
  key: {type: OS::Nova::KeyPair, properties: {name: taken}}",
    )?;
    project
        .cloud()
        .insert("networks", json!({"name": "shared-name", "created_at": "2020-01-01T00:00:00Z"}));
    project.cloud().insert("os-keypairs", json!({"name": "taken"}));
    project.cloud().mishaps.push(("POST networks", Mishap::Refuse(500, "It broke")));
    project.refuses("stack create s -t t.yaml", "It broke");
    project.run("stack delete s --yes");
    assert_eq!(project.census(), "1 networks, 1 os-keypairs");
    Ok(())
}

fn rollback() -> Result {
    let project = Project::of_example()?;
    project.run(CREATE);
    let (server, address) = (project.only("servers"), project.only("floatingips"));
    project.refuses(
        "stack update s -x -P username=ops -P image=broken --rollback enabled",
        "No valid host",
    );
    assert_eq!(project.show()["stack_status"], "ROLLBACK_COMPLETE");
    assert_eq!(project.show()["parameters"]["username"], "deploy");
    assert_eq!(project.only("servers")["id"], server["id"]);
    assert_eq!(
        project.cloud().edit("ports", &address["port_id"], json!({})).unwrap()["device_id"],
        server["id"]
    );
    project.assert_settled();
    project.assert_deletes_whole()
}

fn failed_resize() -> Result {
    let project = Project::of_example()?;
    project.run(CREATE);
    project.refuses("stack update s -x -P flavor=m1.huge", "has its old flavor");
    project.cloud().mishaps.push(("POST servers resize", Mishap::LoseAnswer));
    project.refuses("stack update s -x -P flavor=m1.medium", "No answer from");
    project.take_writes();
    project.run("stack update s --existing");
    assert_eq!(project.take_writes(), ["POST servers confirmResize"]);
    project.assert_settled();
    Ok(())
}

fn unknown_names() -> Result {
    let project = Project::of_example()?;
    project.refuses(&format!("{CREATE} -P flavor=m9"), "no flavor with the name or id \"m9\"");
    project.refuses(&format!("{CREATE} -P image=twin"), "More than one image");
    project.refuses("stack create s -t t.yaml -P key_name=../flavors", "on t.yaml line");
    assert_eq!(project.take_writes(), [""; 0]);
    assert_eq!(project.run("stack list -f value"), "");
    Ok(())
}

fn user_data() -> Result {
    let project = Project::new(
        "
resources:
  net: {type: OS::Neutron::Net}
  used: {type: OS::Heat::CloudConfig, properties: {cloud_config: {pakages: [git]}}}
  unused: {type: OS::Heat::CloudConfig, properties: {cloud_config: {runcmds: [ls]}}}
  late: {type: OS::Heat::CloudConfig, properties: {cloud_config: {bootcmds: [get_resource: net]}}}
  a: {type: OS::Nova::Server, properties: {image: debian-12, flavor: m1.small, user_data: {get_resource: used}}}
  b: {type: OS::Nova::Server, properties: {image: debian-12, flavor: m1.small, user_data: {get_resource: late}}}",
    )?;
    let warned = |command: &str| {
        let done = project.shell(&format!("$TOOL {command} -no-color -consolidate-warnings=false"));
        assert_eq!(done.status, 0, "{}", done.stderr);
        ["\"packages\"", "\"runcmd\"", "\"bootcmd\""].map(|cure| done.stderr.matches(cure).count())
    };
    assert_eq!(warned("heat template-validate -f t.yaml"), [1, 1, 0]);
    assert_eq!(warned("stack create s -t t.yaml"), [1, 1, 0]);
    assert_eq!(warned("stack update s --existing --dry-run"), [1, 1, 1]);
    Ok(())
}

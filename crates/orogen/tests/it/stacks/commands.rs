//! The commands and flags that users bring from the OpenStack clients.

use orogen_http::stand_in::{Reply, StandIn};
use serde_json::json;

use super::Test;
use super::project::Project;
use crate::Result;
use crate::facts::{self, items, text};

pub const TESTS: &[Test] = &[
    ("os-flags-stand-anywhere", os_flags),
    ("stored-parts-are-shown-without-secrets", shown),
    ("lists-come-in-each-form", forms),
    ("dry-run-lists-each-change", preview),
    ("dry-run-warns-if-the-old-object-may-go-first", clash),
    ("unhealthy-resources-are-replaced", unhealthy),
    ("events-are-followed-to-the-end", follow),
    ("files-are-fetched-by-url", urls),
];

const CREATE: &str = "stack create s -t t.yaml -e e.yaml";

fn nested() -> Result<Project> {
    let project = Project::new(
        "
description: Costs $5 and `more`
parameters:
  label: {type: string, default: a}
  cidr: {type: string, default: 10.0.0.0/24}
  password: {type: string, hidden: true, default: first-secret}
resources:
  net: {type: OS::Neutron::Net, properties: {name: {get_param: label}}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: {get_param: cidr}}}
  pool: {type: OS::Heat::ResourceGroup, properties: {count: 2, resource_def: {type: My::Member}}}",
    )?;
    project.template(
        "member.yaml",
        "
parameters: {key: {type: string, hidden: true}}
resources:
  router: {type: OS::Neutron::Router}
  token: {type: OS::Heat::RandomString}",
    )?;
    let environment = "parameters: {password: second-secret}\nparameter_defaults: {key: third-secret}\nresource_registry: {My::Member: member.yaml}";
    project.sandbox.write("e.yaml", environment)?;
    project.run(CREATE);
    Ok(project)
}

fn os_flags() -> Result {
    let mut project = Project::new("resources: {net: {type: OS::Neutron::Net}}")?;
    let flag = |(name, value): (&str, String)| {
        format!("--{} {value}", name.to_lowercase().replace('_', "-"))
    };
    let flags: Vec<_> = std::mem::take(&mut project.settings).into_iter().map(flag).collect();
    // The flags win over what is left from another project.
    project.settings = vec![("OS_PROJECT_ID", "other".into()), ("OS_PASSWORD", "wrong".into())];
    project.run(&format!(
        "{} stack {} create s {} -t t.yaml {}",
        flags[0], flags[1], flags[2], flags[3]
    ));
    assert_eq!(project.cloud().logins[0]["scope"]["project"]["name"], "demo");
    project.run("--os-cloud=nowhere stack list");
    project.refuses("--os-clod x stack list", "Did you mean");
    project.refuses("stack suspend s", "is not supported");
    Ok(())
}

fn shown() -> Result {
    let project = nested()?;
    let show = |what: &str| facts::json(&project.run(&format!("stack {what} -f json")));
    assert_eq!(show("template show s")["resources"]["pool"]["properties"]["count"], 2);
    let environment = json!({
        "parameters": {"password": "******"},
        "parameter_defaults": {"key": "******"},
        "resource_registry": {"My::Member": "member.yaml"},
    });
    assert_eq!(show("environment show s"), environment);
    assert!(text(&show("file list s")["member.yaml"]).contains("OS::Neutron::Router"));
    let net = show("resource show s net");
    assert_eq!(
        [&net["attributes"]["name"], &net["required_by"]],
        [&json!("a"), &json!(["subnet"])]
    );
    assert_eq!(net["physical_resource_id"], project.only("networks")["id"]);
    assert_eq!(show("resource show s pool/1/token")["attributes"], json!({"value": "******"}));
    for what in ["template show s", "environment show s", "file list s", "export s"] {
        assert!(!project.says(&format!("stack {what}")).contains("-secret"), "{what}");
    }
    project.refuses("stack resource show s nett", "Did you mean");
    assert!(
        project
            .run("orchestration resource type list -f value")
            .contains("OS::Heat::WaitCondition\n")
    );
    let checked = project.run("orchestration template validate -t t.yaml -e e.yaml");
    assert!(checked.starts_with("Description: Costs"), "{checked}");
    Ok(())
}

fn forms() -> Result {
    let project = nested()?;
    let done = project.shell(r#"eval "$($TOOL stack show s -f shell --prefix my_)"; echo "$my_stack_name: $my_description""#);
    assert_eq!(done.stdout, "s: Costs $5 and `more`\n");
    let listed = project.run("stack resource list s -f csv -c resource_name -F type=OS::Neutron::Net -F type=OS::Neutron::Subnet");
    assert_eq!(listed, "\"resource_name\"\n\"net\"\n\"subnet\"\n");
    let stacks = facts::json(&project.run("stack list --nested --long -f json"));
    let parents: Vec<_> = items(&stacks).iter().map(|it| &it["Parent"]).collect();
    let (stack, pool) = (&stacks[0]["ID"], &stacks[3]["ID"]);
    assert_eq!(parents, [&json!(null), pool, pool, stack]);
    assert_eq!(
        project.run(&format!("stack resource list {pool} -f value -c resource_name")),
        "0\n1\n"
    );
    project.refuses("stack list -f shell", "shell for a single thing");
    Ok(())
}

fn preview() -> Result {
    let project = nested()?;
    let plan = facts::json(
        &project.run("stack update s -x -P label=b -P cidr=10.1.0.0/24 --dry-run -f json"),
    );
    let listed = |kind: &str| -> serde_json::Value {
        items(&plan[kind])
            .iter()
            .map(|it| json!([it["resource_path"], it["changed_properties"]]))
            .collect()
    };
    assert_eq!(
        [listed("updated"), listed("replaced")],
        [json!([["net", ["name"]]]), json!([["subnet", ["cidr"]]])]
    );
    assert_eq!([listed("added"), listed("deleted")], [json!([]), json!([])]);
    assert_eq!((items(&plan["unchanged"]).len(), &plan["complete"]), (7, &json!(true)));
    Ok(())
}

fn clash() -> Result {
    let project = Project::new(
        "
parameters: {type: {type: string, default: A}, record: {type: string, default: 192.0.2.1}}
resources:
  zone: {type: OS::Designate::Zone, properties: {name: example.test., email: ops@example.test}}
  www:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: www.example.test., type: {get_param: type}, records: [{get_param: record}]}",
    )?;
    project.run("stack create s -t t.yaml");
    let warns = |flags: &str| {
        project
            .says(&format!("stack update s -x --dry-run {flags}"))
            .contains("may interrupt service www")
    };
    assert_eq!(
        ["-P record=192.0.2.2", "-P type=CNAME -P record=example.test."].map(warns),
        [false, true]
    );
    Ok(())
}

fn unhealthy() -> Result {
    let project = nested()?;
    project.run("stack resource mark unhealthy s net");
    project.run("stack check s");
    project.run("stack resource mark unhealthy s pool/0 'does not answer'");
    project.run("stack resource mark unhealthy s pool/1");
    project.run("stack resource mark unhealthy --reset s pool/1");
    assert!(
        project
            .says("stack failures list s")
            .contains("s.pool.0.router: resource_type: OS::Neutron::Router")
    );
    project.take_writes();
    project.run("stack update s -x");
    assert_eq!(project.take_writes(), ["POST routers", "DELETE routers"]);
    project.assert_settled();

    let subnet = project.only("subnets")["id"].take();
    project.cloud().discard("subnets", "id", &subnet);
    project.refuses("stack check s", "[s.subnet]: CHECK_FAILED Its object no longer exists");
    assert_eq!(project.show()["stack_status"], "CHECK_FAILED");
    project.run("stack update s -x");
    assert_ne!(project.only("subnets")["id"], subnet);
    project.run("stack check s");
    project.assert_deletes_whole()
}

fn follow() -> Result {
    let project =
        Project::new("resources: {slow: {type: OS::Heat::Delay, properties: {min_wait: 1}}}")?;
    let done = project.shell(
        "$TOOL stack create s -t t.yaml >/dev/null & until $TOOL stack show s >/dev/null; do sleep 0.05; done
         $TOOL stack event list s --follow; wait",
    );
    let statuses: Vec<_> = done.stdout.lines().filter_map(|it| it.split(' ').nth(3)).collect();
    assert_eq!(
        statuses,
        ["CREATE_IN_PROGRESS", "CREATE_IN_PROGRESS", "CREATE_COMPLETE", "CREATE_COMPLETE"]
    );
    Ok(())
}

fn urls() -> Result {
    let web = StandIn::start(&[], |request| {
        let template = |value| {
            format!("heat_template_version: 2021-04-16\noutputs: {{text: {{value: {value}}}}}")
        };
        match request.url.path() {
            "/old/part.yaml" => Reply::new(302, "").with("location", "/lib/part.yaml"),
            "/lib/part.yaml" => Reply::new(200, template("{get_file: ../text}")),
            "/lib/prying.yaml" => Reply::new(200, template("{get_file: 'file:///etc/hostname'}")),
            "/text" => Reply::new(200, "from afar"),
            _ => Reply::new(404, ""),
        }
    })?;
    let (project, url) = (
        Project::new(
            "resources: {part: {type: My::Part}}\noutputs: {text: {value: {get_attr: [part, text]}}}",
        )?,
        web.http(),
    );
    project.sandbox.write(
        "e.yaml",
        &format!("resource_registry: {{base_url: '{url}/old', My::Part: part.yaml}}"),
    )?;
    project.run(CREATE);
    assert_eq!(project.outputs()["text"], "from afar");
    project.refuses(
        &format!("stack create b -t {url}/lib/prying.yaml"),
        "cannot name one on this machine",
    );
    let said = project.refuses(&format!("stack create b -t '{url}/gone.yaml?sig=hush'"), "404");
    assert!(!said.contains("hush"), "{said}");
    drop(web);
    project.assert_settled();
    Ok(())
}

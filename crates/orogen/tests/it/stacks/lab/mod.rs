//! A real control plane, on which real Heat and orogen take turns with the same template.

mod login;
mod rounds;
mod service;
mod tools;
mod types;

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use base64::Engine;
use reqwest::Method;
use serde_json::{Value, json};

use self::login::Login;
use self::rounds::{Scene, list};
use self::tools::{Heat, Orogen, Tool};
use super::Test;
use crate::Result;
use crate::facts::{self, items, text};
use crate::sandbox::Sandbox;

pub const TESTS: &[Test] = &[
    ("openstack::server-with-cloud-config", || {
        let rounds =
            [&["key_name=testkey"][..], &["name=other", "flavor=m1.medium"], &["username=ops"]];
        compare("stack.yaml", &rounds, Some("id ops"))
    }),
    ("openstack::server-with-a-file", || {
        let effect = "id deploy && grep -q done /var/tmp/first-boot && test $(stat -c %a /etc/motd.d/web) = 644";
        compare("stack-get-file.yaml", &[&["key_name=testkey"], &["name=other"]], Some(effect))
    }),
    ("openstack::every-type", || {
        compare("every-type.yaml", &[&[], &["later=true"], &["script=#!/bin/bash"]], None)
    }),
    ("openstack::aodh", types::aodh),
    ("openstack::aws", types::aws),
    ("openstack::barbican", types::barbican),
    ("openstack::designate", types::designate),
    ("openstack::glance", types::glance),
    ("openstack::keystone", types::keystone),
    ("openstack::limits", types::limits),
    ("openstack::newer", types::newer),
    ("openstack::neutron", types::neutron),
    ("openstack::octavia", types::octavia),
    ("openstack::offerings", types::offerings),
    ("openstack::routes", types::routes),
    ("openstack::swift", types::swift),
    ("openstack::signals", service::signals),
    ("openstack::kill-during-a-wait", service::kill_during_a_wait),
    ("openstack::scaling", service::scaling),
    ("openstack::adopted-group-is-scaled", service::scaling_once_adopted),
    ("openstack::instance-group", service::instance_group),
    ("openstack::adoption", service::adoption),
    ("openstack::release", service::release),
    ("openstack::drift", drift),
    ("openstack::examples", examples),
    ("heat-bench::group", || benchmark("group.yaml", &[], 20)),
    ("heat-bench::server", || benchmark("stack.yaml", &["key_name=testkey"], 2)),
];

const TEMPLATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/openstack");

/// A server with its network and its volumes.
const SERVERS: Scene = Scene {
    user: "demo",
    lists: &[
        rounds::NETWORKS,
        rounds::SUBNETS,
        rounds::ROUTERS,
        rounds::SECURITY_GROUPS,
        rounds::SECURITY_RULES,
        rounds::PORTS,
        rounds::FLOATING_IPS,
        list(
            "servers",
            "8774/v2.1/servers/detail?all_tenants=1",
            "id name status flavor image key_name metadata tags config_drive OS-EXT-SRV-ATTR:user_data os-extended-volumes:volumes_attached",
        )
        .by_admin(),
        list("server_groups", "8774/v2.1/os-server-groups", "id name policies members"),
        list("volumes", "8776/v3/PROJECT/volumes/detail", "id name description size status bootable"),
    ],
};

/// Plays the rounds with orogen, and gives the last server's user data to cloud-init.
fn play(template: &str, rounds: &[&[&str]], effect: Option<&str>) -> Result<Value> {
    let played = SERVERS.play(&mut Orogen::of("demo")?, template, rounds)?;
    if let Some(effect) = effect {
        boot(&played[rounds.len() - 1]["servers"][0], effect)?;
    }
    Ok(played)
}

/// Gives a server's user data to the real cloud-init, after which `effect` must succeed.
fn boot(server: &Value, effect: &str) -> Result {
    let user_data = base64::engine::general_purpose::STANDARD
        .decode(text(&server["OS-EXT-SRV-ATTR:user_data"]))?;
    let sandbox = Sandbox::new()?;
    sandbox.write("user-data", &String::from_utf8(user_data)?)?;
    let done = sandbox.run(&env::var("LAB_CLOUD_INIT")?, &["apply", "user-data", effect], &[])?;
    if done.status == 0 { Ok(()) } else { Err(format!("{effect}\n{}", done.stderr).into()) }
}

fn compare(template: &str, rounds: &[&[&str]], effect: Option<&str>) -> Result {
    SERVERS.hold_to_heat(&play(template, rounds, effect)?, template, rounds)
}

/// Rebuilds, resizes and labels the server of `drift.yaml` by hand. Gives its name, image, flavor and
/// metadata after an update of its name, and again after `then`.
fn play_drift<T: Tool>(mut tool: T, then: impl Fn(&T) -> Result) -> Result<[Value; 2]> {
    let demo = Login::of("demo")?;
    let get = |place: &str| demo.call(Method::GET, place, Value::Null);
    let (images, flavors) =
        (get("9292/v2/images")?["images"].take(), get("8774/v2.1/flavors")?["flavors"].take());
    let find = |all: &Value, field: &str, value: &Value| {
        items(all).iter().find(|it| it[field] == *value).cloned().unwrap_or_default()
    };
    tool.change("drift.yaml", &[], true)?;
    let server = format!("8774/v2.1/servers/{}", text(&tool.outputs()?["server"]));
    let act = |action: Value, status: &str| -> Result {
        demo.call(Method::POST, &format!("{server}/action"), action)?;
        for _ in 0..600 {
            let found = get(&server)?["server"].take();
            if found["status"] == status && found["OS-EXT-STS:task_state"].is_null() {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(500));
        }
        Err(format!("The server has not reached {status}").into())
    };
    let look = || -> Result<Value> {
        let it = get(&server)?["server"].take();
        let image = find(&images, "id", &it["image"]["id"]);
        Ok(json!([it["name"], image["name"], it["flavor"]["original_name"], it["metadata"]]))
    };
    let image = find(&images, "name", &"ubuntu-trusty-server-amd64".into());
    act(json!({"rebuild": {"imageRef": image["id"]}}), "ACTIVE")?;
    let flavor = find(&flavors, "name", &"m1.medium".into());
    act(json!({"resize": {"flavorRef": flavor["id"]}}), "VERIFY_RESIZE")?;
    act(json!({"confirmResize": null}), "ACTIVE")?;
    demo.call(Method::POST, &format!("{server}/metadata"), json!({"metadata": {"owner": "ops"}}))?;

    tool.change("drift.yaml", &["name=other"], false)?;
    let updated = look()?;
    then(&tool)?;
    let last = look()?;
    tool.delete()?;
    Ok([updated, last])
}

fn drift() -> Result {
    let left = json!(["other", "ubuntu-trusty-server-amd64", "m1.medium", {"role": "web", "owner": "ops"}]);
    // Heat 19 cannot converge a server: it looks for a flavor's id, which Nova no longer gives it.
    assert_eq!(play_drift(Heat::of("demo")?, |_| Ok(()))?[0], left);
    let converge = |it: &Orogen| it.run(&["stack", "update", "s", "-x", "--converge"]).map(drop);
    let converged = json!(["other", "ubuntu-trusty-amd64", "m1.small", {"role": "web"}]);
    assert_eq!(play_drift(Orogen::of("demo")?, converge)?, [left, converged]);
    Ok(())
}

fn examples() -> Result {
    let (examples, effect) =
        ("../../../../../examples/heat", Some("grep -q done /var/tmp/first-boot"));
    let (image, key) = ("image=ubuntu-trusty-amd64", "key_name=testkey");
    play(&format!("{examples}/web.yaml"), &[&[image, key]], Some("id deploy"))?;
    let mut network = Orogen::of("demo")?;
    network.change("member.yaml", &["cidr=10.70.0.0/24"], true)?;
    let listed = facts::json(&network.run(&["stack", "resource", "list", "s", "-f", "json"])?);
    let id = format!("network={}", text(&listed[0]["physical_resource_id"]));
    for file in ["first-boot.sh", "cloud-config.yaml"] {
        let user_data =
            format!("user_data={}", fs::read_to_string(format!("{TEMPLATES}/{examples}/{file}"))?);
        let left =
            play(&format!("{examples}/boot.yaml"), &[&[image, key, &id, &user_data]], effect)?;
        assert!(text(&left[0]["outputs"]["address"]).starts_with("10.70.0."), "{left}");
    }
    network.delete()
}

/// Prints times, and holds them to nothing.
fn benchmark(template: &str, parameters: &[&str], ports: usize) -> Result {
    for _ in 0..3 {
        let tools: [(&str, Box<dyn Tool>); 2] =
            [("Heat", Box::new(Heat::of("demo")?)), ("orogen", Box::new(Orogen::of("demo")?))];
        for (name, mut tool) in tools {
            let started = Instant::now();
            tool.change(template, parameters, true)?;
            let created = started.elapsed();
            let objects = SERVERS.objects()?;
            assert_eq!(objects.values().filter(|(list, _)| *list == "ports").count(), ports);
            let started = Instant::now();
            tool.delete()?;
            println!("{name:6} creates in {created:.1?} and deletes in {:.1?}", started.elapsed());
        }
    }
    Ok(())
}

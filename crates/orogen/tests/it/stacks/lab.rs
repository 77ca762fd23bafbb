//! A real control plane, on which real Heat and orogen take turns with the same template.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use base64::Engine;
use orogen_http::{Environment, Tls};
use regex_lite::Regex;
use reqwest::Method;
use serde_json::{Value, json};

use super::Test;
use crate::facts::{self, items, text};
use crate::sandbox::Sandbox;
use crate::{OROGEN, Result, difference};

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
    ("openstack::drift", drift),
    ("openstack::examples", examples),
    ("heat-bench::group", benchmark),
];

const TEMPLATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/openstack");

/// Each list with its port and path, and the fields that are compared.
const LISTS: [(&str, &str, &str); 10] = [
    (
        "networks",
        "9696/v2.0/networks",
        "name admin_state_up shared mtu tags port_security_enabled description",
    ),
    (
        "subnets",
        "9696/v2.0/subnets",
        "name network_id cidr gateway_ip enable_dhcp allocation_pools dns_nameservers host_routes",
    ),
    ("routers", "9696/v2.0/routers", "name admin_state_up external_gateway_info"),
    ("security_groups", "9696/v2.0/security-groups", "name description"),
    (
        "security_group_rules",
        "9696/v2.0/security-group-rules",
        "security_group_id direction ethertype protocol port_range_min port_range_max remote_ip_prefix remote_group_id",
    ),
    (
        "ports",
        "9696/v2.0/ports",
        "name description network_id fixed_ips device_id device_owner security_groups allowed_address_pairs admin_state_up",
    ),
    ("floatingips", "9696/v2.0/floatingips", "floating_network_id port_id router_id"),
    (
        "servers",
        "8774/v2.1/servers/detail?all_tenants=1",
        "name status flavor image key_name metadata tags config_drive OS-EXT-SRV-ATTR:user_data os-extended-volumes:volumes_attached",
    ),
    ("server_groups", "8774/v2.1/os-server-groups?all_projects=1", "name policies members"),
    (
        "volumes",
        "8776/v3/PROJECT/volumes/detail?all_tenants=1",
        "name description size status bootable",
    ),
];

struct Login {
    token: String,
    project: String,
}

impl Login {
    fn of(user: &str) -> Result<Self> {
        env::var("LAB_OPENSTACK")
            .map_err(|_| "LAB_OPENSTACK must name the folder of a running lab")?;
        let domain = json!({"id": "default"});
        let password = json!({"user": {"name": user, "domain": domain, "password": "lab-only"}});
        let identity = json!({"methods": ["password"], "password": password});
        let body = json!({"auth": {"identity": identity, "scope": {"project": {"name": user, "domain": domain}}}});
        let nobody = Self { token: String::new(), project: String::new() };
        let answer = nobody.request(Method::POST, "5000/v3/auth/tokens", body)?;
        let token = answer.headers().get("x-subject-token").ok_or("no token")?.to_str()?.to_owned();
        Ok(Self {
            token,
            project: text(&facts::json(&answer.text()?)["token"]["project"]["id"]).into(),
        })
    }

    fn request(
        &self,
        method: Method,
        place: &str,
        body: Value,
    ) -> Result<reqwest::blocking::Response> {
        let client = orogen_http::client(
            &Environment::default(),
            &Tls::default(),
            Duration::from_secs(300),
        )?;
        let request = client.request(
            method,
            format!("http://127.0.0.1:{}", place.replace("PROJECT", &self.project)),
        );
        let request = request
            .header("X-Auth-Token", &self.token)
            .header("X-OpenStack-Nova-API-Version", "2.47");
        let request = request.header("Content-Type", "application/json");
        Ok(if body.is_null() { request } else { request.body(body.to_string()) }.send()?)
    }

    fn call(&self, method: Method, place: &str, body: Value) -> Result<Value> {
        let answer = self.request(method, place, body)?;
        let (status, body) = (answer.status(), answer.text()?);
        if status.is_success() {
            Ok(facts::json(&body))
        } else {
            Err(format!("{place}: {status} {body}").into())
        }
    }

    /// Every object of the cloud with the name of its list, by id.
    fn objects(&self) -> Result<BTreeMap<String, (&'static str, Value)>> {
        let mut all = BTreeMap::new();
        for (list, place, _) in LISTS {
            let listed = self.call(Method::GET, place, Value::Null)?;
            all.extend(
                items(&listed[list])
                    .iter()
                    .map(|it| (text(&it["id"]).to_owned(), (list, it.clone()))),
            );
        }
        Ok(all)
    }
}

/// One way to run the stack `s`.
trait Tool {
    /// Creates it, or updates it with more parameters.
    fn change(&mut self, template: &str, parameters: &[&str], is_new: bool) -> Result;
    fn outputs(&self) -> Result<Value>;
    fn delete(&self) -> Result;
}

struct Heat {
    login: Login,
    place: String,
}

impl Heat {
    fn new() -> Result<Self> {
        Ok(Self { login: Login::of("demo")?, place: "8004/v1/PROJECT/stacks".into() })
    }

    /// It asks the API itself, because the clients take seconds to start and to notice the end.
    fn wait_for(&self, verb: &str, since: &Value) -> Result {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(900) {
            let stack = self.login.call(
                Method::GET,
                &format!("{}?resolve_outputs=false", self.place),
                Value::Null,
            )?["stack"]
                .take();
            match text(&stack["stack_status"])
                .strip_prefix(verb)
                .filter(|_| verb != "UPDATE" || stack["updated_time"] != *since)
            {
                Some("_COMPLETE") => return Ok(()),
                Some("_FAILED") => {
                    return Err(format!("Heat failed: {}", stack["stack_status_reason"]).into());
                }
                _ => thread::sleep(Duration::from_millis(500)),
            }
        }
        Err(format!("Heat's {verb} has not ended").into())
    }
}

impl Tool for Heat {
    fn change(&mut self, template: &str, parameters: &[&str], is_new: bool) -> Result {
        let parameters: Value = parameters.iter().filter_map(|it| it.split_once('=')).collect();
        if !is_new {
            let since =
                self.login.call(Method::GET, &self.place, Value::Null)?["stack"]["updated_time"]
                    .take();
            self.login.call(Method::PATCH, &self.place, json!({"parameters": parameters}))?;
            return self.wait_for("UPDATE", &since);
        }
        let read = |name: &str| fs::read_to_string(format!("{TEMPLATES}/{name}"));
        let files = json!({"cloud-config.yaml": read("cloud-config.yaml")?, "member.yaml": read("member.yaml")?});
        let body = json!({"stack_name": "s", "template": read(template)?, "files": files, "parameters": parameters});
        let made = self.login.call(Method::POST, &self.place, body)?;
        self.place += &format!("/s/{}", text(&made["stack"]["id"]));
        self.wait_for("CREATE", &Value::Null)
    }

    fn outputs(&self) -> Result<Value> {
        Ok(super::outputs_in(&self.login.call(Method::GET, &self.place, Value::Null)?["stack"]))
    }

    fn delete(&self) -> Result {
        self.login.call(Method::DELETE, &self.place, Value::Null)?;
        self.wait_for("DELETE", &Value::Null)
    }
}

struct Orogen(Sandbox);

impl Orogen {
    fn run(&self, arguments: &[&str]) -> Result<String> {
        let clouds = format!("{}/clouds.yaml", env::var("LAB_OPENSTACK")?);
        let done = self.0.run(
            OROGEN,
            arguments,
            &[("OS_CLIENT_CONFIG_FILE", &clouds), ("OS_CLOUD", "demo")],
        )?;
        if done.status == 0 {
            Ok(done.stdout)
        } else {
            Err(format!("{arguments:?}\n{}", done.stderr).into())
        }
    }

    fn assert_settled(&self) -> Result {
        let plan =
            self.run(&["stack", "update", "s", "-x", "--converge", "--dry-run", "-no-color"])?;
        if plan.contains("No changes.") { Ok(()) } else { Err(plan.into()) }
    }
}

impl Tool for Orogen {
    fn change(&mut self, template: &str, parameters: &[&str], is_new: bool) -> Result {
        let path = PathBuf::from(TEMPLATES).join(template).display().to_string();
        let mut words = if is_new {
            vec!["heat", "stack-create", "-f", &path, "s"]
        } else {
            vec!["heat", "stack-update", "-x", "s"]
        };
        words.extend(parameters.iter().flat_map(|it| ["-P", it]));
        self.run(&words).map(drop)
    }

    fn outputs(&self) -> Result<Value> {
        self.assert_settled()?;
        Ok(super::outputs_in(&facts::json(&self.run(&["stack", "show", "s", "-f", "json"])?)))
    }

    fn delete(&self) -> Result {
        self.run(&["stack", "delete", "s", "--yes"]).map(drop)
    }
}

/// What each round leaves: the outputs and the new objects, with names for ids and without what is random.
fn play(
    tool: &mut dyn Tool,
    template: &str,
    rounds: &[&[&str]],
    effect: Option<&str>,
) -> Result<Value> {
    let admin = Login::of("admin")?;
    // A project gets its default group when it first asks.
    Login::of("demo")?.call(Method::GET, "9696/v2.0/security-groups", Value::Null)?;
    let before = admin.objects()?;
    // The last part is the name of a port that is made for a server, which only we make unique.
    let random = Regex::new(
        r"-[a-z2-7]{12}\b|fa:16:3e[0-9a-f:]+|\b(203\.0\.113|10\.40\.0)\.\d+|[\w-]*server[\w-]*-port-\d",
    )?;
    let mut labels = BTreeMap::new();
    let mut play_round = |(round, parameters): (usize, &&[&str])| -> Result<Value> {
        tool.change(template, parameters, round == 0)?;
        let (outputs, objects) = (tool.outputs()?, admin.objects()?);
        assert!(
            outputs
                .get("public_ip")
                .is_none_or(|ip| objects.values().any(|(_, it)| it["floating_ip_address"] == *ip))
        );
        // An object keeps its first label, so a replacement shows.
        for (id, (list, object)) in &objects {
            labels
                .entry(id.clone())
                .or_insert(format!("<{list} {} of round {round}>", text(&object["name"])));
        }
        let plain = |value: &Value| {
            let labelled =
                labels.iter().fold(value.to_string(), |text, (id, label)| text.replace(id, label));
            sorted(facts::json(&random.replace_all(&labelled, "")))
        };
        let mut left = json!({"outputs": plain(&outputs)});
        for (list, _, names) in LISTS {
            let new = objects
                .iter()
                .filter(|(id, it)| it.0 == list && !before.contains_key(*id))
                .map(|(_, it)| &it.1);
            let fields = |it: &Value| {
                names
                    .split(' ')
                    // Heat makes all of a group's rules again when one changes.
                    .chain((list != "security_group_rules").then_some("id"))
                    .map(|name| (name, it[name].clone()))
                    .collect::<Value>()
            };
            left[list] = plain(&new.map(fields).collect());
        }
        Ok(left)
    };
    let played = rounds.iter().enumerate().map(&mut play_round).collect::<Result<Vec<_>>>();
    let deleted = tool.delete();
    let played = played?;
    deleted?;
    assert_eq!(admin.objects()?.keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>());
    if let (Some(effect), Some(last)) = (effect, played.last()) {
        boot(&last["servers"][0], effect)?;
    }
    Ok(played.into())
}

fn sorted(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.into_iter().map(sorted).collect();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, sorted(value))).collect()
        }
        _ => value,
    }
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
    let got = play(&mut Orogen(Sandbox::new()?), template, rounds, effect)?;
    let want = play(&mut Heat::new()?, template, rounds, None)?;
    difference::first(&want, &got)
        .map_or(Ok(()), |found| Err(format!("{found}\nHeat: {want}\nours: {got}").into()))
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
    assert_eq!(play_drift(Heat::new()?, |_| Ok(()))?[0], left);
    let converge = |it: &Orogen| it.run(&["stack", "update", "s", "-x", "--converge"]).map(drop);
    let converged = json!(["other", "ubuntu-trusty-amd64", "m1.small", {"role": "web"}]);
    assert_eq!(play_drift(Orogen(Sandbox::new()?), converge)?, [left, converged]);
    Ok(())
}

fn examples() -> Result {
    let (examples, effect) =
        ("../../../../../examples/heat", Some("grep -q done /var/tmp/first-boot"));
    let (image, key) = ("image=ubuntu-trusty-amd64", "key_name=testkey");
    play(
        &mut Orogen(Sandbox::new()?),
        &format!("{examples}/web.yaml"),
        &[&[image, key]],
        Some("id deploy"),
    )?;
    let mut network = Orogen(Sandbox::new()?);
    network.change("member.yaml", &["cidr=10.70.0.0/24"], true)?;
    let listed = facts::json(&network.run(&["stack", "resource", "list", "s", "-f", "json"])?);
    let id = format!("network={}", text(&listed[0]["physical_resource_id"]));
    for file in ["first-boot.sh", "cloud-config.yaml"] {
        let user_data =
            format!("user_data={}", fs::read_to_string(format!("{TEMPLATES}/{examples}/{file}"))?);
        let left = play(
            &mut Orogen(Sandbox::new()?),
            &format!("{examples}/boot.yaml"),
            &[&[image, key, &id, &user_data]],
            effect,
        )?;
        assert!(text(&left[0]["outputs"]["address"]).starts_with("10.70.0."), "{left}");
    }
    network.delete()
}

/// Prints times, and holds them to nothing.
fn benchmark() -> Result {
    let admin = Login::of("admin")?;
    for _ in 0..3 {
        let tools: [(&str, Box<dyn Tool>); 2] =
            [("Heat", Box::new(Heat::new()?)), ("orogen", Box::new(Orogen(Sandbox::new()?)))];
        for (name, mut tool) in tools {
            let started = Instant::now();
            tool.change("group.yaml", &[], true)?;
            let created = started.elapsed();
            assert_eq!(admin.objects()?.values().filter(|(list, _)| *list == "ports").count(), 20);
            let started = Instant::now();
            tool.delete()?;
            println!("{name:6} creates in {created:.1?} and deletes in {:.1?}", started.elapsed());
        }
    }
    Ok(())
}

//! A stand-in for OpenStack. It keeps objects, pages its lists, takes a moment over what the services take
//! time for, and refuses what they refuse when things are done in the wrong order.

mod agents;
mod habits;
mod machines;
mod rest;
mod swift;

use std::collections::BTreeMap;

use orogen_http::stand_in::{Reply, Request};
use serde_json::{Value, json};

pub const PASSWORD: &str = "correct-horse";

pub enum Mishap {
    /// The request has no effect, and gets this answer.
    Refuse(u16, &'static str),
    /// The request takes effect, and its answer never arrives.
    LoseAnswer,
    /// The same, and the process whose id is in this file is killed.
    Kill(std::path::PathBuf),
}

#[derive(Default)]
pub struct Cloud {
    objects: BTreeMap<String, Vec<Value>>,
    made: usize,
    /// `METHOD collection`, and the last word of a longer path or the name of an action.
    pub log: Vec<String>,
    pub logins: Vec<Value>,
    /// Each happens once, at the first request that is logged with this text.
    pub mishaps: Vec<(&'static str, Mishap)>,
    /// The token is revoked after every so many requests.
    pub token_life: Option<usize>,
    token_uses: usize,
    /// Whether a deleted server stays, as `SOFT_DELETED`, until the delete is forced.
    pub defers_deletes: bool,
    /// Whether the catalog gives only the roots of Nova and Cinder.
    pub has_bare_catalog: bool,
    /// The types of the services that the catalog lacks.
    pub missing_services: Vec<&'static str>,
    /// Whether Swift knows only the account's key for temporary URLs, as Ceph's does.
    pub lacks_container_keys: bool,
    /// Whether the servers send no signal and carry out no deployment for now.
    pub agents_sleep: bool,
    /// The orders that the servers have carried out.
    pub deployed: Vec<Value>,
}

type Answer<T = Value> = Result<T, (u16, &'static str)>;

const NOT_FOUND: (u16, &str) = (404, "It could not be found");

fn merge(object: &mut Value, fields: &Value) {
    fields.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
}

fn refuse_if(is_wrong: bool, status: u16, why: &'static str) -> Answer<()> {
    if is_wrong { Err((status, why)) } else { Ok(()) }
}

/// What Nova or Cinder answers at its root, with links as they are behind a proxy.
fn versions(service: &str) -> Reply {
    let (status, ids) = match service {
        "compute" => (200, ["v2.0", "v2.1"]),
        _ => (300, ["v2.0", "v3.0"]),
    };
    let version = |id| json!({"id": id, "links": [{"rel": "self", "href": format!("/behind-a-proxy/{id}/")}]});
    Reply::new(status, json!({"versions": ids.map(version)}).to_string())
}

impl Cloud {
    pub fn new() -> Self {
        let mut cloud = Self::default();
        for (collection, names) in [
            ("flavors", &["m1.tiny", "m1.huge", "m1.small", "m1.medium"][..]),
            ("images", &["debian-12", "debian-13", "broken", "twin", "twin"]),
            ("networks", &["public"]),
            ("os-keypairs", &["testkey"]),
            ("security-groups", &["default"]),
            ("domains", &["Default"]),
            ("projects", &["demo", "other"]),
            ("roles", &["member", "reader"]),
        ] {
            names.iter().for_each(|name| {
                drop(cloud.insert(collection, json!({"name": name, "given": true})))
            });
        }
        for (collection, name, fields) in [
            ("domains", "Default", json!({"id": "default"})),
            ("networks", "public", json!({"router:external": true})),
        ] {
            cloud.edit(collection, &cloud.id_of(collection, name), fields).unwrap();
        }
        cloud
    }

    pub fn insert(&mut self, collection: &str, fields: Value) -> Value {
        self.made += 1;
        let mut object = json!({
            "id": format!("00000000-0000-4000-8000-{:012}", self.made),
            "status": "ACTIVE",
            "tags": [],
            "created_at": jiff::Timestamp::now(). to_string(),
        });
        merge(&mut object, &fields);
        self.objects.entry(collection.into()).or_default().push(object.clone());
        object
    }

    pub fn all(&self, collection: &str) -> &[Value] {
        self.objects.get(collection).map_or(&[], Vec::as_slice)
    }

    fn with(&self, collection: &str, field: &str, value: &Value) -> Vec<Value> {
        self.all(collection).iter().filter(|it| it[field] == *value).cloned().collect()
    }

    /// The objects that were not there from the start.
    pub fn made(&self, collection: &str) -> Vec<Value> {
        self.with(collection, "given", &Value::Null)
    }

    pub fn id_of(&self, collection: &str, name: &str) -> Value {
        self.with(collection, "name", &name.into())[0]["id"].clone()
    }

    /// Such as `1 networks, 2 ports`.
    pub fn census(&self) -> String {
        let counts = self
            .objects
            .keys()
            .map(|name| (self.made(name).len(), name))
            .filter(|(count, _)| *count > 0);
        counts.map(|(count, name)| format!("{count} {name}")).collect::<Vec<_>>().join(", ")
    }

    pub fn edit(&mut self, collection: &str, id: &Value, fields: Value) -> Answer {
        let mut all = self.objects.get_mut(collection).into_iter().flatten();
        let object = all.find(|it| it["id"] == *id).ok_or(NOT_FOUND)?;
        merge(object, &fields);
        Ok(object.clone())
    }

    pub fn discard(&mut self, collection: &str, field: &str, value: &Value) {
        self.objects.entry(collection.into()).or_default().retain(|it| it[field] != *value);
    }

    fn get(&self, collection: &str, id: &Value) -> Answer {
        self.with(collection, if collection == "os-keypairs" { "name" } else { "id" }, id)
            .pop()
            .ok_or(NOT_FOUND)
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let path: Vec<_> = request.url.path().split('/').skip(1).collect();
        let service = path[0];
        let path = match path[..] {
            ["identity", "v3", "auth", "tokens"] => return self.log_in(request, body),
            ["compute" | "volume"] | ["compute" | "volume", ""] => return versions(path[0]),
            ["volume", "v3", "demo", ..] => &path[3..],
            ["volume", "v3", ..] if self.has_bare_catalog => return Reply::new(400, "No project"),
            ["swift", "v1", "AUTH_demo", ..] if request.query("temp_url_sig").is_some() => {
                return self.serve_temporary_url(&request.method, &request.url, &request.body);
            }
            ["swift", "v1", "AUTH_demo", ..] => &path[3..],
            ["load-balancer", "v2.0", "lbaas", ..] | ["network", "v2.0", "qos", ..] => &path[3..],
            ["compute", "v2.1", ..]
            | ["identity", "v3", ..]
            | ["key-manager", "v1", ..]
            | ["alarming" | "dns", "v2", ..]
            | ["network", "v2.0", ..]
            | ["image", "v2", ..]
            | ["volume", "v3", ..] => &path[2..],
            _ => return Reply::new(404, "No such service"),
        };
        self.token_uses += 1;
        if request.header("x-auth-token") != Some(&self.token())
            || self.token_life.is_some_and(|it| self.token_uses > it)
        {
            return Reply::new(401, "{}");
        }
        let target = rest::Target::new(service, path, &body);
        let line = match service {
            "swift" => swift::log_line(request, path),
            _ => target.log_line(request),
        };
        let mishap = self
            .mishaps
            .iter()
            .position(|(when, _)| *when == line)
            .map(|at| self.mishaps.remove(at).1);
        self.log.push(line);
        let answer = match mishap {
            Some(Mishap::Refuse(status, why)) => Err((status, why)),
            _ if service == "swift" => self.serve_swift(request, path),
            _ => self.serve(request, &target, &body),
        };
        if let Some(Mishap::Kill(file)) = &mishap {
            // Another request of the same process may have had it killed already.
            let id = std::fs::read_to_string(file).unwrap();
            std::process::Command::new("bash")
                .args(["-c", "kill -KILL $0", id.trim()])
                .output()
                .unwrap();
        }
        match (mishap, answer) {
            (Some(Mishap::LoseAnswer | Mishap::Kill(_)), _) => Reply::HangUp,
            (_, Ok(reply)) => reply,
            // Nova quotes the part of a request that it refuses.
            (_, Err((status, why))) => {
                let balancer = self.all("loadbalancers").first().and_then(|it| it["id"].as_str());
                let why = why
                    .replace("BALANCER", balancer.unwrap_or("none"))
                    .replace("BODY", &body.to_string());
                let has_body = request.method != "HEAD";
                Reply::new(
                    status,
                    if has_body {
                        json!({"error": {"message": why}}).to_string()
                    } else {
                        String::new()
                    },
                )
            }
        }
    }

    fn token(&self) -> String {
        format!("token-{}", self.logins.len())
    }

    fn log_in(&mut self, request: &Request, body: Value) -> Reply {
        let is_known = body.to_string().contains(PASSWORD)
            || request.header("x-subject-token") == Some(PASSWORD);
        let project =
            body["auth"]["scope"]["project"]["name"].as_str().unwrap_or("demo").to_owned();
        self.logins.push(body["auth"].clone());
        self.token_uses = 0;
        let origin = request.url.origin().ascii_serialization();
        let service = |(kind, path)| {
            let endpoint = |interface, path| json!({"interface": interface, "region_id": "RegionOne", "url": format!("{origin}/{path}")});
            let mut other = endpoint("public", path);
            other["region_id"] = "RegionTwo".into();
            json!({"type": kind, "endpoints": [endpoint("admin", "nothing"), endpoint("public", path), other]})
        };
        let (compute, volume) = if self.has_bare_catalog {
            ("compute/", "volume")
        } else {
            ("compute/v2.1", "volume/v3")
        };
        let catalog = [
            ("compute", compute),
            ("network", "network/"),
            ("image", "image"),
            ("volumev3", volume),
            ("alarming", "alarming"),
            ("dns", "dns/v2"),
            ("identity", "identity"),
            ("key-manager", "key-manager"),
            ("load-balancer", "load-balancer/v2"),
            ("object-store", "swift/v1/AUTH_demo"),
        ];
        let catalog = catalog.into_iter().filter(|(kind, _)| !self.missing_services.contains(kind));
        let token = json!({"project": {"id": project, "name": project}, "user": {"name": "demo"}, "expires_at": "2999-01-01T00:00:00Z", "catalog": catalog.map(service).collect::<Value>()});
        Reply::new(if is_known { 201 } else { 401 }, json!({"token": token}).to_string())
            .with("X-Subject-Token", self.token())
    }
}

//! Servers for the `http` backend: a plain one, and GitLab.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{
    Imitation, Reply, Request, SECRET, Variables, has_wrong_checksum, json_body, json_reply, path,
};

fn is_from(request: &Request, user: &str) -> bool {
    request.header("authorization")
        == Some(&format!("Basic {}", STANDARD.encode(format!("{user}:{SECRET}"))))
}

/// As careless as the protocol allows: it stores whatever it is sent, and unlocks for anyone.
#[derive(Default)]
pub struct Plain {
    states: BTreeMap<String, Vec<u8>>,
    locks: BTreeMap<String, Value>,
}

impl Imitation for Plain {
    fn answer(&mut self, request: &Request) -> Reply {
        if !is_from(request, "user") {
            return Reply::new(401, "");
        }
        let name = path(request);
        match (&*request.method, self.locks.get(&name)) {
            _ if has_wrong_checksum(request) => return Reply::new(400, ""),
            ("GET", _) => {
                return self
                    .states
                    .get(&name)
                    .map_or(Reply::new(404, ""), |it| Reply::new(200, it.clone()));
            }
            ("POST", _) => drop(self.states.insert(name, request.body.clone())),
            ("DELETE", _) => drop(self.states.remove(&name)),
            ("LOCK", Some(holder)) => return json_reply(423, holder),
            ("LOCK", None) => drop(self.locks.insert(name, json_body(request))),
            ("UNLOCK", _) => drop(self.locks.remove(&name)),
            _ => return Reply::new(405, ""),
        }
        Reply::new(200, "")
    }

    fn client(&self, url: &str) -> (&'static str, Value, Variables) {
        let address = format!("{url}/state");
        let arguments =
            json!({"address": address, "lock_address": address, "unlock_address": address});
        (
            "http",
            arguments,
            vec![("TF_HTTP_USERNAME", "user".into()), ("TF_HTTP_PASSWORD", SECRET.into())],
        )
    }
}

#[derive(Default)]
pub struct GitLab(BTreeMap<String, ManagedState>);

#[derive(Default)]
struct ManagedState {
    versions: BTreeMap<u64, Vec<u8>>,
    lock: Option<String>,
}

impl ManagedState {
    fn store(&mut self, request: &Request) -> Reply {
        if request.query("ID") != self.lock {
            return Reply::new(500, "");
        }
        match json_body(request)["serial"].as_u64() {
            Some(serial) if !self.versions.contains_key(&serial) => {
                self.versions.insert(serial, request.body.clone());
                Reply::new(200, "")
            }
            _ => Reply::new(422, ""),
        }
    }

    fn lock(&mut self, mut info: Value) -> Reply {
        let fields = ["ID", "Operation", "Info", "Who", "Version", "Created", "Path"];
        let id = info["ID"].as_str().filter(|id| id.len() <= 255).map(String::from);
        let Some(id) = id.filter(|_| fields.iter().all(|name| info[name].is_string())) else {
            return Reply::new(400, "");
        };
        let status = if self.lock.is_some() { 409 } else { 200 };
        // The other fields only repeat the request.
        info["ID"] = self.lock.get_or_insert(id).as_str().into();
        info["Who"] = "maintainer".into();
        info["Created"] = "2026-01-01T00:00:00.000Z".into();
        json_reply(status, &info)
    }

    fn unlock(&mut self, info: &Value) -> Reply {
        if info["ID"].as_str().is_some_and(|id| Some(id) != self.lock.as_deref()) {
            return Reply::new(409, "");
        }
        self.lock = None;
        Reply::new(200, "")
    }
}

impl Imitation for GitLab {
    fn answer(&mut self, request: &Request) -> Reply {
        if !is_from(request, "gitlab-ci-token") {
            return json_reply(401, &json!({"message": "401 Unauthorized"}));
        }
        let path = path(request);
        let Some(name) = path.strip_prefix("api/v4/projects/7/terraform/state/") else {
            return Reply::new(404, "");
        };
        let (name, part) = name.split_once('/').unwrap_or((name, ""));
        match (&*request.method, part, self.0.get_mut(name)) {
            ("POST", "", _) => self.0.entry(name.into()).or_default().store(request),
            ("POST", "lock", _) => self.0.entry(name.into()).or_default().lock(json_body(request)),
            ("DELETE", "lock", Some(state)) => state.unlock(&json_body(request)),
            ("GET", "", Some(state)) => match state.versions.last_key_value() {
                Some((_, newest)) => Reply::new(200, newest.clone()),
                None => Reply::new(204, ""),
            },
            ("DELETE", "", Some(_)) => {
                self.0.remove(name);
                Reply::new(200, "")
            }
            _ => Reply::new(404, ""),
        }
    }

    fn client(&self, url: &str) -> (&'static str, Value, Variables) {
        let variables = vec![
            ("CI_SERVER_URL", url.into()),
            ("CI_API_V4_URL", format!("{url}/api/v4")),
            ("CI_PROJECT_ID", "7".into()),
            ("CI_JOB_URL", format!("{url}/team/infra/-/jobs/1")),
            ("CI_JOB_TOKEN", SECRET.into()),
        ];
        ("http", json!({}), variables)
    }
}

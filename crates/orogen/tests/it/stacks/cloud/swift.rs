//! Swift's account, its `buckets` (Barbican has the `containers`) and their `objects`.

use orogen_http::stand_in::{Reply, Request};
use serde_json::{Value, json};

use super::{Answer, Cloud, NOT_FOUND, refuse_if};
use crate::facts::text;

pub fn log_line(request: &Request, path: &[&str]) -> String {
    format!("{} {}", request.method, ["account", "buckets", "objects"][path.len().min(2)])
}

/// The stored `headers`, with those of the request. An empty one removes its namesake.
fn merged(headers: &Value, request: &Request) -> Value {
    let mut all = headers.as_object().cloned().unwrap_or_default();
    let given = request
        .headers
        .iter()
        .filter(|(name, _)| name.starts_with("x-") && *name != "x-auth-token");
    all.extend(given.map(|(name, value)| (name.clone(), value.as_str().into())));
    all.retain(|_, value| value != "");
    json!({"headers": all})
}

fn with_headers(reply: Reply, owner: &Value) -> Reply {
    let headers = owner["headers"].as_object().into_iter().flatten();
    headers.fold(reply, |reply, (name, value)| reply.with(name, text(value)))
}

impl Cloud {
    pub(super) fn serve_swift(&mut self, request: &Request, path: &[&str]) -> Answer<Reply> {
        let (method, done) = (request.method.as_str(), Reply::new(204, ""));
        let Some((name, below)) = path.split_first() else {
            let account = self.all("account").first().cloned();
            let account = account.unwrap_or_else(|| self.insert("account", json!({"given": true})));
            let account =
                self.edit("account", &account["id"], merged(&account["headers"], request))?;
            return Ok(with_headers(done, &account));
        };
        let bucket = match self.with("buckets", "name", &(*name).into()).pop() {
            None if method == "PUT" && below.is_empty() => {
                self.insert("buckets", json!({"name": name}))
            }
            bucket => bucket.ok_or(NOT_FOUND)?,
        };
        let objects = self.with("objects", "bucket", &bucket["name"]);
        if !below.is_empty() {
            let name = below.join("/").replace("%2F", "/");
            let object = objects.iter().find(|it| it["name"] == name).ok_or(NOT_FOUND)?;
            refuse_if(method != "DELETE", 400, "The stand-in has no such request")?;
            self.discard("objects", "id", &object["id"]);
            return Ok(done);
        }
        match method {
            "PUT" | "POST" => {
                drop(self.edit("buckets", &bucket["id"], merged(&bucket["headers"], request))?)
            }
            "DELETE" => {
                refuse_if(!objects.is_empty(), 409, "The container is not empty")?;
                self.discard("buckets", "id", &bucket["id"]);
            }
            "GET" if !objects.is_empty() => {
                return Ok(Reply::new(200, json!(objects[..objects.len().min(2)]).to_string()));
            }
            _ => {}
        }
        Ok(with_headers(done, &bucket).with("x-container-object-count", objects.len().to_string()))
    }
}

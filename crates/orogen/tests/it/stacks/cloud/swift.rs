//! Swift's account, its `buckets` (Barbican has the `containers`) and their `objects`.

use hmac::{Hmac, Mac};
use orogen_http::stand_in::{Reply, Request};
use reqwest::Url;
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
    if all.remove("x-remove-versions-location").is_some() {
        all.remove("x-versions-location");
    }
    all.retain(|_, value| value != "");
    json!({"headers": all})
}

fn with_headers(reply: Reply, owner: &Value) -> Reply {
    let headers = owner["headers"].as_object().into_iter().flatten();
    headers.fold(reply, |reply, (name, value)| reply.with(name, text(value)))
}

impl Cloud {
    pub(super) fn serve_swift(&mut self, request: &Request, path: &[&str]) -> Answer<Reply> {
        self.run_agents();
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
        let mut objects = self.with("objects", "bucket", &bucket["name"]);
        if !below.is_empty() {
            let name = below.join("/").replace("%2F", "/");
            return self.serve_object(method, &bucket, &name, &request.body);
        }
        let (prefix, marker) = (
            request.query("prefix").unwrap_or_default(),
            request.query("marker").unwrap_or_default(),
        );
        objects.retain(|it| {
            text(&it["name"]).starts_with(&prefix) && text(&it["name"]) > marker.as_str()
        });
        objects.sort_by_key(|it| text(&it["name"]).to_owned());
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

    fn serve_object(
        &mut self,
        method: &str,
        bucket: &Value,
        name: &str,
        body: &[u8],
    ) -> Answer<Reply> {
        let objects = self.with("objects", "bucket", &bucket["name"]);
        let object = objects.into_iter().find(|it| it["name"] == name);
        if method == "PUT" {
            match object {
                Some(old) if bucket["headers"]["x-versions-location"].is_string() => {
                    let name = format!("{:03x}{name}/{}", name.len(), text(&old["time"]));
                    self.edit("objects", &old["id"], json!({"name": name}))?;
                }
                old => self.discard("objects", "id", &old.unwrap_or_default()["id"]),
            }
            // Each write seems to come a second after the last.
            let time = format!("{}.00000", 1_700_000_000 + self.made);
            let fields = json!({"bucket": bucket["name"], "name": name, "time": time, "body": String::from_utf8_lossy(body)});
            self.insert("objects", fields);
            return Ok(Reply::new(201, "").with("last-modified", time));
        }
        let object = object.ok_or(NOT_FOUND)?;
        if method == "DELETE" {
            refuse_if(
                bucket["headers"]["x-versions-location"].is_string(),
                400,
                "An older version would return",
            )?;
            self.discard("objects", "id", &object["id"]);
            return Ok(Reply::new(204, ""));
        }
        let time = text(&object["time"]);
        Ok(Reply::new(200, text(&object["body"]))
            .with("x-timestamp", time)
            .with("last-modified", time))
    }

    /// Answers a request that has a signature in place of a token.
    pub fn serve_temporary_url(&mut self, method: &str, url: &Url, body: &[u8]) -> Reply {
        let query = |name| url.query_pairs().find(|(key, _)| key == name).unwrap_or_default().1;
        let path = url.path().trim_start_matches("/swift");
        let [name, bucket] = [0, 1].map(|back| path.rsplit('/').nth(back).unwrap());
        let bucket = self.with("buckets", "name", &bucket.into()).pop().unwrap_or_default();
        let account = self.all("account").first().cloned().unwrap_or_default();
        let own = bucket["headers"]["x-container-meta-temp-url-key"]
            .as_str()
            .filter(|_| !self.lacks_container_keys);
        let message = format!("{method}\n{}\n{path}", query("temp_url_expires"));
        let signs = |key: &str| {
            let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes())
                .unwrap()
                .chain_update(&message);
            hex::encode(mac.finalize().into_bytes()) == query("temp_url_sig")
        };
        if !own
            .into_iter()
            .chain(account["headers"]["x-account-meta-temp-url-key"].as_str())
            .any(signs)
        {
            return Reply::new(401, "Temp URL invalid");
        }
        self.serve_object(method, &bucket, name, body)
            .unwrap_or_else(|(status, why)| Reply::new(status, why))
    }
}

//! What every collection of every service does: list, create, read, update and delete.

use orogen_http::stand_in::{Reply, Request};
use serde_json::{Value, json};

use super::{Answer, Cloud, refuse_if};
use crate::facts::text;

const PAGE: usize = 2;

/// What a request is about.
pub struct Target<'a> {
    pub service: &'a str,
    pub collection: &'a str,
    /// The collection and the id of the object that it belongs to.
    parent: Option<(&'a str, &'a str)>,
    /// What follows the collection in the path.
    pub below: &'a [&'a str],
    /// The word after the object's id, or the name of an action.
    part: Option<&'a str>,
}

impl<'a> Target<'a> {
    pub fn new(service: &'a str, path: &'a [&'a str], body: &'a Value) -> Self {
        let (parent, path) = match path {
            [above, id, own, ..]
                if ["pools", "zones"].contains(above) || own.ends_with("rules") =>
            {
                (Some((*above, *id)), &path[2..])
            }
            _ => (None, path),
        };
        let part = match path.get(2) {
            Some(&"action") => body.as_object().and_then(|it| it.keys().next()).map(String::as_str),
            part => part.copied(),
        };
        let (collection, below) = path.split_first().map_or(("", path), |(it, rest)| (*it, rest));
        let is_namesake = (service, collection) == ("load-balancer", "flavors");
        let collection = if is_namesake { "lb-flavors" } else { collection };
        Self { service, collection, parent, below, part }
    }

    pub fn log_line(&self, request: &Request) -> String {
        let words = [request.method.as_str(), self.collection].into_iter().chain(self.part);
        words.collect::<Vec<_>>().join(" ")
    }

    fn plural(&self) -> String {
        match self.collection {
            "types" => "volume_types".into(),
            name => name.trim_start_matches("os-").trim_start_matches("lb-").replace('-', "_"),
        }
    }

    pub fn singular(&self) -> String {
        let plural = self.plural();
        plural
            .strip_suffix("ies")
            .map_or(plural.trim_end_matches('s').into(), |it| format!("{it}y"))
    }

    /// Whether the service puts a key around an object.
    fn is_wrapped(&self) -> bool {
        !matches!(self.service, "alarming" | "dns" | "image" | "key-manager")
    }
}

impl Cloud {
    pub(super) fn serve(
        &mut self,
        request: &Request,
        target: &Target<'_>,
        body: &Value,
    ) -> Answer<Reply> {
        let (collection, one) = (target.collection, target.singular());
        let (method, id) = (request.method.as_str(), Value::from(target.below.first().copied()));
        let mut fields = if target.is_wrapped() { body[&one].clone() } else { body.clone() };
        if let Some((above, id)) = target.parent {
            self.get(above, &id.into())?;
            fields["belongs_to"] = id.into();
        }
        if let Some(reply) = self.serve_apart(request, target, body)? {
            return Ok(reply);
        }
        let is_patched = matches!(target.service, "identity" | "image") || collection == "zones";
        let plain = |answer: Value| Reply::new(200, answer.to_string());
        let object = match (method, target.below) {
            ("GET", [] | ["detail"]) => {
                let is_filtered = request.query("direction").is_some() && target.parent.is_some();
                refuse_if(is_filtered, 400, "The attribute is invalid for filtering")?;
                return Ok(plain(self.list(request, target)));
            }
            ("GET", [_]) => self.read(collection, &id)?,
            ("POST", []) => {
                self.before_create(target, &mut fields)?;
                let object = self.create(collection, fields)?;
                self.after_create(request, target, object)?
            }
            ("PUT" | "PATCH", [_]) => {
                refuse_if(is_patched != (method == "PATCH"), 405, "The method is not allowed")?;
                self.before_update(target, &id, &mut fields)?;
                self.update(collection, &id, fields)?
            }
            ("DELETE", [_]) => {
                match self.before_delete(target, &id)? {
                    Some(marks) => drop(self.edit(collection, &id, marks)?),
                    None => self.delete_whole(collection, &id)?,
                }
                return Ok(Reply::new(204, ""));
            }
            _ => {
                let (object, other) = (self.get(collection, &id)?, target.below.get(2).copied());
                let part = target.part.unwrap_or_default();
                return self.act(method, collection, &object, part, other.into(), body).map(plain);
            }
        };
        Ok(plain(if target.is_wrapped() { json!({one: object}) } else { object }))
    }

    /// Deletes an object with all that belongs to it.
    fn delete_whole(&mut self, collection: &str, id: &Value) -> Answer<()> {
        self.delete(collection, id)?;
        let belongs = |it: &Value| it["belongs_to"] == *id || it["pools"][0]["id"] == *id;
        self.objects.values_mut().for_each(|all| all.retain(|it| !belongs(it)));
        Ok(())
    }

    fn list(&self, request: &Request, target: &Target<'_>) -> Value {
        let is_filter =
            |key: &str| !["marker", "is_public"].contains(&key) && !key.starts_with("q.");
        let filters: Vec<_> = request.url.query_pairs().filter(|(key, _)| is_filter(key)).collect();
        let mut all = self.all(target.collection).iter().filter(|it| {
            target.parent.is_none_or(|(_, id)| it["belongs_to"] == id)
                && filters.iter().all(|(key, value)| it[&**key] == **value)
        });
        if target.service == "alarming" {
            return all.cloned().collect();
        }
        request.query("marker").inspect(|marker| _ = all.find(|it| it["id"] == **marker));
        let (page, key): (Vec<_>, _) = (all.take(PAGE).collect(), target.plural());
        // Behind a proxy, a service's own idea of its address is often wrong.
        let mut next = request.url.join("/behind-a-proxy").unwrap();
        next.query_pairs_mut()
            .extend_pairs(&filters)
            .append_pair("marker", page.last().map_or("", |it| text(&it["id"])));
        let next = (page.len() == PAGE).then_some(next.as_str());
        match target.service {
            "dns" | "identity" => json!({"links": {"next": next}, key: page}),
            "image" | "key-manager" => json!({"next": next, key: page}),
            _ => {
                json!({format!("{key}_links"): next.map(|it| [json!({"rel": "next", "href": it})]), key: page})
            }
        }
    }

    /// What is under way has ended by the second look.
    pub(super) fn read(&mut self, collection: &str, id: &Value) -> Answer {
        let mut object = self.get(collection, id)?;
        let next = object["next"].take();
        self.edit(collection, &object["id"], json!({"next": null}))?;
        match next == "gone" {
            true => self.delete_whole(collection, id)?,
            false => drop(self.edit(collection, &object["id"], next)?),
        }
        if collection == "security-groups" {
            object["security_group_rules"] =
                self.with("security-group-rules", "security_group_id", id).into();
        }
        Ok(object)
    }
}

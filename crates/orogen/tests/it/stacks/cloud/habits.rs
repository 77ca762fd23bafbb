//! Where Octavia, Keystone, Designate, Barbican, Aodh and Glance depart from a plain collection.

use orogen_http::stand_in::{Reply, Request};
use serde_json::{Value, json};

use super::rest::Target;
use super::{Answer, Cloud, NOT_FOUND, merge, refuse_if};
use crate::facts::{items, text};

const OF_BALANCER: [&str; 7] =
    ["loadbalancers", "listeners", "pools", "members", "healthmonitors", "l7policies", "rules"];

/// The fields in which no two objects of a collection may agree.
fn unique_fields(collection: &str) -> &'static [&'static str] {
    match collection {
        "listeners" => &["loadbalancers", "protocol_port"],
        "pools" => &["listeners"],
        "healthmonitors" => &["pools"],
        "members" => &["belongs_to", "address", "protocol_port"],
        "alarms" | "domains" | "groups" | "projects" | "recordsets" | "roles" | "types"
        | "users" | "zones" => &["name"],
        _ => &[],
    }
}

/// The fields that mark an object as being changed, and what it then becomes.
fn under_way(target: &Target<'_>, change: &str) -> Option<Value> {
    let (field, status) = match target.service {
        "dns" => ("status", "PENDING".to_owned()),
        "load-balancer" if OF_BALANCER.contains(&target.collection) => {
            ("provisioning_status", format!("PENDING_{change}"))
        }
        _ => return None,
    };
    let next = if change == "DELETE" { "gone".into() } else { json!({field: "ACTIVE"}) };
    Some(json!({field: status, "next": next}))
}

impl Cloud {
    /// Octavia makes one change at a time. The one that was under way has ended by the next try.
    fn take_turn(&mut self, target: &Target<'_>) -> Answer<()> {
        if target.service != "load-balancer" {
            return Ok(());
        }
        let mut was_busy = false;
        for collection in OF_BALANCER {
            for object in self.made(collection).iter().filter(|it| !it["next"].is_null()) {
                was_busy |= self.read(collection, &object["id"]).is_ok();
            }
        }
        let has_failed =
            self.all("loadbalancers").iter().any(|it| it["provisioning_status"] == "ERROR");
        let is_stuck = has_failed && target.collection != "loadbalancers";
        refuse_if(
            was_busy || is_stuck,
            409,
            "Load Balancer BALANCER is immutable and cannot be updated.",
        )
    }

    pub(super) fn before_create(&mut self, target: &Target<'_>, fields: &mut Value) -> Answer<()> {
        self.take_turn(target)?;
        if target.service == "load-balancer" {
            for noun in ["loadbalancer", "listener", "pool"] {
                if let Some(id) = fields.as_object_mut().unwrap().remove(&format!("{noun}_id")) {
                    self.get(&format!("{noun}s"), &id)?;
                    fields[format!("{noun}s")] = json!([{"id": id}]);
                }
            }
        }
        let unique = unique_fields(target.collection);
        let is_twin =
            |other: &Value| unique.iter().all(|name| fields.get(name) == Some(&other[name]));
        let is_taken = !unique.is_empty() && self.all(target.collection).iter().any(is_twin);
        refuse_if(is_taken, 409, "Another one is there already")?;
        if target.collection == "recordsets" {
            let zone = self.get("zones", &fields["belongs_to"])?;
            refuse_if(
                !text(&fields["name"]).ends_with(text(&zone["name"])),
                400,
                "It is not in the zone",
            )?;
        }
        merge(fields, &under_way(target, "CREATE").unwrap_or_default());
        Ok(())
    }

    /// Gives a new object what its service adds, and returns the answer.
    pub(super) fn after_create(
        &mut self,
        request: &Request,
        target: &Target<'_>,
        object: Value,
    ) -> Answer {
        let (collection, id) = (target.collection, &object["id"]);
        match (target.service, collection) {
            ("alarming", _) => {
                self.edit(collection, id, json!({"alarm_id": id, "state": "insufficient data"}))
            }
            ("identity", _) => self.edit(collection, id, json!({"created_at": null})),
            ("key-manager", _) => {
                let address =
                    request.url.join(&format!("/behind-a-proxy/{collection}/{}", text(id)));
                let own = json!({format!("{}_ref", target.singular()): address.unwrap().as_str()});
                self.edit(
                    collection,
                    id,
                    json!({"content_types": {"default": object["payload_content_type"]}}),
                )?;
                self.edit(collection, id, own.clone()).map(|_| own)
            }
            (_, "loadbalancers") => self.edit(collection, id, json!({"vip_address": "10.0.0.200"})),
            _ => Ok(object),
        }
    }

    pub(super) fn before_update(
        &mut self,
        target: &Target<'_>,
        id: &Value,
        fields: &mut Value,
    ) -> Answer<()> {
        self.take_turn(target)?;
        if target.service == "image" {
            let steps = items(fields).iter();
            *fields = steps.map(|it| (&text(&it["path"])[1..], it["value"].clone())).collect();
        }
        if target.service == "alarming" {
            let is_whole = ["name", "type", "state"].iter().all(|name| fields.get(name).is_some());
            refuse_if(!is_whole, 400, "An alarm must be sent whole")?;
            self.discard("alarms", "id", id);
            self.insert("alarms", fields.clone());
        }
        merge(fields, &under_way(target, "UPDATE").unwrap_or_default());
        Ok(())
    }

    /// Returns the fields to mark the object with, if it does not go at once.
    pub(super) fn before_delete(
        &mut self,
        target: &Target<'_>,
        id: &Value,
    ) -> Answer<Option<Value>> {
        self.take_turn(target)?;
        let object = self.get(target.collection, id)?;
        match target.collection {
            "servers" if self.defers_deletes => return Ok(Some(json!({"status": "SOFT_DELETED"}))),
            "domains" => refuse_if(object["enabled"] == true, 403, "The domain is enabled")?,
            "loadbalancers" => {
                let is_in_use =
                    self.all("listeners").iter().any(|it| it["loadbalancers"][0]["id"] == *id);
                refuse_if(is_in_use, 400, "The load balancer has children")?;
            }
            "groups" | "projects" | "users" => {
                let links = self.objects.entry("links".into()).or_default();
                links.retain(|it| !text(&it["name"]).contains(text(id)));
            }
            _ => {}
        }
        Ok(under_way(target, "DELETE"))
    }

    /// Answers what is no object of a collection: a secret's payload, a quota, a grant or a membership.
    pub(super) fn serve_apart(
        &mut self,
        request: &Request,
        target: &Target<'_>,
        body: &Value,
    ) -> Answer<Option<Reply>> {
        match (target.service, target.below) {
            ("key-manager", [id, "payload"]) => {
                let secret = self.get("secrets", &(*id).into())?;
                let is_asked_for =
                    request.header("accept") == secret["payload_content_type"].as_str();
                refuse_if(!is_asked_for, 406, "The secret has another type")?;
                Ok(Some(Reply::new(200, text(&secret["payload"]))))
            }
            (service, [project]) if target.collection.contains("quota") => {
                let (name, one) = (json!(format!("{service} {project}")), target.singular());
                let mut quota =
                    self.with("quotas", "name", &name).pop().unwrap_or(json!({"name": name}));
                merge(&mut quota, &body[&one]);
                if request.method != "GET" {
                    self.discard("quotas", "name", &name);
                }
                if request.method == "PUT" {
                    self.insert("quotas", quota.clone());
                }
                Ok(Some(Reply::new(200, json!({one: quota}).to_string())))
            }
            ("identity", [_, _, ..]) => {
                let path = [&[target.collection], target.below].concat();
                path.chunks(2).try_for_each(|it| self.get(it[0], &it[1].into()).map(drop))?;
                let name = Value::from(path.join("/"));
                match (request.method.as_str(), self.with("links", "name", &name).is_empty()) {
                    ("PUT", true) => drop(self.insert("links", json!({"name": name}))),
                    (_, true) => return Err(NOT_FOUND),
                    ("DELETE", false) => self.discard("links", "name", &name),
                    _ => {}
                }
                Ok(Some(Reply::new(204, "")))
            }
            _ => Ok(None),
        }
    }
}

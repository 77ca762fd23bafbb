//! A stand-in for Keystone, Nova, Neutron, Cinder and Glance. It keeps objects, pages its lists, takes a
//! moment over what they take time for, and refuses what they refuse when things are done in the wrong order.

use std::collections::BTreeMap;

use orogen_http::stand_in::{Reply, Request};
use serde_json::{Value, json};

use crate::facts::{items, text};

pub const PASSWORD: &str = "correct-horse";
const PAGE: usize = 2;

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
}

type Answer<T = Value> = Result<T, (u16, &'static str)>;

const NOT_FOUND: (u16, &str) = (404, "It could not be found");

fn merge(object: &mut Value, fields: &Value) {
    fields.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
}

fn refuse_if(is_wrong: bool, status: u16, why: &'static str) -> Answer<()> {
    if is_wrong { Err((status, why)) } else { Ok(()) }
}

/// The key around one object of a collection.
fn singular(collection: &str) -> String {
    collection.trim_start_matches("os-").trim_end_matches('s').replace('-', "_")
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
        ] {
            names.iter().for_each(|name| {
                drop(cloud.insert(collection, json!({"name": name, "given": true})))
            });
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

    fn all(&self, collection: &str) -> &[Value] {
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
        let path = match path[..] {
            ["identity", "v3", "auth", "tokens"] => return self.log_in(request, body),
            ["compute" | "volume"] | ["compute" | "volume", ""] => return versions(path[0]),
            ["volume", "v3", "demo", ..] => &path[3..],
            ["volume", "v3", ..] if self.has_bare_catalog => return Reply::new(400, "No project"),
            ["compute", "v2.1", ..]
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
        let part = match path.get(2) {
            Some(&"action") => body.as_object().and_then(|it| it.keys().next()).map(String::as_str),
            part => part.copied(),
        };
        let line = [request.method.as_str(), path[0]]
            .into_iter()
            .chain(part)
            .collect::<Vec<_>>()
            .join(" ");
        let mishap = self
            .mishaps
            .iter()
            .position(|(when, _)| *when == line)
            .map(|at| self.mishaps.remove(at).1);
        self.log.push(line);
        let answer = match mishap {
            Some(Mishap::Refuse(status, why)) => Err((status, why)),
            _ => self.serve(request, path, part, &body),
        };
        if let Some(Mishap::Kill(file)) = &mishap {
            let id = std::fs::read_to_string(file).unwrap();
            assert!(
                std::process::Command::new("bash")
                    .args(["-c", "kill -KILL $0", id.trim()])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        match (mishap, answer) {
            (Some(Mishap::LoseAnswer | Mishap::Kill(_)), _) => Reply::HangUp,
            (_, Ok(body)) => Reply::new(200, body.to_string()),
            // Nova quotes the part of a request that it refuses.
            (_, Err((status, why))) => Reply::new(
                status,
                json!({"error": {"message": why.replace("BODY", &body.to_string())}}).to_string(),
            ),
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
            json!({"type": kind, "endpoints": [endpoint("admin", "nothing"), endpoint("public", path)]})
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
        ];
        let token = json!({"project": {"id": project}, "expires_at": "2999-01-01T00:00:00Z", "catalog": catalog.map(service)});
        Reply::new(if is_known { 201 } else { 401 }, json!({"token": token}).to_string())
            .with("X-Subject-Token", self.token())
    }

    fn serve(
        &mut self,
        request: &Request,
        path: &[&str],
        part: Option<&str>,
        body: &Value,
    ) -> Answer {
        let (collection, one, id) = (path[0], singular(path[0]), Value::from(path.get(1).copied()));
        let object = match (request.method.as_str(), &path[1..]) {
            ("GET", [] | ["detail"]) => return Ok(self.list(request, collection)),
            ("GET", [_]) if collection == "images" => return self.get(collection, &id),
            ("GET", [_]) => self.read(collection, &id)?,
            ("POST", []) => self.create(collection, body[&one].clone())?,
            ("PUT", [_]) => self.update(collection, &id, body[&one].clone())?,
            ("DELETE", [_]) if collection == "servers" && self.defers_deletes => {
                self.edit(collection, &id, json!({"status": "SOFT_DELETED"}))?
            }
            ("DELETE", [_]) => return self.delete(collection, &id).map(|()| json!({})),
            (method, _) => {
                let object = self.get(collection, &id)?;
                return self.act(
                    method,
                    collection,
                    &object,
                    part.unwrap_or_default(),
                    path.get(3).copied().into(),
                    body,
                );
            }
        };
        Ok(json!({one: object}))
    }

    fn list(&self, request: &Request, collection: &str) -> Value {
        let filters: Vec<_> =
            request.url.query_pairs().filter(|(key, _)| key != "marker").collect();
        let mut all = self
            .all(collection)
            .iter()
            .filter(|it| filters.iter().all(|(key, value)| it[&**key] == **value));
        request.query("marker").inspect(|marker| _ = all.find(|it| it["id"] == **marker));
        let (page, key): (Vec<_>, _) = (all.take(PAGE).collect(), singular(collection) + "s");
        // Behind a proxy, a service's own idea of its address is often wrong.
        let mut next = request.url.join("/behind-a-proxy").unwrap();
        next.query_pairs_mut()
            .extend_pairs(&filters)
            .append_pair("marker", page.last().map_or("", |it| text(&it["id"])));
        let links = (page.len() == PAGE).then(|| [json!({"rel": "next", "href": next.as_str()})]);
        json!({format!("{key}_links"): links, key: page})
    }

    /// What is under way has ended by the second look.
    fn read(&mut self, collection: &str, id: &Value) -> Answer {
        let mut object = self.get(collection, id)?;
        let next = object["next"].take();
        self.edit(collection, &object["id"], json!({"next": null}))?;
        self.edit(collection, &object["id"], next)?;
        if collection == "security-groups" {
            object["security_group_rules"] =
                self.with("security-group-rules", "security_group_id", id).into();
        }
        Ok(object)
    }

    fn create(&mut self, collection: &str, mut fields: Value) -> Answer {
        match collection {
            "subnets" => drop(self.get("networks", &fields["network_id"])?),
            "ports" => {
                let addresses =
                    self.allocate(&fields["network_id"], &fields["fixed_ips"], &Value::Null)?;
                merge(
                    &mut fields,
                    &json!({"fixed_ips": addresses, "device_id": "", "status": "DOWN"}),
                );
            }
            "floatingips" => {
                self.check_route(&fields["port_id"])?;
                let address = format!("203.0.113.{}", self.made);
                merge(&mut fields, &json!({"floating_ip_address": address, "status": "DOWN"}));
            }
            "os-keypairs" => {
                refuse_if(
                    self.get(collection, &fields["name"]).is_ok(),
                    409,
                    "The key pair already exists",
                )?;
                let mut made = self.insert(
                    collection,
                    json!({"name": fields["name"], "public_key": "ssh-ed25519 PUBLIC"}),
                );
                made["private_key"] = "PRIVATE".into();
                return Ok(made);
            }
            "volumes" | "backups" => {
                merge(&mut fields, &json!({"status": "creating", "next": {"status": "available"}}))
            }
            "servers" => return self.boot(fields),
            _ => {}
        }
        let mut object = self.insert(collection, fields);
        if collection == "security-groups" {
            let open = |ethertype| json!({"security_group_id": object["id"], "direction": "egress", "ethertype": ethertype});
            object["security_group_rules"] =
                ["IPv4", "IPv6"].map(|it| self.insert("security-group-rules", open(it))).into();
        }
        Ok(object)
    }

    fn allocate(&self, network: &Value, asked: &Value, port: &Value) -> Answer {
        let subnet = self
            .with("subnets", "network_id", network)
            .pop()
            .ok_or((400, "The network has no subnet"))?;
        let others =
            self.with("ports", "network_id", network).into_iter().filter(|it| it["id"] != *port);
        let held: Vec<_> = others.flat_map(|it| items(&it["fixed_ips"]).to_vec()).collect();
        let give = |asked: &Value| {
            refuse_if(
                held.iter().any(|it| it["ip_address"] == asked["ip_address"]),
                409,
                "The address is in use",
            )?;
            let address = asked["ip_address"]
                .as_str()
                .map_or(format!("10.0.0.{}", 100 + self.made), str::to_owned);
            Ok(json!({"subnet_id": subnet["id"], "ip_address": address}))
        };
        asked.as_array().unwrap_or(&vec![json!({})]).iter().map(give).collect()
    }

    fn check_route(&self, port: &Value) -> Answer<()> {
        let is_routed = || self.all("ports").iter().any(|it| it["device_owner"] == "router");
        refuse_if(
            !port.is_null() && !is_routed(),
            404,
            "The external network is not reachable from the subnet",
        )
    }

    fn boot(&mut self, mut fields: Value) -> Answer {
        let named =
            items(&fields["networks"]).iter().filter_map(|it| self.get("ports", &it["port"]).ok());
        refuse_if(
            named.into_iter().any(|port| port["device_id"] != ""),
            409,
            "The port is still in use",
        )?;
        let status =
            if fields["imageRef"] == self.id_of("images", "broken") { "ERROR" } else { "ACTIVE" };
        let more = json!({
            "flavor": {"id": fields["flavorRef"]},
            "image": {"id": fields["imageRef"]},
            "status": "BUILD",
            "next": {"status": status, "fault": {"message": "No valid host was found"}},
        });
        merge(&mut fields, &more);
        let server = self.insert("servers", fields);
        for it in items(&server["networks"]) {
            self.plug(
                &server,
                &it["port"],
                &it["uuid"],
                it.get("fixed_ip").map(|ip| json!([{"ip_address": ip}])).into(),
            )?;
        }
        Ok(json!({"id": server["id"]}))
    }

    fn plug(&mut self, server: &Value, port: &Value, network: &Value, addresses: Value) -> Answer {
        let port = match port.is_null() {
            true => self.create(
                "ports",
                json!({"network_id": network, "fixed_ips": addresses, "made_by_nova": true}),
            )?,
            false => self.get("ports", port)?,
        };
        refuse_if(port["device_id"] != "", 409, "The port is still in use")?;
        self.edit("ports", &port["id"], json!({"device_id": server["id"]}))
    }

    fn unplug(&mut self, port: &Value) -> Answer {
        let unplugged = self.edit("ports", &port["id"], json!({"device_id": ""}));
        if port["made_by_nova"] == true {
            self.discard("ports", "id", &port["id"]);
        }
        unplugged
    }

    fn update(&mut self, collection: &str, id: &Value, mut fields: Value) -> Answer {
        self.check_route(&fields["port_id"])?;
        if let Some(asked) = fields.get("fixed_ips") {
            fields["fixed_ips"] =
                self.allocate(&self.get(collection, id)?["network_id"], asked, id)?;
        }
        self.edit(collection, id, fields)?;
        self.read(collection, id)
    }

    fn delete(&mut self, collection: &str, id: &Value) -> Answer<()> {
        let object = self.get(collection, id)?;
        let is_in_use = match collection {
            "networks" | "subnets" | "routers" | "security-groups" => {
                json!(self.all("ports")).to_string().contains(text(id))
            }
            _ => object["status"] == "in-use",
        };
        refuse_if(is_in_use, 400, "It is still in use")?;
        self.with("ports", "device_id", id)
            .iter()
            .try_for_each(|port| self.unplug(port).map(drop))?;
        self.discard("security-group-rules", "security_group_id", id);
        self.discard(collection, "id", &object["id"]);
        Ok(())
    }

    /// Whatever has a path below an object.
    fn act(
        &mut self,
        method: &str,
        collection: &str,
        object: &Value,
        part: &str,
        other: Value,
        body: &Value,
    ) -> Answer {
        let id = &object["id"];
        let change = match (method, part) {
            ("PUT", "tags" | "metadata") => body.clone(),
            ("PUT", "add_router_interface") => {
                let network = self.get("subnets", &body["subnet_id"])?["network_id"].take();
                let port =
                    self.create("ports", json!({"network_id": network, "device_owner": "router"}))?;
                return self.edit("ports", &port["id"], json!({"device_id": id}));
            }
            ("PUT", "remove_router_interface") => {
                refuse_if(
                    self.all("floatingips").iter().any(|it| !it["port_id"].is_null()),
                    409,
                    "An address needs it",
                )?;
                self.discard("ports", "device_id", id);
                json!({})
            }
            ("POST", "os-interface") => {
                let asked = &body["interfaceAttachment"];
                let port = self.plug(
                    object,
                    &asked["port_id"],
                    &asked["net_id"],
                    asked["fixed_ips"].clone(),
                )?;
                return Ok(json!({"interfaceAttachment": {"port_id": port["id"]}}));
            }
            ("DELETE", "os-interface") => return self.unplug(&self.get("ports", &other)?),
            ("POST", "os-volume_attachments") => {
                let volume = self.get("volumes", &body["volumeAttachment"]["volumeId"])?;
                refuse_if(volume["status"] != "available", 400, "The volume is not available")?;
                let next = json!({"status": "in-use", "attachments": [{"server_id": id}]});
                return self.edit(
                    "volumes",
                    &volume["id"],
                    json!({"status": "attaching", "next": next}),
                );
            }
            ("GET", "os-volume_attachments") => {
                return self
                    .get("volumes", &other)
                    .ok()
                    .filter(|it| it["attachments"][0]["server_id"] == *id)
                    .ok_or(NOT_FOUND);
            }
            ("DELETE", "os-volume_attachments") => {
                let next = json!({"status": "available", "attachments": []});
                return self.edit("volumes", &other, json!({"status": "detaching", "next": next}));
            }
            // Where no host has room, Nova says nothing and leaves the server as it was.
            ("POST", "resize") if body[part]["flavorRef"] == self.id_of("flavors", "m1.huge") => {
                json!({})
            }
            ("POST", "resize") => {
                json!({"status": "RESIZE", "next": {"status": "VERIFY_RESIZE", "flavor": {"id": body[part]["flavorRef"]}}})
            }
            ("POST", "confirmResize") if object["status"] == "VERIFY_RESIZE" => {
                json!({"next": {"status": "ACTIVE"}})
            }
            ("POST", "forceDelete") => return self.delete(collection, id).map(|()| json!({})),
            ("POST", "rebuild") => {
                json!({"status": "REBUILD", "next": {"status": "ACTIVE", "image": {"id": body[part]["imageRef"]}}})
            }
            ("POST", "os-extend") => {
                json!({"status": "extending", "next": {"status": object["status"], "size": body[part]["new_size"]}})
            }
            _ => return Err((400, "The stand-in has no such request")),
        };
        self.edit(collection, id, change)
    }
}

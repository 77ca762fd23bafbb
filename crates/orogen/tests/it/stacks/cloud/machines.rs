//! What Nova, Neutron and Cinder do beyond keeping objects.

use serde_json::{Value, json};

use super::{Answer, Cloud, NOT_FOUND, merge, refuse_if};
use crate::facts::{items, text};

/// The change that adds items to a list of an object.
fn gained(object: &Value, list: &str, added: &Value) -> Value {
    let new = items(added).iter().filter(|it| !items(&object[list]).contains(it));
    json!({list: items(&object[list]).iter().chain(new).collect::<Vec<_>>()})
}

/// The change that takes items out of a list of an object.
fn lost(object: &Value, list: &str, dropped: &Value) -> Value {
    let kept = items(&object[list]).iter().filter(|it| !items(dropped).contains(it));
    json!({list: kept.collect::<Vec<_>>()})
}

impl Cloud {
    pub(super) fn create(&mut self, collection: &str, mut fields: Value) -> Answer {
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
            "images" => fields["status"] = "queued".into(),
            "types" => fields["is_public"] = fields["os-volume-type-access:is_public"].take(),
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

    pub(super) fn update(&mut self, collection: &str, id: &Value, mut fields: Value) -> Answer {
        self.check_route(&fields["port_id"])?;
        if let Some(asked) = fields.get("fixed_ips") {
            fields["fixed_ips"] =
                self.allocate(&self.get(collection, id)?["network_id"], asked, id)?;
        }
        self.edit(collection, id, fields)?;
        self.read(collection, id)
    }

    pub(super) fn delete(&mut self, collection: &str, id: &Value) -> Answer<()> {
        let object = self.get(collection, id)?;
        let is_in_use = match collection {
            "networks" | "subnets" | "routers" | "security-groups" => {
                json!(self.all("ports")).to_string().contains(text(id))
            }
            "os-aggregates" => !items(&object["hosts"]).is_empty(),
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
    pub(super) fn act(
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
            ("PUT", "add_subports") => gained(object, "sub_ports", &body["sub_ports"]),
            ("PUT", "remove_subports") => lost(object, "sub_ports", &body["sub_ports"]),
            ("PUT", "add_extraroutes") => {
                let is_reachable = !self.with("ports", "device_id", id).is_empty();
                refuse_if(!is_reachable, 400, "The next hop is not connected with the router")?;
                gained(object, "routes", &body["router"]["routes"])
            }
            ("PUT", "remove_extraroutes") => lost(object, "routes", &body["router"]["routes"]),
            ("POST", "addProjectAccess" | "addTenantAccess") => {
                gained(object, "access", &json!([body[part]]))
            }
            ("POST", "removeProjectAccess" | "removeTenantAccess") => {
                lost(object, "access", &json!([body[part]]))
            }
            ("POST", "add_host") => gained(object, "hosts", &json!([body[part]["host"]])),
            ("POST", "remove_host") => lost(object, "hosts", &json!([body[part]["host"]])),
            ("POST", "set_metadata") => body[part].clone(),
            ("POST", "import") if text(&body["method"]["uri"]).contains("missing") => {
                json!({"os_glance_failed_import": "file"})
            }
            ("POST", "import") => json!({"status": "importing", "next": {"status": "active"}}),
            ("POST", "members") => gained(object, "members", &json!([body["member"]])),
            ("POST", "actions") => {
                json!({"status": if other == "deactivate" { "deactivated" } else { "active" }})
            }
            ("GET", "os-extra_specs") => return Ok(object.clone()),
            ("POST" | "DELETE", "extra_specs" | "os-extra_specs") => {
                let mut specs = object["extra_specs"].as_object().cloned().unwrap_or_default();
                specs.extend(body["extra_specs"].as_object().cloned().unwrap_or_default());
                specs.remove(text(&other));
                json!({"extra_specs": specs})
            }
            ("GET", "encryption") => return Ok(object["encryption"].clone()),
            (_, "encryption") => json!({"encryption": body["encryption"]}),
            _ => return Err((400, "The stand-in has no such request")),
        };
        self.edit(collection, id, change)
    }
}

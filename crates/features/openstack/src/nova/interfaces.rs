//! A server's `networks`. An entry names a port, or has Nova make one, or needs one that we make for it.

use std::collections::BTreeMap;

use orogen_heat::{Job, Outcome};
use serde_json::{Map, Value, json};

use crate::api::{Api, found};
use crate::collection::{FLOATING_IPS, NETWORKS, PORTS, SERVERS, SUBNETS, poll};
use crate::json::{fields, given, items, present, satisfies, text};
use crate::neutron::{floating_ip, port};

/// The note of the ports made here: each one's entry, by the port's name, which is unique.
const OWN_PORTS: &str = "ports";

fn entries(properties: &Value) -> Vec<Value> {
    let all = items(&properties["networks"]).iter();
    all.filter(|it| it["allocate_network"].is_null()).cloned().collect()
}

fn own_ports(notes: &Map<String, Value>) -> Map<String, Value> {
    notes.get(OWN_PORTS).map(fields).unwrap_or_default()
}

fn needs_own_port(entry: &Value) -> bool {
    let reasons = ["subnet", "port_extra_properties", "floating_ip"];
    entry["port"].is_null() && reasons.iter().any(|key| !entry[key].is_null())
}

fn ports_of(api: &Api, server: &str) -> Outcome<Vec<Value>> {
    PORTS.list(api, &json!({"device_id": server}))
}

/// The `networks` of a boot request, once all that they name is there and free.
pub fn prepare(api: &Api, job: &mut Job<'_>) -> Outcome<Value> {
    let entries = entries(&job.properties);
    if entries.is_empty() {
        return Ok(job.properties["networks"][0]["allocate_network"].clone());
    }
    entries.iter().map(|entry| prepare_one(api, job, entry)).collect()
}

fn prepare_one(api: &Api, job: &mut Job<'_>, entry: &Value) -> Outcome<Value> {
    take_from_others(api, job, entry)?;
    let port =
        if needs_own_port(entry) { make_port(api, job, entry)? } else { entry["port"].clone() };
    attach_address(api, entry, &port)?;
    let mut prepared = match port.is_null() {
        true => json!({"uuid": entry["network"], "fixed_ip": entry["fixed_ip"]}),
        false => json!({"port": port}),
    };
    prepared["tag"] = given(&entry["tag"]);
    Ok(present(prepared))
}

/// A replacement is made while the old server still has the port, or the address, that both ask for.
fn take_from_others(api: &Api, job: &Job<'_>, entry: &Value) -> Outcome<()> {
    for other in &job.others {
        for port in ports_of(api, &other.id)? {
            let is_named = port["id"] == entry["port"];
            if is_named || !entry["fixed_ip"].is_null() && is_like(&port, entry) {
                detach(api, job, &other.id, &port)?;
                if !is_named && own_ports(&other.notes).contains_key(text(&port["name"])) {
                    PORTS.remove(api, job, text(&port["id"]))?;
                }
            }
        }
    }
    Ok(())
}

fn make_port(api: &Api, job: &mut Job<'_>, entry: &Value) -> Outcome<Value> {
    let mut own = own_ports(&job.notes);
    let mut names = (0..).map(|index| format!("{}-port-{index}", job.default_name));
    let name = names.find(|name| !own.contains_key(name)).unwrap_or_default();
    let network = match entry["network"].is_null() {
        true => SUBNETS.require(api, text(&entry["subnet"]))?["network_id"].take(),
        false => entry["network"].clone(),
    };
    let mut properties = fields(&entry["port_extra_properties"]);
    properties.extend(fields(&present(json!({
        "name": name,
        "network": network,
        "fixed_ips": [{"subnet": entry["subnet"], "ip_address": entry["fixed_ip"]}],
        "security_groups": job.properties["security_groups"].as_array().filter(|it| !it.is_empty()),
    }))));
    own.insert(name, entry.clone());
    job.notes.insert(OWN_PORTS.into(), own.into());
    job.checkpoint()?;
    Ok(PORTS.add(api, port::PORT.request(&properties.into(), job))?["id"].take())
}

/// Whether the port is on the entry's network and subnet, and has its address.
fn is_like(port: &Value, entry: &Value) -> bool {
    let wanted = present(json!({"subnet_id": entry["subnet"], "ip_address": entry["fixed_ip"]}));
    (entry["network"].is_null() || port["network_id"] == entry["network"])
        && (fields(&wanted).is_empty()
            || items(&port["fixed_ips"]).iter().any(|it| satisfies(it, &wanted)))
}

/// Each entry's port, if it has one. Entries that say more choose first.
fn match_up(job: &Job<'_>, entries: &[Value], mut ports: Vec<Value>) -> Vec<Option<Value>> {
    let own = own_ports(&job.notes);
    let serves = |port: &Value, entry: &Value| match own.get(text(&port["name"])) {
        _ if !entry["port"].is_null() => port["id"] == entry["port"],
        Some(made_for) => made_for == entry,
        None => !needs_own_port(entry) && is_like(port, entry),
    };
    let mut order: Vec<_> = entries.iter().enumerate().collect();
    order.sort_by_key(|(_, entry)| (entry["port"].is_null(), entry["fixed_ip"].is_null()));
    let mut matched = vec![None; entries.len()];
    for (index, entry) in order {
        matched[index] =
            ports.iter().position(|port| serves(port, entry)).map(|at| ports.remove(at));
    }
    matched
}

/// Takes over the ports that Heat has made for a server.
pub fn adopt(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let (entries, mut own) = (entries(&job.properties), Map::new());
    let mut ports = ports_of(api, &job.id)?;
    ports.retain(|port| {
        text(&port["name"]).contains("-port-") && entries.iter().all(|it| it["port"] != port["id"])
    });
    // Heat numbers them in the order of the entries.
    ports.sort_by_key(|port| {
        text(&port["name"]).rsplit('-').next().and_then(|it| it.parse::<u32>().ok())
    });
    for entry in entries.iter().filter(|it| needs_own_port(it)) {
        let at = ports.iter().position(|port| is_like(port, entry));
        let port =
            ports.remove(at.ok_or("It lacks the port that Heat made for one of its networks")?);
        own.insert(text(&port["name"]).into(), entry.clone());
    }
    job.notes.extend((!own.is_empty()).then(|| (OWN_PORTS.into(), own.into())));
    Ok(())
}

/// Reports the entries whose ports are no longer attached.
pub fn observe(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let entries = entries(&job.properties);
    if !entries.is_empty() {
        let ports = match_up(job, &entries, ports_of(api, &job.id)?);
        let attached =
            entries.into_iter().zip(ports).filter_map(|(entry, port)| port.map(|_| entry));
        job.observed.insert("networks".into(), attached.collect());
    }
    Ok(())
}

/// Goes by the ports that the server really has, so it also finishes an update that was cut short.
pub fn update(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let (wanted, mut ports) = (entries(&job.properties), ports_of(api, &job.id)?);
    let kept = match_up(job, &wanted, ports.clone());
    ports.retain(|port| !kept.iter().flatten().any(|it| it["id"] == port["id"]));
    let earlier = entries(&job.previous);
    let is_left_to_nova =
        wanted.is_empty() && job.properties["networks"][0]["allocate_network"] != "none";
    // Drift leaves an empty list, not none, and then any ports are someone else's.
    let before = &job.previous["networks"];
    let was_left_to_nova =
        earlier.is_empty() && *before != json!([]) && before[0]["allocate_network"] != "none";
    let dropped: Vec<_> = match was_left_to_nova && job.notes.get(OWN_PORTS).is_none() {
        true if !is_left_to_nova => ports.into_iter().map(|it| (&Value::Null, Some(it))).collect(),
        _ => earlier.iter().zip(match_up(job, &earlier, ports)).collect(),
    };
    for (entry, port) in &dropped {
        let Some(port) = port else { continue };
        release_address(api, entry, port)?;
        detach(api, job, &job.id, port)?;
    }
    let in_use: Vec<_> = kept.iter().flatten().map(|port| text(&port["name"])).collect();
    remove_own_ports(api, job, &in_use)?;

    let interfaces = SERVERS.at(api, &job.id).at("os-interface");
    if is_left_to_nova && ports_of(api, &job.id)?.is_empty() {
        interfaces.post(json!({"interfaceAttachment": {}}))?;
    }
    for (entry, port) in wanted.iter().zip(kept) {
        if let Some(port) = port {
            let has_same_port = |it: &&Value| !it["port"].is_null() && it["port"] == entry["port"];
            let before = earlier.iter().find(has_same_port).unwrap_or(entry);
            if before["floating_ip"] != entry["floating_ip"] {
                release_address(api, before, &port)?;
                attach_address(api, entry, &port["id"])?;
            }
            continue;
        }
        let prepared = prepare_one(api, job, entry)?;
        let addresses = prepared.get("fixed_ip").map(|address| json!([{"ip_address": address}]));
        let body = json!({"port_id": prepared["port"], "net_id": prepared["uuid"], "fixed_ips": addresses, "tag": prepared["tag"]});
        let call = interfaces.clone().since(prepared.get("tag").map(|_| "2.49"));
        let made = call.post(json!({"interfaceAttachment": present(body)}))?;
        let groups = &job.properties["security_groups"];
        if prepared["port"].is_null() && !items(groups).is_empty() {
            let id = text(&made["interfaceAttachment"]["port_id"]);
            PORTS.update(api, id, json!({"security_groups": groups}))?;
        }
    }
    Ok(())
}

fn attach_address(api: &Api, entry: &Value, port_id: &Value) -> Outcome<()> {
    let attach = |id| FLOATING_IPS.update(api, id, json!({"port_id": port_id})).map(drop);
    entry["floating_ip"].as_str().map_or(Ok(()), attach)
}

fn release_address(api: &Api, entry: &Value, port: &Value) -> Outcome<()> {
    entry["floating_ip"].as_str().map_or(Ok(()), |id| floating_ip::release(api, id, &port["id"]))
}

fn detach(api: &Api, job: &Job<'_>, server: &str, port: &Value) -> Outcome<()> {
    let id = text(&port["id"]);
    if found(SERVERS.at(api, server).at("os-interface").at(id).delete())?.is_none() {
        return Ok(());
    }
    poll(job, || {
        Ok(PORTS.get(api, id)?.is_none_or(|port| port["device_id"] != server).then_some(()))
    })
}

/// Deletes the ports that were made here, apart from those with these names.
pub fn remove_own_ports(api: &Api, job: &mut Job<'_>, kept: &[&str]) -> Outcome<()> {
    let mut own = own_ports(&job.notes);
    for name in own.clone().keys().filter(|name| !kept.contains(&name.as_str())) {
        for port in PORTS.list(api, &json!({"name": name}))? {
            PORTS.remove(api, job, text(&port["id"]))?;
        }
        own.remove(name);
        job.notes.insert(OWN_PORTS.into(), own.clone().into());
    }
    Ok(())
}

/// Returns the attributes `addresses` and `networks`, under each network's name and its id. They
/// come from Neutron, since Nova's copy lags behind.
pub fn addresses(api: &Api, job: &Job<'_>) -> Outcome<(Value, Value)> {
    let mut ports = ports_of(api, &job.id)?;
    let in_order = match_up(job, &entries(&job.properties), ports.clone());
    ports.sort_by_key(|port| {
        in_order.iter().flatten().position(|it| it["id"] == port["id"]).unwrap_or(usize::MAX)
    });
    let (mut detailed, mut bare) =
        (BTreeMap::<String, Vec<_>>::new(), BTreeMap::<String, Vec<_>>::new());
    for port in &ports {
        let network = NETWORKS.require(api, text(&port["network_id"]))?;
        let subnets =
            if job.wants("addresses") { port::subnets_of(api, port)? } else { Value::Null };
        let floating = FLOATING_IPS.list(api, &json!({"port_id": port["id"]}))?;
        let fixed = items(&port["fixed_ips"]).iter().map(|it| ("fixed", &it["ip_address"]));
        let floating = floating.iter().map(|it| ("floating", &it["floating_ip_address"]));
        for (kind, address) in fixed.chain(floating) {
            let mut detail = json!({
                "addr": address,
                "version": if text(address).contains(':') { 6 } else { 4 },
                "OS-EXT-IPS:type": kind,
                "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
                "port": port["id"],
            });
            if kind == "fixed" {
                (detail["subnets"], detail["network"]) = (subnets.clone(), network.clone());
            }
            for key in ["name", "id"].map(|key| text(&network[key])) {
                detailed.entry(key.into()).or_default().push(detail.clone());
                bare.entry(key.into()).or_default().push(address.clone());
            }
        }
    }
    Ok((json!(detailed), json!(bare)))
}

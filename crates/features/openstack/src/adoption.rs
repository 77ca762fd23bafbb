//! Reading a stack from the Heat service, and taking over its objects. Every request here is a GET.
//!
//! Heat's own `export` would do most of this, but it is turned off unless the cloud allows stacks to be abandoned.

use orogen_heat::resource_type::OUTPUTS;
use orogen_heat::{Data, Job, Map, Outcome};
use reqwest::Method;
use serde_json::Value;

use crate::api::{Api, Call, last_segments};
use crate::identity::Service::Orchestration;
use crate::json::{items, text};
use crate::nova::{interfaces, server};
use crate::signals::{self, channel};

/// As deep as a stack of orogen's can be.
const MAX_NESTING: usize = 16;
/// Types whose attributes are not asked of Heat. A read tells all, and a policy's would make Heat issue a credential.
const SELF_EVIDENT: [&str; 4] =
    ["OS::Cinder::", "OS::Heat::ScalingPolicy", "OS::Neutron::", "OS::Octavia::"];

/// Reads an answer with its keys in order, since that shows in the text that templates build.
fn in_order(call: Call<'_>) -> Outcome<Data> {
    let body = call.raw(Method::GET, &[])?.body;
    Data::from_json(&String::from_utf8_lossy(&body))
        .ok_or_else(|| "Heat did not answer in JSON".into())
}

/// The name and id of the stack that has this name or id.
fn find(api: &Api, name: &str) -> Outcome<[String; 2]> {
    for key in ["name", "id"] {
        let listed = api.call(Orchestration, "stacks").filter(key, name).list("stacks")?;
        if let Some(stack) = listed.iter().find(|it| it["stack_name"] == name || it["id"] == name) {
            return Ok(["stack_name", "id"].map(|key| text(&stack[key]).to_owned()));
        }
    }
    Err(format!("Heat has no stack {name:?} in this project and region").into())
}

fn at<'a>(api: &'a Api, [name, id]: &[String; 2]) -> Call<'a> {
    api.call(Orchestration, "stacks").at(name).at(id)
}

fn with_status(fields: &mut Map, status: &Value) {
    let (action, status) = text(status).split_once('_').unwrap_or_default();
    fields.extend([("action".into(), action.into()), ("status".into(), status.into())]);
}

pub fn describe(api: &Api, name: &str) -> Outcome<Data> {
    let identity = find(api, name)?;
    let show = || {
        Ok::<_, orogen_heat::Error>(
            at(api, &identity).filter("resolve_outputs", "false").get()?["stack"].take(),
        )
    };
    let stack = show()?;
    let kept = ["id", "creation_time", "disable_rollback", "tags", "timeout_mins"];
    let mut fields = Map::from_iter(kept.map(|key| (key.into(), Data::of_serde(&stack[key]))));
    with_status(&mut fields, &stack["stack_status"]);
    fields.insert("name".into(), identity[0].as_str().into());
    for part in ["template", "environment", "files"] {
        fields.insert(part.into(), in_order(at(api, &identity).at(part))?);
    }
    fields.insert("resources".into(), resources(api, &identity, 0)?);
    let again = show()?;
    if ["stack_status", "updated_time"].iter().any(|key| again[key] != stack[key]) {
        return Err("The stack changed while it was being read. Try again".into());
    }
    Ok(fields.into())
}

fn resources(api: &Api, stack: &[String; 2], depth: usize) -> Outcome<Data> {
    if depth >= MAX_NESTING {
        return Err(format!("The stack is nested more than {MAX_NESTING} deep").into());
    }
    let mut listed = at(api, stack).at("resources").list("resources")?;
    listed
        .sort_by_key(|it| ["creation_time", "resource_name"].map(|key| text(&it[key]).to_owned()));
    let describe = |it: &Value| {
        let [name, id, type_name] =
            ["resource_name", "physical_resource_id", "resource_type"].map(|key| text(&it[key]));
        let mut fields = Map::from_iter([("resource_id".into(), id.into())]);
        with_status(&mut fields, &it["resource_status"]);
        let link = items(&it["links"]).iter().find(|link| link["rel"] == "nested");
        let nested = match link.map(|link| last_segments(text(&link["href"]))) {
            None if type_name == "OS::Heat::Stack" => Some(find(api, id)?),
            nested => nested.flatten(),
        };
        if let Some(nested) = nested {
            fields.insert("resources".into(), resources(api, &nested, depth + 1)?);
            fields.extend(["name", "id"].map(Into::into).into_iter().zip(nested.map(Data::from)));
        } else if !SELF_EVIDENT.iter().any(|family| type_name.starts_with(family)) {
            // Heat gives the object's own fields where it can, and other attributes only by name.
            let call = at(api, stack).at("resources").at(name).filter("with_attr", "private_key");
            let mut attributes = call.get()?["resource"]["attributes"].take();
            if let Some(results) =
                attributes.get("output_values").filter(|it| it.is_object()).cloned()
            {
                attributes = results.clone();
                attributes[OUTPUTS] = results;
            }
            fields.insert("attributes".into(), Data::of_serde(&attributes));
        }
        Ok((name.into(), fields.into()))
    };
    listed.iter().map(describe).collect::<Outcome<Map>>().map(Data::from)
}

/// Gives a job the id and notes that it would have if orogen had made its object.
pub fn translate(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    // One that orogen has abandoned brings its notes.
    if !job.notes.is_empty() {
        return Ok(());
    }
    if *job.kind == server::SERVER.kind {
        channel::adopt(job);
        return interfaces::adopt(api, job);
    }
    let lacks_key = job.attributes.get("private_key").map(text).unwrap_or_default().is_empty();
    if job.properties["save_private_key"] == true
        && text(&job.properties["public_key"]).is_empty()
        && lacks_key
    {
        return Err("Its private key is not given, and would be lost".into());
    }
    signals::adopt(job);
    // Heat knows these links by a number of its own, or by none.
    let keys: &[&str] = match job.kind.name {
        "OS::Neutron::FloatingIPAssociation" => &["floatingip_id"],
        "OS::Neutron::ExtraRouteSet" => &["router"],
        "OS::Nova::FloatingIPAssociation" => &["floating_ip"],
        "OS::Keystone::GroupRoleAssignment" | "OS::Keystone::UserRoleAssignment" => {
            &["group", "user"]
        }
        name if name.ends_with("::Quota") => &["project"],
        _ => &[],
    };
    if let Some(id) = keys.iter().find_map(|key| job.properties[key].as_str()) {
        job.id = id.to_owned();
    }
    Ok(())
}

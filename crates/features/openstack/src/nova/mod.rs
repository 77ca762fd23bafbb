//! `OS::Nova::` types: key pairs and server groups here, and servers in the modules.

mod aggregate;
mod flavor;
mod floating_ip;
pub mod interfaces;
mod request;
mod schema;
pub mod server;

use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape};
use orogen_heat::{Job, Outcome};
use serde_json::json;

use crate::api::Api;
use crate::collection::{KEY_PAIRS, SERVER_GROUPS};
use crate::driver::{self, CloudType, Driver, remove, take_attributes};
use crate::json::{fields, given, present, text};

pub static TYPES: &[&dyn CloudType] = &[
    &aggregate::AGGREGATE,
    &flavor::FLAVOR,
    &floating_ip::ASSOCIATION,
    &floating_ip::FLOATING_IP,
    &KEY_PAIR,
    &SERVER_GROUP,
    &server::SERVER,
];

pub static KEY_PAIR: Driver = Driver {
    kind: ResourceType {
        name: "OS::Nova::KeyPair",
        attributes: &["private_key", "public_key"],
        has_secret_attributes: true,
        id_property: Some("name"),
        check: |properties| match properties.get("name").as_str().map(str::len) {
            Some(0 | 256..) => Err(Fault::new("name", "must have 1 to 255 characters")),
            _ => Ok(()),
        },
        properties: &[
            Property::text("name").required(),
            Property::text("public_key"),
            Property::flag("save_private_key").default("false"),
            Property::text("type").one_of(&["ssh", "x509"]),
            Property::refused("user", "Log in as the user who is to own the key"),
        ],
        ..ResourceType::DEFAULT
    },
    collection: KEY_PAIRS,
    create: |api, job| {
        let properties = job.properties.clone();
        let (name, public_key) = (&properties["name"], given(&properties["public_key"]));
        let body =
            present(json!({"name": name, "public_key": public_key, "type": properties["type"]}));
        let key_pairs =
            if properties["type"].is_null() { KEY_PAIRS } else { KEY_PAIRS.since("2.2") };
        let made = key_pairs.create(api, job, body, &["name"])?;
        // Nova tells the private key this once.
        let private_key =
            if properties["save_private_key"] == true { text(&made["private_key"]) } else { "" };
        job.attributes.insert("private_key".into(), private_key.into());
        job.checkpoint()?;
        read_key_pair(api, job)
    },
    read: read_key_pair,
    update: read_key_pair,
    delete: |api, job| remove(KEY_PAIRS, api, job),
};

fn read_key_pair(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let private_key = job.attributes.remove("private_key").unwrap_or_else(|| "".into());
    KEY_PAIRS.read(api, job)?.inspect(|key_pair| take_attributes(job, key_pair));
    job.attributes.insert("private_key".into(), private_key);
    Ok(())
}

const RULES: Shape = Shape::Record(&[Property::integer("max_server_per_host", 1, i64::MAX)]);

pub static SERVER_GROUP: Driver = Driver {
    kind: ResourceType {
        name: "OS::Nova::ServerGroup",
        properties: &[
            Property::text("name"),
            Property::texts("policies")
                .one_of(&["anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity"])
                .default("[\"anti-affinity\"]"),
            Property::new("rules", RULES),
        ],
        ..ResourceType::DEFAULT
    },
    collection: SERVER_GROUPS,
    create: |api, job| {
        let name = driver::name(&job.properties, job, 255);
        let (policies, rules) = (&job.properties["policies"], &job.properties["rules"]);
        let (version, body) = match fields(rules).is_empty() {
            true => ("2.15", json!({"name": name, "policies": policies})),
            false => ("2.64", json!({"name": name, "policy": policies[0], "rules": rules})),
        };
        let group = SERVER_GROUPS.since(version).create(api, job, body, &["name"])?;
        take_attributes(job, &group);
        Ok(())
    },
    read: read_server_group,
    update: read_server_group,
    delete: |api, job| remove(SERVER_GROUPS, api, job),
};

fn read_server_group(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    SERVER_GROUPS.read(api, job)?.inspect(|group| take_attributes(job, group));
    Ok(())
}

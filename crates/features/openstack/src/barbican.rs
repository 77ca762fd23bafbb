//! `OS::Barbican::` types: secrets, containers of them, and orders for new keys. None can change in place.

use base64::Engine;
use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape};
use orogen_heat::{Data, Job, Outcome};
use reqwest::Method;
use serde_json::{Value, json};

use crate::api::Api;
use crate::collection::{Collection, of};
use crate::driver::{CloudType, forbids, is_given, needs};
use crate::identity::Service::KeyManager;
use crate::json::{fields, items, take, text};
use crate::rest::Rest;

pub static TYPES: &[&dyn CloudType] =
    &[&CERTIFICATE_CONTAINER, &GENERIC_CONTAINER, &ORDER, &RSA_CONTAINER, &SECRET];

pub const CONTAINERS: Collection =
    of(KeyManager, "containers", "container").known_by("container_ref");
pub const SECRETS: Collection = of(KeyManager, "secrets", "secret").known_by("secret_ref");

const REST: Rest = Rest {
    // The answer to a create has no status.
    is_settled: |object| match text(&object["status"]) {
        "ERROR" => {
            Err(format!("It went to the status ERROR: {}", text(&object["error_reason"])).into())
        }
        status => Ok(status == "ACTIVE"),
    },
    ..Rest::DEFAULT
};

const ALGORITHM: Property = Property::text("algorithm");
const BIT_LENGTH: Property = Property::integer("bit_length", 0, i64::MAX);
const EXPIRATION: Property = Property::text("expiration").format("iso_8601");
const MODE: Property = Property::text("mode");
const NAME: Property = Property::text("name");
const BINARY: &str = "application/octet-stream";

/// Templates pass an empty string for what they leave out.
fn drop_blanks(body: &mut Value) {
    *body = fields(body).into_iter().filter(|(_, value)| *value != "").collect();
}

static SECRET: Rest = Rest {
    kind: ResourceType {
        name: "OS::Barbican::Secret",
        attributes: &["decrypted_payload", "status"],
        has_secret_attributes: true,
        check: check_secret,
        properties: &[
            NAME,
            ALGORITHM,
            BIT_LENGTH,
            EXPIRATION,
            MODE,
            Property::text("payload").secret(),
            Property::text("payload_content_encoding").one_of(&["base64"]),
            Property::text("payload_content_type").one_of(&["text/plain", BINARY]),
            Property::text("secret_type")
                .one_of(&["symmetric", "public", "private", "certificate", "passphrase", "opaque"])
                .default("\"opaque\""),
        ],
        ..ResourceType::DEFAULT
    },
    collection: SECRETS,
    shape: |body, _| {
        drop_blanks(body);
        if body.get("payload").is_some() && body.get("payload_content_type").is_none() {
            body["payload_content_type"] = "text/plain".into();
        }
    },
    describe: |api, job, secret| {
        if job.wants("decrypted_payload") {
            job.attributes.insert("decrypted_payload".into(), payload(api, secret)?);
        }
        Ok(())
    },
    ..REST
};

fn check_secret(properties: &Data) -> Result<(), Fault> {
    let content_type = properties.get("payload_content_type");
    if is_given(content_type) {
        needs(properties, "payload", "with a payload_content_type")?;
    }
    match content_type.as_str() {
        Some(BINARY) => needs(properties, "payload_content_encoding", &format!("for {BINARY}")),
        _ if content_type.is_later() => Ok(()),
        _ => {
            forbids(properties, "payload_content_encoding", &format!("unless the type is {BINARY}"))
        }
    }
}

/// Returns what a secret holds: as it is if that is text, and otherwise in base64.
fn payload(api: &Api, secret: &Value) -> Outcome<Value> {
    let Some(content_type) = secret["content_types"]["default"].as_str() else {
        return Ok(Value::Null);
    };
    let call = SECRETS.at(api, &SECRETS.id_of(secret)).at("payload").header("Accept", content_type);
    let as_text = String::from_utf8(call.raw(Method::GET, &[])?.body);
    Ok(as_text
        .unwrap_or_else(|it| base64::engine::general_purpose::STANDARD.encode(it.as_bytes()))
        .into())
}

const fn secret_ref(name: &'static str) -> Property {
    Property::text(name).names("barbican.secret")
}

const fn container(
    name: &'static str,
    properties: &'static [Property],
    shape: fn(&mut Value, &Job<'_>),
) -> Rest {
    let attributes = &["consumers", "container_ref", "secret_refs", "status"];
    Rest {
        kind: ResourceType { name, attributes, properties, ..ResourceType::DEFAULT },
        collection: CONTAINERS,
        shape,
        describe: |_, job, container| {
            job.attributes.insert("secret_refs".into(), refs_by_name(container));
            Ok(())
        },
        ..REST
    }
}

fn refs_by_name(container: &Value) -> Value {
    let all = items(&container["secret_refs"]).iter();
    all.map(|it| (text(&it["name"]), it["secret_ref"].clone())).collect()
}

/// Lists each secret under the name that it has in the container.
fn list_secrets(body: &mut Value, kind: &str) {
    let entry = |name: &str, address: &Value| json!({"name": name, "secret_ref": address});
    let given = fields(body);
    let fixed = given.iter().filter_map(|(key, it)| Some(entry(key.strip_suffix("_ref")?, it)));
    let free = items(&body["secrets"]).iter().map(|it| entry(text(&it["name"]), &it["ref"]));
    *body = json!({"name": body["name"], "type": kind, "secret_refs": fixed.chain(free).collect::<Value>()});
}

const ENTRY: Shape = Shape::Record(&[NAME.required(), secret_ref("ref").required()]);
const PASSPHRASE: Property = secret_ref("private_key_passphrase_ref");
const PRIVATE_KEY: Property = secret_ref("private_key_ref");

static GENERIC_CONTAINER: Rest = container(
    "OS::Barbican::GenericContainer",
    &[NAME, Property::list("secrets", &ENTRY)],
    |body, _| list_secrets(body, "generic"),
);

static CERTIFICATE_CONTAINER: Rest = container(
    "OS::Barbican::CertificateContainer",
    &[
        NAME,
        secret_ref("certificate_ref"),
        secret_ref("intermediates_ref"),
        PASSPHRASE,
        PRIVATE_KEY,
    ],
    |body, _| list_secrets(body, "certificate"),
);

static RSA_CONTAINER: Rest = container(
    "OS::Barbican::RSAContainer",
    &[NAME, PASSPHRASE, PRIVATE_KEY, secret_ref("public_key_ref")],
    |body, _| list_secrets(body, "rsa"),
);

const NO_CERTIFICATES: &str = "Barbican no longer takes orders for certificates";

static ORDER: Rest = Rest {
    kind: ResourceType {
        name: "OS::Barbican::Order",
        attributes: &[
            "container_ref",
            "order_ref",
            "private_key",
            "public_key",
            "secret_ref",
            "status",
        ],
        has_secret_attributes: true,
        check: |it| match it.get("type").as_str() {
            Some("key") => forbids(it, "pass_phrase", "for a symmetric key"),
            _ => Ok(()),
        },
        properties: &[
            NAME,
            ALGORITHM.required(),
            BIT_LENGTH.required(),
            Property::refused("ca_id", NO_CERTIFICATES),
            EXPIRATION,
            MODE,
            Property::text("pass_phrase").secret(),
            Property::text("payload_content_type"),
            Property::refused("profile", NO_CERTIFICATES),
            Property::refused("request_data", NO_CERTIFICATES),
            Property::refused("request_type", NO_CERTIFICATES),
            Property::refused("source_container_ref", NO_CERTIFICATES),
            Property::refused("subject_dn", NO_CERTIFICATES),
            Property::text("type").one_of(&["key", "asymmetric"]).required(),
        ],
        ..ResourceType::DEFAULT
    },
    collection: of(KeyManager, "orders", "order").known_by("order_ref"),
    marks: &["type", "meta.name"],
    shape: |body, _| {
        drop_blanks(body);
        let kind = take(body, "type");
        *body = json!({"type": kind, "meta": body});
    },
    describe: |api, job, order| {
        for name in ["private_key", "public_key"] {
            if let Some(container) = order["container_ref"].as_str().filter(|_| job.wants(name)) {
                let refs = refs_by_name(&CONTAINERS.require(api, container)?);
                let key = payload(api, &SECRETS.require(api, text(&refs[name]))?)?;
                job.attributes.insert(name.into(), key);
            }
        }
        Ok(())
    },
    ..REST
};

//! Keystone v3: the request that logs in, and the token and catalog that come back.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use orogen_heat::Outcome;
use serde_json::{Value, json};

use crate::json::{items, text};
use crate::settings::Settings;

/// Nova goes on using a token after it has answered, so one is not used to its very end.
const MARGIN: Duration = Duration::from_secs(300);

/// An OpenStack service that orogen talks to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    Alarming,
    Compute,
    Dns,
    Identity,
    Image,
    KeyManager,
    LoadBalancer,
    Network,
    ObjectStore,
    Orchestration,
    Volume,
}

impl Service {
    /// Lists its types in a catalog, the best first.
    fn types(self) -> &'static [&'static str] {
        match self {
            Self::Alarming => &["alarming", "alarm"],
            Self::Compute => &["compute"],
            Self::Dns => &["dns"],
            Self::Identity => &["identity"],
            Self::Image => &["image"],
            Self::KeyManager => &["key-manager"],
            Self::LoadBalancer => &["load-balancer"],
            Self::Network => &["network"],
            Self::ObjectStore => &["object-store"],
            Self::Orchestration => &["orchestration"],
            Self::Volume => &["volumev3", "block-storage", "block-store", "volume"],
        }
    }

    /// What a catalog may leave off the end of its address.
    fn version(self) -> &'static str {
        match self {
            Self::KeyManager => "/v1",
            Self::Alarming | Self::Dns | Self::Image => "/v2",
            Self::LoadBalancer | Self::Network => "/v2.0",
            Self::Identity => "/v3",
            Self::Compute | Self::ObjectStore | Self::Orchestration | Self::Volume => "",
        }
    }

    /// For a service that has had several versions, the one to look for among those that it lists.
    pub fn discovered_version(self) -> Option<&'static str> {
        match self {
            Self::Compute => Some("v2.1"),
            Self::Volume => Some("v3"),
            _ => None,
        }
    }
}

/// How a token is had: by asking for one, or by showing one that was given.
pub enum Login {
    Ask(Value),
    /// A token that has its project already, and only needs its catalog.
    Show(String),
}

fn versioned(address: &str, version: &str) -> String {
    let address = address.trim_end_matches('/');
    let spellings = [version, version.trim_end_matches(".0")];
    let root = spellings.into_iter().find_map(|it| address.strip_suffix(it));
    format!("{}{version}", root.unwrap_or(address))
}

pub fn tokens_url(settings: &Settings) -> Outcome<String> {
    Ok(versioned(settings.require("auth_url")?, "/v3") + "/auth/tokens")
}

/// A user or a project, by its id or by its name in a domain.
fn named(settings: &Settings, what: &str, name_key: &str) -> Option<Value> {
    if let Some(id) = settings.get(&format!("{what}_id")) {
        return Some(json!({"id": id}));
    }
    let domain = |prefix: &str| {
        let given = |key: &str| Some(json!({key: settings.get(&format!("{prefix}_{key}"))?}));
        given("id").or_else(|| given("name"))
    };
    let domain =
        [&format!("{what}_domain"), "domain", "default_domain"].into_iter().find_map(domain);
    let fallback = || json!({"id": settings.get("default_domain").unwrap_or("default")});
    Some(json!({"name": settings.get(name_key)?, "domain": domain.unwrap_or_else(fallback)}))
}

pub fn login(settings: &Settings) -> Outcome<Login> {
    let user = || {
        named(settings, "user", "username")
            .map_or_else(|| settings.require("username").map(Value::from), Ok)
    };
    let evident =
        match ["application_credential_secret", "password", "token"].map(|it| settings.get(it)) {
            [Some(_), ..] => "applicationcredential",
            [None, None, Some(_)] => "token",
            _ => "password",
        };
    let mut project = named(settings, "project", "project_name");
    let auth_type = settings.get("auth_type").unwrap_or(evident);
    let (method, proof) = match auth_type.trim_start_matches("v3") {
        "password" => {
            let mut user = user()?;
            user["password"] = settings.require("password")?.into();
            ("password", json!({"user": user}))
        }
        "token" if project.is_none() => return Ok(Login::Show(settings.require("token")?.into())),
        "token" => ("token", json!({"id": settings.require("token")?})),
        "applicationcredential" => {
            // It belongs to one project, and Keystone refuses to be told which.
            project = None;
            let mut proof = match settings.get("application_credential_name") {
                Some(name) if settings.get("application_credential_id").is_none() => {
                    json!({"name": name, "user": user()?})
                }
                _ => json!({"id": settings.require("application_credential_id")?}),
            };
            proof["secret"] = settings.require("application_credential_secret")?.into();
            ("application_credential", proof)
        }
        other => {
            return Err(format!(
                "The auth type {other} is not supported. Use password, token or v3applicationcredential"
            ).into());
        }
    };
    let mut auth = json!({"identity": {"methods": [method], method: proof}});
    if let Some(project) = project {
        auth["scope"] = json!({"project": project});
    }
    Ok(Login::Ask(json!({"auth": auth})))
}

/// A Keystone token, with its project and its catalog of services.
pub struct Token {
    pub secret: String,
    pub project_id: String,
    pub project_name: String,
    pub user_name: String,
    catalog: Value,
    received: Instant,
    /// What the cloud's clock said then. Ours may be wrong.
    clock: Timestamp,
    lifetime: Duration,
}

/// The address and region of one service.
pub struct Endpoint {
    pub url: String,
    pub region: String,
}

impl Token {
    pub fn new(secret: String, body: &Value, clock: Timestamp) -> Outcome<Self> {
        let token = &body["token"];
        let Some(project_id) = token["project"]["id"].as_str() else {
            return Err(
                "The login is for no project. Set OS_PROJECT_NAME, or project_name in clouds.yaml"
                    .into(),
            );
        };
        let expiry = text(&token["expires_at"]).parse::<Timestamp>();
        let lifetime = expiry
            .map_or(Duration::MAX, |it| it.duration_since(clock).try_into().unwrap_or_default());
        let (project_id, catalog) = (project_id.to_owned(), token["catalog"].clone());
        let [project_name, user_name] =
            ["project", "user"].map(|it| text(&token[it]["name"]).to_owned());
        Ok(Self {
            secret,
            project_id,
            project_name,
            user_name,
            catalog,
            received: Instant::now(),
            clock,
            lifetime,
        })
    }

    pub fn is_fresh(&self) -> bool {
        self.received.elapsed() < self.lifetime - MARGIN.min(self.lifetime / 2)
    }

    /// Returns the time by the cloud's clock, in seconds since 1970.
    pub fn now(&self) -> i64 {
        self.clock.as_second().saturating_add_unsigned(self.received.elapsed().as_secs())
    }

    pub fn endpoint(&self, service: Service, settings: &Settings) -> Outcome<Endpoint> {
        let wanted = settings.get("region_name");
        let interface = settings.get("interface").unwrap_or("public").trim_end_matches("URL");
        let region = |endpoint: &Value| {
            endpoint["region_id"].as_str().unwrap_or(text(&endpoint["region"])).to_owned()
        };
        let listed = service.types().iter().find_map(|name| {
            let entries = items(&self.catalog).iter().filter(|entry| entry["type"] == *name);
            let mut endpoints = entries.flat_map(|entry| items(&entry["endpoints"]));
            endpoints.find(|it| {
                it["interface"] == interface && wanted.is_none_or(|wanted| region(it) == wanted)
            })
        });
        let chosen = service.types().iter().find_map(|name| {
            settings.get(&format!("{}_endpoint_override", name.replace('-', "_")))
        });
        let Some(url) = chosen.or(listed.map(|it| text(&it["url"]))) else {
            let place = wanted.map(|name| format!(" in the region {name}")).unwrap_or_default();
            let name = service.types()[0];
            let why = format!("The cloud's catalog has no {interface} endpoint for {name}{place}");
            return Err(why.into());
        };
        let region = listed.map(region).or(wanted.map(str::to_owned)).unwrap_or_default();
        Ok(Endpoint { url: versioned(url, service.version()), region })
    }
}

//! Azure's host names in front of Azurite, which `LAB_AZURITE` names. Blob requests pass through as they
//! are. Entra and Resource Manager are imitated, and hand out what Azurite accepts.

use std::io;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use orogen_http::{Environment, Tls, Trust};
use reqwest::Url;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::{Imitation, Reply, Request, SECRET, Variables, json_reply, path};

pub const HOSTS: &[&str] =
    &["*.blob.core.windows.net", "login.microsoftonline.com", "management.azure.com"];

pub struct Azure {
    client: Client,
    azurite: Url,
    container: String,
}

/// Azurite checks a token's claims, and not its signature.
fn token() -> String {
    let claims = json!({"iss": "https://sts.windows.net/1/", "aud": "https://storage.azure.com", "iat": 1, "nbf": 1, "exp": 4_102_444_800_u64});
    [json!({"alg": "none", "typ": "JWT"}), claims]
        .map(|it| URL_SAFE_NO_PAD.encode(it.to_string()) + ".")
        .concat()
}

impl Azure {
    /// Creates a container that no other test has.
    pub fn start() -> io::Result<Self> {
        let azurite =
            std::env::var("LAB_AZURITE").map_err(|_| io::Error::other("LAB_AZURITE is not set"))?;
        let tls = Tls { trust: Trust::Anyone, identity: None };
        let client = orogen_http::client(&Environment::default(), &tls, Duration::from_secs(120))
            .map_err(io::Error::other)?;
        let container = uuid::Uuid::new_v4().to_string();
        let request = client
            .put(format!("{azurite}/states/{container}?restype=container"))
            .bearer_auth(token());
        request
            .header("x-ms-version", "2021-08-06")
            .body("")
            .send()
            .and_then(|it| it.error_for_status())
            .map_err(io::Error::other)?;
        Ok(Self { client, azurite: azurite.parse().map_err(io::Error::other)?, container })
    }

    fn pass_on(&self, request: &Request) -> Result<Reply, Box<dyn std::error::Error>> {
        let mut url = self.azurite.clone();
        url.set_path(request.url.path());
        url.set_query(request.url.query());
        let builder = self.client.request(request.method.parse()?, url).body(request.body.clone());
        let response = request
            .headers
            .iter()
            .fold(builder, |it, (name, value)| it.header(name, value))
            .send()?;
        let is_kept =
            |name: &str| !matches!(name, "content-length" | "transfer-encoding" | "connection");
        let headers = response.headers().iter().filter(|(name, _)| is_kept(name.as_str()));
        let headers = headers
            .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
            .collect();
        Ok(Reply::Answer {
            status: response.status().as_u16(),
            headers,
            body: response.bytes()?.into(),
        })
    }
}

impl Imitation for Azure {
    fn answer(&mut self, request: &Request) -> Reply {
        match (request.url.host_str(), path(request)) {
            (Some("states.blob.core.windows.net"), _) => {
                self.pass_on(request).unwrap_or_else(|error| Reply::new(502, error.to_string()))
            }
            (_, path) if path.ends_with("/token") => {
                json_reply(200, &json!({"access_token": token(), "expires_in": 3600}))
            }
            (_, path) if path.ends_with("/storageAccounts/states/listKeys") => {
                json_reply(200, &json!({"keys": [{"value": STANDARD.encode(SECRET)}]}))
            }
            _ => Reply::new(404, ""),
        }
    }

    fn client(&self, _: &str) -> (&'static str, Value, Variables) {
        let arguments = json!({"storage_account_name": "states", "container_name": self.container, "key": "team/state"});
        ("azurerm", arguments, vec![("ARM_ACCESS_KEY", STANDARD.encode(SECRET))])
    }
}

//! Access tokens for Google Cloud.

use serde_json::json;

use crate::remote::config::endpoint;
use crate::remote::credentials::{Expiring, MetadataService, none_found};
use crate::remote::wire::codec::base64;
use crate::remote::wire::{Client, Json, Request, jwt};
use crate::remote::{Config, Result};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_SERVICE: &str = "https://oauth2.googleapis.com/token";
const USUAL_UNIVERSE: &str = "googleapis.com";
/// How many seconds a token that a service account signs is valid for.
const LIFETIME: i64 = 3600;
const ADVICE: &str =
    "Set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`";

type Token = Result<Expiring<String>>;

/// The source of access tokens that the settings choose.
pub struct TokenSource {
    pub config: Config,
    pub client: Client,
}

/// Tells whether the setting holds the credentials themselves, and not a file's path.
pub fn is_json(setting: &str) -> bool {
    setting.contains('{')
}

/// Gives the domain of the services. A sovereign cloud has its own.
pub fn universe(config: &Config) -> &str {
    config.text("universe_domain").unwrap_or(USUAL_UNIVERSE)
}

impl TokenSource {
    pub fn token(&self) -> Token {
        let (config, own) = (&self.config, self.own_token()?);
        let Some(target) = config.text("impersonate_service_account") else {
            return Ok(own);
        };
        let name = |account: &str| format!("projects/-/serviceAccounts/{account}");
        let url =
            format!("iamcredentials.{}/v1/{}:generateAccessToken", universe(config), name(target));
        let delegates = config.list("impersonate_service_account_delegates");
        self.impersonate(&own.value, &url, delegates.into_iter().map(name).collect())
    }

    fn own_token(&self) -> Token {
        let config = &self.config;
        if let Some(token) = config.text("access_token") {
            return Ok(Expiring::never(token.into()));
        }
        let given =
            config.text("credentials").or(config.variable("GOOGLE_APPLICATION_CREDENTIALS"));
        let text = match given {
            Some(text) if is_json(text) => Some(text.into()),
            // It is not shown, since it may be a key in some other form.
            Some(path) => Some(config.read(path).map_err(
                |_| "the Google credentials are neither JSON nor a file that can be read",
            )?),
            None => {
                let folder = config.user_file(".config/gcloud", "gcloud");
                config.read_if_present(&format!("{folder}/application_default_credentials.json"))?
            }
        };
        match text {
            Some(text) => {
                let file = Json::parse(text, "the Google credentials' file")?;
                self.check_universe(&file).and_then(|()| self.of_file(&file))
            }
            None => self.of_machine().map_err(|fault| none_found(ADVICE, fault)),
        }
    }

    /// The credentials of one cloud must not be sent to another.
    fn check_universe(&self, file: &Json) -> Result<()> {
        let named = ["/universe_domain", "/source_credentials/universe_domain"]
            .iter()
            .find_map(|it| file.optional(it));
        let (theirs, ours) = (named.as_deref().unwrap_or(USUAL_UNIVERSE), universe(&self.config));
        match theirs == ours {
            true => Ok(()),
            false => Err(format!(
                "the Google credentials are for {theirs:?}, and \"universe_domain\" is {ours:?}"
            )
            .into()),
        }
    }

    fn of_file(&self, file: &Json) -> Token {
        let own = match &*file.text("/type")? {
            "impersonated_service_account" => self.of_file(&file.at("/source_credentials"))?,
            // Another universe has no token service, and takes a token that the account has signed itself.
            "service_account" if universe(&self.config) != USUAL_UNIVERSE => {
                let until = jiff::Timestamp::now().as_second() + LIFETIME - 10;
                let token = assertion(file, ("sub", &file.text("/client_email")?))?;
                Expiring::at(token, Some(until.to_string()))
            }
            kind => Expiring::oauth(&self.client.fetch_json(self.token_request(kind, file)?)?)?,
        };
        let delegates = file.items("/delegates").filter_map(|it| it.optional(""));
        match file.optional("/service_account_impersonation_url") {
            Some(url) => self.impersonate(&own.value, &url, delegates.collect()),
            None => Ok(own),
        }
    }

    /// Builds the request that trades the credentials in `file` for a token.
    fn token_request(&self, kind: &str, file: &Json) -> Result<Request> {
        let service = file.optional("/token_uri").unwrap_or(TOKEN_SERVICE.into());
        // The file has these parameters under their own names.
        let post = |url: &str, own: &[(&str, &str)], copied: &[&str]| -> Result<Request> {
            let copied = copied.iter().map(|name| Ok((*name, file.text(&format!("/{name}"))?)));
            let form = own.iter().map(|(name, value)| Ok((*name, value.to_string()))).chain(copied);
            let form = form.collect::<Result<Vec<_>>>()?;
            Ok(Request::new("POST", &endpoint("the credentials' token service", url)?).form(form))
        };
        let refresh = [("grant_type", "refresh_token")];
        match kind {
            "service_account" => {
                let grant = ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
                post(&service, &[grant, ("assertion", &assertion(file, ("aud", &service))?)], &[])
            }
            "authorized_user" => {
                post(&service, &refresh, &["client_id", "client_secret", "refresh_token"])
            }
            "external_account_authorized_user" => {
                let client = [file.text("/client_id")?, file.text("/client_secret")?].join(":");
                let request = post(&file.text("/token_url")?, &refresh, &["refresh_token"])?;
                Ok(request.header("authorization", format!("Basic {}", base64(client))))
            }
            "external_account" => {
                let form = [
                    ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                    ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
                    ("scope", SCOPE),
                    ("subject_token", &self.subject_token(&file.at("/credential_source"))?),
                ];
                post(&file.text("/token_url")?, &form, &["audience", "subject_token_type"])
            }
            _ => Err(format!("Google credentials of the type {kind:?} are not supported").into()),
        }
    }

    fn subject_token(&self, source: &Json) -> Result<String> {
        let text =
            match ["/file", "/url", "/environment_id"].map(|name| source.optional(name)) {
                [Some(path), ..] => self.config.read(&path)?,
                [None, Some(url), None] => {
                    let headers = source.value["headers"].as_object().into_iter().flatten();
                    let headers = headers.filter_map(|(name, value)| Some((name, value.as_str()?)));
                    let request = Request::new("GET", &endpoint("credential_source", &url)?);
                    self.client.fetch(request.with_headers(headers))?.text()?
                }
                _ => return Err(
                    "an external account's credential_source is supported only as a file or a URL"
                        .into(),
                ),
            };
        match source.optional("/format/subject_token_field_name") {
            Some(field) => {
                Json::parse(text, "the external account's token")?.text(&format!("/{field}"))
            }
            None => Ok(text.trim().into()),
        }
    }

    fn impersonate(&self, token: &str, url: &str, delegates: Vec<String>) -> Token {
        let request =
            Request::new("POST", &endpoint("the account to impersonate", url)?).bearer(token);
        let body = json!({"scope": [SCOPE], "delegates": delegates});
        let json = self.client.fetch_json(request.json(&body))?;
        Ok(Expiring::at(json.text("/accessToken")?, json.optional("/expireTime")))
    }

    fn of_machine(&self) -> Token {
        let chosen = self.config.variable("GCE_METADATA_HOST");
        let service = MetadataService::new(&self.config, chosen, "169.254.169.254")?;
        let request =
            service.request("GET", "computeMetadata/v1/instance/service-accounts/default/token");
        Expiring::oauth(&service.fetch(request.header("metadata-flavor", "Google"))?.json()?)
    }
}

/// Makes a JSON Web Token that a service account has signed, with one more claim.
fn assertion(account: &Json, (name, value): (&str, &str)) -> Result<String> {
    let header = json!({"kid": account.optional("/private_key_id").unwrap_or_default()});
    let claims = json!({"iss": account.text("/client_email")?, "scope": SCOPE, name: value});
    let key = jwt::rsa_key(&account.text("/private_key")?);
    let key = key.ok_or("the service account's private_key is not an RSA key in PEM form")?;
    jwt::sign(&key, header, claims, LIFETIME)
}

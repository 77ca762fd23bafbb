//! The sessions that `aws sso login` and `aws login` leave in files, and their renewal.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use jiff::{SignedDuration, Timestamp};
use reqwest::Url;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;

use super::account::Account;
use super::credentials::Found;
use super::profile::{Profiles, Section};
use crate::StorageError;
use crate::remote::credentials::{Expiring, Keys, MARGIN};
use crate::remote::wire::codec::{base64_url, hex, sha1, sha256};
use crate::remote::wire::{Json, Request};
use crate::remote::{Config, Fault, Result};

const KEYS: [&str; 4] = ["/accessKeyId", "/secretAccessKey", "/sessionToken", "/expiresAt"];

/// The file in which a session is cached. AWS's own programs share it.
struct SessionFile<'a> {
    config: &'a Config,
    path: String,
    json: Json,
    /// The command that starts a new session.
    command: &'static str,
}

impl<'a> SessionFile<'a> {
    fn read(config: &'a Config, path: String, command: &'static str) -> Result<Self> {
        let text = config.read_if_present(&path)?;
        let text =
            text.ok_or_else(|| format!("the AWS profile is not signed in. Run `{command}`"))?;
        let json = Json::parse(text, &path)?;
        // Without this it may be no object, and could not be changed.
        json.value.get("accessToken").ok_or_else(|| format!("{path} has no accessToken"))?;
        Ok(Self { config, path, json, command })
    }

    fn refresh_token(&self) -> Result<String> {
        let expired = || format!("the AWS session has expired. Run `{}`", self.command);
        Ok(self.json.optional("/refreshToken").ok_or_else(expired)?)
    }

    /// Adds what to do to a refusal to renew the session.
    fn not_renewed(&self, fault: Fault) -> Fault {
        if fault.may_pass() {
            return fault;
        }
        let reason = StorageError::from(fault);
        format!("the AWS session cannot be renewed ({reason}). Run `{}`", self.command).into()
    }

    /// The service may have replaced the refresh token, and then the old one is of no use to anyone.
    fn save(&mut self, renewal: &Json) {
        if let Some(token) = renewal.optional("/refreshToken") {
            self.json.value["refreshToken"] = token.into();
        }
        let (path, text) = (self.config.path(&self.path), self.json.value.to_string());
        if let Err(error) = orogen_platform::private::replace(&path, text.as_bytes(), |_| {}) {
            tracing::warn!("cannot save the renewed AWS session in {}: {error}", self.path);
        }
    }
}

fn expiry(renewal: &Json) -> Result<String> {
    let seconds = renewal.text("/expiresIn")?.parse().ok().map(SignedDuration::from_secs);
    let time = seconds.and_then(|seconds| Timestamp::now().checked_add(seconds).ok());
    let time = time.ok_or("the renewed AWS session has an invalid lifetime")?;
    Ok(time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
}

impl Account {
    pub(super) fn of_sso(&self, profiles: &Profiles, profile: &Section) -> Found {
        let session_name = profile.get("sso_session");
        let session = session_name.and_then(|name| profiles.section("sso-session", name));
        let get = |name: &str| {
            let value = profile.get(name).or(session.and_then(|session| session.get(name)));
            value.ok_or_else(|| format!("the AWS profile has no {name}"))
        };
        let name = session_name.map_or_else(|| get("sso_start_url"), Ok)?;
        let path = format!("~/.aws/sso/cache/{}.json", hex(sha1(name)));
        let cached = SessionFile::read(&self.config, path, "aws sso login")?;
        let region = get("sso_region")?;
        let request = Request::new("GET", &self.endpoint("sso", region)?)
            .path("federation/credentials")
            .query("account_id", get("sso_account_id")?)
            .query("role_name", get("sso_role_name")?)
            .header("x-amz-sso_bearer_token", self.sso_token(cached, region)?);
        let json = self.client.fetch(request)?.json()?.at("/roleCredentials");
        let milliseconds = json.optional("/expiration").and_then(|it| it.parse::<i64>().ok());
        let keys = Keys::from_json(&json, KEYS)?.value;
        Ok(Expiring::at(keys, milliseconds.map(|it| (it / 1000).to_string())))
    }

    fn sso_token(&self, mut cached: SessionFile<'_>, region: &str) -> Result<String> {
        let old = &cached.json;
        let token = Expiring::at(old.text("/accessToken")?, old.optional("/expiresAt"));
        if token.lasts(SignedDuration::ZERO) {
            return Ok(token.value);
        }
        let body = json!({
            "grantType": "refresh_token",
            "refreshToken": cached.refresh_token()?,
            "clientId": old.text("/clientId")?,
            "clientSecret": old.text("/clientSecret")?,
        });
        let request = Request::new("POST", &self.endpoint("oidc", region)?).path("token");
        let reply = self.client.fetch(request.json(&body));
        let renewal = reply.map_err(|fault| cached.not_renewed(fault))?.json()?;
        let token = renewal.text("/accessToken")?;
        cached.json.value["accessToken"] = token.as_str().into();
        cached.json.value["expiresAt"] = expiry(&renewal)?.into();
        cached.save(&renewal);
        Ok(token)
    }

    pub(super) fn of_login(&self, session: &str) -> Found {
        let folder = self.config.variable("AWS_LOGIN_CACHE_DIRECTORY");
        let path =
            format!("{}/{}.json", folder.unwrap_or("~/.aws/login/cache"), hex(sha256(session)));
        let mut cached = SessionFile::read(&self.config, path, "aws login")?;
        let old = &cached.json;
        let keys = Keys::from_json(&old.at("/accessToken"), KEYS)?;
        if keys.lasts(MARGIN) {
            return Ok(keys);
        }
        let body = json!({
            "grantType": "refresh_token",
            "refreshToken": cached.refresh_token()?,
            "clientId": old.text("/clientId")?,
        });
        let region = old.optional("/signInRegion").unwrap_or_else(|| self.region.clone());
        let request = Request::new("POST", &self.endpoint("signin", &region)?).path("v1/token");
        let proof = proof_of_possession(&old.text("/dpopKey")?, &request.url)?;
        let reply = self.client.fetch(request.header("dpop", proof).json(&body));
        let renewal = reply.map_err(|fault| cached.not_renewed(fault))?.json()?;
        let kept = &mut cached.json.value["accessToken"];
        for name in ["accessKeyId", "secretAccessKey", "sessionToken"] {
            kept[name] = renewal.text(&format!("/accessToken/{name}"))?.into();
        }
        kept["expiresAt"] = expiry(&renewal)?.into();
        cached.save(&renewal);
        Keys::from_json(&cached.json.at("/accessToken"), KEYS)
    }
}

/// Shows that a POST to `url` comes from the holder of the session's key, as RFC 9449 describes.
fn proof_of_possession(pem: &str, url: &Url) -> Result<String> {
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok().and_then(|key| {
        EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_der()).ok()
    });
    let key = key.ok_or("the AWS session's dpopKey is not a P-256 key. Run `aws login`")?;
    // A public key is one byte that names its form, and then two coordinates.
    let (x, y) = key.public_key().as_ref()[1..].split_at(32);
    let public = json!({"kty": "EC", "crv": "P-256", "x": base64_url(x), "y": base64_url(y)});
    let header = json!({"typ": "dpop+jwt", "alg": "ES256", "jwk": public});
    let (now, id) = (Timestamp::now().as_second(), uuid::Uuid::new_v4().to_string());
    let claims = json!({"htm": "POST", "htu": url.as_str(), "iat": now, "jti": id});
    let text = [header, claims].map(|part| base64_url(part.to_string())).join(".");
    let signature = key.sign(&aws_lc_rs::rand::SystemRandom::new(), text.as_bytes());
    let signature = signature.map_err(|_| "the AWS session's dpopKey cannot sign")?;
    Ok(format!("{text}.{}", base64_url(signature)))
}

//! Finding AWS credentials, in the order that the references do.

use std::process::Command;

use super::account::Account;
use super::profile::{Profiles, Section};
use crate::remote::credentials::{Expiring, Keys, Metadata, from_program, none_found};
use crate::remote::wire::codec::{hex, sha1};
use crate::remote::wire::{Json, Request};
use crate::remote::{Config, Result};

const FROM_METADATA: [&str; 4] = ["/AccessKeyId", "/SecretAccessKey", "/Token", "/Expiration"];
const ADVICE: &str = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile";

/// How many profiles may lead to one another before that is taken for a circle.
const LONGEST_CHAIN: usize = 16;

type Found = Result<Expiring<Keys>>;

/// The parameters of a call that assumes a role.
#[derive(Default)]
struct Role(Vec<(String, String)>);

impl Role {
    fn new(arn: &str, session: Option<&str>) -> Self {
        let generated = format!("orogen-{}", jiff::Timestamp::now().as_millisecond());
        Self::default()
            .with("RoleArn", Some(arn))
            .with("RoleSessionName", session.or(Some(&generated)))
    }

    fn with(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.0.extend(value.map(|value| (name.to_owned(), value.to_string())));
        self
    }

    fn with_list(self, name: &str, field: &str, items: Vec<&str>) -> Self {
        let add =
            |role: Self, (item, at)| role.with(&format!("{name}.member.{at}{field}"), Some(item));
        items.into_iter().zip(1..).fold(self, add)
    }

    /// What both kinds of role have, from the object that describes one.
    fn of(settings: &Config) -> Result<Self> {
        let duration = settings.text("duration").map(crate::parse_duration).transpose()?;
        Ok(Self::new(settings.required("role_arn")?, settings.text("session_name"))
            .with("DurationSeconds", duration.map(|it| it.as_secs()))
            .with("Policy", settings.text("policy"))
            .with_list("PolicyArns", ".arn", settings.list("policy_arns")))
    }

    fn with_tags(self, tags: Vec<(&str, &str)>, transitive: Vec<&str>) -> Self {
        let (keys, values) = tags.into_iter().unzip();
        (self.with_list("Tags", ".Key", keys).with_list("Tags", ".Value", values)).with_list(
            "TransitiveTagKeys",
            "",
            transitive,
        )
    }

    fn configured(config: &Config) -> Result<Option<Self>> {
        if config.has("assume_role") {
            let role = config.nested("assume_role");
            return Ok(Some(
                (Self::of(&role)?.with("ExternalId", role.text("external_id")))
                    .with("SourceIdentity", role.text("source_identity"))
                    .with_tags(role.map("tags"), role.list("transitive_tag_keys")),
            ));
        }
        let duration = config.number("assume_role_duration_seconds")?;
        Ok(config.text("role_arn").map(|arn| {
            (Self::new(arn, config.text("session_name")).with("DurationSeconds", duration))
                .with("ExternalId", config.text("external_id"))
                .with("Policy", config.text("assume_role_policy"))
                .with_list("PolicyArns", ".arn", config.list("assume_role_policy_arns"))
                .with_tags(
                    config.map("assume_role_tags"),
                    config.list("assume_role_transitive_tag_keys"),
                )
        }))
    }
}

impl Account {
    /// Files are read afresh each time, since something else may be keeping them current.
    pub fn credentials(&self) -> Found {
        let mut found = self.base_credentials()?;
        if let Some(role) = Role::configured(&self.config)? {
            found = self.assume("AssumeRole", role, Some(&found.value))?;
        }
        self.check_account(&found.value).map(|()| found)
    }

    fn base_credentials(&self) -> Found {
        let config = &self.config;
        let web = config.nested("assume_role_with_web_identity");
        if config.has("assume_role_with_web_identity") {
            return self.of_web_identity(&web);
        }
        let [id, secret, token] = ["access_key", "secret_key", "token"].map(|it| config.text(it));
        if let Some(keys) = Keys::given(id, secret, token)? {
            return Ok(keys);
        }
        if config.written("profile").is_none_or(str::is_empty) {
            if let Some(keys) = self.of_environment()? {
                return Ok(keys);
            }
            if web.text("web_identity_token_file").is_some() {
                return self.of_web_identity(&web);
            }
        }
        let (profiles, named) = (Profiles::read(config)?, config.text("profile"));
        if (named.is_some() || profiles.section("profile", "default").is_some())
            && let Some(keys) = self.of_profile(&profiles, named.unwrap_or("default"), 0)?
        {
            return Ok(keys);
        }
        match self.of_container()? {
            Some(keys) => Ok(keys),
            None => self.of_instance().map_err(|fault| none_found(ADVICE, fault)),
        }
    }

    fn of_environment(&self) -> Result<Option<Expiring<Keys>>> {
        let variable = |name| self.config.variable(name);
        Keys::given(
            variable("AWS_ACCESS_KEY_ID").or(variable("AWS_ACCESS_KEY")),
            variable("AWS_SECRET_ACCESS_KEY").or(variable("AWS_SECRET_KEY")),
            variable("AWS_SESSION_TOKEN"),
        )
    }

    fn of_web_identity(&self, web: &Config) -> Found {
        let token = match web.text("web_identity_token") {
            Some(token) => token.to_owned(),
            None => web.read(web.required("web_identity_token_file")?)?,
        };
        self.assume_with_token(Role::of(web)?, &token)
    }

    fn assume_with_token(&self, role: Role, token: &str) -> Found {
        let role = role.with("WebIdentityToken", Some(token.trim()));
        self.assume("AssumeRoleWithWebIdentity", role, None)
    }

    fn assume(&self, action: &str, role: Role, keys: Option<&Keys>) -> Found {
        let reply = self.sts(action, role.0, keys)?;
        let xml = reply.xml()?;
        let (id, secret) = (xml.required("AccessKeyId")?, xml.required("SecretAccessKey")?);
        let keys = Keys { id, secret, token: xml.first("SessionToken") };
        Ok(Expiring::at(keys, xml.first("Expiration")))
    }

    /// `None` if the profile has only other settings.
    fn of_profile(
        &self,
        profiles: &Profiles,
        name: &str,
        depth: usize,
    ) -> Result<Option<Expiring<Keys>>> {
        let about = |fault: &str| format!("the AWS profile {name:?} {fault}");
        let profile = profiles.section("profile", name).ok_or_else(|| about("does not exist"))?;
        let get = |name: &str| profile.get(name).map(String::as_str);
        let own = Keys::given(
            get("aws_access_key_id"),
            get("aws_secret_access_key"),
            get("aws_session_token"),
        )?;
        // The profile that another starts from gives its keys, even if it also names a role.
        if let Some(arn) = get("role_arn").filter(|_| depth == 0 || own.is_none()) {
            let role = (Role::new(arn, get("role_session_name")))
                .with("DurationSeconds", get("duration_seconds"));
            if let Some(path) = get("web_identity_token_file") {
                return self.assume_with_token(role, &self.config.read(path)?).map(Some);
            }
            let source = match (get("source_profile"), get("credential_source")) {
                _ if get("mfa_serial").is_some() => {
                    return Err(about("needs a one-time code, which is not supported").into());
                }
                (Some(source), _) if depth < LONGEST_CHAIN => {
                    self.of_profile(profiles, source, depth + 1)?
                }
                (None, Some("Environment")) => self.of_environment()?,
                (None, Some("EcsContainer")) => self.of_container()?,
                (None, Some("Ec2InstanceMetadata")) => Some(self.of_instance()?),
                _ => None,
            };
            let source =
                source.ok_or_else(|| about("has no credentials to assume its role with"))?;
            let role = role.with("ExternalId", get("external_id"));
            return self.assume("AssumeRole", role, Some(&source.value)).map(Some);
        }
        match (own, get("credential_process")) {
            (Some(own), _) => Ok(Some(own)),
            _ if get("sso_account_id").is_some() => self.of_sso(profiles, profile).map(Some),
            (None, Some(line)) => self.of_process(line).map(Some),
            (None, None) => Ok(None),
        }
    }

    fn of_process(&self, line: &str) -> Found {
        let [shell, flag] = orogen_platform::process::SHELL;
        let mut command = Command::new(shell);
        let json = from_program(command.args([flag, line]), &self.config, "credential_process")?;
        Keys::from_json(&json, ["/AccessKeyId", "/SecretAccessKey", "/SessionToken", "/Expiration"])
    }

    /// With the token that `aws sso login` has left.
    fn of_sso(&self, profiles: &Profiles, profile: &Section) -> Found {
        let session_name = profile.get("sso_session");
        let session = session_name.and_then(|name| profiles.section("sso-session", name));
        let get = |name: &str| {
            let value = profile.get(name).or(session.and_then(|session| session.get(name)));
            value.ok_or_else(|| format!("the AWS profile has no {name}"))
        };
        let name = session_name.map_or_else(|| get("sso_start_url"), Ok)?;
        let path = format!("~/.aws/sso/cache/{}.json", hex(sha1(name)));
        let cached = self.config.read_if_present(&path)?;
        let cached =
            Json::parse(cached.ok_or("there is no SSO session. Run `aws sso login`")?, &path)?;
        let region = get("sso_region")?;
        let request = Request::new("GET", &self.endpoint("sso", region)?)
            .path("federation/credentials")
            .query("account_id", get("sso_account_id")?)
            .query("role_name", get("sso_role_name")?)
            .header("x-amz-sso_bearer_token", self.sso_token(&cached, region)?);
        let json = self.client.fetch(request)?.json()?.at("/roleCredentials");
        let keys =
            Keys::from_json(&json, ["/accessKeyId", "/secretAccessKey", "/sessionToken", ""])?;
        let milliseconds = json.optional("/expiration").and_then(|it| it.parse::<i64>().ok());
        Ok(Expiring::at(keys.value, milliseconds.map(|it| (it / 1000).to_string())))
    }

    fn sso_token(&self, cached: &Json, region: &str) -> Result<String> {
        let token = Expiring::at(cached.text("/accessToken")?, cached.optional("/expiresAt"));
        if token.until.is_none_or(|until| until > jiff::Timestamp::now()) {
            return Ok(token.value);
        }
        let refresh = cached.optional("/refreshToken");
        let body = serde_json::json!({
            "grantType": "refresh_token",
            "refreshToken": refresh.ok_or("the SSO session has expired. Run `aws sso login`")?,
            "clientId": cached.text("/clientId")?,
            "clientSecret": cached.text("/clientSecret")?,
        });
        let request = Request::new("POST", &self.endpoint("oidc", region)?).path("token");
        self.client.fetch(request.json(&body))?.json()?.text("/accessToken")
    }

    /// ECS, and EKS Pod Identity.
    fn of_container(&self) -> Result<Option<Expiring<Keys>>> {
        let config = &self.config;
        let relative = config.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let full =
            config.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI").filter(|_| relative.is_none());
        if relative.or(full).is_none() {
            return Ok(None);
        }
        let service = Metadata::new(config, full, "169.254.170.2")?;
        let url = service.url.join(relative.unwrap_or_default());
        let url = url.map_err(|_| "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI is not a path")?;
        let token = match config.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
            Some(path) => Some(config.read(path)?.trim().to_owned()),
            None => config.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(String::from),
        };
        let reply = service.fetch(Request::new("GET", &url).header_if("authorization", token))?;
        Keys::from_json(&reply.json()?, FROM_METADATA).map(Some)
    }

    fn of_instance(&self) -> Found {
        let config = &self.config;
        let is_disabled = || config.environment.is_on("AWS_EC2_METADATA_DISABLED");
        if config.flag("skip_metadata_api_check").unwrap_or_else(is_disabled) {
            return Err("the instance metadata service is turned off".into());
        }
        let mode = config.text("ec2_metadata_service_endpoint_mode").unwrap_or_default();
        let usual =
            if mode.eq_ignore_ascii_case("IPv6") { "[fd00:ec2::254]" } else { "169.254.169.254" };
        let service = Metadata::new(config, config.text("ec2_metadata_service_endpoint"), usual)?;
        let request = service.request("PUT", "latest/api/token");
        // In a container the token's reply may not get through, where the older protocol still does.
        let token =
            service.fetch(request.header("x-aws-ec2-metadata-token-ttl-seconds", "300")).ok();
        let get = |role: &str| {
            let path = format!("latest/meta-data/iam/security-credentials/{role}");
            let token = token.as_ref().map(|reply| reply.text());
            service
                .fetch(service.request("GET", &path).header_if("x-aws-ec2-metadata-token", token))
        };
        let role = get("")?.text();
        Keys::from_json(&get(role.lines().next().unwrap_or_default())?.json()?, FROM_METADATA)
    }

    fn check_account(&self, keys: &Keys) -> Result<()> {
        let [allowed, forbidden] =
            ["allowed_account_ids", "forbidden_account_ids"].map(|name| self.config.list(name));
        if allowed.is_empty() && forbidden.is_empty() {
            return Ok(());
        }
        let id =
            self.sts("GetCallerIdentity", Vec::new(), Some(keys))?.xml()?.required("Account")?;
        match forbidden.contains(&&*id) || !(allowed.is_empty() || allowed.contains(&&*id)) {
            true => Err(format!("the settings do not allow the AWS account {id}").into()),
            false => Ok(()),
        }
    }
}

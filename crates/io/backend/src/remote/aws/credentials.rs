//! Finding AWS credentials, in the order that Terraform and OpenTofu do.

use std::process::Stdio;

use super::account::Account;
use super::profile::{Profiles, Section};
use crate::remote::credentials::{Expiring, Keys, MetadataService, from_program, none_found};
use crate::remote::wire::Request;
use crate::remote::{Config, Result};

const FROM_METADATA: [&str; 4] = ["/AccessKeyId", "/SecretAccessKey", "/Token", "/Expiration"];
const ADVICE: &str = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile";

/// Each says where a profile's credentials come from, and is of no use without the other one named.
const COMPANIONS: [(&str, &str); 5] = [
    ("source_profile", "role_arn"),
    ("credential_source", "role_arn"),
    ("web_identity_token_file", "role_arn"),
    ("aws_session_token", "aws_access_key_id"),
    ("aws_security_token", "aws_access_key_id"),
];

/// How many profiles may lead to one another.
const LONGEST_CHAIN: usize = 16;

pub(super) type Found = Result<Expiring<Keys>>;

/// The credentials of a source that may not be configured.
type MaybeFound = Result<Option<Expiring<Keys>>>;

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
        let role = self.with_list("Tags", ".Key", keys).with_list("Tags", ".Value", values);
        role.with_list("TransitiveTagKeys", "", transitive)
    }

    fn configured(config: &Config) -> Result<Option<Self>> {
        if config.has("assume_role") {
            let block = config.nested("assume_role");
            let role = Self::of(&block)?.with("ExternalId", block.text("external_id"));
            let role = role.with("SourceIdentity", block.text("source_identity"));
            return Ok(Some(role.with_tags(block.map("tags"), block.list("transitive_tag_keys"))));
        }
        let duration = config.number("assume_role_duration_seconds")?;
        let transitive = config.list("assume_role_transitive_tag_keys");
        Ok(config.text("role_arn").map(|arn| {
            (Self::new(arn, config.text("session_name")).with("DurationSeconds", duration))
                .with("ExternalId", config.text("external_id"))
                .with("Policy", config.text("assume_role_policy"))
                .with_list("PolicyArns", ".arn", config.list("assume_role_policy_arns"))
                .with_tags(config.map("assume_role_tags"), transitive)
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
            if let Ok(Some(keys)) = self.of_environment() {
                return Ok(keys);
            }
            if web.text("web_identity_token_file").is_some() {
                return self.of_web_identity(&web);
            }
        }
        let (profiles, named) = (Profiles::read(config)?, config.text("profile"));
        if (named.is_some() || profiles.section("profile", "default").is_some())
            && let Some(keys) = self.of_profile(&profiles, named.unwrap_or("default"), &[])?
        {
            return Ok(keys);
        }
        // Half a key in the environment gives way to a profile, but not to the machine's role.
        self.of_environment()?;
        self.of_machine()
    }

    fn of_machine(&self) -> Found {
        match self.of_container()? {
            Some(keys) => Ok(keys),
            None => self.of_instance().map_err(|fault| none_found(ADVICE, fault)),
        }
    }

    fn of_environment(&self) -> MaybeFound {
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

    /// Gives `None` if the profile names no source of credentials. `callers` are the profiles that led here.
    fn of_profile(&self, profiles: &Profiles, name: &str, callers: &[&str]) -> MaybeFound {
        let about = |fault: &str| format!("the AWS profile {name:?} {fault}");
        let profile = profiles.section("profile", name).ok_or_else(|| about("does not exist"))?;
        let get = |name: &str| profile.get(name).map(String::as_str);
        // A profile may name itself as its source, and its role is then assumed only once.
        let Some(arn) = get("role_arn").filter(|_| !callers.contains(&name)) else {
            let own = self.own_credentials(profiles, profile)?;
            let lacking =
                COMPANIONS.iter().find(|(it, other)| get(it).is_some() && get(other).is_none());
            return match (own, lacking) {
                (None, Some((it, other))) => {
                    Err(about(&format!("has {it}, but no {other}")).into())
                }
                (own, _) => Ok(own),
            };
        };
        let role = (Role::new(arn, get("role_session_name")))
            .with("DurationSeconds", get("duration_seconds"));
        if let Some(path) = get("web_identity_token_file") {
            return self.assume_with_token(role, &self.config.read(path)?).map(Some);
        }
        let source = match (get("source_profile"), get("credential_source")) {
            // A chain of profiles ends at the first source that has keys.
            _ if !callers.is_empty() && get("aws_access_key_id").is_some() => {
                self.own_credentials(profiles, profile)?
            }
            (Some(source), _) if callers.len() < LONGEST_CHAIN => {
                self.of_profile(profiles, source, &[callers, &[name]].concat())?
            }
            (None, Some("Environment")) => self.of_environment()?,
            (None, Some("EcsContainer")) => self.of_container()?,
            (None, Some("Ec2InstanceMetadata")) => Some(self.of_instance()?),
            (None, None) => Some(
                self.own_credentials(profiles, profile)?.map_or_else(|| self.of_machine(), Ok)?,
            ),
            _ => None,
        };
        let source = source.ok_or_else(|| about("has no credentials to assume its role with"))?;
        let role = role.with("ExternalId", get("external_id"));
        let Some(device) = get("mfa_serial") else {
            return self.assume("AssumeRole", role, Some(&source.value)).map(Some);
        };
        let caller = &self.config.caller;
        let sign_in = || {
            let code = caller.one_time_code(device).ok_or_else(|| {
                about(
                    "needs a one-time code, and there is no terminal to ask for it. Sign in \
                       first, as with `aws configure export-credentials`, or use another profile",
                )
            })?;
            let role = role.with("SerialNumber", Some(device)).with("TokenCode", Some(code));
            self.assume("AssumeRole", role, Some(&source.value))
        };
        caller.sign_ins().get(format!("{name} {arn} {device}"), sign_in).map(Some)
    }

    /// What a profile gives without a role.
    fn own_credentials(&self, profiles: &Profiles, profile: &Section) -> MaybeFound {
        let get = |name: &str| profile.get(name).map(String::as_str);
        let [id, secret, token] =
            ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"].map(get);
        if let Some(keys) = Keys::given(id, secret, token)? {
            return Ok(Some(keys));
        }
        let uses_sso = profile.keys().any(|name| name.starts_with("sso_"));
        let found = match (get("login_session"), get("credential_process")) {
            _ if get("sso_account_id").is_some() => self.of_sso(profiles, profile),
            (Some(session), _) => self.of_login(session),
            (None, Some(line)) => self.of_process(line),
            (None, None) if uses_sso => Err("the AWS profile has no sso_account_id".into()),
            (None, None) => return Ok(None),
        };
        found.map(Some)
    }

    /// The program may ask the user for a one-time code.
    fn of_process(&self, line: &str) -> Found {
        let mut command = orogen_platform::process::shell(&self.config.environment, line);
        command.stdin(Stdio::inherit());
        let json = from_program(&mut command, "credential_process")?;
        Keys::from_json(&json, ["/AccessKeyId", "/SecretAccessKey", "/SessionToken", "/Expiration"])
    }

    /// Asks the service that ECS and EKS Pod Identity offer to a container.
    fn of_container(&self) -> MaybeFound {
        let config = &self.config;
        let relative = config.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        let full =
            config.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI").filter(|_| relative.is_none());
        if relative.or(full).is_none() {
            return Ok(None);
        }
        let service = MetadataService::new(config, full, "169.254.170.2")?;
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
        let service =
            MetadataService::new(config, config.text("ec2_metadata_service_endpoint"), usual)?;
        let request = service.request("PUT", "latest/api/token");
        // In a container the token's reply may not get through, where the older protocol still does.
        let token =
            service.fetch(request.header("x-aws-ec2-metadata-token-ttl-seconds", "300")).ok();
        let get = |role: &str| {
            let path = format!("latest/meta-data/iam/security-credentials/{role}");
            let token = token.as_ref().map(|reply| reply.text()).transpose()?;
            service
                .fetch(service.request("GET", &path).header_if("x-aws-ec2-metadata-token", token))
        };
        let role = get("")?.text()?;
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

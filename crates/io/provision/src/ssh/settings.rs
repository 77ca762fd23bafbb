//! A `connection` block, checked and with its defaults.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use orogen_platform::Environment;
use orogen_provider::Problem;
use orogen_value::Value;
use russh::keys::{Certificate, PrivateKey, PublicKey, decode_secret_key};

use super::known_hosts::Route;
use crate::arguments::text;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// A checked `connection` block, with its defaults filled in.
pub(crate) struct Settings {
    pub target: Endpoint,
    pub bastion: Option<Endpoint>,
    pub proxy: Option<Proxy>,
    /// The socket of the agent to log in with.
    pub agent: Option<PathBuf>,
    /// The same socket, if the target may use it too.
    pub forwarded_agent: Option<PathBuf>,
    pub agent_identity: Option<String>,
    pub timeout: Duration,
    pub is_windows: bool,
    script_path: String,
}

/// A machine to log in to.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    pub key: Option<Arc<PrivateKey>>,
    pub certificate: Option<Certificate>,
    /// Its own keys or those of its authority. With none, it is held to the first key that it shows.
    pub host_keys: Vec<PublicKey>,
}

/// An HTTP proxy, for the first hop.
pub(crate) struct Proxy {
    pub host: String,
    pub port: u16,
    /// The login for the proxy, as `USER:PASSWORD`.
    pub credentials: Option<String>,
}

fn invalid(detail: impl Into<String>) -> Problem {
    Problem::error("Invalid connection block", detail)
}

/// Says what a `connection` block asks for that is not implemented.
pub(crate) fn refusal(block: &Value) -> Option<&'static str> {
    if text(block, "type") == Some("winrm") {
        return Some(
            "orogen has no WinRM. Use `type = \"ssh\"` with `target_platform = \"windows\"`.",
        );
    }
    let is_other = text(block, "proxy_scheme").is_some_and(|scheme| scheme != "http");
    is_other.then_some("The only \"proxy_scheme\" that orogen has is \"http\".")
}

impl Settings {
    pub fn new(block: &Value, environment: &Environment) -> Result<Self, Problem> {
        if block.is_null() {
            let detail = "This provisioner works on another machine. Add a `connection` block \
                          with its `host`, to the provisioner or to the resource.";
            return Err(Problem::error("Missing connection block", detail));
        }
        if let Some(detail) = refusal(block) {
            return Err(Problem::error("Unsupported connection", detail));
        }
        if !matches!(text(block, "type"), None | Some("ssh")) {
            return Err(invalid("\"type\" must be \"ssh\"."));
        }
        let is_windows = match text(block, "target_platform") {
            None | Some("unix") => false,
            Some("windows") => true,
            Some(_) => {
                return Err(invalid("\"target_platform\" must be \"unix\" or \"windows\"."));
            }
        };
        let default_script = match is_windows {
            true => "C:/windows/temp/terraform_%RAND%.cmd",
            false => "/tmp/terraform_%RAND%.sh",
        };
        let target = Endpoint::new(block, "", None)?
            .ok_or_else(|| invalid("\"host\" is empty. Give the machine's name or address."))?;
        let agent = agent_socket(block, environment)?;
        // A forwarded agent lets whoever answers log in elsewhere as the user.
        let may_forward = !target.host_keys.is_empty()
            || block.get("agent").and_then(Value::as_bool) == Some(true);
        Ok(Self {
            bastion: Endpoint::new(block, "bastion_", Some(&target))?,
            target,
            proxy: Proxy::new(block)?,
            forwarded_agent: agent.clone().filter(|_| may_forward),
            agent,
            agent_identity: text(block, "agent_identity").map(String::from),
            // Terraform and OpenTofu, too, take the default in place of one that they cannot read.
            timeout: (text(block, "timeout"))
                .and_then(|text| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())
                .unwrap_or(DEFAULT_TIMEOUT),
            is_windows,
            script_path: text(block, "script_path").unwrap_or(default_script).into(),
        })
    }

    /// The way to the target or, if not `is_target`, to the bastion.
    pub(super) fn route(&self, is_target: bool) -> Route {
        let proxy = self.proxy.iter().map(|proxy| (&proxy.host, proxy.port));
        let machines = self.bastion.iter().chain(is_target.then_some(&self.target));
        let hops = proxy.chain(machines.map(|machine| (&machine.host, machine.port)));
        hops.map(|(host, port)| (host.to_lowercase(), port)).collect()
    }

    pub fn new_script_path(&self) -> String {
        let random = uuid::Uuid::new_v4().as_fields().0 >> 1;
        self.script_path.replace("%RAND%", &random.to_string())
    }

    /// Quotes a word for the target's shell.
    pub fn quote(&self, word: &str) -> String {
        if self.is_windows {
            format!("\"{word}\"")
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    }

    /// What the user sees before each attempt to connect.
    pub fn describe(&self) -> Vec<String> {
        let endpoint = |it: &Endpoint| {
            [
                format!("  Host: {}", it.host),
                format!("  User: {}", it.user),
                format!("  Password: {}", it.password.is_some()),
                format!("  Private key: {}", it.key.is_some()),
                format!("  Certificate: {}", it.certificate.is_some()),
                format!("  SSH Agent: {}", self.agent.is_some()),
                format!("  Checking Host Key: {}", !it.host_keys.is_empty()),
            ]
        };
        let mut lines = vec!["Connecting to remote host via SSH...".to_owned()];
        lines.extend(endpoint(&self.target));
        let platform = if self.is_windows { "windows" } else { "unix" };
        lines.push(format!("  Target Platform: {platform}"));
        if let Some(bastion) = &self.bastion {
            lines.push("Using configured bastion host...".into());
            lines.extend(endpoint(bastion));
        }
        if let Some(proxy) = &self.proxy {
            lines.push(format!("Using the proxy {}:{}...", proxy.host, proxy.port));
        }
        lines
    }
}

impl Endpoint {
    /// Reads the arguments that start with `prefix`. `None` if they name no host.
    fn new(block: &Value, prefix: &str, defaults: Option<&Self>) -> Result<Option<Self>, Problem> {
        let own = |name: &str| text(block, &format!("{prefix}{name}"));
        let inherited = |name: &str| own(name).or_else(|| text(block, name));
        let unreadable =
            |name: &str, wanted: &str| invalid(format!("\"{prefix}{name}\" must be {wanted}."));
        let Some(host) = own("host") else {
            return Ok(None);
        };
        let key = inherited("private_key").map(|text| decode_secret_key(text.trim(), None));
        let certificate =
            inherited("certificate").map(|text| Certificate::from_openssh(text.trim()));
        let host_keys = (own("host_key").unwrap_or_default().lines().map(str::trim))
            .filter(|line| !line.is_empty())
            .map(PublicKey::from_openssh);
        let endpoint = Self {
            host: host.trim_start_matches('[').trim_end_matches(']').into(),
            port: port(block, &format!("{prefix}port"))?.or(defaults.map(|it| it.port)).unwrap_or(22),
            user: inherited("user").unwrap_or("root").into(),
            password: inherited("password").map(String::from),
            key: key.transpose().map(|key| key.map(Arc::new)).map_err(|_| {
                let wanted = "the text of a private key without a passphrase, as `file(PATH)` gives it. \
                              A key with a passphrase can be used through an agent";
                unreadable("private_key", wanted)
            })?,
            certificate: (certificate.transpose())
                .map_err(|_| unreadable("certificate", "the text of an OpenSSH certificate"))?,
            host_keys: (host_keys.collect::<Result<_, _>>())
                .map_err(|_| unreadable("host_key", "a public key, such as \"ssh-ed25519 AAAA...\""))?,
        };
        if endpoint.host.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(unreadable("host", "a name or an address, without spaces"));
        }
        Ok(Some(endpoint))
    }
}

impl Proxy {
    fn new(block: &Value) -> Result<Option<Self>, Problem> {
        let Some(host) = text(block, "proxy_host") else {
            return Ok(None);
        };
        let password = text(block, "proxy_user_password").unwrap_or_default();
        Ok(Some(Self {
            host: host.into(),
            port: port(block, "proxy_port")?
                .ok_or_else(|| invalid("\"proxy_host\" needs a \"proxy_port\"."))?,
            credentials: text(block, "proxy_user_name").map(|user| format!("{user}:{password}")),
        }))
    }
}

/// Zero stands for the default.
fn port(block: &Value, name: &str) -> Result<Option<u16>, Problem> {
    let Some(number) = block.get(name).and_then(Value::as_number) else {
        return Ok(None);
    };
    let port = number.to_usize().and_then(|port| u16::try_from(port).ok());
    let port =
        port.ok_or_else(|| invalid(format!("{name:?} must be a whole number up to 65535.")))?;
    Ok(Some(port).filter(|&port| port != 0))
}

fn agent_socket(block: &Value, environment: &Environment) -> Result<Option<PathBuf>, Problem> {
    let socket = environment.path("SSH_AUTH_SOCK");
    match (block.get("agent").and_then(Value::as_bool), socket) {
        (Some(false), _) => Ok(None),
        (Some(true), None) => (orogen_platform::local_socket::SSH_AGENT
            .map(|usual| Some(usual.into())))
        .ok_or_else(|| invalid("\"agent\" is true, but SSH_AUTH_SOCK names no agent.")),
        (_, socket) => Ok(socket),
    }
}

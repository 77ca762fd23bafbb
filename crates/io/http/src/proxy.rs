//! Chooses a proxy as Terraform and OpenTofu do: by the address's scheme, unless `no_proxy` lists
//! its host or it is this machine.

use std::net::IpAddr;

use ipnet::IpNet;
use reqwest::Url;

use crate::{Environment, SetupError};

/// The proxies that the environment names, and the hosts that bypass them.
pub struct Proxies {
    http: Option<Url>,
    https: Option<Url>,
    no_proxy: String,
}

impl Proxies {
    pub fn new(environment: &Environment) -> Result<Self, SetupError> {
        let setting =
            |name: &str| (environment.get(&name.to_uppercase())).or(environment.get(name));
        let proxy = |name| {
            let Some(address) = setting(name) else {
                return Ok(None);
            };
            let scheme = if address.contains("://") { "" } else { "http://" };
            match Url::parse(&format!("{scheme}{address}")) {
                Ok(url) if matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") => {
                    Ok(Some(url))
                }
                _ => Err(SetupError(format!(
                    "The variable {name} is not an address such as http://proxy.example.com:3128."
                ))),
            }
        };
        Ok(Self {
            http: proxy("http_proxy")?,
            https: proxy("https_proxy")?,
            no_proxy: setting("no_proxy").unwrap_or_default().to_lowercase(),
        })
    }

    pub fn choose(&self, url: &Url) -> Option<Url> {
        let host = url.host_str()?.trim_matches(['[', ']']);
        let port = url.port_or_known_default()?;
        let listed = self.no_proxy.split(',').map(str::trim);
        let mut direct = listed.chain(["localhost", "127.0.0.0/8", "::1"]);
        if direct.any(|entry| covers(entry, host, port)) {
            return None;
        }
        (if url.scheme() == "https" { &self.https } else { &self.http }).clone()
    }
}

/// An entry is `*`, a network, or a host with an optional port. A name covers those under it;
/// with a dot or `*.` before it, only those.
fn covers(entry: &str, host: &str, port: u16) -> bool {
    if let Ok(network) = entry.parse::<IpNet>() {
        return host.parse::<IpAddr>().is_ok_and(|address| network.contains(&address));
    }
    let name = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
    let name = name.trim_start_matches('*').trim_matches(['[', ']']);
    let is_under = |rest: &str| rest.is_empty() || rest.ends_with('.') || name.starts_with('.');
    entry == "*" || (!name.is_empty() && host.strip_suffix(name).is_some_and(is_under))
}

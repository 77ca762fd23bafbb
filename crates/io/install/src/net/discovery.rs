//! Finds where a host serves the registry protocols.

use std::collections::BTreeMap;

use reqwest::Url;

use super::{Network, as_folder, join, join_configured, parse_url};
use crate::error::{Result, fail};

impl Network<'_> {
    /// The base address of a service such as `providers.v1`.
    pub fn service(&self, host: &str, service: &str) -> Result<Url> {
        let services = self.services.get(host.to_owned(), || self.discover(host))?;
        match services.get(service) {
            Some(url) => Ok(url.clone()),
            None if self.settings.services.contains_key(host) => fail!(
                "The `host {host:?}` block of the CLI configuration has no {service:?} among its services."
            ),
            None => fail!(
                "{host} does not offer the service {service:?}. Check the host in the source."
            ),
        }
    }

    fn discover(&self, host: &str) -> Result<BTreeMap<String, Url>> {
        let base = parse_url(&format!("https://{host}/.well-known/terraform.json"))?;
        let is_used = |name: &str| name == "providers.v1" || name == "modules.v1";
        if let Some(listed) = self.settings.services.get(host) {
            return (listed.iter().filter(|(name, _)| is_used(name)))
                .map(|(name, url)| Ok((name.clone(), as_folder(join_configured(&base, url)?))))
                .collect();
        }
        let Some(answer) = self.find(&base, Some(host))? else {
            return Ok(BTreeMap::new());
        };
        let listed: BTreeMap<String, serde_json::Value> = answer.json()?;
        (listed.iter().filter(|(name, _)| is_used(name)))
            .filter_map(|(name, url)| Some((name, url.as_str()?)))
            .map(|(name, url)| Ok((name.clone(), as_folder(join(&answer.url, url)?))))
            .collect()
    }
}

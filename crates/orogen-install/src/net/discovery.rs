//! Finds where a host serves the registry protocols.

use std::collections::BTreeMap;

use reqwest::Url;

use super::{Network, as_folder, join, parse_url};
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
        let mut base = parse_url(&format!("https://{host}/.well-known/terraform.json"))?;
        let listed = match self.settings.services.get(host) {
            Some(listed) => listed.clone(),
            None => {
                let Some(answer) = self.find(&base, Some(host))? else {
                    return Ok(BTreeMap::new());
                };
                let listed: BTreeMap<String, serde_json::Value> = answer.json()?;
                base = answer.url;
                let address =
                    |(name, url): (_, serde_json::Value)| Some((name, url.as_str()?.into()));
                listed.into_iter().filter_map(address).collect()
            }
        };
        let is_used = |(name, _): &(String, String)| name == "providers.v1" || name == "modules.v1";
        let resolve = |(name, url): (String, String)| Ok((name, as_folder(join(&base, &url)?)));
        listed.into_iter().filter(is_used).map(resolve).collect()
    }
}

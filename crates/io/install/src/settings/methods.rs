//! The `provider_installation` block, and what holds without one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use orogen_addr::ProviderAddr;

use super::document::{Fault, Item};
use crate::folder_mirror;
use crate::oci::Template;
use crate::{Environment, Error, Workdir};

/// A place from which providers are installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// The registry in the provider's own address.
    Registry,
    Folder(PathBuf),
    Network(NetworkMirror),
    /// A template that only OpenTofu can evaluate is refused only when a provider would come from it.
    Oci(Result<Template, Error>),
}

/// The settings of a `network_mirror` block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NetworkMirror {
    pub url: String,
    /// Whether the hashes that it lists for other platforms go into the lock file.
    pub trusts_all_hashes: bool,
}

/// One block inside `provider_installation`: a place, and the providers that it serves.
#[derive(Clone)]
pub(crate) struct Method {
    pub location: Location,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

impl Method {
    pub fn for_all(location: Location) -> Self {
        Self { location, include: Vec::new(), exclude: Vec::new() }
    }

    pub fn serves(&self, provider: &ProviderAddr) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(provider));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

/// A host, a namespace and a name, the last few of which may be `*`. An empty host stands for
/// both default registries, as the file may have been written for Terraform.
#[derive(Clone)]
struct Pattern([String; 3]);

impl Pattern {
    fn read(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let parts = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] => ["", namespace, name],
            [host, namespace, name] => [host.strip_suffix(":443").unwrap_or(host), namespace, name],
            _ => return None,
        };
        let is_exact = |part: &&&str| !part.contains('*');
        let is_sound = !text.split('/').any(str::is_empty)
            && parts.iter().skip_while(is_exact).all(|part| *part == "*");
        is_sound.then(|| Self(parts.map(str::to_owned)))
    }

    fn matches(&self, provider: &ProviderAddr) -> bool {
        let [host, namespace, name] = &self.0;
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        (fits(host, &provider.host) || (host.is_empty() && provider.twin().is_some()))
            && fits(namespace, &provider.namespace)
            && fits(name, &provider.name)
    }
}

pub(super) fn read(
    block: &Item,
    dev_overrides: &mut BTreeMap<ProviderAddr, PathBuf>,
) -> Result<Vec<Method>, Fault> {
    let mut methods = Vec::new();
    for item in block.items()? {
        if item.key != "dev_overrides" {
            methods.push(read_method(item)?);
            continue;
        }
        for entry in item.items()? {
            let provider = entry.key.parse::<ProviderAddr>();
            let provider = provider.map_err(|why| entry.fault(why.to_string()))?;
            dev_overrides.insert(provider, entry.text()?.into());
        }
    }
    Ok(methods)
}

fn read_method(block: &Item) -> Result<Method, Fault> {
    let items = block.items()?;
    let find = |key: &str| items.iter().find(|item| item.key == key);
    let required = |key: &str| match find(key) {
        Some(item) => item.text(),
        None => Err(block.fault(format!("{} needs {key:?}", block.key))),
    };
    let patterns = |key: &str| {
        let Some(item) = find(key) else {
            return Ok(Vec::new());
        };
        let read = |text| {
            Pattern::read(text).ok_or_else(|| {
                item.fault(format!(
                    "{text:?} is not a pattern such as \"example.com/*/*\" or \"hashicorp/aws\""
                ))
            })
        };
        item.texts()?.into_iter().map(read).collect()
    };
    let (include, exclude): (Vec<Pattern>, _) = (patterns("include")?, patterns("exclude")?);
    let location = match block.key.as_str() {
        "direct" => Location::Registry,
        "filesystem_mirror" => Location::Folder(required("path")?.into()),
        "network_mirror" => Location::Network(NetworkMirror {
            url: required("url")?.to_owned(),
            trusts_all_hashes: find("trust_all_hashes").map_or(Ok(false), |it| it.flag())?,
        }),
        "oci_mirror" => {
            let template = Template::read(required("repository_template")?, "${");
            let varies =
                |part: usize| include.is_empty() || include.iter().any(|it| it.0[part] == "*");
            if let Some(name) = template.as_ref().ok().and_then(|it| it.missing(varies)) {
                return Err(block.fault(format!(
                    "repository_template must have ${{{name}}}, unless `include` leaves only one"
                )));
            }
            Location::Oci(template)
        }
        other => {
            return Err(block.fault(format!(
                "{other:?} is none of direct, filesystem_mirror, network_mirror, oci_mirror and dev_overrides"
            )));
        }
    };
    Ok(Method { location, include, exclude })
}

/// The well-known folders that hold the provider, or its registry if none does.
pub(super) fn implied(
    provider: &ProviderAddr,
    environment: &Environment,
    workdir: &Workdir,
) -> Vec<Location> {
    let mut dirs = vec![workdir.resolve("terraform.d/plugins")];
    dirs.extend(super::places::plugin_dirs(environment));
    dirs.retain(|dir| !folder_mirror::packages(dir, provider).is_empty());
    if dirs.is_empty() {
        return vec![Location::Registry];
    }
    dirs.into_iter().map(Location::Folder).collect()
}

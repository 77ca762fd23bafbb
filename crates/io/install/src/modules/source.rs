//! The `source` of a module call. Each prints in the one form that `modules.json` records.

use std::fmt;

use itertools::Itertools;
use orogen_addr::{Flavor, PathStyle, ProviderAddr, clean_path};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::bucket;
use crate::error::{Result, fail};
use crate::files;

/// What is escaped in the path and the query when `git@HOST:PATH?QUERY` becomes a URL.
const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'%');
const IN_QUERY: &AsciiSet = &CONTROLS.add(b'/').add(b'@');

/// The place that a module call's `source` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// Starts with `./` or `../`.
    Local(String),
    /// A package, and a folder in it as [`as_recorded`] gives it.
    Remote(Package, String),
}

/// A repository, an archive or a registry's entry that holds modules.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub(crate) enum Package {
    /// `name` is `NAMESPACE/NAME/SYSTEM`.
    #[display("{host}/{name}")]
    Registry {
        host: String,
        name: String,
    },
    Direct(Address),
}

/// A URL, and the way to fetch it if the source names one, as in `git::URL`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub method: Option<String>,
    pub url: String,
}

impl Source {
    /// Whether a record made for `self` serves a call of `wanted`. Each tool records its own
    /// registry for an address without a host.
    pub fn serves(&self, wanted: &Self) -> bool {
        let in_either_registry = |source: &Self| {
            let mut source = source.clone();
            if let Self::Remote(_, subdir) = &mut source {
                *subdir = contained(subdir).unwrap_or_default();
            }
            if let Self::Remote(Package::Registry { host, .. }, _) = &mut source
                && host == ProviderAddr::TERRAFORM_HOST
            {
                *host = ProviderAddr::DEFAULT_HOST.into();
            }
            source
        };
        in_either_registry(self) == in_either_registry(wanted)
    }

    /// Reads a source. `flavor` decides the registry of an address that names none.
    pub fn read(text: &str, flavor: Flavor) -> Result<Self> {
        let slashed = text.replace('\\', "/");
        if slashed.starts_with("./") || slashed.starts_with("../") {
            let path = clean_path(&slashed);
            return Ok(Self::Local(match path.as_str() {
                "." | ".." => format!("{path}/"),
                _ if path.starts_with("../") => path,
                _ => format!("./{path}"),
            }));
        }
        let (package, subdir) = split_subdir(text);
        if let Some(package) = registry_package(&package, flavor) {
            return Ok(Self::Remote(package, as_recorded(subdir)?));
        }
        Address::read(text).map(|(address, subdir)| Self::Remote(Package::Direct(address), subdir))
    }
}

/// Takes the `//folder` out of an address.
fn split_subdir(text: &str) -> (String, &str) {
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let start = path.find("://").map_or(0, |at| at + 3);
    match path[start..].find("//").map(|at| start + at) {
        Some(at) => (format!("{}{query}", &path[..at]), &path[at + 2..]),
        None => (text.to_owned(), ""),
    }
}

/// A folder in a package, cleaned, and empty for the root.
pub(super) fn contained(subdir: &str) -> Result<String> {
    match clean_path(&format!("./{subdir}")) {
        root if root == "." => Ok(String::new()),
        subdir if files::escapes(&subdir) => {
            fail!("The folder {subdir:?} lies outside the module's package.")
        }
        subdir => Ok(subdir),
    }
}

/// A folder in a package as Terraform and OpenTofu record it. They tell `//.` from no folder, and `///a` from `//a`.
fn as_recorded(subdir: &str) -> Result<String> {
    contained(subdir)?;
    Ok(if subdir.is_empty() { String::new() } else { clean_path(subdir) })
}

fn registry_package(text: &str, flavor: Flavor) -> Option<Package> {
    let parts: Vec<_> = text.split('/').collect();
    let (host, rest) = match &parts[..] {
        [_, _, _] => (flavor.registry(), &parts[..]),
        [host, _, _, _] if host.contains('.') => (*host, &parts[1..]),
        _ => return None,
    };
    let host = format!("{host}/a/a").parse::<ProviderAddr>().ok()?.host;
    let is_name = |name: &&str| {
        (1..=64).contains(&name.len())
            && name.trim_matches(['-', '_']) == *name
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
    };
    let is_system = rest[2].chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    let is_forge = host == "github.com" || host == "bitbucket.org";
    (rest.iter().all(is_name) && is_system && !is_forge)
        .then(|| Package::Registry { host: host.to_string(), name: rest.join("/") })
}

impl Address {
    /// Expands the shorthands. Also gives the folder in the package.
    pub fn read(text: &str) -> Result<(Self, String)> {
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
        let (method, rest) = match text.split_once("::") {
            Some((method, rest)) if is_word(method) => (Some(method), rest),
            _ => (None, text),
        };
        if rest.starts_with('-') {
            fail!(
                "A module's address cannot start with a dash: a program would take it for an option."
            );
        }
        let (package, subdir) = split_subdir(rest);
        let (path, query) = package.split_at(package.find('?').unwrap_or(package.len()));
        let parts: Vec<_> = path.splitn(4, '/').collect();
        let mut above = "";
        let (implied, url) = match parts[..] {
            [scheme, "", ..] if scheme.strip_suffix(':').is_some_and(is_scheme) => {
                (None, package.clone())
            }
            [host @ ("github.com" | "bitbucket.org"), owner, repository, ..] => {
                above = parts.get(3).copied().unwrap_or_default();
                let repository = repository.strip_suffix(".git").unwrap_or(repository);
                (Some("git"), format!("https://{host}/{owner}/{repository}.git{query}"))
            }
            _ if PathStyle::NATIVE.is_absolute(path) => {
                (None, format!("file://{}", PathStyle::NATIVE.with_slashes(&package)))
            }
            _ if let Some(url) = bucket::s3_url(&package) => (Some("s3"), url),
            [host, ..] if host.ends_with(".googleapis.com") => {
                (Some("gcs"), format!("https://{package}"))
            }
            _ => match path.strip_prefix("git@").and_then(|rest| rest.split_once(':')) {
                Some((host, path)) => {
                    // git undoes escapes in a URL, but not in this form.
                    let path = utf8_percent_encode(path.trim_start_matches('/'), IN_PATH);
                    (Some("git"), format!("ssh://git@{host}/{path}{}", sorted(query)))
                }
                None if method == Some("git") && is_host_and_path(path) => (None, package.clone()),
                None => fail!(
                    "{:?} is not a path, a registry address or a URL. A path starts with \"./\" or \"../\"; a registry address is [HOST/]NAMESPACE/NAME/SYSTEM.",
                    crate::redact(text)
                ),
            },
        };
        let method = method.or(implied).map(str::to_owned);
        let subdir = [above, subdir].iter().filter(|it| !it.is_empty()).join("/");
        Ok((Self { method, url }, as_recorded(&subdir)?))
    }
}

/// Tells whether this is a scheme such as `git+ssh`. A helper of git's may come first, as in `codecommit::eu-west-1`.
fn is_scheme(text: &str) -> bool {
    text.split("::").all(|word| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

/// Tells whether this is git's `HOST:PATH`, as for a host that the user's SSH configuration names.
fn is_host_and_path(text: &str) -> bool {
    text.split_once(':').is_some_and(|(host, path)| is_scheme(host) && !path.starts_with(':'))
}

fn sorted(query: &str) -> String {
    let Some(query) = query.strip_prefix('?') else {
        return String::new();
    };
    format!(
        "?{}",
        query
            .split('&')
            .map(|pair| utf8_percent_encode(pair, IN_QUERY).to_string())
            .sorted()
            .format("&")
    )
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.method.iter().try_for_each(|method| write!(f, "{method}::"))?;
        f.write_str(&self.url)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => f.write_str(path),
            Self::Remote(package, subdir) if subdir.is_empty() => package.fmt(f),
            Self::Remote(package, subdir) => {
                let text = package.to_string();
                let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
                write!(f, "{path}//{subdir}{query}")
            }
        }
    }
}

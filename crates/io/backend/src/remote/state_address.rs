//! Tells whether two sets of settings lead to one state, with no credentials and no request.

use std::cell::Cell;
use std::fmt;
use std::path::{Path, PathBuf};

use orogen_addr::clean_file_path;
use orogen_http::Environment;
use orogen_platform::file::real_path;
use orogen_value::{Type, Value};
use reqwest::Url;

use super::config::endpoint;
use super::{Config, DRIVERS, gitlab, names, oracle, postgres, tfe};
use crate::DEFAULT_WORKSPACE;

/// The name of a state, and the server that it is on if the settings say. It holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StateAddress {
    name: String,
    server: Option<String>,
    /// The Consul datacenter, the Kubernetes context or Oracle Cloud's region.
    place: Option<String>,
}

impl StateAddress {
    /// Finds the state that a backend's arguments lead to. Returns `None` if one that matters is
    /// missing or unknown. The others may be anything.
    pub fn new(
        backend: &str,
        arguments: &Value,
        workspace: &str,
        environment: &Environment,
    ) -> Option<Self> {
        let Some(driver) = DRIVERS.iter().find(|driver| driver.name == backend) else {
            let name = local(arguments, workspace, environment).filter(|_| backend == "local")?;
            return Some(Self { name: name.display().to_string(), server: None, place: None });
        };
        let config = Config::new(driver.arguments, arguments.clone(), environment.clone());
        let met_unknown = Cell::new(false);
        let text = |name: &str| {
            met_unknown
                .set(met_unknown.get() || arguments.get(name).is_some_and(Value::is_unknown));
            config.text(name)
        };
        // An empty prefix is not the same as none.
        let prefix = |name| text(name).or(config.written(name)).unwrap_or("env:");
        let object = |scheme, prefix: &str| {
            let key = text("key").unwrap_or("terraform.tfstate");
            let name = names::of_workspace(prefix, workspace, key).ok()?;
            Some(format!("{scheme}://{}/{name}", text("bucket")?))
        };
        let suffix = |lead| match workspace {
            DEFAULT_WORKSPACE => String::new(),
            _ => format!("{lead}env:{workspace}"),
        };
        let endpoints;
        let (name, server) = match backend {
            "azurerm" => {
                let (account, container) = (text("storage_account_name")?, text("container_name")?);
                (format!("azurerm://{account}/{container}/{}{}", text("key")?, suffix("")), None)
            }
            "cloud" | "remote" => {
                let name = tfe::workspace_name(backend, &config, workspace)?;
                let host = text("hostname").unwrap_or(tfe::DEFAULT_HOST);
                // The service reads these names without regard to case.
                (format!("remote:{}/{name}", text("organization")?).to_lowercase(), Some(host))
            }
            "consul" => (format!("consul:{}{}", text("path")?, suffix("-")), text("address")),
            "cos" => (object("cos", text("prefix").unwrap_or_default())?, None),
            "gcs" => {
                let name = names::join(&[text("prefix").unwrap_or_default(), workspace]);
                (format!("gs://{}/{name}.tfstate", text("bucket")?), None)
            }
            "http" => {
                let address = text("address").map(String::from);
                (web_address(&address.or_else(|| gitlab::own_state_address(&config))?)?, None)
            }
            "kubernetes" => {
                let (space, name) =
                    (text("namespace").unwrap_or("default"), text("secret_suffix")?);
                (format!("kubernetes:{space}/tfstate-{workspace}-{name}"), text("host"))
            }
            "oci" => {
                // Asking for them notes whether they are unknown.
                let _ = (text("key"), text("workspace_key_prefix"));
                let key = match (oracle::key_and_prefix(&config), workspace) {
                    ((key, _), DEFAULT_WORKSPACE) => key.to_owned(),
                    ((key, prefix), _) => names::join(&[prefix, workspace, key]),
                };
                (format!("oci://{}/{}/{key}", text("namespace")?, text("bucket")?), None)
            }
            "oss" => (object("oss", prefix("prefix"))?, None),
            "pg" => {
                let schema = text("schema_name").unwrap_or("terraform_remote_state");
                let table = text("table_name").unwrap_or("states");
                let database = postgres::database_of(text("conn_str").unwrap_or_default());
                (format!("pg:{database}/{schema}.{table}/{workspace}"), None)
            }
            "s3" => {
                let key = match workspace {
                    DEFAULT_WORKSPACE => text("key")?.to_owned(),
                    _ => names::join(&[prefix("workspace_key_prefix"), workspace, text("key")?]),
                };
                endpoints = config.nested("endpoints");
                let server = endpoints.text("s3").or(config.text("endpoint"));
                (format!("s3://{}/{key}", text("bucket")?), server)
            }
            _ => return None,
        };
        let server = server.and_then(|it| endpoint("", it).ok()).map(|url| authority(&url));
        let place = match backend {
            "consul" => text("datacenter"),
            "kubernetes" => text("config_context"),
            "oci" => text("region"),
            _ => None,
        };
        (!met_unknown.get()).then_some(Self { name, server, place: place.map(String::from) })
    }

    /// The state's name without its server. It is equal for any two addresses that [match](Self::matches).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether both are one state. An address that names no server matches any.
    pub fn matches(&self, other: &Self) -> bool {
        let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        self.name == other.name
            && agree(&self.server, &other.server)
            && agree(&self.place, &other.place)
    }
}

impl fmt::Display for StateAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.server.iter().try_for_each(|server| write!(f, " at {server}"))?;
        self.place.iter().try_for_each(|place| write!(f, " in {place}"))
    }
}

fn local(arguments: &Value, workspace: &str, environment: &Environment) -> Option<PathBuf> {
    let text = |name, default: &str| match arguments.get(name).filter(|it| !it.is_null()) {
        Some(value) => Some(value.convert(&Type::String).ok()?.as_str()?.to_owned()),
        None => Some(default.to_owned()),
    };
    let path = match workspace {
        DEFAULT_WORKSPACE => text("path", "terraform.tfstate")?,
        _ => format!(
            "{}/{workspace}/terraform.tfstate",
            text("workspace_dir", "terraform.tfstate.d")?
        ),
    };
    Some(without_links(&environment.resolve(path)))
}

/// Resolves the part of `path` that exists. The state and its folder may not, yet.
fn without_links(path: &Path) -> PathBuf {
    let resolved = path
        .ancestors()
        .find_map(|start| Some(real_path(start).ok()?.join(path.strip_prefix(start).ok()?)));
    clean_file_path(resolved.as_deref().unwrap_or(path)).into()
}

fn authority(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}

/// A query may be a secret, or be what tells two states apart, so only its checksum is kept.
fn web_address(address: &str) -> Option<String> {
    let url = Url::parse(address).ok()?;
    let query = url.query().map(|query| format!("?{:08x}", crc32fast::hash(query.as_bytes())));
    let path = url.path().trim_end_matches('/');
    Some(format!("{}://{}{path}{}", url.scheme(), authority(&url), query.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(
        backend: &str,
        arguments: &[(&str, Value)],
        workspace: &str,
    ) -> Option<StateAddress> {
        let arguments = Value::object(arguments.iter().cloned());
        StateAddress::new(backend, &arguments, workspace, &Environment::default())
    }

    fn name(backend: &str, arguments: &[(&str, &str)], workspace: &str) -> Option<String> {
        let arguments = Vec::from_iter(arguments.iter().map(|&(name, text)| (name, text.into())));
        address(backend, &arguments, workspace).map(|it| it.to_string())
    }

    #[test]
    fn every_backend_names_its_state() {
        let blob = [("storage_account_name", "a"), ("container_name", "c"), ("key", "k")];
        let (bucket, keyed) = ([("bucket", "b"), ("prefix", "p")], [("bucket", "b"), ("key", "k")]);
        let cases: [(_, &[_], _, _); 10] = [
            ("azurerm", &blob, "w", "azurerm://a/c/kenv:w"),
            ("consul", &[("path", "p"), ("address", "h:1")], "w", "consul:p-env:w at h:1"),
            ("cos", &bucket, "w", "cos://b/p/w/terraform.tfstate"),
            ("gcs", &bucket, "w", "gs://b/p/w.tfstate"),
            ("http", &[("address", "https://me:secret@h/s/")], "default", "https://h/s"),
            ("kubernetes", &[("secret_suffix", "s")], "w", "kubernetes:default/tfstate-w-s"),
            (
                "oci",
                &[("namespace", "n"), ("bucket", "b")],
                "w",
                "oci://n/b/tf-state-env/w/terraform.tfstate",
            ),
            ("oss", &keyed, "default", "oss://b/env:/k"),
            (
                "pg",
                &[("conn_str", "postgres://me:secret@h/d")],
                "w",
                "pg:h:5432/d/terraform_remote_state.states/w",
            ),
            ("s3", &keyed, "w", "s3://b/env:/w/k"),
        ];
        let mut names = DRIVERS.iter().map(|it| it.name).filter(|it| !HOSTED.contains(it));
        assert!(names.all(|it| cases.iter().any(|case| case.0 == it)));
        for (backend, arguments, workspace, expected) in cases {
            assert_eq!(name(backend, arguments, workspace).as_deref(), Some(expected));
        }
    }

    const HOSTED: [&str; 2] = ["cloud", "remote"];

    #[test]
    fn cloud_and_remote_name_a_workspace_alike() {
        let of = |backend, choice, value: Value, workspace| {
            let workspaces = Value::object([(choice, value)]);
            let arguments = [("organization", "o".into()), ("workspaces", workspaces)];
            address(backend, &arguments, workspace).map(|it| it.to_string())
        };
        let expected = Some("remote:o/net-prod at app.terraform.io".to_owned());
        for backend in HOSTED {
            assert_eq!(of(backend, "name", "net-prod".into(), "default"), expected);
            assert_eq!(of(backend, "name", Value::DYNAMIC, "default"), None);
        }
        assert_eq!(of("remote", "prefix", "net-".into(), "prod"), expected);
        assert_eq!(of("cloud", "tags", Value::tuple([Value::from("net")]), "net-prod"), expected);
    }

    #[test]
    fn only_the_arguments_that_matter_must_be_known() {
        let with = |name| [("bucket", "b".into()), ("key", "k".into()), (name, Value::DYNAMIC)];
        assert!(address("s3", &with("profile"), "w").is_some());
        assert_eq!(address("s3", &with("workspace_key_prefix"), "w"), None);
        assert_eq!(name("s3", &[("key", "k")], "default"), None);
    }

    #[test]
    fn two_clusters_keep_two_states() {
        let of = |context: &str| {
            let arguments = [("secret_suffix", "s".into()), ("config_context", context.into())];
            address("kubernetes", &arguments, "default").unwrap()
        };
        assert!(of("a").matches(&of("a")) && !of("a").matches(&of("b")));
    }

    #[test]
    fn two_servers_keep_two_states() {
        let at = |server: &str| {
            let arguments =
                [("bucket", "b".into()), ("key", "k".into()), ("endpoint", server.into())];
            address("s3", &arguments, "default").unwrap()
        };
        assert!(at("http://a:1/").matches(&at("a:1")) && at("a").matches(&at("")));
        assert!(!at("a").matches(&at("b")));
    }
}

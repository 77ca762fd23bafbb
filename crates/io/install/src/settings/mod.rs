//! The CLI configuration: where providers come from, hosts, and their credentials.

mod document;
mod methods;
mod oci;
pub(crate) mod places;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use orogen_addr::ProviderAddr;
use orogen_syntax::{Diagnostic, Diagnostics};

use self::document::{Fault, Item};
pub(crate) use self::methods::{Location, Method, NetworkMirror};
pub(crate) use self::places::config_dir;
use crate::oci::{CredentialSettings, Template};
use crate::{Environment, Workdir, codes, files};

/// The CLI configuration files and the environment, merged. Not `Debug`: it holds tokens.
#[derive(Clone, Default)]
pub struct Settings {
    pub(crate) environment: Environment,
    /// None when no file has a `provider_installation` block.
    methods: Option<Vec<Method>>,
    dev_overrides: BTreeMap<ProviderAddr, PathBuf>,
    pub(crate) plugin_cache_dir: Option<PathBuf>,
    /// For each host, the addresses that stand in for discovery.
    pub(crate) services: BTreeMap<String, BTreeMap<String, serde_json::Value>>,
    pub(crate) tokens: BTreeMap<String, String>,
    /// For each host whose token is in a file, that file.
    pub(crate) token_files: BTreeMap<String, PathBuf>,
    /// The helper's name and its arguments.
    pub(crate) credentials_helper: Option<(String, Vec<String>)>,
    pub(crate) oci: CredentialSettings,
    /// How many objects of a provider or a resource type are worked on at once.
    parallelism: BTreeMap<String, usize>,
    pub(crate) retries: Option<u32>,
    pub(crate) timeout_seconds: Option<u32>,
}

impl Settings {
    /// Reads the files that Terraform and OpenTofu read. What is sound is kept beside any errors.
    pub fn load(environment: Environment) -> (Self, Diagnostics) {
        let mut diagnostics = Diagnostics::new();
        let named = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"].map(|name| environment.path(name));
        let paths = match named.into_iter().flatten().next() {
            Some(path) if !path.exists() => {
                let detail = format!(
                    "TF_CLI_CONFIG_FILE names {}, which does not exist. No CLI configuration is used.",
                    path.display()
                );
                diagnostics.push(Diagnostic::warning(codes::MISSING_CLI_CONFIG, detail));
                Vec::new()
            }
            Some(path) => vec![path],
            None => default_files(&environment),
        };
        let mut settings = Self { environment, ..Self::default() };
        for path in paths {
            if let Err(detail) = settings.read_file(&path) {
                diagnostics.push(Diagnostic::error(codes::INVALID_CLI_CONFIG, detail));
            }
        }
        settings.read_environment();
        settings.resolve_folders();
        (settings, diagnostics)
    }

    /// Gives the providers that are run from a developer's folder, whatever the lock file says.
    pub fn dev_overrides(&self) -> &BTreeMap<ProviderAddr, PathBuf> {
        &self.dev_overrides
    }

    /// Gives the limits of the `parallelism` block, by the name of a provider or a resource type.
    pub fn parallelism(&self) -> &BTreeMap<String, usize> {
        &self.parallelism
    }

    /// Changes the settings so that providers are taken from these folders alone.
    #[must_use]
    pub fn with_local_mirrors(self, dirs: &[PathBuf]) -> Self {
        let dirs: Vec<_> = dirs.iter().map(|dir| self.environment.resolve(dir)).collect();
        self.with_locations(dirs.into_iter().map(Location::Folder))
    }

    /// Changes the settings so that providers are taken from this network mirror alone.
    #[must_use]
    pub fn with_network_mirror(self, url: &str) -> Self {
        let mirror = NetworkMirror { url: url.to_owned(), trusts_all_hashes: false };
        self.with_locations([Location::Network(mirror)])
    }

    /// Changes the settings so that providers are taken from an OCI mirror alone. The template of its repositories is
    /// written as `example.com/{namespace}/{type}`, and may also have `{hostname}`.
    #[must_use]
    pub fn with_oci_mirror(self, template: &str) -> Self {
        self.with_locations([Location::Oci(Template::read(template, "{"))])
    }

    /// Changes the settings so that providers are taken from their own registries alone.
    #[must_use]
    pub fn without_mirrors(self) -> Self {
        self.with_locations([Location::Registry])
    }

    fn with_locations(mut self, locations: impl IntoIterator<Item = Location>) -> Self {
        self.methods = Some(locations.into_iter().map(Method::for_all).collect());
        self
    }

    /// Where to look for a provider, in order.
    pub(crate) fn locations(&self, provider: &ProviderAddr, workdir: &Workdir) -> Vec<Location> {
        match &self.methods {
            Some(methods) => (methods.iter().filter(|method| method.serves(provider)))
                .map(|method| method.location.clone())
                .collect(),
            None => methods::implied(provider, &self.environment, workdir),
        }
    }

    fn read_file(&mut self, path: &Path) -> Result<(), String> {
        let text = files::read_if_present(path).map_err(|error| error.to_string())?;
        let read = document::read(&text.unwrap_or_default())
            .and_then(|items| items.iter().try_for_each(|item| self.read_item(item, path)));
        read.map_err(|Fault { line, detail }| {
            format!("In {} line {line}: {detail}.", path.display())
        })
    }

    /// Terraform and OpenTofu pass over settings that they do not know, so one file can serve all three.
    fn read_item(&mut self, item: &Item, file: &Path) -> Result<(), Fault> {
        match item.key.as_str() {
            "provider_installation" if self.methods.is_some() => {
                return Err(item.fault("only one provider_installation block is allowed"));
            }
            "provider_installation" => {
                self.methods = Some(methods::read(item, &mut self.dev_overrides)?);
            }
            "plugin_cache_dir" => {
                let dir = expand(item.text()?, &self.environment);
                self.plugin_cache_dir.get_or_insert(dir.into());
            }
            "host" => {
                for host in item.items()? {
                    let services = self.services.entry(host_key(&host.key)).or_default();
                    for block in named(host, "services")? {
                        let listed = block.items()?.into_iter();
                        services.extend(listed.map(|it| (it.key.clone(), it.value.to_json())));
                    }
                }
            }
            "credentials" => {
                for host in item.items()? {
                    for token in named(host, "token")? {
                        (self.tokens).insert(host_key(&host.key), token.text()?.to_owned());
                        self.token_files.insert(host_key(&host.key), file.to_owned());
                    }
                }
            }
            "credentials_helper" => {
                for helper in item.items()? {
                    let mut arguments = Vec::new();
                    for list in named(helper, "args")? {
                        arguments.extend(list.texts()?.into_iter().map(str::to_owned));
                    }
                    self.credentials_helper = Some((helper.key.clone(), arguments));
                }
            }
            "oci_credentials" => {
                (item.items()?.into_iter())
                    .try_for_each(|it| oci::read_credentials(it, &mut self.oci))?;
            }
            "oci_default_credentials" => {
                oci::read_defaults(item, file.parent().unwrap_or(file), &mut self.oci)?;
            }
            "parallelism" => {
                for limit in item.items()? {
                    let width = limit.text()?.parse().ok().filter(|&width| width > 0);
                    let width =
                        width.ok_or_else(|| limit.fault("expected a whole number above 0"))?;
                    self.parallelism.insert(limit.key.clone(), width);
                }
            }
            "registry_protocols" => {
                for setting in item.items()? {
                    let number = setting.text()?.parse();
                    let number = number.map_err(|_| setting.fault("expected a whole number"))?;
                    match setting.key.as_str() {
                        "retry_count" => self.retries = Some(number),
                        "request_timeout_seconds" => self.timeout_seconds = Some(number),
                        other => return Err(setting.fault(format!("{other:?} is not a setting"))),
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes the relative folders that the files name from the environment's folder.
    fn resolve_folders(&mut self) {
        let mirrors = self.methods.iter_mut().flatten().filter_map(|it| match &mut it.location {
            Location::Folder(dir) => Some(dir),
            _ => None,
        });
        for dir in mirrors.chain(self.dev_overrides.values_mut()).chain(&mut self.plugin_cache_dir)
        {
            *dir = self.environment.resolve(&dir);
        }
    }

    fn read_environment(&mut self) {
        let environment = &self.environment;
        let number = |name| environment.get(name)?.parse::<u32>().ok();
        self.retries = number("TF_REGISTRY_DISCOVERY_RETRY").or(self.retries);
        self.timeout_seconds = number("TF_REGISTRY_CLIENT_TIMEOUT").or(self.timeout_seconds);
        if let Some(dir) = environment.path("TF_PLUGIN_CACHE_DIR") {
            self.plugin_cache_dir = Some(dir);
        }
        for (host, token) in environment.with_prefix("TF_TOKEN_") {
            if let Some(token) = token.to_str().filter(|token| !token.is_empty()) {
                let host = host.replace("__", "-").replace('_', ".");
                self.tokens.insert(host_key(&host), token.to_owned());
            }
        }
    }
}

fn named<'a>(block: &'a Item, key: &'a str) -> Result<impl Iterator<Item = &'a Item>, Fault> {
    Ok((block.items()?.into_iter()).filter(move |item| item.key == key))
}

pub(crate) fn host_key(host: &str) -> String {
    host.strip_suffix(":443").unwrap_or(host).to_lowercase()
}

fn default_files(environment: &Environment) -> Vec<PathBuf> {
    let main = places::main_files(environment).into_iter().find(|path| path.exists());
    let mut paths = Vec::from_iter(main);
    if let Some(dir) = config_dir(environment) {
        let is_read = |name: &String| name.ends_with(".tfrc") || name.ends_with(".tfrc.json");
        let names = files::names_in(&dir).into_iter().filter(is_read);
        paths.extend(names.map(|name| dir.join(name)));
    }
    paths
}

/// Replaces `$NAME` and `${NAME}`.
fn expand(text: &str, environment: &Environment) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (name, rest) = braced.unwrap_or_else(|| {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
            piece.split_at(piece.len() - rest.len())
        });
        expanded.extend([environment.get(name).unwrap_or_default(), rest]);
    }
    expanded
}

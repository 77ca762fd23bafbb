//! Who logs in, and where: from an entry of `clouds.yaml`, or else from the `OS_*` variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use orogen_heat::Outcome;
use orogen_http::{Environment, Identity, Tls, Trust};
use orogen_syntax::Sources;
use orogen_yaml::{Dialect, Node};

/// Other spellings of a setting, and the one that is kept.
const ALIASES: [(&str, &str); 5] = [
    ("tenant_id", "project_id"),
    ("tenant_name", "project_name"),
    ("endpoint_type", "interface"),
    ("auth_token", "token"),
    ("user_name", "username"),
];

/// The settings that name a file.
const TLS_FILES: [&str; 3] = ["cacert", "cert", "key"];

/// A cloud's settings, by their names in `clouds.yaml`. Those under `auth` are among the rest.
#[derive(Default)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// Reads the settings, of which those that are `given` win. Returns `None` if nothing names a cloud.
    pub fn load(environment: &Environment, given: &[(String, String)]) -> Outcome<Option<Self>> {
        let overridden = |mut settings: Self| {
            for (name, value) in given {
                settings.replace(name, value);
            }
            settings
        };
        let mut variables = Self::default();
        for (name, value) in environment.iter() {
            name.strip_prefix("OS_").into_iter().for_each(|name| variables.set(name, value));
        }
        let variables = overridden(variables);
        let Some(cloud) = variables.get("cloud") else {
            return Ok(variables.get("auth_url").is_some().then_some(variables));
        };
        let mut settings = Self::of_files(environment, cloud)?;
        // Other variables may be left from another cloud, and could lead to the wrong project.
        for name in TLS_FILES.into_iter().chain(["region_name"]) {
            variables.get(name).inspect(|value| settings.set(name, value));
        }
        if let (None, Some(password)) = (settings.get("password"), variables.get("password")) {
            settings.set("password", password);
        }
        Ok(Some(overridden(settings)))
    }

    /// Sets a value that must win. An id would win over a name, so the id of the same thing goes.
    fn replace(&mut self, name: &str, value: &str) {
        let stem = if name == "username" { Some("user") } else { name.strip_suffix("_name") };
        if let Some(stem) = stem {
            self.set(&format!("{stem}_id"), "");
        }
        self.set(name, value);
    }

    fn of_files(environment: &Environment, cloud: &str) -> Outcome<Self> {
        let Some(path) = locate(environment, "clouds", "OS_CLIENT_CONFIG_FILE") else {
            return Err(format!(
                "The cloud {cloud:?} is asked for, but there is no clouds.yaml in the working folder, \
                 ~/.config/openstack or /etc/openstack"
            ).into());
        };
        let entry_in = |root: &Node, section, name: &str| root.get(section)?.get(name).cloned();
        let Some(entry) = entry_in(&read(&path)?, "clouds", cloud) else {
            return Err(format!("{} has no cloud {cloud:?}", path.display()).into());
        };
        let optional =
            |stem, variable| locate(environment, stem, variable).map(|it| read(&it)).transpose();
        let mut settings = Self::default();
        if let Some(profile) = entry.get("profile").or(entry.get("cloud")).and_then(Node::text) {
            let vendors = optional("clouds-public", "OS_CLIENT_VENDOR_FILE")?;
            vendors
                .and_then(|root| entry_in(&root, "public-clouds", profile))
                .inspect(|it| settings.add(it));
        }
        settings.add(&entry);
        let secrets = optional("secure", "OS_CLIENT_SECURE_FILE")?;
        secrets.and_then(|root| entry_in(&root, "clouds", cloud)).inspect(|it| settings.add(it));
        Ok(settings)
    }

    fn add(&mut self, node: &Node) {
        for entry in node.as_mapping().iter().flat_map(|mapping| &mapping.entries) {
            let value = &entry.value;
            match (entry.name(), value.as_sequence()) {
                ("auth", _) => self.add(value),
                ("regions", Some([first, ..])) if node.get("region_name").is_none() => {
                    let region = first.get("name").unwrap_or(first);
                    self.set("region_name", region.text().unwrap_or_default());
                }
                (name, _) if !value.is_null() => self.set(name, value.text().unwrap_or_default()),
                _ => {}
            }
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase().replace('-', "_");
        let kept =
            ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&*name, |(_, kept)| kept);
        self.0.insert(kept.to_owned(), value.to_owned());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn require(&self, name: &str) -> Outcome<&str> {
        let variable = name.to_uppercase();
        let cure =
            || format!("Set OS_{variable}, or {name} in clouds.yaml, to log in to OpenStack");
        Ok(self.get(name).ok_or_else(cure)?)
    }

    pub fn tls(&self, environment: &Environment) -> Outcome<Tls> {
        let home = environment.named_home();
        let expand_home = |path: &str| match home.as_ref().zip(path.strip_prefix("~/")) {
            Some((home, rest)) => home.join(rest).display().to_string(),
            None => path.to_owned(),
        };
        let file = |name: &str| {
            let read = |path: String| {
                std::fs::read(environment.resolve(&path))
                    .map_err(|error| format!("Cannot read the {name} file {path}: {error}"))
            };
            self.get(name).map(expand_home).map(read).transpose()
        };
        let is = |name, words: [&str; 3]| {
            self.get(name).is_some_and(|it| words.contains(&&*it.to_lowercase()))
        };
        let trust = match is("insecure", ["true", "yes", "1"]) || is("verify", ["false", "no", "0"])
        {
            true => Trust::Anyone,
            false => file("cacert")?.map_or(Trust::System, Trust::Only),
        };
        let key = file("key")?;
        let identity = file("cert")?.map(|certificate| Identity {
            key: key.unwrap_or_else(|| certificate.clone()),
            certificate,
        });
        Ok(Tls { trust, identity })
    }
}

/// The first file of this name in the places where the OpenStack clients look.
fn locate(environment: &Environment, stem: &str, variable: &str) -> Option<PathBuf> {
    let user = environment.user_dir("XDG_CONFIG_HOME", ".config").map(|dir| dir.join("openstack"));
    let of_windows = ["LOCALAPPDATA", "ProgramData"]
        .map(|name| Some(environment.on_windows(name)?.join("OpenStack/openstack")));
    let of_macos = environment.path("HOME").filter(|_| cfg!(target_os = "macos"));
    let of_macos = of_macos.map(|home| home.join("Library/Application Support/openstack"));
    // On Windows any user could make this folder.
    let shared = cfg!(unix).then(|| "/etc/openstack".into());
    let folders = [Some(environment.folder().to_owned()), of_macos, user, shared];
    let folders = folders.into_iter().chain(of_windows).flatten();
    let mut files =
        folders.flat_map(|dir| ["yaml", "yml", "json"].map(|it| dir.join(stem).with_extension(it)));
    environment.path(variable).or_else(|| files.find(|file| file.is_file()))
}

fn read(path: &Path) -> Outcome<Node> {
    let name = path.display().to_string();
    let bytes = std::fs::read(path).map_err(|error| format!("Cannot read {name}: {error}"))?;
    // The parser's own words could quote a password.
    orogen_yaml::parse_file(&Sources::default(), &name, &bytes, Dialect::LibYaml).map_err(|error| {
        let before = &bytes[..error.span.map_or(0, |span| span.start as usize).min(bytes.len())];
        let line = before.split(|byte| *byte == b'\n').count();
        format!("The YAML is not valid on {name} line {line}").into()
    })
}

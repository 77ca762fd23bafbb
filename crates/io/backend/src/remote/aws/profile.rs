//! The shared `config` and `credentials` files.

use std::collections::BTreeMap;

use crate::remote::{Config, Result};

/// A nested value, such as `endpoint_url` under `s3 =`, has the name `s3.endpoint_url`.
pub type Section = BTreeMap<String, String>;

/// Sections by their headings in `config`, such as `profile dev` and `sso-session work`.
#[derive(Default)]
pub struct Profiles(BTreeMap<String, Section>);

impl Profiles {
    pub fn read(config: &Config) -> Result<Self> {
        let files = |list, single, usual| match config.list(list) {
            listed if listed.is_empty() => vec![Option::unwrap_or(single, usual)],
            listed => listed,
        };
        let named =
            config.variable("AWS_CONFIG_FILE").or(config.variable("AWS_SHARED_CONFIG_FILE"));
        let mut profiles = Self::default();
        for path in files("shared_config_files", named, "~/.aws/config") {
            profiles.add(&config.read_if_present(path)?.unwrap_or_default(), "");
        }
        let named = config.text("shared_credentials_file");
        for path in files("shared_credentials_files", named, "~/.aws/credentials") {
            profiles.add(&config.read_if_present(path)?.unwrap_or_default(), "profile ");
        }
        Ok(profiles)
    }

    fn add(&mut self, text: &str, heading_prefix: &str) {
        let (mut heading, mut parent) = (String::new(), None);
        for whole in text.lines() {
            let comment = [" #", " ;", "\t#", "\t;"].iter().filter_map(|it| whole.find(it)).min();
            let line = whole[..comment.unwrap_or(whole.len())].trim();
            if let Some((name, _)) = line.strip_prefix('[').and_then(|it| it.split_once(']')) {
                heading = match name.split_whitespace().collect::<Vec<_>>().join(" ") {
                    name if name == "default" => "profile default".into(),
                    name => format!("{heading_prefix}{name}"),
                };
                self.0.entry(heading.clone()).or_default();
                parent = None;
            } else if let Some((name, value)) = line.split_once('=')
                && !line.starts_with(['#', ';'])
            {
                let (mut name, value) = (name.trim().to_lowercase(), value.trim());
                match &parent {
                    Some(parent) if whole.starts_with([' ', '\t']) => {
                        name = format!("{parent}.{name}")
                    }
                    _ => parent = value.is_empty().then(|| name.clone()),
                }
                let bare = value.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                let value = bare.filter(|bare| !bare.contains('"')).unwrap_or(value);
                if !value.is_empty() {
                    self.0.entry(heading.clone()).or_default().insert(name, value.into());
                }
            }
        }
    }

    pub fn section(&self, kind: &str, name: &str) -> Option<&Section> {
        self.0.get(&format!("{kind} {name}"))
    }

    /// A value of the profile that the settings choose.
    pub fn chosen(&self, config: &Config, name: &str) -> Option<&str> {
        let profile = self.section("profile", config.text("profile").unwrap_or("default"))?;
        profile.get(name).map(String::as_str)
    }
}

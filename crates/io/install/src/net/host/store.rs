//! Saving and removing a host's token, in `credentials.tfrc.json` or through the credentials helper.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use orogen_platform::file::{make_private, real_path};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::error::{Error, IoContext, Result, fail};
use crate::net::credentials::helper_command;
use crate::settings::places;
use crate::settings::{config_dir, host_key};
use crate::{Settings, files};

const FILE: &str = "credentials.tfrc.json";

/// The members of a JSON object, each exactly as it was written.
type Members = BTreeMap<String, Box<RawValue>>;

#[derive(serde::Serialize)]
struct CredentialsFile {
    credentials: Members,
    #[serde(flatten)]
    others: Members,
}

/// The place where one host's token is saved. It displays as a phrase that says where.
pub struct TokenStore<'a> {
    settings: &'a Settings,
    host: String,
    place: Place<'a>,
}

enum Place<'a> {
    File(PathBuf),
    /// Its name and its arguments.
    Helper(&'a str, &'a [String]),
}

impl<'a> TokenStore<'a> {
    pub(super) fn of(settings: &'a Settings, host: &str) -> Result<Self> {
        let environment = &settings.environment;
        let folder = config_dir(environment).or_else(|| places::new_config_dir(environment));
        let Some(file) = folder.map(|folder| folder.join(FILE)) else {
            fail!("There is no home folder to keep tokens in. Set HOME.");
        };
        let place = match (settings.token_files.get(host), &settings.credentials_helper) {
            (Some(other), _) if *other != file => {
                fail!(
                    "The token for {host} is written in {}. Change or remove it there.",
                    other.display()
                )
            }
            (None, Some((name, arguments))) => Place::Helper(name, arguments),
            _ => Place::File(file),
        };
        Ok(Self { settings, host: host.into(), place })
    }

    /// Saves a token, in place of any other.
    pub fn save(&self, token: &str) -> Result<()> {
        self.change("store", Some(token)).map(drop)
    }

    /// Removes the token. It gives false if there is known to have been none.
    pub fn forget(&self) -> Result<bool> {
        self.change("forget", None)
    }

    fn change(&self, verb: &str, token: Option<&str>) -> Result<bool> {
        let credentials = token.map(|token| json!({"token": token}));
        let (name, arguments) = match &self.place {
            Place::File(path) => return change_file(path, &self.host, credentials.as_ref()),
            Place::Helper(name, arguments) => (name, arguments),
        };
        let mut command = helper_command(&self.settings.environment, name, arguments)?;
        command.args([verb, &self.host]).stdin(Stdio::piped());
        let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let output = child.and_then(|mut child| {
            if let Some((mut input, credentials)) = child.stdin.take().zip(credentials) {
                // If it has stopped reading, its status says why.
                let _ = input.write_all(credentials.to_string().as_bytes());
            }
            child.wait_with_output()
        });
        let output = output.doing("run", command.get_program().as_ref())?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            fail!("The credentials helper {name:?} did not {verb} the token. {}", said.trim());
        }
        Ok(true)
    }
}

impl fmt::Display for TokenStore<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::File(path) => write!(f, "as plain text in {}", path.display()),
            Place::Helper(name, _) => write!(f, "by the credentials helper {name:?}"),
        }
    }
}

/// Sets or removes one host's credentials, and keeps all else. Tells whether the file was changed.
fn change_file(path: &Path, host: &str, credentials: Option<&serde_json::Value>) -> Result<bool> {
    let path = &real_path(path).unwrap_or_else(|_| path.to_owned());
    let invalid =
        |_| Error(format!("{} is not a JSON object of credentials. Repair it.", path.display()));
    let members = |text: &str| match text.trim() {
        "" | "null" => Ok(Members::new()),
        text => serde_json::from_str::<Members>(text).map_err(invalid),
    };
    let mut all = members(&files::read_if_present(path)?.unwrap_or_default())?;
    let mut hosts = members(all.remove("credentials").as_deref().map_or("", RawValue::get))?;
    let count = hosts.len();
    hosts.retain(|name, _| host_key(name) != host);
    match credentials {
        Some(new) => drop(hosts.insert(host.into(), to_raw_value(new).map_err(invalid)?)),
        None if hosts.len() == count => return Ok(false),
        None => {}
    }
    let file = CredentialsFile { credentials: hosts, others: all };
    let text = serde_json::to_string_pretty(&file).map_err(invalid)? + "\n";
    files::make_parent(path)?;
    let mut made_private = Ok(());
    let prepare = |file: &File| made_private = make_private(file);
    let replaced = orogen_platform::private::replace(path, text.as_bytes(), prepare);
    replaced.and(made_private).doing("write", path).map(|()| true)
}

//! Finds the secret that belongs to a host.

use std::env::consts::EXE_SUFFIX;
use std::process::{Command, Stdio};

use reqwest::Url;
use serde::Deserialize;

use super::Network;
use crate::error::{IoContext, Result, fail};
use crate::settings::config_dir;
use crate::settings::places;
use crate::{Environment, Platform, files};

impl Network<'_> {
    /// Finds a host's token in `TF_TOKEN_*` or a `credentials` block, or else asks the credentials helper.
    pub(super) fn token(&self, host: &str) -> Result<Option<String>> {
        match (self.settings.tokens.get(host), &self.settings.credentials_helper) {
            (Some(token), _) => Ok(Some(token.trim().to_owned())),
            (None, Some((name, arguments))) => self.tokens.get(host.to_owned(), || {
                ask_helper(&self.settings.environment, name, arguments, host)
            }),
            (None, None) => Ok(None),
        }
    }
}

/// A command that runs the credentials helper with its own arguments.
pub(super) fn helper_command(
    environment: &Environment,
    name: &str,
    arguments: &[String],
) -> Result<Command> {
    let wanted = format!("terraform-credentials-{name}");
    let plugins = config_dir(environment).map(|dir| dir.join("plugins"));
    let dirs =
        (plugins.into_iter()).flat_map(|dir| [dir.join(Platform::current().to_string()), dir]);
    let mut programs = dirs.filter_map(|dir| {
        let is_wanted = |file: &String| {
            file.strip_suffix(EXE_SUFFIX).is_some_and(|it| it.split("_v").next() == Some(&wanted))
        };
        Some(dir.join(files::names_in(&dir).into_iter().rfind(is_wanted)?))
    });
    let Some(program) = programs.next() else {
        fail!("The credentials helper {wanted} is not in {}.", places::PLUGINS);
    };
    let mut command = environment.command(&program);
    command.args(arguments);
    Ok(command)
}

fn ask_helper(
    environment: &Environment,
    name: &str,
    arguments: &[String],
    host: &str,
) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Credentials {
        token: Option<String>,
    }

    let mut command = helper_command(environment, name, arguments)?;
    let output = command.args(["get", host]).stdin(Stdio::null()).output();
    let output = output.doing("run", command.get_program().as_ref())?;
    match serde_json::from_slice::<Credentials>(&output.stdout) {
        Ok(credentials) if output.status.success() => Ok(credentials.token),
        _ => fail!(
            "The credentials helper terraform-credentials-{name} gave no credentials for {host}. {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ),
    }
}

/// The user and password that `.netrc` has for this very host.
pub(super) fn netrc(environment: &Environment, url: &Url) -> Option<(String, String)> {
    let usual = if cfg!(windows) { "_netrc" } else { ".netrc" };
    let text = crate::files::read_if_present(&environment.user_dir("NETRC", usual)?).ok()??;
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let host = url.host_str()?;
    let with_port = format!("{host}:{}", url.port_or_known_default()?);
    let mut entries = words.split(|word| matches!(*word, "machine" | "default"));
    let entry = entries.find(|it| it.first().is_some_and(|it| *it == host || *it == with_port))?;
    let field = |name| Some(entry[1..].chunks_exact(2).find(|pair| pair[0] == name)?[1].to_owned());
    Some((field("login")?, field("password")?))
}

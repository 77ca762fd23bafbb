//! Checks out a repository with the user's own `git`, and so with the user's credentials.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use orogen_platform::private::Temporary;

use super::source::Address;
use crate::error::{Attempt, Error, Result, fail};
use crate::{files, redact};

/// Set inside a git hook, where they would turn our commands on the user's own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// Makes `into` hold the files of one commit, with its submodules.
pub(super) fn fetch(address: &Address, into: &Path) -> Result<()> {
    let (url, [reference, depth, key]) = address.take_parameters(["ref", "depth", "sshkey"]);
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let authority = rest.split('/').next().unwrap_or_default();
    let mut words = authority.split('@').chain(reference.as_deref());
    if words.any(|word| word.starts_with('-')) {
        fail!("A git user, host or ref cannot start with a dash: git would take it for an option.");
    }
    if !matches!(scheme, "https" | "http" | "ssh" | "git" | "file") {
        fail!("A git address starts with https://, http://, ssh://, git:// or file://.");
    }
    if reference.as_ref().is_some_and(|it| it.contains([':', '*']) || it.starts_with('+')) {
        fail!("A git source's ref is the name of one branch, tag or commit.");
    }
    if depth.as_ref().is_some_and(|depth| depth.parse::<u32>().is_err()) {
        fail!("A git source's depth is a whole number.");
    }
    fs::create_dir(into).doing("create", into)?;
    let git = Git { dir: into, url: &url, key: key.as_deref().map(key_file).transpose()? };
    let reference = reference.as_deref().unwrap_or("HEAD");
    git.run(&["init", "--quiet"])?;
    git.run(&["remote", "add", "--", "origin", &url])?;
    // No history is kept, so one commit does for any depth, when the server will give just one.
    if git.run(&["fetch", "--depth=1", "--", "origin", reference]).is_ok() {
        git.run(&["checkout", "FETCH_HEAD", "--"])?;
    } else {
        files::remove(&into.join(".git"))?;
        git.run(&["clone", "--no-checkout", "--", &url, "."])?;
        git.run(&["checkout", reference, "--"])?;
    }
    if into.join(".gitmodules").exists() {
        git.run(&["submodule", "update", "--init", "--recursive"])?;
    }
    files::remove(&into.join(".git"))
}

fn key_file(encoded: &str) -> Result<Temporary> {
    let Ok(key) = BASE64_STANDARD.decode(encoded) else {
        fail!("A git source's sshkey is a private key in base64.");
    };
    Temporary::new(&key).doing("write in", &std::env::temp_dir())
}

struct Git<'a> {
    dir: &'a Path,
    url: &'a str,
    key: Option<Temporary>,
}

impl Git<'_> {
    fn run(&self, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new("git");
        command.args(arguments).current_dir(self.dir).stdin(Stdio::null());
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if let Some(key) = &self.key {
            let ssh = std::env::var("GIT_SSH_COMMAND").unwrap_or_else(|_| "ssh".to_owned());
            command.env("GIT_SSH_COMMAND", format!("{ssh} -i \"$OROGEN_SSH_KEY\""));
            command.env("OROGEN_SSH_KEY", key.path());
        }
        let output = command.output().map_err(|cause| {
            Error(format!("This module needs git, which cannot be run: {cause}."))
        })?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let hide = |word: &str| {
                if word.contains("://") { redact(word) } else { word.to_owned() }
            };
            let said: String = said.trim().split_inclusive([' ', '\n', '\'']).map(hide).collect();
            fail!("`git {}` failed for {}:\n{said}", arguments[0], redact(self.url));
        }
        Ok(())
    }
}

//! The names of objects, which must be those that Terraform and OpenTofu use.

use orogen_addr::clean_path;

use super::Result;
use crate::DEFAULT_WORKSPACE;

/// Empty parts and `.` vanish, and `..` takes back the part before it. With none before it, it stays.
pub fn join(parts: &[&str]) -> String {
    let joined = clean_path(&format!("./{}", parts.join("/")));
    if joined == "." { String::new() } else { joined }
}

pub fn has_dot_part(name: &str) -> bool {
    name.split('/').any(|part| matches!(part, "." | ".."))
}

/// Whether a name, once joined, starts with `..`.
pub fn climbs(name: &str) -> bool {
    join(&[name]).split('/').next() == Some("..")
}

/// A key must end in a name, since no address can lead to an object called `.` or `..`.
pub fn check_key(key: &str) -> Result<()> {
    match key.rsplit('/').next() {
        Some("." | "..") => Err("the setting \"key\" must not end with . or ..".into()),
        _ => Ok(()),
    }
}

/// `prefix/key` for the default workspace, and `prefix/workspace/key` for any other.
pub fn of_workspace(prefix: &str, workspace: &str, key: &str) -> Result<String> {
    match workspace {
        DEFAULT_WORKSPACE => Ok(join(&[prefix, key])),
        _ if climbs(key) => Err(format!(
            "the .. in the setting \"key\" takes the workspace's name out of the object's, so every \
             workspace would share the state {:?}. Use a key without it",
            join(&[prefix, workspace, key])
        )
        .into()),
        _ => Ok(join(&[prefix, workspace, key])),
    }
}

//! The environment that plugins inherit, and what we add to it.

use std::path::Path;
use std::process::Command;

use orogen_addr::ProviderAddr;
use orogen_platform::Environment;
use sha2::{Digest, Sha256};

use crate::heap::HeapShare;
use crate::wire::COOKIE;

/// Starts of names that come and go between runs and that no schema depends on.
const INCIDENTAL: &[&str] = &[
    "_",
    "OLDPWD",
    "SHLVL",
    "NO_COLOR",
    "CI_",
    "GITLAB_USER_",
    "GITHUB_BASE_REF",
    "GITHUB_HEAD_REF",
    "OROGEN_",
    "SSH_",
    "TERM",
    "TMUX",
    "XDG_",
    "TF_VAR_",
    "TF_LOG",
    "TF_CLI_",
    "TF_DATA_DIR",
    "TF_INPUT",
    "TF_IN_AUTOMATION",
    "TF_WORKSPACE",
];

/// The command that starts a plugin, with what it inherits and what we add.
pub(crate) fn plugin_command(
    environment: &Environment,
    provider: &ProviderAddr,
    executable: &Path,
    heap: Option<&HeapShare>,
) -> Command {
    // A provider spends most of its time on logs that nobody reads, and on collecting garbage.
    let mut economies =
        Vec::from_iter(heap.into_iter().flat_map(|it| it.variables(provider, executable)));
    let asks_for_logs =
        |name| environment.get_os(name).is_some_and(|it| !it.eq_ignore_ascii_case("off"));
    if !asks_for_logs("TF_LOG") && !asks_for_logs("TF_LOG_PROVIDER") {
        let name = provider.name.to_uppercase().replace("-", "_");
        economies.push(("TF_LOG_SDK".to_owned(), "off".into()));
        economies.push((format!("TF_LOG_PROVIDER_{name}"), "off".into()));
    }
    economies.retain(|(name, _)| environment.get_os(name).is_none());

    let mut command = environment.command(executable);
    command.envs(economies).envs([
        COOKIE,
        ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
        ("PLUGIN_MIN_PORT", "10000"),
        ("PLUGIN_MAX_PORT", "25000"),
    ]);
    command
}

/// A digest of all in the environment that may change a schema. In the older SDKs an argument is
/// required only while its variable is unset, and some providers have switches for features.
/// Other values may be secrets, and are left out.
pub(crate) fn fingerprint(environment: &Environment) -> [u8; 32] {
    let mut digest = Sha256::new();
    for (name, value) in environment.variables().filter(|(_, value)| !value.is_empty()) {
        let name = name.as_encoded_bytes();
        if !(INCIDENTAL.iter()).any(|start| name.starts_with(start.as_bytes())) {
            let is_off = value == "0" || value.eq_ignore_ascii_case("false");
            digest.update(name);
            digest.update([0, u8::from(is_off)]);
        }
    }
    digest.finalize().into()
}

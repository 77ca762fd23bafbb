//! The `--os-` flags of the OpenStack clients, which may stand anywhere on the command line.

use orogen_syntax::{Diagnostic, did_you_mean};

use crate::errors::usage_error;

/// What may follow `--os-`.
const SETTINGS: &str = "application-credential-id application-credential-name \
    application-credential-secret auth-token auth-type auth-url cacert cert cloud default-domain \
    default-domain-id default-domain-name domain-id domain-name endpoint-type identity-api-version \
    interface key orchestration-api-version password project-domain-id project-domain-name project-id \
    project-name region-name tenant-id tenant-name token user-domain-id user-domain-name user-id username";

/// Takes the flags out of `words`, and gives each as a setting of `clouds.yaml` with its value.
pub fn take_cloud_settings(words: &mut Vec<String>) -> Result<Vec<(String, String)>, Diagnostic> {
    let (mut settings, mut refusal) = (Vec::new(), None);
    let mut all = std::mem::take(words).into_iter();
    while let Some(word) = all.next() {
        if word == "--insecure" || word == "--verify" {
            settings.push(("insecure".to_owned(), (word == "--insecure").to_string()));
            settings.push(("verify".to_owned(), (word == "--verify").to_string()));
        } else if let Some(flag) = word.strip_prefix("--os-") {
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (flag, all.next()),
            };
            let known = || SETTINGS.split_whitespace();
            match value {
                _ if !known().any(|it| it == name) => {
                    let hint = did_you_mean(
                        &format!("--os-{name}"),
                        known().map(|it| format!("--os-{it}")),
                    );
                    refusal = Some(format!("The flag --os-{name} is not supported.{hint}"));
                }
                None => refusal = Some(format!("The flag --os-{name} needs a value.")),
                Some(value) => settings.push((name.replace('-', "_"), value)),
            }
        } else {
            let ends_flags = word == "--";
            words.push(word);
            words.extend(all.by_ref().take(if ends_flags { usize::MAX } else { 0 }));
        }
    }
    refusal.map_or(Ok(settings), |detail| Err(usage_error("Invalid command line", detail)))
}

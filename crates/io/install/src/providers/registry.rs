//! The provider registry protocol.

use orogen_addr::{ProviderAddr, Version};
use serde::Deserialize;

use super::signature;
use super::source::{Offer, Payload};
use crate::error::{Result, fail};
use crate::net::{Answer, join};
use crate::{Platform, Session, codes};

/// A registry's answer about the versions of a provider.
#[derive(Deserialize)]
struct Listing {
    versions: Option<Vec<Release>>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

/// A registry's answer about one package and its signature.
#[derive(Deserialize)]
struct Download {
    protocols: Option<Vec<String>>,
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    #[serde(default)]
    shasums_signature_url: String,
    signing_keys: Option<SigningKeys>,
}

#[derive(Deserialize)]
struct SigningKeys {
    gpg_public_keys: Option<Vec<SigningKey>>,
}

#[derive(Deserialize)]
struct SigningKey {
    ascii_armor: String,
}

fn ask(session: &Session<'_>, provider: &ProviderAddr, path: &str) -> Result<Option<Answer>> {
    let ProviderAddr { host, namespace, name } = provider;
    let base = session.network.service(host, "providers.v1")?;
    (session.network).find(&join(&base, &format!("{namespace}/{name}/{path}"))?, Some(host))
}

pub(super) fn versions(session: &Session<'_>, provider: &ProviderAddr) -> Result<Vec<Version>> {
    let Some(answer) = ask(session, provider, "versions")? else {
        return Ok(Vec::new());
    };
    let listing: Listing = answer.json()?;
    for warning in listing.warnings.iter().flatten() {
        let summary = codes::REGISTRY_NOTICE
            .titled(format!("The registry has a notice about {}", provider.short()));
        session.progress.warning(summary, warning);
    }
    let releases = listing.versions.into_iter().flatten();
    Ok(releases.filter_map(|it| it.version.parse().ok()).collect())
}

/// A package whose checksum has been traced to its author's signature.
pub(super) fn offer(
    session: &Session<'_>,
    provider: &ProviderAddr,
    version: &Version,
    Platform { os, arch }: &Platform,
) -> Result<Option<Offer>> {
    let Some(answer) = ask(session, provider, &format!("{version}/download/{os}/{arch}"))? else {
        return Ok(None);
    };
    let download: Download = answer.json()?;
    let protocols = download.protocols.as_deref().unwrap_or_default();
    let is_spoken = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    if !protocols.is_empty() && !protocols.iter().any(is_spoken) {
        fail!(
            "Version {version} speaks plugin protocol {}, and orogen speaks 5 and 6. Require another version.",
            protocols.join(", ")
        );
    }
    let fetch = |url: &str| Ok(session.network.get(&join(&answer.url, url)?, None)?.body);
    let document = fetch(&download.shasums_url)?;
    let assurance = authenticate(session, provider, &download, &document, &fetch)?;

    let document = orogen_text::decode(&document)
        .map_err(|error| crate::Error(format!("In the checksums of {provider}, {error}.")))?;
    let sums: Vec<_> = document.lines().filter_map(read_sum).collect();
    let claimed = format!("zh:{}", download.shasum.to_lowercase());
    if !sums.contains(&(claimed.clone(), &download.filename)) {
        fail!(
            "The checksum that the registry gives for {:?} is not the one in the release's list of checksums, so nothing was installed.",
            download.filename
        );
    }
    Ok(Some(Offer {
        payload: Payload::Remote(join(&answer.url, &download.download_url)?),
        claimed: vec![claimed],
        vouched: sums.into_iter().map(|(hash, _)| hash).collect(),
        assurance,
    }))
}

/// A line as `sha256sum` prints it: a `zh:` hash and a file's name.
fn read_sum(line: &str) -> Option<(String, &str)> {
    let (sum, name) = line.trim().split_once(char::is_whitespace)?;
    let is_sum = sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_sum.then(|| (format!("zh:{}", sum.to_lowercase()), name.trim_start_matches([' ', '*'])))
}

fn authenticate(
    session: &Session<'_>,
    provider: &ProviderAddr,
    download: &Download,
    document: &[u8],
    fetch: &dyn Fn(&str) -> Result<Vec<u8>>,
) -> Result<String> {
    let environment = &session.settings.environment;
    let keys = download.signing_keys.iter().flat_map(|it| &it.gpg_public_keys).flatten();
    let keys: Vec<_> = keys.map(|key| key.ascii_armor.as_str()).collect();
    // OpenTofu's registry lists many providers whose authors have not given it a key.
    if keys.is_empty()
        && provider.host == ProviderAddr::DEFAULT_HOST
        && !environment.is_on("OPENTOFU_ENFORCE_GPG_VALIDATION")
    {
        return Ok("signature not checked: the registry has no key for it".to_owned());
    }
    let signer = signature::verify(document, &fetch(&download.shasums_signature_url)?, &keys)?;
    if signer.has_expired && environment.is_on("OPENTOFU_ENFORCE_GPG_EXPIRATION") {
        fail!(
            "The release is signed by the key {}, which has expired, and OPENTOFU_ENFORCE_GPG_EXPIRATION is set.",
            signer.key_id
        );
    }
    Ok(format!("signed, key ID {}", signer.key_id))
}

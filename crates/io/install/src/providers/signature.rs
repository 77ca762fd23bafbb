//! Checks the OpenPGP signature on a release's list of checksums.

use std::time::{Duration, SystemTime};

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::KeyDetails;

use crate::error::{Result, fail};

/// The key that signed a list of checksums.
pub(crate) struct Signer {
    pub key_id: String,
    pub has_expired: bool,
}

/// Which of the armoured keys signed `document`.
pub(crate) fn verify(document: &[u8], signature: &[u8], keys: &[&str]) -> Result<Signer> {
    let signatures = DetachedSignature::from_reader_many(signature).into_iter();
    let is_of_a_document = |it: &DetachedSignature| {
        matches!(it.signature.typ(), Some(SignatureType::Binary | SignatureType::Text))
    };
    let signatures: Vec<_> = (signatures.flat_map(|(all, _)| all.map_while(Result::ok)))
        .filter(is_of_a_document)
        .collect();
    let rings = keys.iter().flat_map(|text| SignedPublicKey::from_string_many(text));
    for key in rings.flat_map(|(all, _)| all.map_while(Result::ok)) {
        if let Some(signer) = signatures.iter().find_map(|it| signed_by(&key, it, document)) {
            return Ok(signer);
        }
    }
    fail!(
        "The release's checksums are not signed by any valid key that the registry lists for it, so nothing was installed. Tell the provider's author or the registry's operator."
    )
}

fn signed_by(
    key: &SignedPublicKey,
    signature: &DetachedSignature,
    document: &[u8],
) -> Option<Signer> {
    let primary = &key.primary_key;
    if (key.details.revocation_signatures.iter()).any(|it| it.verify_key(primary).is_ok()) {
        return None;
    }
    let certifications = key.details.users.iter().flat_map(|user| &user.signatures);
    let own = certifications.filter(|it| it.issuer_key_id().contains(&&primary.legacy_key_id()));
    let mut has_expired = is_past_expiry(primary, own);
    if signature.verify(primary, document).is_err() {
        let subkey = key.public_subkeys.iter().find(|subkey| {
            let revokes = |it: &Signature| it.typ() == Some(SignatureType::SubkeyRevocation);
            signature.verify(*subkey, document).is_ok()
                && subkey.verify_bindings(primary).is_ok()
                && !subkey.signatures.iter().any(revokes)
        })?;
        has_expired |= is_past_expiry(subkey, subkey.signatures.iter());
    }
    Some(Signer { key_id: primary.legacy_key_id().to_string().to_uppercase(), has_expired })
}

/// A key's lifetime is in the newest of the signatures that bind it.
fn is_past_expiry<'a>(
    key: &impl KeyDetails,
    bindings: impl Iterator<Item = &'a Signature>,
) -> bool {
    let newest = bindings.max_by_key(|binding| binding.created());
    let lifetime = newest.and_then(|binding| binding.key_expiration_time()?.as_secs());
    let end = lifetime
        .map(|seconds| SystemTime::from(key.created_at()) + Duration::from_secs(seconds.into()));
    end.is_some_and(|end| end < SystemTime::now())
}

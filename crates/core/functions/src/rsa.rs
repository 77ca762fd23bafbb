//! Reads the private keys that `rsadecrypt` takes.
//!
//! `aws-lc-rs` takes only keys of 2048 to 8192 bits. From version 0.10 on, `rsa` answers the wrong key with made-up
//! plaintext and no error. So this uses `rsa` 0.9, which is not constant-time: key and ciphertext both come from the
//! user's own configuration, so nobody else can ask for decryptions and time them.

use rsa::{BigUint, RsaPrivateKey, pkcs1, pkcs8};

use crate::builtin::decode_base64;

const KEY_BYTES: std::ops::RangeInclusive<usize> = 128..=2048;
const NOT_RSA: &str = "is damaged, or is not an RSA key";
const NEEDS_PASSPHRASE: &str = "is protected by a passphrase; give the key without one";

/// Reads PKCS #1, PKCS #8 or OpenSSH's own format. The error follows the words "the key".
pub(crate) fn read_key(pem: &str) -> Result<RsaPrivateKey, &'static str> {
    let (label, body) = (pem.split_once("-----BEGIN "))
        .and_then(|(_, block)| block.split_once("-----END ")?.0.split_once("-----"))
        .ok_or("must be in PEM form, starting with a line like -----BEGIN RSA PRIVATE KEY-----")?;
    if label.contains("ENCRYPTED") || body.contains("ENCRYPTED") {
        return Err(NEEDS_PASSPHRASE);
    }
    let bytes = decode_base64(&body.replace([' ', '\t'], "")).ok_or(NOT_RSA)?;
    match label {
        "RSA PRIVATE KEY" => from_pkcs1(&bytes),
        "PRIVATE KEY" => match pkcs8::PrivateKeyInfo::try_from(&*bytes) {
            Ok(info) if info.algorithm.oid == pkcs1::ALGORITHM_OID => from_pkcs1(info.private_key),
            _ => Err(NOT_RSA),
        },
        "OPENSSH PRIVATE KEY" => from_openssh(&bytes),
        _ => Err(NOT_RSA),
    }
}

/// The crate's own conversion is not used, because it refuses a key with more than two primes.
fn from_pkcs1(der: &[u8]) -> Result<RsaPrivateKey, &'static str> {
    let key = pkcs1::RsaPrivateKey::try_from(der).map_err(|_| NOT_RSA)?;
    let numbers = [key.modulus, key.public_exponent, key.private_exponent, key.prime1, key.prime2];
    let more_primes = key.other_prime_infos.iter().flatten().map(|info| info.prime);
    from_numbers(numbers.into_iter().chain(more_primes).map(|number| number.as_bytes()).collect())
}

fn from_openssh(bytes: &[u8]) -> Result<RsaPrivateKey, &'static str> {
    let key = ssh_key::PrivateKey::from_bytes(bytes).map_err(|_| NOT_RSA)?;
    let pair =
        key.key_data().rsa().ok_or(if key.is_encrypted() { NEEDS_PASSPHRASE } else { NOT_RSA })?;
    let (public, private) = (pair.public(), pair.private());
    let numbers = [public.n(), public.e(), private.d(), private.p(), private.q()];
    from_numbers(numbers.iter().map(|it| it.as_bytes()).collect())
}

/// `numbers` are the modulus, the public exponent, the private exponent and then the primes, all big-endian.
fn from_numbers(numbers: Vec<&[u8]>) -> Result<RsaPrivateKey, &'static str> {
    let size = numbers[0].iter().skip_while(|&&byte| byte == 0).count();
    if !KEY_BYTES.contains(&size) {
        return Err("must have 1024 to 16384 bits");
    }
    // In a sound key the other numbers add up to about twice the modulus. This bounds the work on a damaged one.
    if numbers[1..].iter().map(|number| number.len()).sum::<usize>() > 3 * size {
        return Err(NOT_RSA);
    }
    let number = |bytes: &&[u8]| BigUint::from_bytes_be(bytes);
    let [modulus, public, private] = [0, 1, 2].map(|index| number(&numbers[index]));
    let primes = numbers[3..].iter().map(number).collect();
    RsaPrivateKey::from_components(modulus, public, private, primes).map_err(|_| NOT_RSA)
}

//! RSA decryption with PKCS #1 v1.5 padding.
//!
//! It is not constant-time. Key and ciphertext both come from the user's own configuration, so
//! nobody else can ask for decryptions and time them.

use dashu_int::UBig;
use dashu_int::fast_div::ConstDivisor;

use crate::builtin::decode_base64;

const KEY_BYTES: std::ops::RangeInclusive<usize> = 128..=2048;
const NOT_RSA: &str = "is damaged, or is not an RSA key";
const NEEDS_PASSPHRASE: &str = "is protected by a passphrase; give the key without one";

pub(crate) struct PrivateKey {
    modulus: Vec<u8>,
    exponent: Vec<u8>,
}

impl PrivateKey {
    /// Reads PKCS #1, PKCS #8 or OpenSSH's own format. The error follows the words "the key".
    pub fn from_pem(pem: &str) -> Result<Self, &'static str> {
        let (label, body) = (pem.split_once("-----BEGIN "))
            .and_then(|(_, block)| block.split_once("-----END ")?.0.split_once("-----"))
            .ok_or(
                "must be in PEM form, starting with a line like -----BEGIN RSA PRIVATE KEY-----",
            )?;
        if label.contains("ENCRYPTED") || body.contains("ENCRYPTED") {
            return Err(NEEDS_PASSPHRASE);
        }
        let bytes = decode_base64(&body.replace([' ', '\t'], "")).ok_or(NOT_RSA)?;
        let key = match label {
            "RSA PRIVATE KEY" => pkcs1(&bytes),
            "PRIVATE KEY" => pkcs8(&bytes),
            "OPENSSH PRIVATE KEY" => match bytes.strip_prefix(b"openssh-key-v1\0\0\0\0\x04none") {
                Some(rest) => openssh(rest),
                None => return Err(NEEDS_PASSPHRASE),
            },
            _ => None,
        };
        let key = key.filter(|key| key.exponent.len() <= key.modulus.len()).ok_or(NOT_RSA)?;
        KEY_BYTES.contains(&key.modulus.len()).then_some(key).ok_or("must have 1024 to 16384 bits")
    }

    fn new(modulus: &[u8], exponent: &[u8]) -> Self {
        let significant =
            |bytes: &[u8]| bytes.iter().copied().skip_while(|&byte| byte == 0).collect();
        Self { modulus: significant(modulus), exponent: significant(exponent) }
    }

    pub fn decrypt(&self, ciphertext: &[u8]) -> Option<Vec<u8>> {
        let [modulus, exponent, ciphertext] =
            [&self.modulus, &self.exponent, ciphertext].map(UBig::from_be_bytes);
        if ciphertext >= modulus {
            return None;
        }
        let ring = ConstDivisor::new(modulus);
        // The padding's leading zero byte is not among a number's bytes.
        let padded = ring.reduce(ciphertext).pow(&exponent).residue().to_be_bytes();
        let end = padded.iter().position(|&byte| byte == 0)?;
        (padded.len() + 1 == self.modulus.len() && padded[0] == 2 && end > 8)
            .then(|| padded[end + 1..].to_vec())
    }
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// The contents of the first `N` items of a DER sequence.
fn der_sequence<const N: usize>(mut der: &[u8]) -> Option<[&[u8]; N]> {
    let mut items = der_item(&mut der)?;
    (0..N).map(|_| der_item(&mut items)).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn der_item<'a>(der: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match der.split_off(..2)?[1] {
        short @ ..0x80 => short.into(),
        long => big_endian(der.split_off(..usize::from(long & 0x7f))?),
    };
    der.split_off(..length)
}

fn pkcs1(der: &[u8]) -> Option<PrivateKey> {
    let [_version, modulus, _public, private] = der_sequence(der)?;
    Some(PrivateKey::new(modulus, private))
}

fn pkcs8(der: &[u8]) -> Option<PrivateKey> {
    const RSA_ENCRYPTION: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
    let [_version, algorithm, key] = der_sequence(der)?;
    algorithm.starts_with(RSA_ENCRYPTION).then(|| pkcs1(key))?
}

fn ssh_strings<'a, const N: usize>(bytes: &mut &'a [u8]) -> Option<[&'a [u8]; N]> {
    let mut next = || {
        let length = big_endian(bytes.split_off(..4)?);
        bytes.split_off(..length)
    };
    (0..N).map(|_| next()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Reads what follows the cipher's name.
fn openssh(mut bytes: &[u8]) -> Option<PrivateKey> {
    let [_derivation, _options] = ssh_strings(&mut bytes)?;
    let [_public_key, private_key] = ssh_strings(&mut bytes.strip_prefix(&1u32.to_be_bytes())?)?;
    let [kind, modulus, _public, private] = ssh_strings(&mut private_key.get(8..)?)?;
    (kind == b"ssh-rsa").then(|| PrivateKey::new(modulus, private))
}

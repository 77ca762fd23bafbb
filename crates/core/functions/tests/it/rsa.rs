//! Throwaway keys, made for these tests.

use crate::{call, refusal};

const CIPHERTEXT: &str = "UgqbAjwmx3jTHyRxbaf75lRBNgd947dg8DEXSx4+rW+crRlZJEQc+LTp3BOXqzVRXqDBGIrM7poXAuV/pnJCGly6gI1WXMIPMLept+NWXCve+1b0pRKDU64ZSazu26Fs4OgCTEuLT7fNmt8eBDZqQozvMbOJdpGRo5WfdLUH4GI=";
const KEYS: [&str; 3] = [
    include_str!("keys/pkcs1.pem"),
    include_str!("keys/pkcs8.pem"),
    include_str!("keys/openssh.pem"),
];

#[test]
fn each_form_of_key_decrypts() {
    for key in KEYS {
        for key in [key.to_owned(), key.replace('\n', "\r\n")] {
            assert_eq!(call("rsadecrypt", &[CIPHERTEXT.into(), key.into()]), Ok("pass 平".into()));
        }
    }
}

#[test]
fn a_small_key_of_three_primes_decrypts_only_its_own() {
    let (key, ciphertext) = (
        include_str!("keys/three-primes.pem"),
        "CXyiN29zIuUMk/V1HCNA52wDkI1R3C56ER00NEd5sOyj6rRI2r/zEaGlV/Py44YXW44HOEHVPUSBl1CUMvTATQ2qzQlBtO46TvyKN6h8jiCXF9BJwdryb33BDS3fikBZEhQvjZjQrA8jeqhLyF7A88QDQruRbm3lvuvMCQBhGUg=",
    );
    assert_eq!(call("rsadecrypt", &[ciphertext.into(), key.into()]), Ok("pass".into()));
    assert!(
        refusal("rsadecrypt", &[CIPHERTEXT.into(), key.into()])
            .contains("not encrypted for the key")
    );
}

#[test]
fn other_ciphertext_is_refused() {
    for ciphertext in ["", "AA==", &CIPHERTEXT[4..]] {
        assert!(
            refusal("rsadecrypt", &[ciphertext.into(), KEYS[0].into()])
                .contains("not encrypted for the key")
        );
    }
}

#[test]
fn a_key_that_is_cut_short_is_refused() {
    for key in KEYS {
        let lines: Vec<&str> = key.lines().collect();
        for kept in 1..lines.len() - 2 {
            let cut = [&lines[..kept], &lines[lines.len() - 1..]].concat().join("\n");
            let error = call("rsadecrypt", &[CIPHERTEXT.into(), cut.into()]).unwrap_err();
            assert_eq!(error.argument, Some(1));
        }
    }
}

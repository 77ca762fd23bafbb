//! The hashes are of what OpenTofu 1.11.5 gives for the same input.

use crate::call;

fn noise<T: ToString>(count: usize, alphabet: &[T]) -> String {
    let mut state = 1u64;
    let mut next = || {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        alphabet[(state >> 33) as usize % alphabet.len()].to_string()
    };
    (0..count).map(|_| next()).collect()
}

#[test]
fn compressed_bytes_are_those_of_the_reference() {
    let ascii: Vec<char> = ('\0'..='\x7f').collect();
    let wide: Vec<char> = ('\0'..='\x7f')
        .chain(('\u{a0}'..'\u{2b0}').step_by(3))
        .chain(('\u{4e00}'..'\u{9000}').step_by(257))
        .collect();
    let words = ["resource ", "value", " = ", "\n  ", "{", "}\n", "subnet-", " 10.0."];
    let cases = [
        ("short noise", noise(90, &wide), "233f2b97754e46883a21d622b4b66588"),
        ("long noise", noise(40_000, &wide), "4f71bbad9ec53324b367d38993ab7d8d"),
        ("short text", noise(300, &words), "eadad343ed87fe351823bd88ab7a6009"),
        ("text beyond the window", noise(40_000, &words), "0083fe60fe54185c1979399ff58e17d2"),
        ("long hash chains", noise(70_000, &['a', 'b']), "24a7ea3ecd87f94b4a031bc46562c6ce"),
        ("one run", "x".repeat(200_000), "b311003d69a2b6723dd737421d224d42"),
        (
            "repeats a window apart",
            noise(32_768, &ascii).repeat(3),
            "25d0ba1d62472b3abd8df4e8903c2e19",
        ),
    ];
    for (name, text, hash) in cases {
        let packed = [call("base64gzip", &[text.as_str().into()]).unwrap()];
        assert_eq!(call("md5", &packed), Ok(hash.into()), "{name}");
        assert!(call("base64gunzip", &packed) == Ok(text.into()), "{name}");
    }
}

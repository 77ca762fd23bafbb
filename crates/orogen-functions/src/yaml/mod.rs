//! YAML, as `yamlencode` writes it and `yamldecode` reads it.

mod decode;
mod encode;
mod scalar;

pub(crate) use decode::decode;
pub(crate) use encode::encode;

/// Whether YAML 1.1 allows the character in a document as it is.
fn is_allowed(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..)
}

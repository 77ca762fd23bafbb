//! Turns the bytes of a file into text. A file is UTF-8, unless a byte order mark says UTF-16.
//!
//! This crate knows no file format and does no I/O.

use std::borrow::Cow;
use std::{fmt, io};

use encoding_rs::{DecoderResult, UTF_8};

/// Gives the text of a file, without its byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, InvalidText> {
    let (text, _, has_errors) = UTF_8.decode(bytes);
    if has_errors { Err(InvalidText::locate(bytes)) } else { Ok(text) }
}

/// Removes the byte order mark from a string that came whole from a file or a pipe.
pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The error for a file with stray bytes, which are no part of any character.
#[derive(PartialEq, Eq)]
pub struct InvalidText {
    /// The text of the file, with one `?` for each stray byte.
    pub masked: String,
    /// The offset in `masked` of each stray byte, in order. There is at least one.
    pub strays: Vec<usize>,
    /// Whether the file was read as UTF-8. Then `masked` lines up with the end of the file, byte for byte.
    pub is_utf8: bool,
}

impl InvalidText {
    fn locate(mut bytes: &[u8]) -> Self {
        let (mut masked, mut strays) = (String::new(), Vec::new());
        let (mut decoder, mut buffer) = (UTF_8.new_decoder(), "\0".repeat(1024));
        loop {
            let (result, read, written) =
                decoder.decode_to_str_without_replacement(bytes, &mut buffer, true);
            masked.push_str(&buffer[..written]);
            bytes = &bytes[read..];
            match result {
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(count, _) => {
                    strays.extend(masked.len()..masked.len() + usize::from(count));
                    masked.extend(std::iter::repeat_n('?', count.into()));
                }
                DecoderResult::InputEmpty => {
                    return Self { masked, strays, is_utf8: decoder.encoding() == UTF_8 };
                }
            }
        }
    }
}

impl fmt::Display for InvalidText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.masked[..self.strays[0]].split('\n').count();
        write!(f, "line {line} is not {} text", if self.is_utf8 { "UTF-8" } else { "UTF-16" })
    }
}

/// The text is left out, because a file may hold secrets.
impl fmt::Debug for InvalidText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for InvalidText {}

impl From<InvalidText> for io::Error {
    fn from(error: InvalidText) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a = \"名😀\u{fffd}\"\r\n";

    fn utf16(order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        format!("\u{feff}{TEXT}").encode_utf16().flat_map(order).collect()
    }

    #[test]
    fn a_byte_order_mark_names_the_encoding() {
        let marked = format!("\u{feff}{TEXT}").into_bytes();
        for bytes in [TEXT.into(), marked, utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(decode(&bytes).unwrap(), TEXT);
        }
    }

    #[test]
    fn each_stray_byte_is_located() {
        let error = decode(b"\xef\xbb\xbf\xef\xbf\xbd\n\xe4\xb8z\xff").unwrap_err();
        assert_eq!((&*error.masked, &*error.strays), ("\u{fffd}\n??z?", &[4, 5, 7][..]));
        assert_eq!(error.to_string(), "line 2 is not UTF-8 text");
        assert_eq!(decode(b"\xef\xbb").unwrap_err().strays, [0, 1]);
        let long = ["名".repeat(1000).as_bytes(), b"\xff"].concat();
        assert_eq!(decode(&long).unwrap_err().strays, [3000]);
    }

    #[test]
    fn damaged_utf16_is_refused() {
        for bytes in [&b"\xff\xfea\0b"[..], b"\xff\xfe\0\xd8a\0", b"\xfe\xff\xdc\0"] {
            assert_eq!(decode(bytes).unwrap_err().to_string(), "line 1 is not UTF-16 text");
        }
    }
}

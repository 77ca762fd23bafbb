//! From the bytes of a file to text.

use std::sync::Arc;

use crate::lexer::{Kind, lex_code};
use crate::{Diagnostic, FileId, Source, Sources, Span, codes};

/// The size of the largest text that is parsed.
pub const MAX_FILE_SIZE: usize = 256 << 20;

/// Stands for each byte that is not UTF-8, so that offsets in the text are offsets in the file.
const PLACEHOLDER: char = '?';

pub(crate) fn check_size(name: &str, size: usize) -> Result<(), Diagnostic> {
    if size > MAX_FILE_SIZE {
        let detail =
            format!("{name} is larger than the limit of {} MiB. Split it up.", MAX_FILE_SIZE >> 20);
        return Err(Diagnostic::error(codes::FILE_TOO_LARGE, detail));
    }
    Ok(())
}

/// Adds a file of another language to `sources` as text, or says which encoding it has in place of UTF-8.
pub fn decode_file(
    sources: &Sources,
    name: &str,
    bytes: &[u8],
) -> Result<(FileId, Arc<Source>), Diagnostic> {
    decode(sources, name, bytes, false).map(|(source, start)| (start.file, source))
}

/// Adds a file to `sources` as text, and gives it with its start. With `has_comments`, a comment may be in any encoding, as old files
/// often have them.
pub(crate) fn decode(
    sources: &Sources,
    name: &str,
    bytes: &[u8],
    has_comments: bool,
) -> Result<(Arc<Source>, Span), Diagnostic> {
    check_size(name, bytes.len())?;
    if let Some(text) = from_utf16(bytes) {
        let detail = format!(
            "{name} is saved as UTF-16, which Windows PowerShell writes for \">\" and Out-File. Save it as UTF-8: \
             in PowerShell, write it with Set-Content -Encoding utf8; in an editor, choose UTF-8 under Save As."
        );
        let span = Span { file: sources.add(name, text), start: 0, end: 0 };
        return Err(Diagnostic::error(codes::INVALID_ENCODING, detail).at(span));
    }
    let mut text = String::with_capacity(bytes.len());
    let mut bad_offsets = Vec::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for _ in chunk.invalid() {
            bad_offsets.push(text.len() as u32);
            text.push(PLACEHOLDER);
        }
    }
    if has_comments && !bad_offsets.is_empty() {
        let tokens = lex_code(&text);
        bad_offsets.retain(|&offset| {
            tokens[tokens.partition_point(|token| token.end <= offset)].kind != Kind::Comment
        });
    }
    let (file, source) = sources.insert(name.into(), text.into());
    let Some(&start) = bad_offsets.first() else {
        return Ok((source, Span { file, start: 0, end: 0 }));
    };
    let (guess, label) = if looks_double_byte(bytes) {
        ("GBK or Big5, or another East Asian code page (\"ANSI\" in Notepad)", "GBK")
    } else {
        ("Windows-1252 or Latin-1 (\"ANSI\" in Notepad)", "WINDOWS-1252")
    };
    let detail = format!(
        "{name} is not UTF-8. It looks like {guess}. Save it as UTF-8 in your editor, \
         or convert it with a command like: iconv -f {label} -t UTF-8"
    );
    Err(Diagnostic::error(codes::INVALID_ENCODING, detail).at(Span { file, start, end: start + 1 }))
}

/// Where lines end in a bare carriage return, the first comment would swallow the rest of the file, and a plan
/// would destroy all that it declares.
pub(crate) fn check_line_endings(text: &str, start: Span) -> Result<(), Diagnostic> {
    // An editor may have added one line feed at the very end.
    let text = text.trim_end();
    if !text.contains('\n') && text.contains('\r') {
        let detail = "The lines of this file end in a carriage return alone, as on the classic Mac OS. \
            Save it with LF or CRLF line endings.";
        return Err(Diagnostic::error(codes::INVALID_LINE_ENDINGS, detail).at(start));
    }
    Ok(())
}

/// The text, if the bytes start with a UTF-16 byte order mark or with two ASCII characters in UTF-16.
fn from_utf16(bytes: &[u8]) -> Option<String> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] | [1..0x80, 0, 1..0x80, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..0x80, 0, 1..0x80, ..] => u16::from_be_bytes,
        _ => return None,
    };
    Some(String::from_utf16_lossy(
        &bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>(),
    ))
}

/// In GBK, Big5 and their kin each character is a high byte and a second byte, which is often high too.
fn looks_double_byte(bytes: &[u8]) -> bool {
    let mut rest = bytes;
    let mut saw_high_pair = false;
    loop {
        rest = match rest {
            [] => return saw_high_pair,
            [..=0x7f, rest @ ..] => rest,
            [0x81..=0xfe, second @ 0x40..=0xfe, rest @ ..] => {
                saw_high_pair |= *second >= 0x80;
                rest
            }
            _ => return false,
        };
    }
}

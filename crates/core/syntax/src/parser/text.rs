//! Literal text and its escapes.

use std::borrow::Cow;

use ecow::EcoString;

use super::Parser;
use crate::Name;
use crate::lexer::{Token, TokenKind};

impl<'a> Parser<'a> {
    /// The text of a token with its escapes resolved.
    pub(super) fn literal_text(&mut self, token: Token) -> Cow<'a, str> {
        let mut rest = self.text(token);
        let special = |byte| byte == b'{' || (byte == b'\\' && token.kind == TokenKind::QuotedText);
        if !rest.bytes().any(special) {
            return Cow::Borrowed(rest);
        }
        let mut text = String::with_capacity(rest.len());
        while let Some(next) = rest.chars().next() {
            let mut length = next.len_utf8();
            if next == '\\' && token.kind == TokenKind::QuotedText {
                match escape(rest) {
                    Ok((escaped, taken)) => {
                        text.push(escaped);
                        length = taken;
                    }
                    Err(detail) => {
                        let start = token.end - rest.len() as u32;
                        let end = (start + 2).min(token.end);
                        self.error(
                            self.span(Token { start, end, ..token }),
                            "Invalid escape sequence",
                            detail,
                        );
                    }
                }
            } else if !rest.starts_with("$${") && !rest.starts_with("%%{") {
                text.push(next);
            }
            rest = &rest[length..];
        }
        Cow::Owned(text)
    }

    pub(super) fn quoted_label(&mut self) -> Name {
        let open = self.bump();
        let mut text = EcoString::new();
        loop {
            let token = self.bump();
            match token.kind {
                TokenKind::CloseQuote => break,
                TokenKind::QuotedText => text.push_str(&self.literal_text(token)),
                TokenKind::OpenInterpolation | TokenKind::OpenDirective => {
                    let detail = "A label is fixed text and cannot hold ${ or %{. For several objects, use for_each.";
                    self.error(self.span(token), "Invalid string literal", detail);
                    self.skip_past(TokenKind::CloseSequence);
                }
                _ => {
                    self.error(
                        self.span(token),
                        "Unterminated string literal",
                        "The label's closing quote is missing.",
                    );
                    self.skip_past(TokenKind::CloseQuote);
                    break;
                }
            }
        }
        Name { text, span: self.span_from(open) }
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Result<(char, usize), &'static str> {
    let code_point = |length: usize| {
        let digits = text
            .get(2..length)
            .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let digits = digits.ok_or(
            "\\u takes four hexadecimal digits and \\U eight. For a backslash, write \\\\.",
        )?;
        let character = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
        Ok((character.ok_or("This number is not that of a Unicode character.")?, length))
    };
    match text.as_bytes().get(1) {
        Some(b'n') => Ok(('\n', 2)),
        Some(b'r') => Ok(('\r', 2)),
        Some(b't') => Ok(('\t', 2)),
        Some(b'"') => Ok(('"', 2)),
        Some(b'\\') => Ok(('\\', 2)),
        Some(b'u') => code_point(6),
        Some(b'U') => code_point(10),
        _ => Err("The escapes are \\n, \\r, \\t, \\\", \\uXXXX and \\UXXXXXXXX. \
            For a backslash, as in a Windows path or a regular expression, write \\\\."),
    }
}

//! Replacing what older versions of the language needed: `"${x}"`, quoted types and bare labels.

use super::{Unwrap, Word};
use crate::lexer::{Token, TokenKind};
use crate::{Attribute, Block, Body, ExprKind, Span};

/// The tokens of a file as words, with the old idioms replaced.
pub(super) fn modernise<'a>(
    body: &Body,
    tokens: &[Token],
    bytes: &'a [u8],
    unwrap: Unwrap,
) -> Vec<Word<'a>> {
    let mut rewriter = Rewriter { tokens, bytes, unwrap, replacements: Vec::new() };
    rewriter.body(body, None, 0);
    let mut replacements = std::mem::take(&mut rewriter.replacements);
    replacements.sort_unstable_by_key(|(span, _)| span.start);

    let mut words = Vec::with_capacity(tokens.len());
    let mut done = 0;
    for (span, replacement) in replacements {
        words.extend(rewriter.words(rewriter.between(done, span.start)));
        words.extend(replacement);
        done = span.end;
    }
    words.extend(rewriter.words(rewriter.between(done, u32::MAX)));
    words
}

struct Rewriter<'a, 't> {
    tokens: &'t [Token],
    bytes: &'a [u8],
    unwrap: Unwrap,
    replacements: Vec<(Span, Vec<Word<'a>>)>,
}

impl<'a, 't> Rewriter<'a, 't> {
    fn between(&self, start: u32, end: u32) -> &'t [Token] {
        let index_at = |offset| self.tokens.partition_point(|token| token.start < offset);
        &self.tokens[index_at(start)..index_at(end)]
    }

    fn words(&self, tokens: &[Token]) -> impl Iterator<Item = Word<'a>> {
        tokens.iter().map(|token| Word::new(token.kind, &self.bytes[token.range()]))
    }

    fn body(&mut self, body: &Body, kind: Option<&str>, depth: usize) {
        let Some(content) = body.as_native() else {
            return;
        };
        for Attribute { name, expr } in &content.attributes {
            let tokens = self.between(expr.span.start, expr.span.end);
            let replacement = match expr.kind {
                _ if (kind, depth, name.as_str()) == (Some("variable"), 1, "type") => {
                    self.type_constraint(tokens)
                }
                ExprKind::Interpolation(_) if self.unwrap == Unwrap::Yes => self.unwrapped(tokens),
                _ => None,
            };
            self.replacements.extend(replacement.map(|words| (expr.span, words)));
        }
        for block in &content.blocks {
            self.labels(block);
            self.body(&block.body, Some(&block.kind), depth + 1);
        }
    }

    fn labels(&mut self, block: &Block) {
        let Some(last) = block.labels.last() else {
            return;
        };
        let words = block.labels.iter().flat_map(|label| {
            let text = Word::new(TokenKind::QuotedText, escape(label).into_bytes());
            [Word::new(TokenKind::OpenQuote, b"\""), text, Word::new(TokenKind::CloseQuote, b"\"")]
        });
        self.replacements.push((Span { start: block.kind.span.end, ..last.span }, words.collect()));
    }

    fn type_constraint(&self, tokens: &[Token]) -> Option<Vec<Word<'a>>> {
        let (name, element): (&[u8], &[u8]) = match tokens {
            [word] => (&self.bytes[word.range()], b"any"),
            [Token { kind: TokenKind::OpenQuote, .. }, text, _] => {
                (&self.bytes[text.range()], b"string")
            }
            _ => return None,
        };
        let word = Word::new(TokenKind::Ident, name);
        match (name, element) {
            (b"string", _) => Some(vec![word]),
            (b"list" | b"map", _) | (b"set", b"any") => Some(vec![
                word,
                Word::new(TokenKind::OpenParen, b"("),
                Word::new(TokenKind::Ident, element),
                Word::new(TokenKind::CloseParen, b")"),
            ]),
            _ => None,
        }
    }

    /// The inside of `"${...}"`, in parentheses if it has several lines.
    fn unwrapped(&self, tokens: &[Token]) -> Option<Vec<Word<'a>>> {
        let [Token { kind: TokenKind::OpenQuote, .. }, _, inside @ .., _, _] = tokens else {
            return None;
        };
        let mut quotes = 0;
        for token in inside {
            match token.kind {
                TokenKind::OpenQuote => quotes += 1,
                TokenKind::CloseQuote => quotes -= 1,
                // Terraform and OpenTofu leave a heredoc with sequences wrapped.
                TokenKind::CloseSequence if quotes == 0 => return None,
                _ => {}
            }
        }
        let is_content = |token: &Token| token.kind != TokenKind::Newline;
        let inside =
            &inside[inside.iter().position(is_content)?..=inside.iter().rposition(is_content)?];
        let mut words: Vec<Word> = self.words(inside).collect();
        let ends = (words.first()?.kind, words.last()?.kind);
        if !inside.iter().all(is_content) && ends != (TokenKind::OpenParen, TokenKind::CloseParen) {
            words.insert(0, Word::new(TokenKind::OpenParen, b"("));
            words.push(Word::new(TokenKind::CloseParen, b")"));
        }
        Some(words)
    }
}

/// `text` as it is written between quotes.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match character {
            '\n' | '\r' | '\t' | '"' | '\\' => escaped.extend(character.escape_default()),
            ' ' => escaped.push(' '),
            _ if character.is_control() || character.is_whitespace() => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

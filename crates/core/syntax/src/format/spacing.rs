//! Which neighbours on a line have a space between them.

use super::Word;
use crate::lexer::TokenKind::{self, *};

pub(super) fn separate(line: &mut [Word]) {
    for index in 1..line.len() {
        let before = index.checked_sub(2).map(|before| line[before].kind);
        line[index].spaces_before = usize::from(has_space(before, &line[index - 1], &line[index]));
    }
}

/// The first rule that fits decides.
fn has_space(before: Option<TokenKind>, left: &Word, right: &Word) -> bool {
    match (left.kind, right.kind) {
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Ident, OpenParen | DoubleColon) | (DoubleColon, Ident) => false,
        (Comma, _) => true,
        (QuotedText | RawText | OpenQuote | OpenHeredoc, _)
        | (_, QuotedText | RawText | CloseQuote | CloseHeredoc) => false,
        (Ident, _) if *left.bytes == *b"in" && before == Some(Ident) => true,
        (Ident | Number | CloseBrace | CloseBracket | CloseParen | CloseSequence, OpenBracket) => {
            false
        }
        (Minus, _) => !before.is_none_or(starts_operand),
        (Bang, _) | (OpenBrace, CloseBrace) => false,
        (OpenBrace, _) | (_, CloseBrace) => true,
        (OpenInterpolation | OpenDirective, OpenBrace) | (CloseBrace, CloseSequence) => true,
        (CloseSequence, OpenInterpolation | OpenDirective) => false,
        _ => left.bracket_change() <= 0 && right.bracket_change() >= 0,
    }
}

/// Whether a minus after this token is taken for a sign. After a keyword, `=>` or `${` it is one
/// too, but Terraform and OpenTofu space it as a subtraction.
fn starts_operand(kind: TokenKind) -> bool {
    let opens =
        matches!(kind, OpenParen | OpenBrace | OpenBracket | Assign | Colon | Comma | Question);
    let computes = matches!(kind, Plus | Minus | Star | Slash | Percent | And | Or | Bang);
    opens
        || computes
        || matches!(kind, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
}

//! Quoted strings, heredocs and template files.
//!
//! Strip markers and indentation work on lines, whatever the directives around them, so a template is first
//! read as a flat run of pieces and only then folded into a tree.

use std::borrow::Cow;
use std::sync::Arc;

use super::Parser;
use super::collection::ForHead;
use crate::lexer::{Token, TokenKind};
use crate::{Expr, ExprKind, Span, codes};

struct Piece<'a> {
    content: PieceContent<'a>,
    span: Span,
}

enum PieceContent<'a> {
    Text(Cow<'a, str>),
    Interpolation(Expr),
    Open(Directive),
    /// `else`, `endif` or `endfor`
    Close(&'a str),
}

enum Directive {
    If(Expr),
    Else { condition: Expr, then: Expr },
    For(ForHead),
}

impl Directive {
    fn closer(&self) -> &'static str {
        if matches!(self, Self::For(_)) { "endfor" } else { "endif" }
    }
}

/// A directive that is open, with the parts that came before it.
struct Frame {
    directive: Directive,
    span: Span,
    outer_parts: Vec<Expr>,
}

impl<'a> Parser<'a> {
    pub(super) fn string(&mut self, open: Token) -> ExprKind {
        let close = if open.kind == TokenKind::OpenQuote {
            TokenKind::CloseQuote
        } else {
            TokenKind::CloseHeredoc
        };
        let mut pieces = self.pieces(open, close);
        if self.text(open).starts_with("<<-") {
            remove_indentation(&mut pieces);
        }
        self.fold(pieces)
    }

    pub(super) fn template_file(&mut self) -> Expr {
        let first = self.peek();
        let pieces = self.pieces(first, TokenKind::End);
        Expr::new(self.fold(pieces), self.span_from(first))
    }

    fn pieces(&mut self, open: Token, close: TokenKind) -> Vec<Piece<'a>> {
        let (first, outer_depth) = (self.peek(), self.depth);
        let mut pieces: Vec<Piece> = Vec::new();
        loop {
            let after_strip = self.previous.kind == TokenKind::CloseSequence
                && self.text(self.previous).starts_with('~');
            let token = self.bump();
            let content = match token.kind {
                kind if kind == close => break,
                TokenKind::QuotedText | TokenKind::RawText => {
                    let mut text = self.literal_text(token);
                    if after_strip {
                        text = text.trim_start().to_owned().into();
                    }
                    Some(PieceContent::Text(text))
                }
                TokenKind::OpenInterpolation | TokenKind::OpenDirective => {
                    if self.text(token).ends_with('~')
                        && let Some(Piece { content: PieceContent::Text(text), .. }) =
                            pieces.last_mut()
                    {
                        *text = text.trim_end().to_owned().into();
                    }
                    self.with_newlines(false, |parser| match token.kind {
                        TokenKind::OpenDirective => parser.directive(),
                        _ => Some(parser.interpolation(first, close)),
                    })
                }
                _ => {
                    self.unterminated(open, token);
                    self.skip_past(close);
                    break;
                }
            };
            match content {
                Some(PieceContent::Open(_)) => self.descend(),
                Some(PieceContent::Close("endif" | "endfor")) if self.depth > outer_depth => {
                    self.depth -= 1
                }
                _ => {}
            }
            pieces.extend(content.map(|content| Piece { content, span: self.span_from(token) }));
        }
        self.depth = outer_depth;
        pieces
    }

    fn unterminated(&mut self, open: Token, found: Token) {
        let detail = match self.text(open).trim_start_matches(['<', '-']).trim_end() {
            marker if open.kind == TokenKind::OpenHeredoc => {
                format!(
                    "End the heredoc with a line that holds only {marker}, and a line break after it."
                )
            }
            _ => "The closing quote is missing.".to_owned(),
        };
        self.confused(found, "Unterminated template string", &detail);
    }

    fn interpolation(&mut self, first: Token, close: TokenKind) -> PieceContent<'a> {
        let expr = self.expression();
        if self.eat(TokenKind::CloseSequence).is_none() {
            let found = self.peek().kind;
            if found == TokenKind::End
                || (found == TokenKind::OpenQuote && close == TokenKind::CloseQuote)
            {
                self.confused(
                    first,
                    "Unclosed template interpolation sequence",
                    "A \"${\" here lacks its \"}\".",
                );
            } else {
                let detail = "A closing brace must come here. \
                    If this is meant for a shell or another program, write $${ in place of ${.";
                self.unexpected("Extra characters after interpolation expression", detail);
            }
            self.skip_past(TokenKind::CloseSequence);
        }
        PieceContent::Interpolation(expr)
    }

    fn directive(&mut self) -> Option<PieceContent<'a>> {
        let keyword = self.peek();
        let word = self.text(keyword);
        if !matches!(word, "if" | "for" | "else" | "endif" | "endfor") {
            let detail =
                "After %{ comes if, else, endif, for or endfor. For the text itself, write %%{.";
            self.unexpected("Invalid template directive", detail);
            self.skip_past(TokenKind::CloseSequence);
            return None;
        }
        self.bump();
        let content = match word {
            "if" => PieceContent::Open(Directive::If(self.expression())),
            "for" => PieceContent::Open(Directive::For(self.for_head(TokenKind::CloseSequence)?)),
            _ => PieceContent::Close(word),
        };
        if self.eat(TokenKind::CloseSequence).is_none() {
            self.unexpected(
                &format!("Extra characters in {word} marker"),
                "A closing brace must come here.",
            );
            self.skip_past(TokenKind::CloseSequence);
        }
        Some(content)
    }

    fn fold(&mut self, pieces: Vec<Piece>) -> ExprKind {
        if let [Piece { content: PieceContent::Interpolation(expr), .. }] = &pieces[..] {
            return ExprKind::Interpolation(Arc::new(expr.clone()));
        }
        let mut frames: Vec<Frame> = Vec::new();
        let mut parts: Vec<Expr> = Vec::new();
        let mut after_text = false;
        for Piece { content, span } in pieces {
            let is_text = matches!(content, PieceContent::Text(_));
            match (content, parts.last_mut()) {
                (
                    PieceContent::Text(more),
                    Some(Expr { kind: ExprKind::String(text), span: so_far }),
                ) if after_text => {
                    text.push_str(&more);
                    *so_far = so_far.to(span);
                }
                (PieceContent::Text(text), _) => {
                    parts.push(Expr::new(ExprKind::String((*text).into()), span))
                }
                (PieceContent::Interpolation(expr), _) => parts.push(expr),
                (PieceContent::Open(directive), _) => {
                    frames.push(Frame { directive, span, outer_parts: std::mem::take(&mut parts) });
                }
                (PieceContent::Close(word), _) => {
                    self.close_directive(word, span, &mut frames, &mut parts)
                }
            }
            after_text = is_text;
        }
        if let Some(Frame { directive, span, .. }) = frames.pop() {
            let detail = format!("A directive is still open: add %{{ {} }}.", directive.closer());
            let error = crate::Diagnostic::error(codes::UNEXPECTED_END_OF_TEMPLATE, detail)
                .at(self.span(self.previous));
            self.report(error.with_related(span, "opened here"));
        }
        join(parts)
    }

    fn close_directive(
        &mut self,
        word: &str,
        span: Span,
        frames: &mut Vec<Frame>,
        parts: &mut Vec<Expr>,
    ) {
        let summary = format!("Unexpected {word} directive");
        let Some(frame) = frames.pop() else {
            return self.error(span, &summary, "There is no open directive for this to end.");
        };
        let inner = std::mem::take(parts);
        let inner_span =
            inner.first().zip(inner.last()).map_or(span, |(first, last)| first.span.to(last.span));
        let body = Expr::new(join(inner), inner_span);
        let conditional = |parts: [Expr; 3]| {
            let [condition, then, otherwise] = parts.map(Arc::new);
            ExprKind::Conditional { condition, then, otherwise }
        };
        let kind = match (frame.directive, word) {
            (Directive::If(condition), "else") => {
                return frames
                    .push(Frame { directive: Directive::Else { condition, then: body }, ..frame });
            }
            (Directive::If(condition), "endif") => {
                conditional([condition, body, Expr::new(join(Vec::new()), span)])
            }
            (Directive::Else { condition, then }, "endif") => conditional([condition, then, body]),
            (Directive::For(head), "endfor") => {
                ExprKind::TemplateFor(Arc::new(head.yielding(body)))
            }
            (directive, _) => {
                self.error(
                    span,
                    &summary,
                    &format!("The open directive must end with %{{ {} }}.", directive.closer()),
                );
                ExprKind::Null
            }
        };
        *parts = frame.outer_parts;
        parts.push(Expr::new(kind, frame.span.to(span)));
    }
}

fn join(parts: Vec<Expr>) -> ExprKind {
    match &parts[..] {
        [] => ExprKind::String("".into()),
        [Expr { kind: text @ ExprKind::String(_), .. }] => text.clone(),
        _ => ExprKind::Template(parts.into()),
    }
}

/// Removes from each line of a `<<-` heredoc as much white space as the least indented line has. Blank lines
/// neither count nor change.
fn remove_indentation(pieces: &mut [Piece]) {
    let mut line_starts = Vec::new();
    let mut least = usize::MAX;
    let mut at_line_start = true;
    for piece in pieces {
        let PieceContent::Text(text) = &mut piece.content else {
            if std::mem::take(&mut at_line_start) {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if std::mem::replace(&mut at_line_start, ends_line)
            && !(ends_line && text.trim_start().is_empty())
        {
            least = least.min(text.chars().take_while(|next| next.is_whitespace()).count());
            line_starts.push(text);
        }
    }
    for text in line_starts {
        *text = text.chars().skip(least).collect();
    }
}

//! The lines of source under a diagnostic.

use std::ops::Range;
use std::sync::Arc;

use orogen_syntax::{Position, Source, Span};

use super::DiagnosticPrinter;

/// The part of a source that a diagnostic points at.
pub(super) struct Excerpt {
    pub source: Arc<Source>,
    pub start: Position,
    pub end: Position,
    /// The whole lines that the span touches; None if they hold a secret.
    pub code: Option<Code>,
}

/// The source lines of an excerpt.
pub(super) struct Code {
    pub text: String,
    pub highlight: Range<usize>,
}

impl Excerpt {
    /// The block that the place is in, such as `resource "a" "b"`.
    pub fn context(&self) -> Option<&str> {
        self.source.block_context(self.start.byte)
    }
}

impl DiagnosticPrinter {
    pub(super) fn excerpt(&self, span: Span) -> Option<Excerpt> {
        let source = self.sources.get(span.file)?;
        let start = source.position(span.start);
        // An empty span still points at something.
        let end = source.position(span.end.max(span.start.saturating_add(1)));
        let last_line = source.position(span.end.saturating_sub(1).max(span.start)).line;
        let (from, _) = source.line(start.line)?;
        let (last_from, last_text) = source.line(last_line)?;
        let to = last_from + last_text.len() as u32;
        let is_secret = source.has_secret_in(from, to);
        let code = (!is_secret).then(|| {
            let text = source.slice(Span { start: from, end: to, ..span }).to_owned();
            let highlight = text.floor_char_boundary((start.byte - from) as usize)
                ..text.ceil_char_boundary((end.byte - from) as usize);
            Code { text, highlight }
        });
        Some(Excerpt { source, start, end, code })
    }
}

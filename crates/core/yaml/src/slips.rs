//! Turns a parser's complaint into the slip that was probably made, at the line where it was made.

use orogen_syntax::{Diagnostic, FileId, Span};

use crate::codes;
use crate::events::{Error, Fault};

const NO_COLON: &str = "This line looks like a key, but has no colon. Write \"key: value\", or \"key:\" above an indented block.";
const NO_SPACE: &str = "A space must follow the colon after a key: write \"key: value\".";
const NO_SPACE_AFTER_DASH: &str = "A space must follow the dash of a list item: write \"- item\".";
const TAB: &str = "This line is indented with a tab. YAML allows only spaces there.";
const MISALIGNED: &str = "This line does not line up with those above it. The keys of a mapping, and the dashes of a list, must each start in the same column.";
pub(crate) const TOO_DEEP: &str = "Lists and mappings are nested too deeply.";

pub(crate) fn invalid(span: Span, detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(codes::INVALID_YAML, detail).at(span)
}

#[derive(Clone, Copy)]
struct Line<'a> {
    start: usize,
    text: &'a str,
}

impl<'a> Line<'a> {
    fn at(text: &'a str, offset: usize) -> Self {
        let start = text[..offset].rfind('\n').map_or(0, |end| end + 1);
        Self { start, text: text[start..].lines().next().unwrap_or("") }
    }

    /// The nearest line above that is not blank or a comment.
    fn previous(self, text: &'a str) -> Option<Self> {
        let above = |line: &Self| Some(Self::at(text, line.start.checked_sub(1)?));
        std::iter::successors(above(&self), above).find(|line| !line.code().is_empty())
    }

    fn indent(self) -> &'a str {
        &self.text[..self.text.len() - self.text.trim_start_matches([' ', '\t']).len()]
    }

    fn code(self) -> &'a str {
        let code = self.text.trim();
        if code.starts_with('#') { "" } else { code.split(" #").next().unwrap_or(code).trim_end() }
    }

    fn has_key(self) -> bool {
        self.code().contains(": ") || self.code().ends_with(':')
    }

    fn why_no_key(self) -> &'static str {
        match self.code().as_bytes() {
            [b'-', next, ..] if *next != b' ' => NO_SPACE_AFTER_DASH,
            code if code.contains(&b':') => NO_SPACE,
            _ => NO_COLON,
        }
    }

    fn span(self, file: FileId) -> Span {
        let start = (self.start + self.indent().len()) as u32;
        Span { file, start, end: (self.start + self.text.len()) as u32 }
    }
}

pub(crate) fn explain(file: FileId, text: &str, error: &Error) -> Diagnostic {
    let end = text.ceil_char_boundary(error.offset + 1);
    let here = Span { file, start: error.offset as u32, end: end as u32 };
    let Some(syntax) = &error.syntax else {
        return invalid(here, format!("This cannot be read: {}.", error.why));
    };
    let line = Line::at(text, error.offset);
    let detail = match syntax.fault {
        Fault::Tab if line.indent().contains('\t') => TAB,
        Fault::Tab => "A tab stands where YAML allows only spaces.",
        Fault::KeyWithoutColon => return invalid(line.span(file), line.why_no_key()),
        Fault::StrayColon if text[line.start..error.offset].contains(": ") => {
            "A colon and a space start a mapping, even in the middle of a value. Put the whole value in quotes."
        }
        Fault::StrayColon | Fault::Indentation if line.indent().contains('\t') => TAB,
        // Text without a colon runs on into the next line, and the parser stops only at that line's colon.
        Fault::StrayColon => match line.previous(text) {
            Some(above) if !above.has_key() && !above.code().starts_with("- ") => {
                return invalid(above.span(file), above.why_no_key());
            }
            _ => {
                "This key is indented under a line that already has a value. Line it up with the key above, \
                 or add the colon that the line above lacks, or quote the text if both lines are one value."
            }
        },
        Fault::AfterRoot => match line.previous(text) {
            Some(above) if !above.has_key() && above.previous(text).is_none() => {
                return invalid(above.span(file), above.why_no_key());
            }
            _ => MISALIGNED,
        },
        Fault::Indentation if text[line.start..error.offset].trim().is_empty() => MISALIGNED,
        Fault::Indentation | Fault::AfterQuote => {
            "More text follows a value that has ended. If a value starts with a quote, a bracket or a dash \
             and goes on after it, put the whole of it in quotes."
        }
        Fault::UnclosedQuote => "The quote that opens here is never closed.",
        Fault::Escape => {
            "Inside double quotes a backslash starts an escape, and YAML has no such one. Double the backslash, or use single quotes."
        }
        Fault::Bracket => {
            "A [ or { is not closed by its partner, or a comma is missing between its items. If it is meant as text, put the value in quotes."
        }
        Fault::ReservedCharacter => "A value cannot start with this character. Put it in quotes.",
        Fault::UnknownAnchor => {
            "A * refers to an anchor, and no &anchor of that name stands above. If it is meant as text, put the value in quotes."
        }
        Fault::Depth => TOO_DEEP,
        Fault::Other => return invalid(here, format!("This cannot be read: {}.", syntax.message)),
    };
    invalid(here, detail)
}

//! Parses YAML into events. This is the only module that knows the parser.
//!
//! The parser follows YAML 1.2, and the references an older, looser reading. Where the parser would
//! refuse or misread what they accept, the text is respelled and parsed again.

use std::ops::Range;

use granit_parser::{
    ErrorKind, Event as Parsed, Parser, ScalarStyle, ScanError, Span, StructureStyle, Tag,
    YamlVersion,
};

use crate::CallError;

/// Each one costs another parse.
const MAX_RESPELLINGS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Plain,
    Quoted,
    Block,
}

pub(super) enum Kind {
    Scalar(String, Style),
    SequenceStart,
    MappingStart,
    End,
    Alias,
}

pub(super) struct Event {
    pub kind: Kind,
    /// The anchor that is defined, or for an alias used. Zero is none.
    pub anchor: usize,
    /// The tag's name if it is a standard one, such as `int`; otherwise `!`.
    pub tag: Option<String>,
    pub line: usize,
}

/// Why a parse stopped, and the edit to the text that would let it go on.
struct Stop {
    error: CallError,
    respelling: Option<(Range<usize>, String)>,
}

pub(super) fn invalid(line: usize, why: &str) -> CallError {
    CallError::at(0, format!("the YAML cannot be read at line {line}: {why}"))
}

/// The events of the only document.
pub(super) fn parse(text: &str) -> Result<Vec<Event>, CallError> {
    let is_allowed = |c| matches!(c, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..);
    if let Some(at) = text.find(|c| !is_allowed(c)) {
        return Err(invalid(text[..at].split('\n').count(), "it has a control character"));
    }
    let mut text = text.strip_prefix('\u{feff}').unwrap_or(text).replace('\u{85}', "\n");
    let mut respellings = 0;
    loop {
        match parse_once(&text) {
            Err(Stop { respelling: Some((range, spelling)), .. })
                if respellings < MAX_RESPELLINGS =>
            {
                text.replace_range(range, &spelling);
                respellings += 1;
            }
            outcome => return outcome.map_err(|stop| stop.error),
        }
    }
}

fn parse_once(text: &str) -> Result<Vec<Event>, Stop> {
    let options = granit_parser::options! {
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    let (mut events, mut flow_depth) = (Vec::new(), 0usize);
    for parsed in Parser::new_from_str_with_options(text, options) {
        let (parsed, span) = parsed.map_err(|error| syntax_error(text, &error, flow_depth > 0))?;
        let line = span.start.line();
        let refuse = |why| Stop { error: invalid(line, why), respelling: None };
        let (anchor, tag) =
            (parsed.anchor_id().or(parsed.alias_id()).unwrap_or(0), parsed.tag().map(tag_name));
        if let Parsed::SequenceStart { style, .. } | Parsed::MappingStart { style, .. } = &parsed {
            flow_depth += usize::from(flow_depth > 0 || *style == StructureStyle::Flow);
        }
        let kind = match parsed {
            Parsed::DocumentStart { .. } if !events.is_empty() => {
                return Err(refuse("a second document starts; split the text at each --- first"));
            }
            Parsed::DocumentStart { version: Some(version), .. }
                if version != YamlVersion::new(1, 1) =>
            {
                return Err(refuse("a %YAML line may only name version 1.1"));
            }
            Parsed::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => {
                Kind::Scalar(String::new(), Style::Plain)
            }
            Parsed::Scalar { value, style, .. } => {
                Kind::Scalar(value.into(), checked_style(text, span, style, flow_depth > 0)?)
            }
            Parsed::SequenceStart { .. } => Kind::SequenceStart,
            Parsed::MappingStart { .. } => Kind::MappingStart,
            Parsed::SequenceEnd { .. } | Parsed::MappingEnd { .. } => {
                flow_depth = flow_depth.saturating_sub(1);
                Kind::End
            }
            Parsed::Alias { .. } => Kind::Alias,
            _ => continue,
        };
        events.push(Event { kind, anchor, tag, line });
    }
    Ok(events)
}

fn tag_name(tag: &Tag) -> String {
    tag.suffix_in_namespace("tag:yaml.org,2002:").map_or("!".into(), String::from)
}

/// Each `\` of a double-quoted scalar's source, with where it is and what follows it.
fn escapes(source: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut chars = source.char_indices();
    std::iter::from_fn(move || {
        let (at, _) = chars.find(|&(_, c)| c == '\\')?;
        chars.next();
        Some((at, &source[at + 1..]))
    })
}

/// Stops at a scalar that YAML 1.2 reads in another way than the references.
fn checked_style(text: &str, span: Span, style: ScalarStyle, in_flow: bool) -> Result<Style, Stop> {
    let range = span.byte_range().unwrap_or_default();
    let (source, after) =
        (text.get(range.clone()).unwrap_or_default(), text.get(range.end..).unwrap_or_default());
    let stop = |why, respelling| Err(Stop { error: invalid(span.start.line(), why), respelling });
    let is_json_only = |escape: &str| {
        let is_surrogate = matches!(escape.as_bytes(), [b'u', b'd' | b'D', b'8'..=b'f', ..]);
        escape.starts_with('/') || is_surrogate
    };
    match style {
        ScalarStyle::Plain { .. }
            if in_flow && (source.contains('?') || source.starts_with(':')) =>
        {
            stop("inside [] or {}, quote text that holds a ? or starts with a colon", None)
        }
        ScalarStyle::Plain { .. }
            if in_flow && [":,", ":]", ":}"].iter().any(|end| after.starts_with(end)) =>
        {
            let with_colon = format!("'{}:'", source.replace('\'', "''"));
            stop("a space must follow the colon", Some((range.start..range.end + 1, with_colon)))
        }
        ScalarStyle::Plain { .. } => Ok(Style::Plain),
        ScalarStyle::DoubleQuoted { .. }
            if escapes(source).any(|(_, escape)| is_json_only(escape)) =>
        {
            stop("\\/ and surrogate pairs are escapes of JSON only; use jsondecode", None)
        }
        ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Ok(Style::Block),
        _ => Ok(Style::Quoted),
    }
}

fn syntax_error(text: &str, error: &ScanError, in_flow: bool) -> Stop {
    let at = error.marker().byte_offset().filter(|&at| text.is_char_boundary(at)).unwrap_or(0);
    let respelling = match error.kind() {
        ErrorKind::CommentNotSeparated if text[at..].starts_with('#') => Some((at..at, " ".into())),
        ErrorKind::PlainScalarStartsWithDashFlowIndicator if text[at..].starts_with('-') => {
            Some((at..at + 1, "'-'".into()))
        }
        ErrorKind::UnknownQuotedScalarEscape => escapes(&text[at..])
            .find(|(_, escape)| escape.starts_with('\''))
            .map(|(slash, _)| (at + slash..at + slash + 1, String::new())),
        ErrorKind::TabInBlockIndentation | ErrorKind::TabNotAllowed if in_flow => {
            let line = text[..at].rfind('\n').map_or(0, |end| end + 1);
            let indent = line..text.len() - text[line..].trim_start_matches([' ', '\t']).len();
            text[indent.clone()].contains('\t').then(|| (indent, " ".into()))
        }
        _ => None,
    };
    Stop {
        error: invalid(error.marker().line(), "its syntax is wrong").showing(error.info()),
        respelling,
    }
}

//! Builds a value from YAML. This is the only module that knows the parser.

use std::fmt::Display;

use granit_parser::{Event, Parser, ScalarStyle, Span, Tag};
use orogen_value::limits::MAX_DEPTH;
use orogen_value::{Str, Type, Value};
use rustc_hash::FxHashMap;

use super::scalar::{Style, resolve};
use crate::CallError;
use crate::error::Outcome;
use crate::limits::MAX_GENERATED_ELEMENTS;

pub(super) const UNSUPPORTED_TAG: &str =
    "a value has a tag other than the standard ones, such as !!str";

type Step = Result<(), &'static str>;

/// A collection whose end has not been read yet.
enum Open {
    Sequence(Vec<Value>),
    Mapping {
        entries: Vec<(Str, Value)>,
        key: Option<Str>,
    },
}

#[derive(Default)]
struct Builder {
    /// Each with the id of its anchor, or zero.
    open: Vec<(Open, usize)>,
    anchors: FxHashMap<usize, Value>,
    /// How many values aliases stand for, which can be exponential in the text.
    aliased: usize,
    root: Option<Value>,
}

pub(crate) fn decode(text: &str) -> Outcome {
    if let Some(at) = text.find(|c| !super::is_allowed(c)) {
        return Err(invalid(
            text[..at].split('\n').count(),
            "it has a control character",
        ));
    }
    let text = text
        .strip_prefix('\u{feff}')
        .unwrap_or(text)
        .replace('\u{85}', "\n");
    let options = granit_parser::options! {
        bom_inside_document_as_content: true,
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    let mut builder = Builder::default();
    for event in Parser::new_from_str_with_options(&text, options) {
        let (event, span): (_, Span) = event.map_err(|error| {
            invalid(error.marker().line(), "its syntax is wrong").showing(error.info())
        })?;
        builder
            .take(event)
            .map_err(|why| invalid(span.start.line(), why))?;
    }
    builder.root.ok_or_else(|| {
        CallError::at(
            0,
            "the YAML holds no document; write null or {} for an empty one",
        )
    })
}

fn invalid(line: usize, why: impl Display) -> CallError {
    CallError::at(0, format!("the YAML cannot be read at line {line}: {why}"))
}

fn standard_name(tag: Option<&Tag>) -> Result<Option<String>, &'static str> {
    tag.map(|tag| {
        tag.suffix_in_namespace("tag:yaml.org,2002:")
            .map(String::from)
            .ok_or(UNSUPPORTED_TAG)
    })
    .transpose()
}

impl Builder {
    fn take(&mut self, event: Event) -> Step {
        match event {
            Event::DocumentStart { .. } if self.root.is_some() => {
                Err("a second document starts; split the text at each --- first")
            }
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let style = match style {
                    ScalarStyle::Plain { implicit: true, .. } => {
                        return self.scalar("", Style::Plain, tag.as_deref(), anchor_id);
                    }
                    ScalarStyle::Plain { .. } => Style::Plain,
                    ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Style::Block,
                    _ => Style::Quoted,
                };
                self.scalar(&value, style, tag.as_deref(), anchor_id)
            }
            Event::SequenceStart { anchor_id, tag, .. } => {
                self.start(Open::Sequence(Vec::new()), "seq", tag.as_deref(), anchor_id)
            }
            Event::MappingStart { anchor_id, tag, .. } => self.start(
                Open::Mapping {
                    entries: Vec::new(),
                    key: None,
                },
                "map",
                tag.as_deref(),
                anchor_id,
            ),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some((Open::Sequence(items), anchor)) => self.add(Value::tuple(items), anchor),
                Some((Open::Mapping { entries, .. }, anchor)) => {
                    self.add(Value::object(entries), anchor)
                }
                None => Ok(()),
            },
            Event::Alias { anchor_id, .. } => self.alias(anchor_id),
            _ => Ok(()),
        }
    }

    fn check_not_key(&self) -> Step {
        match self.open.last() {
            Some((Open::Mapping { key: None, .. }, _)) => {
                Err("a key must be a scalar, written in place")
            }
            _ => Ok(()),
        }
    }

    fn scalar(&mut self, text: &str, style: Style, tag: Option<&Tag>, anchor: usize) -> Step {
        let value = resolve(text, style, standard_name(tag)?.as_deref())?;
        let Some((
            Open::Mapping {
                key: key @ None, ..
            },
            _,
        )) = self.open.last_mut()
        else {
            return self.add(value, anchor);
        };
        let name = value
            .convert(&Type::String)
            .ok()
            .and_then(|name| name.as_string().cloned());
        *key = Some(name.ok_or("a key is null; quote it if it is meant as text")?);
        Ok(())
    }

    fn start(&mut self, collection: Open, own_tag: &str, tag: Option<&Tag>, anchor: usize) -> Step {
        self.check_not_key()?;
        if standard_name(tag)?.is_some_and(|name| name != own_tag) {
            return Err(UNSUPPORTED_TAG);
        }
        self.open.push((collection, anchor));
        Ok(())
    }

    fn alias(&mut self, anchor: usize) -> Step {
        self.check_not_key()?;
        let value = self
            .anchors
            .get(&anchor)
            .ok_or("an alias refers to a key, or to a value that it is part of")?;
        self.aliased += value.weight();
        if self.aliased > MAX_GENERATED_ELEMENTS || value.depth() + self.open.len() > MAX_DEPTH {
            return Err("its aliases expand to too large a value");
        }
        self.add(value.clone(), 0)
    }

    fn add(&mut self, value: Value, anchor: usize) -> Step {
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        match self.open.last_mut() {
            None => self.root = Some(value),
            Some((Open::Sequence(items), _)) => items.push(value),
            Some((Open::Mapping { entries, key }, _)) => match key.take().unwrap_or_default() {
                key if key == "<<" => merge(entries, &value)?,
                key => entries.push((key, value)),
            },
        }
        Ok(())
    }
}

/// As in the references, merged entries replace those written before the `<<`. Of a list of
/// mappings, YAML lets the earlier win.
fn merge(entries: &mut Vec<(Str, Value)>, merged: &Value) -> Step {
    for mapping in merged
        .as_slice()
        .unwrap_or(std::slice::from_ref(merged))
        .iter()
        .rev()
    {
        let own = mapping
            .as_entries()
            .ok_or("<< takes a mapping or a list of mappings")?;
        entries.extend(own.iter().map(|(key, value)| (key.clone(), value.clone())));
    }
    Ok(())
}

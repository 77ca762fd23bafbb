//! Builds a value from YAML events.

use orogen_value::limits::MAX_DEPTH;
use orogen_value::{Str, Type, Value};
use orogen_yaml::events::{self, Event, EventKind};
use orogen_yaml::{Dialect, Style};
use rustc_hash::FxHashMap;

use super::scalar::{UNSUPPORTED_TAG, resolve};
use crate::CallError;
use crate::error::Outcome;
use crate::limits::MAX_GENERATED_ELEMENTS;

type Step = Result<(), &'static str>;

const NOT_A_KEY: &str = "a key must be a scalar, written in place";

/// A collection whose end has not been read yet.
enum Open {
    Sequence(Vec<Value>),
    Mapping { entries: Vec<(Str, Value)>, key: Option<Key> },
}

/// A key whose value has not been read yet.
enum Key {
    Name(Str),
    /// `<<` without a tag.
    Merge,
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

fn invalid(line: usize, why: &str) -> CallError {
    CallError::at(0, format!("the YAML cannot be read at line {line}: {why}"))
}

pub(crate) fn decode(text: &str) -> Outcome {
    let mut builder = Builder::default();
    let events = events::parse(text, Dialect::Go).map_err(|error| match error.syntax {
        Some(syntax) => invalid(error.line, error.why).showing(syntax.message),
        None => invalid(error.line, error.why),
    })?;
    for event in events {
        builder.take(&event).map_err(|why| invalid(event.line, why))?;
    }
    builder.root.ok_or_else(|| {
        CallError::at(0, "the YAML holds no document; write null or {} for an empty one")
    })
}

impl Builder {
    fn take(&mut self, event: &Event) -> Step {
        let (tag, anchor) = (event.tag.as_deref(), event.anchor);
        match &event.kind {
            EventKind::Scalar(text, style) => self.scalar(text, *style, tag, anchor),
            EventKind::SequenceStart => self.start(Open::Sequence(Vec::new()), "seq", tag, anchor),
            EventKind::MappingStart => {
                self.start(Open::Mapping { entries: Vec::new(), key: None }, "map", tag, anchor)
            }
            EventKind::End => match self.open.pop() {
                Some((Open::Sequence(items), anchor)) => self.add(Value::tuple(items), anchor),
                Some((Open::Mapping { entries, .. }, anchor)) => {
                    self.add(Value::object(entries), anchor)
                }
                None => Ok(()),
            },
            EventKind::Alias => self.alias(anchor),
        }
    }

    fn check_not_key(&self) -> Step {
        match self.open.last() {
            Some((Open::Mapping { key: None, .. }, _)) => Err(NOT_A_KEY),
            _ => Ok(()),
        }
    }

    fn scalar(&mut self, text: &str, style: Style, tag: Option<&str>, anchor: usize) -> Step {
        let value = resolve(text, style, tag)?;
        let Some((Open::Mapping { key: key @ None, .. }, _)) = self.open.last_mut() else {
            return self.add(value, anchor);
        };
        let name = value.convert(&Type::String).ok().and_then(|name| name.as_string().cloned());
        let name = name.ok_or("a key is null; quote it if it is meant as text")?;
        *key = Some(if name == "<<" && tag.is_none() { Key::Merge } else { Key::Name(name) });
        Ok(())
    }

    fn start(&mut self, collection: Open, own_tag: &str, tag: Option<&str>, anchor: usize) -> Step {
        self.check_not_key()?;
        if tag.is_some_and(|name| name != own_tag) {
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
            Some((Open::Mapping { entries, key }, _)) => match key.take() {
                Some(Key::Name(name)) => entries.push((name, value)),
                Some(Key::Merge) => merge(entries, &value)?,
                None => return Err(NOT_A_KEY),
            },
        }
        Ok(())
    }
}

/// As in Terraform and OpenTofu, merged entries replace those written before the `<<`. Of a list of
/// mappings, YAML lets the earlier win.
fn merge(entries: &mut Vec<(Str, Value)>, merged: &Value) -> Step {
    for mapping in merged.as_slice().unwrap_or(std::slice::from_ref(merged)).iter().rev() {
        let own = mapping.as_entries().ok_or("<< takes a mapping or a list of mappings")?;
        entries.extend(own.iter().map(|(key, value)| (key.clone(), value.clone())));
    }
    Ok(())
}

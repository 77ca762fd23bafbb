//! What a document, a collection or a text gains and loses, where naming its attribute would say too little.

use std::collections::BTreeSet;

use orogen_syntax::{FileId, is_identifier};
use orogen_value::text::quote;
use orogen_value::{Path, PathStep, Value, View, json};
use orogen_yaml::{Dialect, Meaning, Node};
use rustc_hash::FxHashMap;

use crate::difference::{Difference, is_blank};

/// A longer line is cut, and says so.
const MAX_WIDTH: usize = 400;
/// After a longer value, the new one gets a line of its own.
const MAX_BESIDE: usize = 60;
/// How many documents deep a document in a string of another is opened.
const MAX_NESTING: usize = 3;

/// One thing that is gained, lost or changed.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DeltaLine {
    /// `+`, `-` or `~`
    pub sign: char,
    pub text: String,
}

/// Returns nothing if the summary's own line says enough, or if any part of either side is secret.
pub(crate) fn delta(difference: &Difference) -> Vec<DeltaLine> {
    let Difference { path, before, after } = difference;
    let mut delta = Delta::default();
    if !(before.contains_marks()
        || after.contains_marks()
        || after.is_unknown()
        || difference.shown().is_some())
    {
        delta.compare(before, after, path, 0);
    }
    delta.0
}

#[derive(Default)]
struct Delta(Vec<DeltaLine>);

impl Delta {
    fn add(&mut self, sign: char, path: &Path, what: &str) {
        let mut text = format!("{path}: {what}");
        if let Some((end, _)) = text.char_indices().nth(MAX_WIDTH) {
            text.replace_range(end.., "... (the diff has the rest)");
        }
        self.0.push(DeltaLine { sign, text });
    }

    /// `documents` counts the strings that have been opened on the way here.
    fn compare(&mut self, before: &Value, after: &Value, path: &Path, documents: usize) {
        if before == after || is_blank(before) && is_blank(after) && documents == 0 {
            return;
        }
        if let [Some(old), Some(new)] =
            [before, after].map(|it| document(it).filter(|_| documents < MAX_NESTING))
        {
            let told = self.0.len();
            self.compare(&old, &new, path, documents + 1);
            // Where only the text differs, as in a comment, that is shown.
            if self.0.len() > told {
                return;
            }
        }
        match (before.as_entries(), after.as_entries()) {
            _ if after.is_unknown() => self.add('~', path, &brief(after)),
            (Some(old), Some(new)) => {
                let (null, is_map) = (Value::NULL, matches!(after.view(), View::Map(_)));
                for name in BTreeSet::from_iter(old.keys().iter().chain(new.keys())) {
                    let step = match is_identifier(name) && !is_map {
                        true => PathStep::Attr(name.clone()),
                        false => PathStep::Key(name.clone().into()),
                    };
                    let [old, new] = [before, after].map(|it| it.get(name).unwrap_or(&null));
                    self.compare(old, new, &path.join(step), documents);
                }
            }
            _ if before.as_slice().is_some() || after.as_slice().is_some() => {
                self.elements(before, after, path, documents)
            }
            _ if has_lines(before) || has_lines(after) => self.lines(before, after, path),
            _ if before.is_null() => self.add('+', path, &brief(after)),
            _ if after.is_null() => self.add('-', path, &brief(before)),
            _ => match [before, after].map(brief) {
                [old, new] if old.len() > MAX_BESIDE => {
                    self.add('-', path, &old);
                    self.add('+', path, &new);
                }
                [old, new] => self.add('~', path, &format!("{old} -> {new}")),
            },
        }
    }

    fn elements(&mut self, before: &Value, after: &Value, path: &Path, documents: usize) {
        // A policy writes a list of one as that one.
        let [old, new] = [before, after].map(|it| match it.as_slice() {
            Some(items) => items,
            None if it.is_null() => &[],
            None => std::slice::from_ref(it),
        });
        let [old_texts, new_texts] = [old, new]
            .map(|items| Vec::from_iter(items.iter().map(|it| likeness(it, documents > 0))));
        let (lost, gained) = (unmatched(&old_texts, &new_texts), unmatched(&new_texts, &old_texts));
        let is_set = [before, after].iter().any(|it| matches!(it.view(), View::Set(_)));
        let has_parts =
            |it: &Value| it.as_entries().is_some() || has_lines(it) || document(it).is_some();
        // The members of a set are told whole, since nothing else says which of them is meant.
        if !is_set
            && lost == gained
            && lost.iter().all(|&at| has_parts(&old[at]) && has_parts(&new[at]))
        {
            lost.iter().for_each(|&at| {
                self.compare(&old[at], &new[at], &path.key(Value::number(at)), documents)
            });
        } else {
            lost.iter().for_each(|&at| self.add('-', path, &brief(&old[at])));
            gained.iter().for_each(|&at| self.add('+', path, &brief(&new[at])));
        }
        if lost.is_empty() && gained.is_empty() && !is_set && old_texts != new_texts {
            self.add('~', path, "the order changes");
        }
    }

    fn lines(&mut self, before: &Value, after: &Value, path: &Path) {
        let [old, new] = [before, after].map(|it| match it.as_str() {
            Some(text) => Vec::from_iter(text.lines().map(quote)),
            None => Vec::from_iter((!it.is_null()).then(|| brief(it))),
        });
        let (lost, gained) = (unmatched(&old, &new), unmatched(&new, &old));
        lost.iter().for_each(|&at| self.add('-', path, &old[at]));
        gained.iter().for_each(|&at| self.add('+', path, &new[at]));
        if lost.is_empty() && gained.is_empty() {
            self.add('~', path, "the order or the ends of its lines change");
        }
    }
}

fn has_lines(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim_end().contains('\n'))
}

/// The positions in `own` of what `other` has fewer of.
fn unmatched(own: &[String], other: &[String]) -> Vec<usize> {
    let mut left = FxHashMap::<_, usize>::default();
    other.iter().for_each(|text| *left.entry(text).or_default() += 1);
    let is_unmatched =
        |at: &usize| left.get_mut(&own[*at]).filter(|it| **it > 0).map(|it| *it -= 1).is_none();
    (0..own.len()).filter(is_unmatched).collect()
}

/// A value on one line, without the attributes that are not set.
fn brief(value: &Value) -> String {
    // An empty object or tuple comes from a document, where it can mean "all".
    one_line(value, &|it| !is_blank(it) || matches!(it.view(), View::Object(_) | View::Tuple(_)))
}

/// A text that is the same for two elements that mean the same. Outside a document, older providers store
/// an empty value, `false` or 0 where the plan has null.
fn likeness(value: &Value, is_in_document: bool) -> String {
    let is_zero = |it: &Value| {
        it.as_bool() == Some(false) || it.as_number().is_some_and(|it| it.to_u64() == Some(0))
    };
    one_line(value, &|it| is_in_document || !is_blank(it) && !is_zero(it))
}

fn one_line(value: &Value, is_shown: &dyn Fn(&Value) -> bool) -> String {
    match value.view() {
        View::Null => "null".into(),
        View::Unknown => "(known after apply)".into(),
        View::Bool(_) | View::Number(_) | View::String(_) => format!("{value:?}"),
        View::List(items) | View::Set(items) | View::Tuple(items) => {
            format!(
                "[{}]",
                Vec::from_iter(items.iter().map(|it| one_line(it, is_shown))).join(", ")
            )
        }
        View::Map(entries) | View::Object(entries) => {
            let is_map = matches!(value.view(), View::Map(_));
            let shown =
                entries.iter().filter(|(_, it)| is_map || is_shown(it)).map(|(name, it)| {
                    let name = if is_identifier(name) { name.to_string() } else { quote(name) };
                    format!(" {name} = {}", one_line(it, is_shown))
                });
            format!("{{{} }}", Vec::from_iter(shown).join(","))
        }
    }
}

/// The object or list that a string holds as JSON, or as YAML of several lines.
fn document(value: &Value) -> Option<Value> {
    let text = value.as_str()?;
    let from_json = || json::decode_plain(text).ok();
    let from_yaml =
        || orogen_yaml::parse(FileId::default(), text, Dialect::Go).ok().map(|it| plain(&it));
    let parsed = match text.trim_start().starts_with(['{', '[']) {
        true => from_json(),
        false if has_lines(value) && !text.starts_with("#!") => from_yaml(),
        false => None,
    };
    parsed.filter(|it| it.as_entries().is_some() || it.as_slice().is_some())
}

fn plain(node: &Node) -> Value {
    match &node.value {
        orogen_yaml::Value::Sequence(items) => Value::tuple(items.iter().map(plain)),
        orogen_yaml::Value::Mapping(mapping) => {
            Value::object(mapping.entries.iter().map(|it| (it.name(), plain(&it.value))))
        }
        orogen_yaml::Value::Scalar(scalar) => match scalar.meaning {
            Meaning::Null => Value::NULL,
            // Any other spelling stays as it is written, since readers of YAML disagree on what it means.
            Meaning::Bool(_) | Meaning::Int(_) | Meaning::Float(_)
                if let Ok(it) = json::decode_plain(&scalar.text) =>
            {
                it
            }
            _ => scalar.text.as_str().into(),
        },
    }
}

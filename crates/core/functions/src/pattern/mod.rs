//! Regular expressions in RE2 syntax, compiled once and kept.

mod class;
mod translate;

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Captures, Regex, RegexBuilder};
use rustc_hash::FxHashMap;

const CACHED_PATTERNS: usize = 256;
const MAX_COMPILED_BYTES: usize = 64 << 20;

/// A compiled regular expression of the language.
pub(crate) struct Pattern {
    pub regex: Regex,
    /// One entry for each capture group. Names may repeat or start with a digit, which the
    /// `regex` crate would refuse, so it never sees them.
    pub group_names: Vec<Option<String>>,
}

thread_local! {
    static CACHE: RefCell<FxHashMap<Box<str>, Rc<Pattern>>> = RefCell::default();
}

impl Pattern {
    /// The error says what is wrong without quoting the pattern.
    pub fn get(source: &str) -> Result<Rc<Self>, &'static str> {
        CACHE.with_borrow_mut(|cache| {
            if let Some(known) = cache.get(source) {
                return Ok(Rc::clone(known));
            }
            let (translated, group_names) = translate::translate(source)?;
            let regex = RegexBuilder::new(&translated)
                .size_limit(MAX_COMPILED_BYTES)
                .build()
                .map_err(|_| "it is too large or too deeply nested")?;
            if cache.len() >= CACHED_PATTERNS {
                cache.clear();
            }
            let pattern = Rc::new(Self { regex, group_names });
            cache.insert(source.into(), Rc::clone(&pattern));
            Ok(pattern)
        })
    }

    /// The pieces of `template` with `$1`, `$name`, `${name}` and `$$` filled in.
    pub fn expand<'a>(
        &'a self,
        mut template: &'a str,
        found: &'a Captures<'a>,
    ) -> impl Iterator<Item = &'a str> {
        std::iter::from_fn(move || {
            let (piece, rest) = match template.find('$') {
                None if template.is_empty() => return None,
                None => (template, ""),
                Some(0) => match group_reference(&template[1..]) {
                    Some((name, rest)) => (self.group(name, found), rest),
                    None => ("$", template.strip_prefix("$$").unwrap_or(&template[1..])),
                },
                Some(dollar) => template.split_at(dollar),
            };
            template = rest;
            Some(piece)
        })
    }

    fn group<'a>(&self, name: &str, found: &Captures<'a>) -> &'a str {
        let matched = match name.parse() {
            Ok(number) if name == "0" || !name.starts_with('0') => found.get(number),
            _ => (self.group_names.iter().zip(1..))
                .filter(|(group, _)| group.as_deref() == Some(name))
                .find_map(|(_, number)| found.get(number)),
        };
        matched.map_or("", |matched| matched.as_str())
    }
}

/// Splits what follows a `$` into a group's name and the rest.
fn group_reference(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let text = braced.unwrap_or(text);
    let end =
        text.find(|c| !crate::unicode::is_letter_or_digit(c) && c != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

//! Functions of strings and regular expressions.

use std::rc::Rc;

use fancy_regex::{Captures, Regex};

use super::eval::Call;
use super::format;
use super::value::{Item, NULL};
use crate::data::{Data, MAX_SIZE, Outcome};
use crate::error::Error;
use crate::pattern::{self, TOO_COSTLY};

pub(super) fn to_text(item: &Item) -> Outcome<String> {
    Ok(match item.to_data()? {
        data @ (Data::Null | Data::Bool(_)) => data.to_json(),
        data => data.to_python(),
    })
}

pub(super) fn join(items: &[Item], separator: &str) -> Outcome<Item> {
    if items.len().saturating_mul(separator.len()) > MAX_SIZE {
        return Err(Error::TooLarge);
    }
    Ok(items.iter().map(to_text).collect::<Outcome<Vec<_>>>()?.join(separator).into())
}

pub(super) fn matches(text: &Item, pattern: &Item) -> Outcome<bool> {
    let regex = match pattern {
        Item::Regex(regex) => regex.clone(),
        _ => pattern::compile(&pattern.text()?)?.into(),
    };
    regex.is_match(&text.text()?).map_err(|_| TOO_COSTLY.into())
}

/// A negative number, or with `zero_is_all` also zero, means no limit.
fn limit(count: i128, zero_is_all: bool) -> usize {
    usize::try_from(count).ok().filter(|it| *it > 0 || !zero_is_all).unwrap_or(usize::MAX - 1)
}

pub(super) fn of_text(call: &Call<'_>, text: &str) -> Outcome<Option<Item>> {
    let texts = || call.rest(1)?.iter().map(Item::text).collect::<Outcome<Vec<_>>>();
    let trimmed = || -> Outcome<(usize, usize)> {
        let place = if call.name == "isEmpty" { 2 } else { 1 };
        let chars = call.optional_text(place, "chars")?;
        let is_cut = |c: char| chars.as_ref().map_or(c.is_whitespace(), |chars| chars.contains(c));
        let start = text.len() - text.trim_start_matches(is_cut).len();
        Ok((start, text.trim_end_matches(is_cut).len()))
    };
    let core = || trimmed().map(|(start, end)| &text[start..end.max(start)]);
    if matches!(call.name, "split" | "replace" | "replaceBy")
        && let Some(Item::Regex(regex)) = call.optional(1, "regexp")?
    {
        return rewrite(call, &regex, text);
    }
    Ok(Some(match call.name {
        "len" => Item::count(text.chars().count()),
        "toUpper" => text.to_uppercase().into(),
        "toLower" => text.to_lowercase().into(),
        "toCharArray" => Item::list(text.chars().map(|c| c.to_string().into())),
        "concat" => format!("{text}{}", texts()?.concat()).into(),
        "format" => format::fill(call, text)?.into(),
        "join" => join(&call.required(1, "sequence")?.items()?, text)?,
        "startsWith" => texts()?.iter().any(|it| text.starts_with(&**it)).into(),
        "endsWith" => texts()?.iter().any(|it| text.ends_with(&**it)).into(),
        "trim" => core()?.into(),
        "trimLeft" => text[trimmed()?.0..].into(),
        "trimRight" => text[..trimmed()?.1].into(),
        "norm" => Some(core()?).filter(|it| !it.is_empty()).map_or(NULL, Item::from),
        "isEmpty" if call.switch_or(1, "trimSpaces", true)? => core()?.is_empty().into(),
        "isEmpty" => text.is_empty().into(),
        "split" | "rightSplit" => split(call, text)?,
        "replace" => replace(call, text)?,
        "substring" => window(call, text, 1)?.1.into(),
        "indexOf" | "lastIndexOf" => {
            let (part, (start, window)) =
                (call.required(1, "sub")?.text()?, window(call, text, 2)?);
            let found =
                if call.name == "indexOf" { window.find(&*part) } else { window.rfind(&*part) };
            found.map_or((-1).into(), |at| Item::count(start + window[..at].chars().count()))
        }
        "matches" => matches(call.first()?, &call.required(1, "regexp")?)?.into(),
        "escapeRegex" => {
            let is_special = |c: char| "()[]{}?*+-|^$\\.&~# \t\n\r".contains(c);
            let escaped = |c| is_special(c).then_some('\\').into_iter().chain([c]);
            text.chars().flat_map(escaped).collect::<String>().into()
        }
        "regex" => {
            let mut flags = String::new();
            for (place, name, flag) in
                [(1, "ignoreCase", "(?i)"), (2, "multiLine", "(?m)"), (3, "dotAll", "(?s)")]
            {
                flags += if call.switch_or(place, name, false)? { flag } else { "" };
            }
            Item::Regex(Rc::new(pattern::compile(&(flags + text))?))
        }
        _ => return Ok(None),
    }))
}

/// The part that a start and a length describe, and where it starts.
fn window(call: &Call<'_>, text: &str, place: usize) -> Outcome<(usize, String)> {
    let start = call.integer_or(place, "start", 0)?;
    let start = if start < 0 { (start + text.chars().count() as i128).max(0) } else { start };
    let (start, length) =
        (limit(start, false), limit(call.integer_or(place + 1, "length", -1)?, false));
    Ok((start, text.chars().skip(start).take(length).collect()))
}

fn split(call: &Call<'_>, text: &str) -> Outcome<Item> {
    let most = limit(call.integer_or(2, "maxSplits", -1)?, false).saturating_add(1);
    let from_right = call.name == "rightSplit";
    let mut parts = Vec::new();
    match call.optional_text(1, "separator")? {
        Some(separator) if separator.is_empty() => {
            return Err(Error::operand("the separator is empty"));
        }
        Some(separator) if from_right => parts.extend(text.rsplitn(most, &*separator)),
        Some(separator) => parts.extend(text.splitn(most, &*separator)),
        None => {
            let mut rest = if from_right { text.trim_end() } else { text.trim_start() };
            while !rest.is_empty() {
                let cut = match from_right {
                    true => rest.rsplit_once(char::is_whitespace).map(|(a, b)| (b, a.trim_end())),
                    false => rest.split_once(char::is_whitespace).map(|(a, b)| (a, b.trim_start())),
                };
                let (part, left) = cut.filter(|_| parts.len() + 1 < most).unwrap_or((rest, ""));
                parts.push(part);
                rest = left;
            }
        }
    }
    if from_right {
        parts.reverse();
    }
    Ok(Item::list(parts.into_iter().map(Item::from)))
}

fn replace(call: &Call<'_>, text: &str) -> Outcome<Item> {
    let (pairs, count) = match call.required(1, "old")? {
        Item::Dict(pairs) => (pairs.to_vec(), call.integer_or(2, "count", -1)?),
        old => (
            vec![(old, call.required(2, "new")?.text()?.as_str().into())],
            call.integer_or(3, "count", -1)?,
        ),
    };
    let mut text = text.to_owned();
    for (old, new) in pairs {
        let (old, new) = (to_text(&old)?, to_text(&new)?);
        if text.len() + text.matches(&old).count().saturating_mul(new.len()) > MAX_SIZE {
            return Err(Error::TooLarge);
        }
        text = text.replacen(&old, &new, limit(count, false));
    }
    Ok(text.into())
}

pub(super) fn of_regex(call: &Call<'_>, regex: &Regex) -> Outcome<Option<Item>> {
    let text = call.required(1, "string")?;
    let select = |found: &Captures<'_>| match call.node(2, "selector") {
        Some(_) => call.lambda(2, "selector")(&groups(found, &text.text()?)),
        None => Ok(found[0].into()),
    };
    Ok(Some(match call.name {
        "matches" => matches(&text, call.first()?)?.into(),
        "search" => find_all(regex, &text.text()?, 1)?.first().map_or(Ok(NULL), select)?,
        "searchAll" => find_all(regex, &text.text()?, usize::MAX)?
            .iter()
            .map(select)
            .collect::<Outcome<_>>()?,
        _ => return rewrite(call, regex, &text.text()?),
    }))
}

fn find_all<'t>(regex: &Regex, text: &'t str, most: usize) -> Outcome<Vec<Captures<'t>>> {
    regex.captures_iter(text).take(most).collect::<Result<_, _>>().map_err(|_| TOO_COSTLY.into())
}

fn text_of(group: Option<fancy_regex::Match<'_>>) -> Item {
    group.map_or(NULL, |it| it.as_str().into())
}

/// The whole match and then each group, as a selector sees them.
fn groups(found: &Captures<'_>, text: &str) -> Vec<Item> {
    let describe = |group: Option<fancy_regex::Match<'_>>| {
        let place = |at: Option<usize>| {
            at.map_or((-1).into(), |at| Item::count(text[..at].chars().count()))
        };
        Item::dict([
            ("value".into(), text_of(group)),
            ("start".into(), place(group.map(|it| it.start()))),
            ("end".into(), place(group.map(|it| it.end()))),
        ])
    };
    found.iter().map(describe).collect()
}

/// Runs `split`, `replace` or `replaceBy`, which take the text and the pattern in either order.
fn rewrite(call: &Call<'_>, regex: &Regex, text: &str) -> Outcome<Option<Item>> {
    let most = match call.name {
        "split" => call.integer_or(2, "maxSplit", 0)?,
        "replace" | "replaceBy" => call.integer_or(3, "count", 0)?,
        _ => return Ok(None),
    };
    let (mut parts, mut end, mut size) = (Vec::new(), 0, 0);
    for found in find_all(regex, text, limit(most, true))? {
        let whole = found.get(0).map_or(end..end, |it| it.range());
        parts.push(text[end..whole.start].into());
        end = whole.end;
        let new = match call.name {
            "split" => {
                parts.extend(found.iter().skip(1).map(text_of));
                continue;
            }
            "replace" => expand(&call.required(2, "repl")?.text()?, &found),
            _ => call.lambda(2, "repl")(&groups(&found, text))?.text()?.to_string(),
        };
        size += new.len();
        if size > MAX_SIZE {
            return Err(Error::TooLarge);
        }
        parts.push(new.into());
    }
    parts.push(text[end..].into());
    if call.name == "split" { Ok(Some(Item::list(parts))) } else { join(&parts, "").map(Some) }
}

/// Fills in `\1` and `\g<name>`.
fn expand(template: &str, found: &Captures<'_>) -> String {
    let template = template.replace(r"\n", "\n").replace(r"\t", "\t");
    fancy_regex::Expander::python().expansion(&template, found)
}

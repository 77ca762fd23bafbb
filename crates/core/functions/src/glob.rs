//! Finds the paths that match a pattern with `*`, `**`, `?`, `[a-z]` and `{a,b}`.
//!
//! Names that start with a dot are not special, links are followed, and a folder that cannot be
//! listed counts as empty. On Windows a backslash separates folders, so it escapes nothing.

use std::collections::BTreeSet;
use std::path::Path;

use orogen_addr::{PathStyle, clean_file_path};

use crate::host::{FileKind, Host};
use crate::limits::{MAX_GLOB_ALTERNATIVES, MAX_GLOB_ENTRIES};
use crate::paths;

type Outcome<T> = Result<T, &'static str>;

enum Piece {
    Star,
    One { negated: bool, ranges: Vec<(char, char)> },
}

enum Segment {
    Name(String),
    Wildcard(Vec<Piece>),
    AnyFolders,
}

/// `pattern` is a clean path. Folders may be among the results.
pub(crate) fn find(host: &dyn Host, pattern: &str) -> Outcome<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    let mut entries_seen = 0;
    for pattern in expand_braces(pattern)? {
        if pattern.ends_with('/') {
            continue;
        }
        let (volume, pattern) = PathStyle::NATIVE.split_volume(&pattern);
        let names = pattern.split('/').filter(|name| !name.is_empty());
        let mut segments = names.map(segment).collect::<Outcome<Vec<_>>>()?;
        if let Some(Segment::AnyFolders) = segments.last() {
            segments.push(Segment::Wildcard(vec![Piece::Star]));
        }
        let root = if pattern.starts_with('/') { "/" } else { "" };
        let mut to_visit = vec![(format!("{volume}{root}"), 0)];
        while let Some((path, depth)) = to_visit.pop() {
            let mut entries = || {
                let names = host.list(Path::new(&clean_file_path(&path))).unwrap_or_default();
                entries_seen += names.len();
                (entries_seen <= MAX_GLOB_ENTRIES)
                    .then_some(names)
                    .ok_or("it reaches too many files; narrow it, and look for a link that loops")
            };
            match segments.get(depth) {
                None => drop(found.insert(path)),
                Some(Segment::Name(name)) => {
                    let path = child(&path, name);
                    if host.file_kind(Path::new(&path)).is_ok() {
                        to_visit.push((path, depth + 1));
                    }
                }
                Some(Segment::Wildcard(pieces)) => {
                    let names = entries()?.into_iter().filter(|name| matches(pieces, name));
                    to_visit.extend(names.map(|name| (child(&path, &name), depth + 1)));
                }
                Some(Segment::AnyFolders) => {
                    let folders =
                        (entries()?.into_iter().map(|name| child(&path, &name))).filter(|path| {
                            matches!(host.file_kind(Path::new(path)), Ok(FileKind::Folder))
                        });
                    to_visit.extend(folders.map(|folder| (folder, depth)));
                    to_visit.push((path, depth + 1));
                }
            }
        }
    }
    Ok(found)
}

fn child(folder: &str, name: &str) -> String {
    paths::join(PathStyle::NATIVE, folder, name)
}

fn expand_braces(pattern: &str) -> Outcome<Vec<String>> {
    let (mut done, mut to_expand) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = to_expand.pop() {
        match &first_alternatives(&pattern)?[..] {
            cuts @ [open, .., close] => {
                let (before, after) = (&pattern[..*open], &pattern[close + 1..]);
                to_expand.extend(
                    cuts.windows(2).map(|at| [before, &pattern[at[0] + 1..at[1]], after].concat()),
                );
            }
            _ => done.push(pattern),
        }
        if done.len() + to_expand.len() > MAX_GLOB_ALTERNATIVES {
            return Err("its `{a,b}` groups make too many combinations");
        }
    }
    Ok(done)
}

/// Where the first `{`, its own commas and its `}` are.
fn first_alternatives(pattern: &str) -> Outcome<Vec<usize>> {
    let (mut cuts, mut depth, mut in_class) = (Vec::new(), 0, false);
    let mut bytes = pattern.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'[' | b']' => in_class = byte == b'[',
            _ if in_class => {}
            b'{' => {
                cuts.extend((depth == 0).then_some(at));
                depth += 1;
            }
            b',' if depth == 1 => cuts.push(at),
            b'}' if depth == 0 => return Err("a `}` has no `{` before it"),
            b'}' if depth == 1 => return Ok([cuts, vec![at]].concat()),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 { Ok(cuts) } else { Err("a `{` is never closed") }
}

fn segment(text: &str) -> Outcome<Segment> {
    if text == "**" {
        return Ok(Segment::AnyFolders);
    }
    let (mut pieces, mut name, mut is_name) = (Vec::new(), String::new(), true);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        is_name &= !matches!(c, '*' | '?' | '[');
        pieces.push(match c {
            '*' => Piece::Star,
            '?' => Piece::One { negated: true, ranges: Vec::new() },
            '[' => class(&mut chars).ok_or("a `[` is never closed, or holds nothing")?,
            _ => {
                let literal =
                    if c == '\\' { chars.next().ok_or("a `\\` escapes nothing")? } else { c };
                // In a name without wildcards, a backslash before an ordinary character stays.
                if c == '\\' && !"*?[]{}".contains(literal) {
                    name.push(c);
                }
                name.push(literal);
                Piece::One { negated: false, ranges: vec![(literal, literal)] }
            }
        });
    }
    Ok(if is_name { Segment::Name(name) } else { Segment::Wildcard(pieces) })
}

fn class(chars: &mut std::iter::Peekable<std::str::Chars<'_>>) -> Option<Piece> {
    let negated = chars.next_if(|c| matches!(c, '^' | '!')).is_some();
    let mut ranges: Vec<(char, char)> = Vec::new();
    let mut may_extend = false;
    loop {
        let c = chars.next()?;
        if c == ']' {
            return (!ranges.is_empty()).then_some(Piece::One { negated, ranges });
        }
        let extends = c == '-' && may_extend && chars.peek() != Some(&']');
        let c = if extends { chars.next()? } else { c };
        let c = if c == '\\' { chars.next()? } else { c };
        let low = if extends { ranges.last()?.0 } else { c };
        ranges.push((low, c));
        may_extend = !extends;
    }
}

/// Only the latest star is ever retried, which keeps this from going exponential.
fn matches(mut pieces: &[Piece], name: &str) -> bool {
    let mut name = name.chars();
    let mut last_star = None;
    loop {
        let mut after = name.clone();
        match (pieces, after.next()) {
            ([], None) => return true,
            ([Piece::Star, rest @ ..], _) => {
                (pieces, last_star) = (rest, Some((rest, name.clone())))
            }
            ([Piece::One { negated, ranges }, rest @ ..], Some(c))
                if ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated =>
            {
                (pieces, name) = (rest, after);
            }
            _ => {
                let Some((rest, unmatched)) = &mut last_star else {
                    return false;
                };
                if unmatched.next().is_none() {
                    return false;
                }
                (pieces, name) = (rest, unmatched.clone());
            }
        }
    }
}

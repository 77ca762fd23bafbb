//! Paths as text. Nothing here looks at a file system.

use std::path::is_separator;

/// Splits off a Windows drive such as `C:`.
fn split_drive(path: &str) -> (&str, &str) {
    let has_drive = cfg!(windows) && path.as_bytes().get(1) == Some(&b':');
    path.split_at(if has_drive { 2 } else { 0 })
}

pub(crate) fn is_absolute(path: &str) -> bool {
    split_drive(path).1.starts_with(is_separator)
}

/// The shortest path with the same meaning if no folder on it is a link, with forward slashes.
pub(crate) fn clean(path: &str) -> String {
    let (drive, path) = split_drive(path);
    let rooted = path.starts_with(is_separator);
    let mut parts = Vec::new();
    for part in path.split(is_separator) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            ".." if rooted => {}
            _ => parts.push(part),
        }
    }
    let start = if rooted {
        "/"
    } else if parts.is_empty() {
        "."
    } else {
        ""
    };
    format!("{drive}{start}{}", parts.join("/"))
}

/// Appends `tail`, even if it is absolute, and cleans the result.
pub(crate) fn join(head: &str, tail: &str) -> String {
    if head.is_empty() { clean(tail) } else { clean(&format!("{head}/{tail}")) }
}

pub(crate) fn base_name(path: &str) -> &str {
    let trimmed = split_drive(path).1.trim_end_matches(is_separator);
    match trimmed.rsplit(is_separator).next() {
        Some("") | None if path.is_empty() => ".",
        Some("") | None => std::path::MAIN_SEPARATOR_STR,
        Some(name) => name,
    }
}

pub(crate) fn parent(path: &str) -> String {
    native(clean(&path[..path.rfind(is_separator).map_or(0, |last| last + 1)]))
}

/// With the platform's own separator.
pub(crate) fn native(path: String) -> String {
    if cfg!(windows) { path.replace('/', "\\") } else { path }
}

/// The way from one clean path to another, both absolute or both relative.
pub(crate) fn relative(from: &str, to: &str) -> String {
    let is_name = |part: &&str| !matches!(*part, "" | ".");
    let mut from = from.split('/').filter(is_name).peekable();
    let mut to = to.split('/').filter(is_name).peekable();
    while from.next_if(|part| to.peek() == Some(part)).is_some() {
        to.next();
    }
    clean(&from.map(|_| "..").chain(to).collect::<Vec<_>>().join("/"))
}

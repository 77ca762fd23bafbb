//! Paths as text. Nothing here looks at a file system.

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/')
}

/// The shortest path with the same meaning if no folder on it is a link.
pub(crate) fn clean(path: &str) -> String {
    let rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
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
    format!("{start}{}", parts.join("/"))
}

/// Appends `tail`, even if it is absolute, and cleans the result.
pub(crate) fn join(head: &str, tail: &str) -> String {
    if head.is_empty() { clean(tail) } else { clean(&format!("{head}/{tail}")) }
}

pub(crate) fn base_name(path: &str) -> &str {
    let trimmed = path.trim_end_matches('/');
    match trimmed.rsplit('/').next() {
        Some("") | None if path.is_empty() => ".",
        Some("") | None => "/",
        Some(name) => name,
    }
}

pub(crate) fn parent(path: &str) -> String {
    clean(&path[..path.rfind('/').map_or(0, |last| last + 1)])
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

//! Paths as text. Nothing here looks at a file system.

use orogen_addr::{PathStyle, clean_path};

/// Appends `tail`, even if it is absolute, and cleans the result.
pub(crate) fn join(style: PathStyle, head: &str, tail: &str) -> String {
    let (head, tail) = (style.with_slashes(head), style.with_slashes(tail));
    style.clean(&match style.split_volume(&head) {
        ("", "") => tail.into_owned(),
        (drive, "") if drive.ends_with(':') => format!("{drive}{tail}"),
        // Two slashes in front would name a server.
        _ => format!("{}/{}", head.trim_end_matches('/'), tail.trim_start_matches('/')),
    })
}

pub(crate) fn base_name(style: PathStyle, path: &str) -> String {
    let slashed = style.with_slashes(path);
    let (_, rest) = style.split_volume(slashed.trim_end_matches('/'));
    match rest.rsplit('/').next() {
        _ if path.is_empty() => ".".into(),
        Some("") | None => style.with_own_separators("/".into()),
        Some(name) => name.into(),
    }
}

/// Like Terraform's and OpenTofu's, the result has the system's own separators.
pub(crate) fn parent(style: PathStyle, path: &str) -> String {
    let path = style.with_slashes(path);
    let (volume, rest) = style.split_volume(&path);
    let folder = style.clean(&rest[..rest.rfind('/').map_or(0, |last| last + 1)]);
    let is_share = folder == "." && volume.starts_with('/');
    style.with_own_separators(if is_share { volume.into() } else { format!("{volume}{folder}") })
}

/// Returns the way from one clean path to another, both absolute or both relative.
pub(crate) fn relative(from: &str, to: &str) -> String {
    let is_name = |part: &&str| !matches!(*part, "" | ".");
    let mut from = from.split('/').filter(is_name).peekable();
    let mut to = to.split('/').filter(is_name).peekable();
    while from.next_if(|part| to.peek() == Some(part)).is_some() {
        to.next();
    }
    clean_path(&from.map(|_| "..").chain(to).collect::<Vec<_>>().join("/"))
}

/// The values are those of Go's `path/filepath`, built for Windows.
#[test]
fn windows_paths_come_apart_as_in_terraform() {
    let style = PathStyle::Windows;
    for (path, folder, name) in [
        ("a/b/c.txt", r"a\b", "c.txt"),
        (r"..\a\", r"..\a", "a"),
        (r"C:\", r"C:\", r"\"),
        (r"c:a\b", "c:a", "b"),
        ("/etc/hosts", r"\etc", "hosts"),
        (r"\\host\share\a", r"\\host\share\", "a"),
        (r"\\host\share", r"\\host\share", r"\"),
        ("", ".", "."),
    ] {
        assert_eq!([parent(style, path), base_name(style, path)], [folder, name], "{path}");
    }
}

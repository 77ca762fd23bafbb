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

/// `here` is the absolute path of the working folder.
pub(crate) fn absolute(style: PathStyle, here: &str, path: &str) -> String {
    let (here, path) = (style.with_slashes(here), style.with_slashes(path));
    let own_volume = style.split_volume(&here).0;
    match style.split_volume(&path) {
        _ if style.is_absolute(&path) => style.clean(&path),
        ("", rest) if rest.starts_with('/') => style.clean(&format!("{own_volume}{rest}")),
        (drive, rest) if drive.is_empty() || drive.eq_ignore_ascii_case(own_volume) => {
            join(style, &here, rest)
        }
        (drive, rest) => style.clean(&format!("{drive}/{rest}")),
    }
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
    for (path, folder, name, whole) in [
        ("a/b/c.txt", r"a\b", "c.txt", "C:/work/a/b/c.txt"),
        (r"..\a\", r"..\a", "a", "C:/a"),
        (r"C:\", r"C:\", r"\", "C:/"),
        (r"c:a\b", "c:a", "b", "C:/work/a/b"),
        ("/etc/hosts", r"\etc", "hosts", "C:/etc/hosts"),
        (r"\\host\share\a", r"\\host\share\", "a", "//host/share/a"),
        (r"\\host\share", r"\\host\share", r"\", "//host/share"),
        ("", ".", ".", "C:/work"),
    ] {
        let got = [parent(style, path), base_name(style, path), absolute(style, r"C:\work", path)];
        assert_eq!(got, [folder, name, whole], "{path}");
    }
}

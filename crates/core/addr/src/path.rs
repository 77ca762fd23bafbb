//! Paths as text, as module sources and the language write them.

use std::borrow::Cow;
use std::path::Path;

/// How a system writes the paths of its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathStyle {
    Unix,
    /// A backslash separates too, and a path may start with a volume: a drive, or a server and its share.
    Windows,
}

impl PathStyle {
    /// The style of the system that this runs on.
    pub const NATIVE: Self = if cfg!(windows) { Self::Windows } else { Self::Unix };

    /// Writes every separator as a slash, which all systems accept.
    pub fn with_slashes(self, path: &str) -> Cow<'_, str> {
        match self {
            Self::Windows if path.contains('\\') => path.replace('\\', "/").into(),
            _ => path.into(),
        }
    }

    /// Writes every slash as the system's own separator.
    pub fn with_own_separators(self, path: String) -> String {
        if self == Self::Windows { path.replace('/', "\\") } else { path }
    }

    /// Splits a path with slashes after its volume, such as `C:` or `//server/share`. That may be empty.
    pub fn split_volume(self, path: &str) -> (&str, &str) {
        path.split_at(match path.as_bytes() {
            _ if self == Self::Unix => 0,
            [_, b':', ..] => 2,
            [b'/', b'/', ..] => path.match_indices('/').nth(3).map_or(path.len(), |(at, _)| at),
            _ => 0,
        })
    }

    /// Tells whether a path means the same from every folder and drive.
    pub fn is_absolute(self, path: &str) -> bool {
        match self.split_volume(&self.with_slashes(path)) {
            ("", rest) => self == Self::Unix && rest.starts_with('/'),
            (volume, rest) => volume.starts_with('/') || rest.starts_with('/'),
        }
    }

    /// As [`clean_path`], for the path of a file. The result has slashes.
    pub fn clean(self, path: &str) -> String {
        match self.split_volume(&self.with_slashes(path)) {
            (share, "") if share.starts_with('/') => share.to_owned(),
            ("", rest) => {
                let cleaned = clean_path(rest);
                // A name that has come to the front must not pass for a drive.
                let seems_drive = self == Self::Windows
                    && cleaned.split('/').next().is_some_and(|first| first.contains(':'))
                    && !rest.starts_with(&cleaned);
                if seems_drive { format!("./{cleaned}") } else { cleaned }
            }
            (volume, rest) => volume.to_owned() + &clean_path(rest),
        }
    }
}

/// Cleans the path of a file on this system, and writes it with slashes, as Terraform and OpenTofu give `path.module`.
pub fn clean_file_path(path: impl AsRef<Path>) -> String {
    PathStyle::NATIVE.clean(&path.as_ref().to_string_lossy())
}

/// Returns the shortest path with the same meaning if no folder on it is a link. Never empty.
///
/// Only a slash separates, as in a URL or the name of an object in a bucket.
pub fn clean_path(path: &str) -> String {
    let is_rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.pop_if(|last| *last != "..").is_some() || is_rooted => {}
            _ => parts.push(part),
        }
    }
    match (is_rooted, parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => parts.join("/"),
    }
}

#[test]
fn only_what_can_be_worked_out_goes() {
    let cleaned = ["", "a/..", "./a//b/", "../../a/../b", "/../a", "/"].map(clean_path);
    assert_eq!(cleaned, [".", ".", "a/b", "../../b", "/a", "/"]);
}

#[test]
fn a_windows_path_keeps_its_volume() {
    let paths = [r"C:\a\..\..\b", "C:", r"c:..\a", r"\\host\share\..", r"\\host\share", r"a\..\c:"];
    assert_eq!(
        paths.map(|path| PathStyle::Windows.clean(path)),
        ["C:/b", "C:.", "c:../a", "//host/share/", "//host/share", "./c:"]
    );
    assert_eq!(
        paths.map(|path| PathStyle::Windows.is_absolute(path)),
        [true, false, false, true, true, false]
    );
    assert_eq!(PathStyle::Unix.clean(r"//C:/../a\b"), r"/a\b");
}

//! A root module's folder in its repository, and the names that keep two such folders apart.

use std::fmt;
use std::path::{Component, Path};
use std::str::FromStr;

use crate::{EnvironmentName, Error};

/// Keeps every name within GitLab's limits, of which the lowest is 100 characters.
const LONGEST_LABEL: usize = 80;

/// A folder of the repository, as its names from the top. The top itself has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folder(Vec<String>);

impl Folder {
    /// Reads a path. Returns `None` unless it is relative and stays inside the repository.
    pub fn at(path: &Path) -> Option<Self> {
        let name = |part| match part {
            Component::Normal(name) => Some(name.to_string_lossy().into_owned()),
            _ => None,
        };
        let parts = path.components().filter(|part| *part != Component::CurDir);
        parts.map(name).collect::<Option<_>>().map(Self)
    }

    /// Whether this is the top of the repository.
    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    /// A word of letters, digits, - and _ for this folder in one environment, such as
    /// `infra--network--production`. At the top it is the environment's name.
    pub(crate) fn label(&self, environment: &EnvironmentName) -> String {
        match self.is_top() {
            true => environment.to_string(),
            false => label(&[&self.0[..], &[environment.to_string()]].concat()),
        }
    }

    /// Such a word for the folder alone, or `None` at the top.
    pub(crate) fn own_label(&self) -> Option<String> {
        (!self.is_top()).then(|| label(&self.0))
    }
}

/// Joins names with `--`. Where that would lose something or be ambiguous, it adds a checksum.
fn label(names: &[String]) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_clear =
        |name: &String| name.split('-').all(|word| !word.is_empty() && word.chars().all(is_kept));
    let joined = names.join("--");
    if names.iter().all(is_clear) && joined.len() <= LONGEST_LABEL {
        return joined;
    }
    let checksum = format!("-{:08x}", crc32fast::hash(names.join("/").as_bytes()));
    let readable = joined.trim_start_matches(|c| !is_kept(c)).chars();
    let readable = readable.map(|c| if is_kept(c) { c } else { '-' });
    readable.take(LONGEST_LABEL - checksum.len()).chain(checksum.chars()).collect()
}

impl FromStr for Folder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let folder = Self::at(Path::new(text)).filter(|_| !text.is_empty());
        folder.ok_or_else(|| Error(format!("The folder {text:?} must lie inside the repository.")))
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_top() { f.write_str(".") } else { f.write_str(&self.0.join("/")) }
    }
}

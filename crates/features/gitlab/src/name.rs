//! Words that go into YAML, shell commands and Markdown as they are, and so may hold nothing special to those.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The name of a GitLab environment. With a folder, it also names a state, jobs and a note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnvironmentName(String);

impl FromStr for EnvironmentName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        const MAX_LENGTH: usize = 60;
        if text.len() > MAX_LENGTH {
            return Err(Error(format!(
                "An environment's name has at most {MAX_LENGTH} characters."
            )));
        }
        plain("environment", text, "-_").map(|text| Self(text.into()))
    }
}

impl fmt::Display for EnvironmentName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `text`, if it has only letters, digits and `punctuation`, and could not be taken for a flag.
pub(crate) fn plain<'t>(what: &str, text: &'t str, punctuation: &str) -> Result<&'t str, Error> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if text.is_empty() || text.starts_with('-') || !text.chars().all(is_plain) {
        return Err(Error(format!(
            "{text:?} cannot be the {what}. Use only letters, digits and {punctuation}, and no - at the start."
        )));
    }
    Ok(text)
}

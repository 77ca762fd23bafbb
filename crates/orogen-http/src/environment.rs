//! The environment variables that steer clients, and the folders that they name.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// A copy of the environment. An empty variable counts as unset.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        std::env::vars_os().filter_map(text).collect()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        (self.0.iter()).map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    /// The folder that `variable` names, or else `fallback` in the home folder.
    pub fn user_dir(&self, variable: &str, fallback: &str) -> Option<PathBuf> {
        (self.path(variable)).or_else(|| Some(self.path("HOME")?.join(fallback)))
    }

    /// The user's cache. Each folder in it has a format version in its name.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        (self.path("OROGEN_CACHE_DIR"))
            .or_else(|| Some(self.user_dir("XDG_CACHE_HOME", ".cache")?.join("orogen")))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let variables = (variables.into_iter()).map(|(name, value)| (name.into(), value.into()));
        Self(variables.filter(|(_, value)| !value.is_empty()).collect())
    }
}

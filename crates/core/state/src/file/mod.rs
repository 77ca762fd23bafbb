//! Terraform's state format 4.

pub(crate) mod checks;
pub(crate) mod read;
mod record;
pub(crate) mod wire;
pub(crate) mod write;

#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use orogen_value::PathError;

use crate::{CheckResult, Extra, State};

/// The only format that is read or written.
const FORMAT_VERSION: u64 = 4;

/// A state as it is stored, with its place in the history of that state.
#[derive(Clone, Debug, PartialEq)]
pub struct StateFile {
    pub state: State,
    /// A number that rises by one with each stored change.
    pub serial: u64,
    /// The id of the history, which never changes.
    pub lineage: String,
    /// The version of the program that wrote the file. Writing always gives our own.
    pub terraform_version: String,
    pub extra: Extra,
    /// The check results as they were read, written again while they stand, since they may hold
    /// kinds and fields that we do not know.
    stored_checks: Option<(Vec<CheckResult>, Arc<str>)>,
}

/// Why bytes are not a state, or a state has no bytes. It never quotes a stored value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("it is cut off after {0} bytes")]
    CutOff(usize),
    #[error("it is not valid JSON, at line {line}, column {column}")]
    NotJson { line: usize, column: usize },
    #[error("it has no \"version\" field, so it is not a state")]
    NoVersion,
    #[error(
        "it is in state format {0}, from Terraform 0.11 or earlier; only format 4 is supported"
    )]
    Older(u64),
    #[error("it is in state format {0}, from a newer program; only format 4 is supported")]
    Newer(u64),
    #[error("{0}")]
    Invalid(String),
}

impl StateFile {
    /// The version that is written as `terraform_version`. Terraform and OpenTofu read any version
    /// that is well formed.
    pub const WRITER_VERSION: &'static str = env!("CARGO_PKG_VERSION");

    /// Starts a new history, at serial 0.
    pub fn new(state: State) -> Self {
        Self {
            state,
            serial: 0,
            lineage: uuid::Uuid::new_v4().to_string(),
            terraform_version: Self::WRITER_VERSION.into(),
            extra: Extra::default(),
            stored_checks: None,
        }
    }

    /// Reads a state file. Returns `None` if it is empty.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>, FormatError> {
        if bytes.is_empty() {
            return Ok(None);
        }
        read::file(bytes).map(Some)
    }

    /// Writes the file as one line of JSON and a newline, as OpenTofu does.
    pub fn encode(&self) -> Result<String, FormatError> {
        write::file(self)
    }

    /// Returns the next file of this history: it holds `state`, and its serial is one higher.
    pub fn followed_by(&self, state: State) -> Self {
        let lineage = match self.lineage.as_str() {
            "" => uuid::Uuid::new_v4().to_string(),
            lineage => lineage.into(),
        };
        Self {
            state,
            serial: self.serial.saturating_add(1),
            lineage,
            terraform_version: Self::WRITER_VERSION.into(),
            extra: self.extra.clone(),
            stored_checks: self.stored_checks.clone(),
        }
    }
}

impl State {
    /// Whether both would be stored as the same bytes: the order of dependencies, sensitive paths
    /// and check results does not count.
    pub fn same_content(&self, other: &State) -> bool {
        if self == other {
            return true;
        }
        let instances = |state: &State| -> usize {
            let resources = state.resources.iter();
            let stored = resources.filter(|(addr, _)| write::is_stored(addr));
            stored.map(|(_, resource)| resource.instances.len()).sum()
        };
        instances(self) == instances(other)
            && matches!((self.content(), other.content()), (Ok(a), Ok(b)) if a == b)
    }

    /// Returns text that is equal for states with the [same content](Self::same_content).
    pub(crate) fn content(&self) -> Result<String, FormatError> {
        let mut out = String::new();
        write::content(&mut out, self, None)?;
        Ok(out)
    }
}

impl FormatError {
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self::Invalid(format!("in {place}, {self}"))
    }
}

impl From<PathError> for FormatError {
    fn from(error: PathError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<orogen_addr::AddressError> for FormatError {
    fn from(error: orogen_addr::AddressError) -> Self {
        Self::Invalid(format!("an address is not valid: {error}"))
    }
}

impl Extra {
    /// Keeps a field that was read, without the white space in its JSON.
    fn insert(&mut self, name: String, json: &str) {
        self.set(name, wire::compact(json).into());
    }
}

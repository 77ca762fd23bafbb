//! The file that `plan -out` writes: a line with the format's version and a checksum, then JSON.

use std::collections::BTreeMap;

use orogen_value::Value;
use serde::{Deserialize, Serialize};

use super::{Plan, PlanSet, ShownSchemas, stored};
use crate::{FormatError, StateFile};

const MAGIC: &str = "orogen-plan ";
const VERSION: &str = "1";

/// A plan, with all that is needed to apply it later and to tell whether that is still safe.
#[derive(Clone, PartialEq)]
pub struct SavedPlan {
    pub plan: Plan,
    pub snapshot: Snapshot,
    /// A plan of an earlier release has none.
    pub schemas: ShownSchemas,
    pub backend_type: String,
    pub backend_arguments: Value,
    pub workspace: String,
    /// The state that the plan was made from, or `None` if there was none.
    pub basis: Option<Basis>,
}

/// The configuration as it was when the plan was made.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// The bytes of each configuration file, by its path from the working folder.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The folder of each module call, by its address.
    pub modules: BTreeMap<String, String>,
    /// The text of the dependency lock file.
    pub lock_file: Option<String>,
}

/// A fingerprint of the state that a plan was made from, to tell whether the plan is stale.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    pub lineage: String,
    pub serial: u64,
    /// A checksum of the content, since an edit by hand leaves the serial as it was.
    pub checksum: u32,
}

/// Why bytes are not a usable plan file. Each displays as a clause about the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanFileError {
    #[error("it is a plan of Terraform or OpenTofu, and only the tool that made a plan can use it")]
    Foreign,
    #[error("it is not a saved plan")]
    NotAPlan,
    #[error("it is in plan format {0}, from another version of orogen; this one reads format 1")]
    Version(String),
    #[error("it holds the plans of many roots, and this command takes the plan of one")]
    ManyRoots,
    #[error("it is damaged or cut off")]
    Damaged,
}

impl Basis {
    /// Takes the fingerprint of a state file.
    pub fn of(file: &StateFile) -> Result<Self, FormatError> {
        Ok(Self {
            lineage: file.lineage.clone(),
            serial: file.serial,
            checksum: crc32fast::hash(file.state.content()?.as_bytes()),
        })
    }
}

impl SavedPlan {
    /// Returns the bytes of the plan file.
    pub fn encode(&self) -> Result<Vec<u8>, FormatError> {
        Ok(with_header(MAGIC, stored::encode(self)?))
    }

    /// Reads a plan file, and checks its format and checksum.
    pub fn decode(bytes: &[u8]) -> Result<Self, PlanFileError> {
        if bytes.starts_with(b"PK\x03\x04") {
            return Err(PlanFileError::Foreign);
        }
        if bytes.starts_with(PlanSet::MAGIC.as_bytes()) {
            return Err(PlanFileError::ManyRoots);
        }
        stored::decode(after_header(MAGIC, bytes)?).map_err(|_| PlanFileError::Damaged)
    }
}

/// Puts the line with the format's version and a checksum before `body`.
pub(super) fn with_header(magic: &str, body: Vec<u8>) -> Vec<u8> {
    let header = format!("{magic}{VERSION} {:08x}\n", crc32fast::hash(&body));
    [header.into_bytes(), body].concat()
}

/// Checks that line, and returns what follows it.
pub(super) fn after_header<'b>(magic: &str, bytes: &'b [u8]) -> Result<&'b str, PlanFileError> {
    let rest = bytes.strip_prefix(magic.as_bytes()).ok_or(PlanFileError::NotAPlan)?;
    let text = str::from_utf8(rest).ok();
    let (header, body) = text.and_then(|it| it.split_once('\n')).ok_or(PlanFileError::Damaged)?;
    let (version, checksum) = header.split_once(' ').unwrap_or((header, ""));
    if version != VERSION {
        return Err(PlanFileError::Version(version.into()));
    }
    if checksum != format!("{:08x}", crc32fast::hash(body.as_bytes())) {
        return Err(PlanFileError::Damaged);
    }
    Ok(body)
}

//! The folder in which a journal was written, for a state that is a file beside it.

use std::io;
use std::path::Path;

use orogen_platform::file::{Status, real_path};
use serde::{Deserialize, Serialize};

/// The identity of a journal's folder. Before a first state is stored, nothing else tells its journal from that of any
/// other first apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Folder {
    pub path: String,
    /// Its inode and time of creation, which a move keeps and a copy does not. Absent where the file
    /// system has no such time, since an inode alone is soon used again.
    identity: Option<String>,
}

impl Folder {
    pub fn of_journal(journal: &Path) -> io::Result<Self> {
        let path = real_path(orogen_platform::private::folder_of(journal))?;
        let (metadata, (_, inode)) = (path.metadata()?, Status::at(&path)?.identity);
        let created = metadata.created().ok().and_then(|it| jiff::Timestamp::try_from(it).ok());
        Ok(Self {
            path: path.to_string_lossy().into_owned(),
            identity: created.map(|created| format!("{inode} {created}")),
        })
    }

    /// True for a folder that was moved, and for one that was restored to its path, as CI runners do.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.path == other.path || (self.identity.is_some() && self.identity == other.identity)
    }
}

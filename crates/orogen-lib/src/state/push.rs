//! Replacing a stored state with one that the user hands us.

use std::cmp::Ordering;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use orogen_backend::{decode_state, journal_state};
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::root::file_error;
use crate::store::{Encryption, StateBackend};
use crate::{Root, codes};

/// Where to read a state from. It may be plain, as `state pull` prints it, or encrypted, as `errored.tfstate`
/// is, or the journal of a first apply.
pub enum StateSource<'a> {
    /// A file.
    File(PathBuf),
    /// Any other bytes, such as standard input.
    Reader(Box<dyn Read + 'a>),
}

impl StateSource<'_> {
    pub(super) fn read(
        self,
        root: &Root,
        encryption: &Encryption,
    ) -> Result<StateFile, Diagnostic> {
        let mut bytes = Vec::new();
        let (name, read) = match self {
            Self::File(path) => {
                let read = File::open(root.resolve(&path))
                    .and_then(|mut file| file.read_to_end(&mut bytes));
                (path.display().to_string(), read)
            }
            Self::Reader(mut reader) => ("The input".into(), reader.read_to_end(&mut bytes)),
        };
        read.map_err(|error| file_error("read the state file", name.as_ref(), &error))?;
        let cipher = encryption.state.or_plain();
        let journaled = journal_state(&bytes, &cipher).map_err(|reason| {
            Diagnostic::error(
                codes::UNREADABLE_JOURNAL,
                format!("{name} cannot be used: {reason}."),
            )
        })?;
        if let Some(file) = journaled {
            return Ok(file);
        }
        decode_state(&bytes, &cipher, &name)?
            .ok_or_else(|| Diagnostic::error(codes::UNREADABLE_STATE, format!("{name} is empty.")))
    }
}

impl Root {
    /// Replaces the stored state. Unless `force`, one of another lineage, or an older one, is refused.
    pub fn push_state(&self, source: StateSource<'_>, force: bool) -> Result<(), Diagnostics> {
        let backend = StateBackend::load(self)?;
        // Before locking, since it may come down a pipe from `state pull`.
        let mut pushed = source.read(self, &backend.encryption)?;
        let store = backend.open("state-push")?;
        if let Some(stored) = store.file() {
            let is_same = stored.lineage == pushed.lineage
                && stored.serial == pushed.serial
                && stored.state.same_content(&pushed.state);
            if is_same {
                // This still moves it to a new method of encryption.
                store.save(&stored.state)?;
                return Ok(());
            }
            if let Some(reason) = objection(&stored, &pushed).filter(|_| !force) {
                let detail = format!(
                    "{reason}, so storing it could lose track of objects. If you are sure, add -force."
                );
                return Err(Diagnostic::error(codes::STATE_NOT_PUSHED, detail).into());
            }
            // Within a lineage no serial is used twice, or a stale plan could pass for a fresh one.
            if stored.lineage == pushed.lineage {
                pushed.serial = pushed.serial.max(stored.serial);
            }
        }
        let state = std::mem::take(&mut pushed.state);
        store.replace(pushed.followed_by(state))?;
        Ok(())
    }
}

fn objection(stored: &StateFile, pushed: &StateFile) -> Option<String> {
    if stored.state.is_empty() {
        return None;
    }
    let (theirs, ours) = (&pushed.lineage, &stored.lineage);
    if theirs != ours && !theirs.is_empty() && !ours.is_empty() {
        return Some(format!("The file has the lineage {theirs:?}, and the stored state {ours:?}"));
    }
    let (theirs, ours) = (pushed.serial, stored.serial);
    match theirs.cmp(&ours) {
        Ordering::Less => {
            Some(format!("The file has serial {theirs}, and the stored state {ours}"))
        }
        Ordering::Equal if !stored.state.same_content(&pushed.state) => {
            Some(format!("The file differs from the stored state, though both have serial {ours}"))
        }
        _ => None,
    }
}

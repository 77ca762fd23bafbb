//! A storage, and what it is known to hold.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_platform::private;
use orogen_state::{FormatError, State, StateFile};
use orogen_syntax::Diagnostic;

use super::StoreOptions;
use crate::encryption::{Cipher, CipherError};
use crate::journal::{Folder, Mark};
use crate::{Storage, StorageError, codes, files};

/// A storage together with the state that was last read from it or written to it.
pub struct TrackedStorage {
    pub storage: Box<dyn Storage>,
    /// An empty state at serial 0 if nothing is stored.
    pub stored: Arc<StateFile>,
    pub exists: bool,
    checksum: u32,
    /// `stored` with a journal replayed over it, until that is stored in turn.
    pub recovered: Option<Arc<StateFile>>,
    /// The bytes that were read, until they have been backed up.
    original: Option<Vec<u8>>,
    /// They were encrypted by a method that is now only a fallback.
    outdated: bool,
    /// The highest serial of a write that failed, and so may have been stored all the same.
    spent_serial: u64,
    released: bool,
    /// This is called if the lock cannot be released.
    report: Arc<dyn Fn(Diagnostic) + Send + Sync>,
}

/// Decrypts and reads a state; `name` says what it is in errors. Empty bytes are no state.
pub fn decode_state(
    bytes: &[u8],
    cipher: &Cipher,
    name: &str,
) -> Result<Option<StateFile>, Diagnostic> {
    Ok(decode(bytes, cipher, name)?.map(|(file, _)| file))
}

/// Does as [`decode_state`] does, and also tells whether a fallback was needed.
fn decode(
    bytes: &[u8],
    cipher: &Cipher,
    name: &str,
) -> Result<Option<(StateFile, bool)>, Diagnostic> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let unreadable = |error: FormatError| {
        let advice = match error {
            FormatError::Older(_) => "Apply once with Terraform or OpenTofu, which upgrade it",
            FormatError::Newer(_) => "Use the program that wrote it",
            _ => "Repair it, or restore it from a backup",
        };
        let detail = format!("{name} cannot be used: {error}. It has not been changed. {advice}.");
        Diagnostic::error(codes::UNREADABLE_STATE, detail)
    };
    let text = orogen_text::decode(bytes).map_err(|error| unreadable(error.into()))?;
    if text.is_empty() {
        return Err(unreadable(FormatError::CutOff(bytes.len())));
    }
    let opened = cipher.open(text.as_bytes());
    if matches!(opened, Err(CipherError::NotEncrypted)) {
        // An envelope that is cut off does not look like one.
        StateFile::decode(bytes).map_err(unreadable)?;
    }
    let opened = opened.map_err(|error| {
        let detail = format!("{name} cannot be used: {error}. It has not been changed.");
        Diagnostic::error(codes::CANNOT_DECRYPT_STATE, detail)
    })?;
    let file = StateFile::decode(&opened.plain).map_err(unreadable)?;
    Ok(file.map(|file| (file, opened.by_fallback)))
}

pub fn encode(file: &StateFile, cipher: &Cipher, indents: bool) -> Result<Vec<u8>, String> {
    let plain = file.encode().map_err(|error| error.to_string())?;
    if indents && !cipher.encrypts() {
        return Ok(super::indent::indent(plain.as_bytes()));
    }
    (cipher.seal_state(plain.into_bytes(), Some(file))).map_err(|error| error.to_string())
}

pub fn mark(file: &StateFile, checksum: u32, complete: bool) -> Mark {
    Mark { lineage: file.lineage.clone(), serial: file.serial, checksum, complete, folder: None }
}

impl TrackedStorage {
    pub fn new(storage: Box<dyn Storage>, report: Arc<dyn Fn(Diagnostic) + Send + Sync>) -> Self {
        Self {
            storage,
            stored: Arc::new(StateFile::new(State::default())),
            exists: false,
            checksum: 0,
            recovered: None,
            original: None,
            outdated: false,
            spent_serial: 0,
            released: false,
            report,
        }
    }

    pub fn load(&mut self, cipher: &Cipher) -> Result<(), Diagnostic> {
        let bytes = self.storage.read();
        let bytes = bytes.map_err(|error| error.into_diagnostic(codes::UNREADABLE_STATE))?;
        if let Some((file, outdated)) = decode(&bytes, cipher, &self.storage.location())? {
            (self.stored, self.exists, self.outdated) = (Arc::new(file), true, outdated);
        }
        self.checksum = crc32fast::hash(&bytes);
        self.original = Some(bytes);
        Ok(())
    }

    pub fn newest(&self) -> Option<Arc<StateFile>> {
        let stored = || self.exists.then(|| self.stored.clone());
        self.recovered.clone().or_else(stored)
    }

    /// The mark with which a journal starts. It names what is stored, and where.
    pub fn first_mark(&self) -> io::Result<Mark> {
        let folder = || Folder::of_journal(&self.storage.journal_path());
        let folder = self.storage.is_beside_journal().then(folder).transpose()?;
        Ok(Mark { folder, ..mark(&self.stored, self.checksum, false) })
    }

    pub fn is_named_by(&self, mark: &Mark) -> bool {
        (mark.serial, mark.checksum) == (self.stored.serial, self.checksum)
            && (!self.exists || mark.lineage == self.stored.lineage)
    }

    /// The file to write so that `state` is stored, or `None` if it already is.
    pub fn successor(&self, state: &State) -> Option<Arc<StateFile>> {
        let is_sure = self.exists && self.spent_serial == 0;
        // A snapshot may have all of an apply's objects, but it has the fingerprints of the one before.
        let is_untouched = self.original.is_some();
        let has_fingerprints = is_untouched || self.stored.state.fingerprints == state.fingerprints;
        if is_sure && has_fingerprints && self.stored.state.same_content(state) {
            if !self.outdated && !self.storage.awaits_copy() {
                return None;
            }
            if !self.storage.serves_highest_serial() {
                return Some(self.stored.clone());
            }
        }
        let mut next = self.stored.followed_by(state.clone());
        next.serial = next.serial.max(self.spent_serial.saturating_add(1));
        Some(Arc::new(next))
    }

    /// The lowest serial with which a state of any lineage can replace this one.
    pub fn lowest_serial(&self) -> u64 {
        let is_bound = self.exists && self.storage.serves_highest_serial();
        if is_bound { self.stored.serial.saturating_add(1) } else { 0 }
    }

    pub fn remove(&mut self) -> Result<(), StorageError> {
        self.check_not_released()?;
        self.storage.remove()
    }

    fn check_not_released(&self) -> Result<(), StorageError> {
        if self.released {
            return Err(StorageError::Failed("its lock has been released".into()));
        }
        Ok(())
    }

    /// `bytes` is the encoding of `file`.
    pub fn write(
        &mut self,
        file: Arc<StateFile>,
        bytes: &[u8],
        cipher: &Cipher,
    ) -> Result<(), StorageError> {
        self.check_not_released()?;
        if let Some(original) = &self.original {
            // A backup must not keep in the clear, or under a retired key, what the state no longer does.
            let renewed = self.outdated.then(|| encode(&self.stored, cipher, true));
            let renewed = renewed.transpose()?;
            self.storage.back_up(renewed.as_ref().unwrap_or(original))?;
            self.original = None;
        }
        let written = self.storage.write(bytes);
        if matches!(written, Err(StorageError::Unavailable(_))) {
            self.spent_serial = file.serial;
        }
        written?;
        self.spent_serial = 0;
        (self.stored, self.exists, self.outdated) = (file, !bytes.is_empty(), false);
        self.checksum = crc32fast::hash(bytes);
        self.recovered = None;
        Ok(())
    }

    pub fn release(&mut self) {
        self.released = true;
        if let Err(error) = self.storage.unlock() {
            // Scripts look for these words.
            (self.report)(error.into_diagnostic(codes::STATE_NOT_UNLOCKED));
        }
    }
}

impl Drop for TrackedStorage {
    fn drop(&mut self) {
        self.release();
    }
}

/// The last resort: writes `file` where the user can push it from, and says so.
pub fn rescue(file: &StateFile, reason: &StorageError, options: &StoreOptions) -> Diagnostic {
    let folders = [options.rescue_dir.clone(), std::env::temp_dir()];
    let bytes = encode(file, &options.cipher, true).ok();
    let path = bytes.and_then(|bytes| folders.iter().find_map(|at| write_rescue(at, &bytes)));
    let is_contested = matches!(reason, StorageError::Conflict | StorageError::LockLost);
    let advice = match path {
        Some(path) if is_contested => format!(
            "It has been written to {} instead. Once the other run has ended, run `orogen plan` \
             here. That recovers this run's work if the state is unchanged, and otherwise lists \
             what to import.",
            path.display()
        ),
        Some(path) => format!(
            "It has been written to {0} instead. Remove the cause, then store it with \
             `orogen state push {0}`. An apply before that could lose track of objects.",
            path.display()
        ),
        None => {
            "Nor could it be written to errored.tfstate. Remove the cause and run `orogen plan` \
                 here, which recovers all that the journal holds."
                .into()
        }
    };
    Diagnostic::error(codes::STATE_NOT_SAVED, format!("It was not stored: {reason}.\n\n{advice}"))
}

/// Never replaces an earlier rescue, which may be the only record of its objects.
fn write_rescue(folder: &Path, bytes: &[u8]) -> Option<PathBuf> {
    let numbered = (2..u32::MAX).map(|number| format!("errored-{number}.tfstate"));
    let names = std::iter::once("errored.tfstate".to_owned()).chain(numbered);
    let path = (names.map(|name| folder.join(name))).find(|p| p.symlink_metadata().is_err())?;
    let mut file = private::create_new(&path).ok()?;
    if (file.write_all(bytes).and_then(|()| file.sync_data())).is_err() {
        let _ = files::remove(&path);
        return None;
    }
    Some(path)
}

//! One state file, locked as Terraform and OpenTofu lock it.
//!
//! Their lock belongs to the file, not to its name, and they keep the file open while they wait. So a
//! new state cannot be renamed into place: it is written over the old one. To survive a crash half way,
//! it goes first to a file of its own, which is read instead for as long as the state is torn.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use orogen_platform::file::{Opening, is_at, remove_link};
use orogen_platform::lock::try_lock;
use orogen_platform::private;
use serde::de::IgnoredAny;

use crate::files::{self, hidden_sibling, if_present};
use crate::{LockInfo, Storage, StorageError};

/// One workspace's state in a local file.
pub struct StateOnDisk {
    input: PathBuf,
    output: PathBuf,
    backup: Option<PathBuf>,
    /// The folder that a workspace other than `default` has to itself.
    workspace_folder: Option<PathBuf>,
    lock: Option<Lock>,
    /// The checksum of what `input` held when it was read.
    read: Option<u32>,
    /// The checksum of what `output` held when it was last read or written.
    expected: Option<u32>,
}

/// The lock that this run holds on a state file.
struct Lock {
    file: File,
    /// The file was made only to be locked, and goes again if it stays empty.
    created: bool,
}

impl StateOnDisk {
    pub fn new(
        input: PathBuf,
        output: PathBuf,
        backup: Option<PathBuf>,
        workspace_folder: Option<PathBuf>,
    ) -> Self {
        Self { input, output, backup, workspace_folder, lock: None, read: None, expected: None }
    }

    fn info_path(&self) -> PathBuf {
        hidden_sibling(&self.output, "lock.info")
    }

    fn open_output(&self) -> Result<File, StorageError> {
        let open = || {
            files::create_folder_of(&self.output)
                .and_then(|()| private::open(&self.output, Opening::Update))
        };
        // A run that deletes the workspace may remove the folder between those two steps.
        if_present(open())
            .and_then(|file| file.map_or_else(open, Ok))
            .map_err(|error| StorageError::io("open", &self.output, &error))
    }

    fn take_lock(&mut self) -> Result<(), StorageError> {
        let created = !self.output.exists();
        let file = self.open_output()?;
        let is_free =
            try_lock(&file).map_err(|error| StorageError::io("lock", &self.output, &error))?;
        // The last holder may have removed the file between our opening and locking it.
        if !is_free || !is_at(&file, &self.output) {
            let info = fs::read(self.info_path()).unwrap_or_default();
            return Err(StorageError::Locked(serde_json::from_slice(&info).ok()));
        }
        self.lock = Some(Lock { file, created });
        Ok(())
    }

    /// Clears away what a killed run was writing. One that cannot be removed harms nothing.
    fn remove_drafts(&self) {
        let backup = files::with_suffix(&self.output, ".backup");
        let paths = [pending_path(&self.output), self.journal_path(), backup];
        for path in paths.iter().chain(&self.backup) {
            let _ = private::remove_draft(path);
        }
    }

    /// Under the lock, ends a write that was cut short, so that Terraform and OpenTofu can read the file again.
    fn mend(&self) -> Result<(), StorageError> {
        let pending = pending_path(&self.output);
        let Some(lock) = self.lock.as_ref().filter(|_| pending.exists()) else {
            return Ok(());
        };
        let bytes = self.contents(&self.output)?;
        let is_pending = fs::read(&pending).is_ok_and(|copy| copy == bytes);
        let mended = is_pending.then(|| overwrite(&lock.file, &bytes));
        (mended.unwrap_or(Ok(())))
            .and_then(|()| files::remove(&pending))
            .map_err(|error| StorageError::io("repair", &self.output, &error))
    }

    /// What a state file holds, or was about to hold when a write was cut short.
    fn contents(&self, path: &Path) -> Result<Vec<u8>, StorageError> {
        let read = || {
            let mut bytes = Vec::new();
            match self.lock.as_ref().filter(|_| path == self.output) {
                // Where locks are mandatory, as on SMB shares, only the locking handle may read.
                Some(Lock { file, .. }) if is_at(file, path) => {
                    (&*file).rewind()?;
                    (&*file).read_to_end(&mut bytes)?;
                }
                _ => bytes = if_present(fs::read(path))?.unwrap_or_default(),
            }
            io::Result::Ok(bytes)
        };
        let failed = |error| StorageError::io("read", path, &error);
        let bytes = read().map_err(failed)?;
        match if_present(fs::read(pending_path(path))) {
            Ok(Some(pending)) if is_torn(&bytes) => Ok(pending),
            // Without the lock, a write may have ended between those two reads.
            Ok(None) if bytes.first() == Some(&0) => read().map_err(failed),
            _ => Ok(bytes),
        }
    }
}

fn pending_path(state: &Path) -> PathBuf {
    hidden_sibling(state, "pending")
}

/// The state goes last, because its lock keeps other runs out only while the file has its name.
fn remove_workspace(folder: &Path, state: &Path, lock: &mut Option<Lock>) -> io::Result<()> {
    if folder.is_symlink() {
        files::remove(&hidden_sibling(state, "lock.info"))?;
        return remove_link(folder);
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else if entry.path() != state {
            files::remove(&entry.path())?;
        }
    }
    files::remove(state)?;
    // On Windows a removed file may stay in its folder until it is closed.
    *lock = None;
    match fs::remove_dir(folder) {
        // A run that was waiting for the lock has begun a new state there.
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
        removed => removed,
    }
}

fn is_torn(bytes: &[u8]) -> bool {
    let is_json = |text: &str| serde_json::from_str::<IgnoredAny>(text).is_ok();
    !bytes.is_empty() && !orogen_text::decode(bytes).is_ok_and(|text| is_json(&text))
}

/// At every moment the file holds the old bytes, the new ones, or something that is not JSON. It is
/// never empty on the way, which every tool would take for "nothing exists".
fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let mut write_at = |offset: usize, part: &[u8]| {
        file.seek(SeekFrom::Start(offset as u64))?;
        file.write_all(part)
    };
    let overlap = bytes.len().min(old_length.try_into().unwrap_or(usize::MAX));
    let (front, growth) = bytes.split_at(overlap);
    // Growing comes first, so that a full disk leaves the old state whole.
    let grown = write_at(overlap, growth);
    if let (Ok(()), Some((first, rest))) = (&grown, front.split_first()) {
        write_at(0, &[0])?;
        write_at(1, rest)?;
        file.set_len(bytes.len() as u64)?;
        file.rewind()?;
        file.write_all(&[*first])?;
    } else if grown.is_err() {
        file.set_len(old_length)?;
    } else if bytes.is_empty() {
        file.set_len(0)?;
    }
    grown.and_then(|()| file.sync_data())
}

impl Storage for StateOnDisk {
    fn location(&self) -> String {
        self.input.display().to_string()
    }

    fn journal_path(&self) -> PathBuf {
        hidden_sibling(&self.output, "journal")
    }

    fn is_beside_journal(&self) -> bool {
        true
    }

    fn is_read_by_people(&self) -> bool {
        true
    }

    fn read(&mut self) -> Result<Vec<u8>, StorageError> {
        self.mend()?;
        let bytes = self.contents(&self.input)?;
        self.read = Some(crc32fast::hash(&bytes));
        self.expected = self.read.filter(|_| self.input == self.output);
        Ok(bytes)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StorageError> {
        self.check_lock()?;
        let current = self.contents(&self.output)?;
        let changed = |expected| expected != crc32fast::hash(&current);
        if !current.is_empty() && self.expected.is_some_and(changed) {
            return Err(StorageError::Conflict);
        }
        let (output, pending) = (&self.output, pending_path(&self.output));
        files::create_folder_of(output)
            .and_then(|()| private::replace(&pending, bytes, |_| {}))
            .map_err(|error| StorageError::io("write", &pending, &error))?;
        let written = match &self.lock {
            Some(lock) => overwrite(&lock.file, bytes),
            None => overwrite(&self.open_output()?, bytes),
        };
        self.expected = match written {
            Ok(()) => Some(crc32fast::hash(bytes)),
            // If the file is torn, it now reads as `bytes`.
            Err(_) => self.contents(output).ok().map(|b| crc32fast::hash(&b)),
        };
        written
            .and_then(|()| files::remove(&pending))
            .map_err(|error| StorageError::io("write", output, &error))
    }

    fn check_unchanged(&mut self) -> Result<(), StorageError> {
        let (path, known) = match self.expected {
            Some(expected) => (&self.output, Some(expected)),
            None => (&self.input, self.read),
        };
        let found = crc32fast::hash(&self.contents(path)?);
        if known.is_some_and(|known| known != found) {
            return Err(StorageError::Conflict);
        }
        Ok(())
    }

    fn remove(&mut self) -> Result<(), StorageError> {
        self.check_lock()?;
        self.check_unchanged()?;
        let Some(folder) = &self.workspace_folder else {
            return Err(StorageError::Failed("the default workspace cannot be removed".into()));
        };
        if_present(remove_workspace(folder, &self.output, &mut self.lock))
            .map_err(|error| StorageError::io("remove", folder, &error))?;
        // The lock's record went with the folder. One that is there now is another run's.
        self.lock = None;
        Ok(())
    }

    fn back_up(&mut self, previous: &[u8]) -> Result<(), StorageError> {
        let Some(backup) = &self.backup else {
            return Ok(());
        };
        let other_file = (self.input != self.output).then(|| self.contents(&self.output));
        let other_file = other_file.transpose()?;
        let previous = other_file.as_deref().unwrap_or(previous);
        if previous.is_empty() {
            return Ok(());
        }
        // A link or a device such as /dev/null is written through, never replaced.
        let written = if (backup.symlink_metadata()).is_ok_and(|found| !found.is_file()) {
            private::write(backup, previous)
        } else {
            private::replace(backup, previous, |_| {}).map(drop)
        };
        written.map_err(|error| StorageError::io("write the backup", backup, &error))
    }

    fn awaits_copy(&self) -> bool {
        self.input != self.output && self.expected.is_none()
    }

    fn lock(&mut self, info: &LockInfo) -> Result<(), StorageError> {
        self.take_lock()?;
        self.remove_drafts();
        let info = info.at(self.output.display().to_string());
        let path = self.info_path();
        let written = files::remove(&path)
            .and_then(|()| private::create_new(&path))
            .and_then(|mut file| file.write_all(info.encode().as_bytes()));
        written.or_else(|error| {
            self.unlock()?;
            Err(StorageError::io("write", &path, &error))
        })
    }

    /// A file that was removed or replaced took its lock along, so the one at its path is locked.
    fn check_lock(&mut self) -> Result<(), StorageError> {
        if (self.lock.as_ref()).is_some_and(|lock| !is_at(&lock.file, &self.output)) {
            self.take_lock()?;
        }
        Ok(())
    }

    fn unlock(&mut self) -> Result<(), StorageError> {
        let Some(Lock { file, created }) = self.lock.take() else {
            return Ok(());
        };
        let is_empty = file.metadata().is_ok_and(|found| found.len() == 0);
        let unused = (created && is_empty && is_at(&file, &self.output)).then_some(&self.output);
        for path in [&self.info_path()].into_iter().chain(unused) {
            files::remove(path).map_err(|error| StorageError::io("remove", path, &error))?;
        }
        Ok(())
    }

    fn lock_outlives_holder(&self) -> bool {
        false
    }

    fn force_unlock(&mut self, _id: &str) -> Result<(), StorageError> {
        Err(StorageError::Failed(
            "a local state's lock cannot be taken from its holder; it ends with the process that \
             holds it"
                .into(),
        ))
    }
}

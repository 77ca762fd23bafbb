//! An apply's progress: the state as it is now, and the journal that would rebuild it.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use orogen_platform::file::REPLACES_OPEN_FILES;
use orogen_platform::private;
use orogen_state::{State, StateChange};

use super::tracked::TrackedStorage;
use crate::encryption::Cipher;
use crate::files;
use crate::journal::{self, Entry, Journal, Notes};

/// The state that an apply has reached, and the journal that would rebuild it.
#[derive(Default)]
pub struct ApplyProgress {
    path: PathBuf,
    pub journal: JournalFile,
    pub notes: Notes,
    /// The state as it is now. There is none before `begin`.
    pub live: Option<State>,
    /// The journal has entries that may not be on the disk.
    pub unsynced: bool,
    /// When the oldest change of `live` that is not stored was made.
    pub unsaved_since: Option<Instant>,
    /// Why progress is no longer safe.
    pub failure: Option<String>,
    /// The last apply was stopped before its first change.
    pub was_refused: bool,
    pub stopping: bool,
}

/// The condition of the journal on the disk.
#[derive(Default)]
pub enum JournalFile {
    /// There is none, or it holds only notes.
    #[default]
    Idle,
    /// It is a dead run's, and must be kept if it holds more than could be replayed.
    Leftover {
        must_keep: bool,
    },
    /// One that was copied from another folder. It is left alone until this run needs its name.
    Stray,
    /// It is a live run's or another user's, which is met only without the lock. It is left alone; this run has none.
    Foreign,
    Ours(Journal),
}

impl ApplyProgress {
    pub fn new(path: PathBuf, journal: JournalFile, notes: Notes) -> Self {
        Self { path, journal, notes, ..Self::default() }
    }

    /// Closes a journal that this run has not ended. It stays on the disk, for the next run to recover.
    pub fn let_go_of_journal(&mut self) {
        if matches!(self.journal, JournalFile::Ours(_)) {
            self.journal = JournalFile::Foreign;
        }
    }

    pub fn has_leftovers(&self) -> bool {
        matches!(self.journal, JournalFile::Leftover { .. })
    }

    /// Starts a journal that leads from what is stored to `state`.
    pub fn start_journal(
        &mut self,
        tracked: &TrackedStorage,
        state: &State,
        cipher: &Cipher,
    ) -> Result<(), String> {
        self.look_for_writer();
        if matches!(self.journal, JournalFile::Foreign) {
            return Ok(());
        }
        self.close_to_replace();
        let create = || {
            files::create_folder_of(&self.path)?;
            self.keep_leftover()?;
            let entries = [
                Entry::Mark(&tracked.first_mark()?),
                Entry::Notes(&self.notes),
                Entry::Changes(&tracked.stored.state.changes_to(state)),
            ];
            Journal::create(&self.path, &entries, cipher)
        };
        let journal = create().map_err(|error| self.unwritable(&error))?;
        self.journal = JournalFile::Ours(journal);
        Ok(())
    }

    pub fn record(
        &mut self,
        change: &StateChange,
        line: io::Result<Vec<u8>>,
    ) -> Result<(), String> {
        if let Some(live) = &mut self.live {
            live.apply(change);
        }
        self.unsynced = true;
        if !matches!(change, StateChange::Started { .. }) {
            self.unsaved_since.get_or_insert_with(Instant::now);
        }
        if let Err(error) = self.append(line) {
            self.fail(self.unwritable(&error));
        }
        // An operation whose start is refused is never begun.
        if self.failure.is_none() || !matches!(change, StateChange::Started { .. }) {
            self.notes.follow(change);
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub fn append(&mut self, line: io::Result<Vec<u8>>) -> io::Result<()> {
        match &mut self.journal {
            JournalFile::Ours(journal) => journal.append(line),
            _ => Ok(()),
        }
    }

    pub fn fail(&mut self, reason: String) {
        self.failure.get_or_insert(reason);
    }

    pub fn unwritable(&self, error: &io::Error) -> String {
        format!("cannot write the journal {}: {error}", self.path.display())
    }

    /// Once `stored` is safe, only the notes are worth keeping. If this fails the old journal stays,
    /// and its marks keep it from doing harm.
    pub fn end_journal(&mut self, stored: &State, cipher: &Cipher) {
        (self.live, self.unsaved_since) = (None, None);
        self.notes.drop_found(stored);
        self.look_for_writer();
        match self.journal {
            JournalFile::Foreign => return,
            JournalFile::Stray if self.notes.is_empty() => return,
            _ => {}
        }
        self.close_to_replace();
        let ended = self.keep_leftover().and_then(|()| {
            if self.notes.is_empty() {
                return files::remove(&self.path);
            }
            Journal::create(&self.path, &[Entry::Notes(&self.notes)], cipher).map(drop)
        });
        match ended {
            Ok(()) => self.journal = JournalFile::Idle,
            Err(error) => tracing::warn!("{}", self.unwritable(&error)),
        }
    }

    /// Elsewhere our journal stays open until another has its name, so that it never seems to be a dead run's.
    fn close_to_replace(&mut self) {
        if !REPLACES_OPEN_FILES && matches!(self.journal, JournalFile::Ours(_)) {
            self.journal = JournalFile::Idle;
        }
    }

    /// Without a lock, another apply may have begun since this run read the journal.
    fn look_for_writer(&mut self) {
        if !matches!(self.journal, JournalFile::Ours(_)) && journal::is_live(&self.path) {
            self.journal = JournalFile::Foreign;
        }
    }

    /// Copies a journal that was not wholly replayed to a name with the time in it.
    fn keep_leftover(&self) -> io::Result<()> {
        if !matches!(self.journal, JournalFile::Leftover { must_keep: true } | JournalFile::Stray) {
            return Ok(());
        }
        let Some(bytes) = files::if_present(std::fs::read(&self.path))? else {
            return Ok(());
        };
        private::replace(&files::dated_name(&self.path, ""), &bytes, |_| {}).map(drop)
    }
}

//! An apply's progress: the state as it is now, and the journal that would rebuild it.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use orogen_state::{State, StateChange};

use super::held::Held;
use crate::encryption::Cipher;
use crate::files;
use crate::journal::{Entry, Journal, Notes};

pub struct Progress {
    path: PathBuf,
    pub journal: JournalFile,
    pub notes: Notes,
    /// From `begin` on.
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

pub enum JournalFile {
    /// There is none, or it holds only notes.
    Idle,
    /// A dead run's. If `keep_as` is set, it holds more than could be replayed, and is kept under that name.
    Leftover {
        keep_as: Option<PathBuf>,
    },
    /// A live run's or another user's, met only without the lock. It is left alone; this run has none.
    Foreign,
    Ours(Journal),
}

impl Progress {
    pub fn new(path: PathBuf, journal: JournalFile, notes: Notes) -> Self {
        Self {
            path,
            journal,
            notes,
            live: None,
            unsynced: false,
            unsaved_since: None,
            failure: None,
            was_refused: false,
            stopping: false,
        }
    }

    pub fn has_leftovers(&self) -> bool {
        matches!(self.journal, JournalFile::Leftover { .. })
    }

    /// Starts a journal that leads from what is stored to `state`.
    pub fn start_journal(
        &mut self,
        held: &Held,
        state: &State,
        cipher: &Cipher,
    ) -> Result<(), String> {
        if matches!(self.journal, JournalFile::Foreign) {
            return Ok(());
        }
        let entries = [
            Entry::Mark(&held.mark()),
            Entry::Notes(&self.notes),
            Entry::Changes(&held.stored.state.changes_to(state)),
        ];
        let journal = (self.keep_leftover())
            .and_then(|()| Journal::create(&self.path, &entries, cipher))
            .map_err(|error| self.unwritable(&error))?;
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
        if matches!(self.journal, JournalFile::Foreign) {
            return;
        }
        self.notes.drop_found(stored);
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

    fn keep_leftover(&self) -> io::Result<()> {
        match &self.journal {
            JournalFile::Leftover { keep_as: Some(copy) } => {
                std::fs::copy(&self.path, copy).map(drop)
            }
            _ => Ok(()),
        }
    }
}

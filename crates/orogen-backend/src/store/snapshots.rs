//! Storing the whole state while an apply runs, a moment after it last changed.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use super::held::Held;
use super::progress::JournalFile;
use super::{Shared, guard};

/// How long journal entries gather before one sync puts them all on the disk.
const SYNC_INTERVAL: Duration = Duration::from_millis(200);

/// A large state is stored less often, so that storing takes at most this share of the time.
const SPACING: u32 = 10;

impl Shared {
    /// Runs on its own thread until `stopping` is set.
    pub(super) fn keep_snapshots(&self) {
        let mut interval = self.options.persist_interval;
        let mut unsaved_since = None;
        loop {
            let progress = guard(&self.progress);
            let progress = (self.wake)
                .wait_while(progress, |p| !(p.unsynced || p.unsaved || p.stopping))
                .unwrap_or_else(PoisonError::into_inner);
            let since = *unsaved_since.get_or_insert_with(Instant::now);
            let pause = SYNC_INTERVAL.min(interval.saturating_sub(since.elapsed()));
            let (progress, _) = (self.wake)
                .wait_timeout_while(progress, pause, |progress| !progress.stopping)
                .unwrap_or_else(PoisonError::into_inner);
            if progress.stopping {
                return;
            }
            drop(progress);
            self.sync_journal();
            if since.elapsed() >= interval {
                let start = Instant::now();
                let stored = self.snapshot(&mut guard(&self.held));
                if let Err(reason) = stored {
                    guard(&self.progress).fail(reason);
                }
                interval = (self.options.persist_interval).max(start.elapsed() * SPACING);
                unsaved_since = None;
            }
        }
    }

    /// Stores what has been recorded, and leaves the journal running.
    pub(super) fn snapshot(&self, held: &mut Held) -> Result<(), String> {
        let mut progress = guard(&self.progress);
        let unsaved = std::mem::take(&mut progress.unsaved);
        let live = progress.live.as_ref().filter(|_| unsaved).cloned();
        drop(progress);
        match live.and_then(|live| held.successor(&live)) {
            Some(next) => self.store(held, next, false),
            None => Ok(()),
        }
    }

    pub(super) fn sync_journal(&self) {
        let mut progress = guard(&self.progress);
        progress.unsynced = false;
        let JournalFile::Ours(journal) = &progress.journal else {
            return;
        };
        let file = journal.file();
        drop(progress);
        if let Err(error) = file.sync_data() {
            let mut progress = guard(&self.progress);
            let reason = progress.unwritable(&error);
            progress.fail(reason);
        }
    }
}

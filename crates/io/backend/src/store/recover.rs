//! Picking up after an apply that was cut short.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use orogen_syntax::{Diagnostic, Diagnostics};

use super::held::TrackedStorage;
use super::progress::{ApplyProgress, JournalFile};
use super::{Access, StoreOptions};
use crate::codes;
use crate::journal::{self, Folder, JournalContents, Notes};
use crate::lock::printable;

/// The outcome of looking for the journal of an earlier apply.
pub struct Recovery {
    pub progress: ApplyProgress,
    /// What became of the journal. It concerns even a command that only reads the state.
    pub announcements: Diagnostics,
}

/// Replays the journal, if there is one, into `held.recovered`. It writes nothing.
pub fn recover(held: &mut TrackedStorage, options: &StoreOptions) -> Result<Recovery, Diagnostic> {
    let path = held.journal_path();
    let untouched = |journal, announcements| Recovery {
        progress: ApplyProgress::new(path.clone(), journal, Notes::default()),
        announcements,
    };
    // Another user's apply must not stop this one from reading the state.
    let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    if options.access == Access::Unlocked && File::open(&path).is_err_and(is_denied) {
        return Ok(untouched(JournalFile::Foreign, Diagnostics::new()));
    }
    let contents = journal::read(&path, &options.cipher);
    let mut contents = contents.map_err(|reason| unreadable(&path, &reason))?.unwrap_or_default();
    if let Some(folder) = other_folder(&contents, held) {
        return Ok(untouched(JournalFile::Stray, stray(&path, folder).into()));
    }
    let moved_on = !replay(&contents, held);
    if contents.live {
        return Ok(untouched(JournalFile::Foreign, Diagnostics::new()));
    }
    if moved_on {
        contents.notes.strand(&contents.changes, &held.stored.state);
    }

    let mut announcements: Diagnostics = recovered(&path, held).into_iter().collect();
    announcements.extend(contents.damaged.then(|| damaged(&path)));
    let journal = if contents.marks.is_empty() && !contents.damaged {
        JournalFile::Idle
    } else {
        let must_keep = contents.damaged || (moved_on && !contents.changes.is_empty());
        JournalFile::Leftover { must_keep }
    };
    Ok(Recovery { progress: ApplyProgress::new(path, journal, contents.notes), announcements })
}

/// Where the journal comes from, if that is another folder and its state has not come along.
fn other_folder<'a>(contents: &'a JournalContents, held: &TrackedStorage) -> Option<&'a Folder> {
    let theirs = contents.marks.iter().find_map(|mark| mark.folder.as_ref())?;
    let has_its_state =
        held.exists && contents.marks.iter().any(|mark| mark.lineage == held.stored.lineage);
    let is_here = || Folder::of_journal(&held.journal_path()).is_ok_and(|it| it.is_same_as(theirs));
    (!has_its_state && !is_here()).then_some(theirs)
}

/// Whether the journal belongs to the stored state.
fn replay(contents: &JournalContents, held: &mut TrackedStorage) -> bool {
    let Some(mark) = contents.marks.iter().rfind(|mark| held.is_named_by(mark)) else {
        return false;
    };
    if mark.complete {
        return true;
    }
    // Each change says how an instance ended up, so those that are stored already do no harm.
    let mut state = held.stored.state.clone();
    contents.changes.iter().for_each(|change| state.apply(change));
    if !state.same_content(&held.stored.state) {
        if !held.exists {
            Arc::make_mut(&mut held.stored).lineage = mark.lineage.clone();
        }
        held.recovered = Some(Arc::new(held.stored.followed_by(state)));
    }
    true
}

fn recovered(journal: &Path, held: &TrackedStorage) -> Option<Diagnostic> {
    let changes = held.stored.state.changes_to(&held.recovered.as_ref()?.state);
    let detail = format!(
        "An apply was cut short before it had stored {}. What it had finished is taken from its \
         journal, {}:\n\n{}",
        held.location(),
        journal.display(),
        journal::list(&changes)
    );
    Some(Diagnostic::warning(codes::STATE_RECOVERED, detail))
}

fn stray(journal: &Path, folder: &Folder) -> Diagnostic {
    let detail = format!(
        "{0} records an interrupted apply in {1}, so it is not used here.\n\nIf this folder has \
         taken that one's place, bring its state here or, if it had none, run `orogen state push \
         {0}` before you apply. Otherwise delete this copy. An apply here keeps it, with the time \
         added to its name.",
        journal.display(),
        printable(&folder.path)
    );
    Diagnostic::warning(codes::FOREIGN_JOURNAL, detail)
}

fn damaged(journal: &Path) -> Diagnostic {
    let detail = format!(
        "Only the first part of {} could be recovered, so the state may lack objects that an \
         interrupted apply created. The file is kept, with the time added to its name.",
        journal.display()
    );
    Diagnostic::warning(codes::DAMAGED_JOURNAL, detail)
}

fn unreadable(journal: &Path, reason: &str) -> Diagnostic {
    let detail = format!(
        "{} records an apply that did not end, and cannot be used: {reason}. It may be the only \
         record of objects that were created; move it away to go on without it.",
        journal.display()
    );
    Diagnostic::error(codes::UNREADABLE_JOURNAL, detail)
}

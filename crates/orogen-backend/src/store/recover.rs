//! Picking up after an apply that was cut short.

use std::fs::File;
use std::io;
use std::sync::Arc;

use orogen_syntax::{Diagnostic, Diagnostics};

use super::held::Held;
use super::progress::{JournalFile, Progress};
use super::{Access, StoreOptions};
use crate::files::with_suffix;
use crate::journal::{self, Contents, Notes};

/// Replays the journal, if there is one, into `held.recovered`. It writes nothing.
pub fn recover(
    held: &mut Held,
    options: &StoreOptions,
) -> Result<(Progress, Diagnostics), Diagnostic> {
    let path = held.journal_path();
    // Another user's apply must not stop this one from reading the state.
    let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
    if options.access == Access::Unlocked && File::open(&path).is_err_and(is_denied) {
        let progress = Progress::new(path, JournalFile::Foreign, Notes::default());
        return Ok((progress, Diagnostics::new()));
    }
    let mut contents = journal::read(&path, &options.cipher)
        .map_err(|reason| {
            Diagnostic::error(
                "Cannot read the journal",
                format!(
                    "{} records an apply that did not end, and cannot be used: {reason}. It may be \
                     the only record of objects that were created; move it away to go on without it.",
                    path.display()
                ),
            )
        })?
        .unwrap_or_default();
    let moved_on = !replay(&contents, held);
    if contents.live {
        let progress = Progress::new(path, JournalFile::Foreign, Notes::default());
        return Ok((progress, Diagnostics::new()));
    }
    if moved_on {
        contents.notes.strand(&contents.changes, &held.stored.state);
    }

    let mut warnings = contents.notes.warnings();
    let copy = with_suffix(&path, &format!(".{}", jiff::Timestamp::now().as_second()));
    if contents.damaged {
        warnings.push(Diagnostic::warning(
            "The journal is damaged",
            format!(
                "Only the first part of {} could be recovered, so the state may lack objects that \
                 an interrupted apply created. The file is kept, with the time added to its name.",
                path.display()
            ),
        ));
    }
    let journal = if contents.marks.is_empty() && !contents.damaged {
        JournalFile::Idle
    } else {
        let keep = contents.damaged || (moved_on && !contents.changes.is_empty());
        JournalFile::Leftover { keep_as: keep.then_some(copy) }
    };
    Ok((Progress::new(path, journal, contents.notes), warnings))
}

/// Whether the journal belongs to the stored state.
fn replay(contents: &Contents, held: &mut Held) -> bool {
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

//! The journal: an append-only file of an apply's steps, from which the next run recovers them.
//!
//! After a line with the format's version, each line is a checksum and one entry, which is encrypted
//! as the state is.

mod folder;
mod notes;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use orogen_platform::lock::{has_writer, mark_as_written};
use orogen_platform::private;
use orogen_state::{State, StateChange, StateFile};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::encryption::Cipher;
use crate::files;

pub use folder::Folder;
pub use notes::Notes;

const MAGIC: &str = "orogen-journal ";
const VERSION: &str = "1";

/// Names a state that is stored, or is about to be. The journal is replayed only over a state that
/// one of its marks names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub lineage: String,
    /// Zero when nothing is stored yet.
    pub serial: u64,
    /// The checksum of the stored bytes.
    pub checksum: u32,
    /// That state has every change, so nothing is to be replayed over it.
    pub complete: bool,
    /// Only the first mark for a local state has this, and no journal of the first release does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<Folder>,
}

/// One line of a journal, as it is written.
pub enum Entry<'a> {
    Mark(&'a Mark),
    /// These changes count together or not at all.
    Changes(&'a [StateChange]),
    Notes(&'a Notes),
}

/// One line of a journal, as it is read.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredEntry<'a> {
    Mark(Mark),
    Changes(#[serde(borrow)] &'a RawValue),
    Notes(Vec<notes::StoredNote>),
}

/// A journal that this process is writing. Its file is locked, to show that the writer is alive.
pub struct Journal {
    file: Arc<File>,
    /// After a lost entry, later ones must not suggest that the record is whole.
    broken: bool,
}

/// Everything that was read from a journal.
#[derive(Default)]
pub struct JournalContents {
    pub marks: Vec<Mark>,
    pub changes: Vec<StateChange>,
    pub notes: Notes,
    /// Its writer is still running.
    pub live: bool,
    /// Entries follow one that is unreadable, so more was lost than a torn last line.
    pub damaged: bool,
}

impl Entry<'_> {
    pub fn line(&self, cipher: &Cipher) -> io::Result<Vec<u8>> {
        let json = match self {
            Self::Mark(mark) => serde_json::json!({ "mark": mark }).to_string(),
            Self::Notes(notes) => serde_json::json!({ "notes": notes.stored() }).to_string(),
            Self::Changes(changes) => {
                let mut json = String::from("{\"changes\":");
                StateChange::encode_all(changes, &mut json).map_err(io::Error::other)?;
                json + "}"
            }
        };
        let payload = cipher.seal(json.into_bytes()).map_err(io::Error::other)?;
        let checksum = format!("{:08x} ", crc32fast::hash(&payload));
        Ok([checksum.as_bytes(), &payload, b"\n"].concat())
    }
}

impl Journal {
    /// Replaces whatever is at `path`, in one step.
    pub fn create(path: &Path, entries: &[Entry<'_>], cipher: &Cipher) -> io::Result<Self> {
        let mut bytes = format!("{MAGIC}{VERSION}\n").into_bytes();
        for entry in entries {
            bytes.extend(entry.line(cipher)?);
        }
        files::create_folder_of(path)?;
        // Where the file system has no locks, a running apply merely looks like a dead one.
        let file = private::replace(path, &bytes, |file| drop(mark_as_written(file)))?;
        Ok(Self { file: Arc::new(file), broken: false })
    }

    /// Once this returns, `line` survives the process, though not yet the machine.
    pub fn append(&mut self, line: io::Result<Vec<u8>>) -> io::Result<()> {
        if self.broken {
            return Err(io::Error::other("an earlier entry could not be written"));
        }
        let written = line.and_then(|line| self.file.write_all(&line));
        self.broken = written.is_err();
        written
    }

    /// Gives the file, so that it can be synced without holding up appends.
    pub fn file(&self) -> Arc<File> {
        self.file.clone()
    }
}

/// Reads the journal at `path`, if there is one. The error is a clause about it.
pub fn read(path: &Path, cipher: &Cipher) -> Result<Option<JournalContents>, String> {
    let unreadable = |error: io::Error| error.to_string();
    let Some(mut file) = files::if_present(File::open(path)).map_err(unreadable)? else {
        return Ok(None);
    };
    let live = has_writer(&file);
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(Some(JournalContents { live, ..parse(&bytes, cipher)? }))
}

/// Whether a running apply is writing the journal at `path`.
pub fn is_live(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| has_writer(&file))
}

/// Gives the state that the journal of a first apply leads to, or `None` if `bytes` are no journal. The error is a
/// clause about the file.
pub fn journal_state(bytes: &[u8], cipher: &Cipher) -> Result<Option<StateFile>, String> {
    if !bytes.starts_with(MAGIC.as_bytes()) {
        return Ok(None);
    }
    let contents = parse(bytes, cipher)?;
    let Some(first) = contents.marks.first().filter(|mark| mark.serial == 0) else {
        return Err(
            "it holds only changes to an earlier state. Put that state beside it, and run \
                    `orogen plan`"
                .into(),
        );
    };
    let mut file = StateFile::new(State::default());
    contents.changes.iter().for_each(|change| file.state.apply(change));
    file.lineage = first.lineage.clone();
    file.serial = contents.marks.last().map_or(0, |mark| mark.serial);
    Ok(Some(file))
}

/// An indented line for each of the first few instances and outputs that `changes` concern.
pub fn list(changes: &[StateChange]) -> String {
    const SHOWN: usize = 20;
    let line = |change: &StateChange| match change {
        StateChange::Instance { addr, instance, .. } if instance.objects().next().is_none() => {
            format!("  {addr} (gone)")
        }
        StateChange::Instance { addr, .. } | StateChange::Started { addr, .. } => {
            format!("  {addr}")
        }
        StateChange::Output { name, .. } => format!("  output.{name}"),
    };
    let mut lines: Vec<_> = changes.iter().take(SHOWN).map(line).collect();
    lines.extend((changes.len() > SHOWN).then(|| format!("  and {} more", changes.len() - SHOWN)));
    lines.join("\n")
}

/// Gives the changes that a journal with these bytes records.
pub fn journal_changes(bytes: &[u8], cipher: &Cipher) -> Result<Vec<StateChange>, String> {
    Ok(parse(bytes, cipher)?.changes)
}

fn parse(bytes: &[u8], cipher: &Cipher) -> Result<JournalContents, String> {
    let mut contents = JournalContents::default();
    let mut lines = bytes.split(|byte| *byte == b'\n');
    let header = str::from_utf8(lines.next().unwrap_or_default()).unwrap_or_default();
    match header.strip_prefix(MAGIC) {
        Some(VERSION) => {}
        Some(other) => {
            return Err(format!(
                "it is in journal format {other}, from a newer orogen. Run that version once to recover it"
            ));
        }
        None => return Err("it is not a journal".into()),
    }
    while let Some(payload) = lines.next().and_then(checked) {
        let opened = cipher.open(payload).map_err(|error| error.to_string())?;
        let added = contents.add(&opened.plain);
        added.ok_or("it has an entry that this version does not understand")?;
    }
    contents.damaged = lines.any(|line| checked(line).is_some());
    Ok(contents)
}

fn checked(line: &[u8]) -> Option<&[u8]> {
    let (checksum, payload) = line.split_at_checked(9)?;
    (checksum == format!("{:08x} ", crc32fast::hash(payload)).as_bytes()).then_some(payload)
}

impl JournalContents {
    fn add(&mut self, entry: &[u8]) -> Option<()> {
        match serde_json::from_slice(entry).ok()? {
            StoredEntry::Mark(mark) => self.marks.push(mark),
            StoredEntry::Notes(notes) => self.notes = Notes::from_stored(notes)?,
            StoredEntry::Changes(json) => {
                for change in StateChange::decode_all(json.get()).ok()? {
                    self.notes.follow(&change);
                    self.changes.push(change);
                }
            }
        }
        Some(())
    }
}

//! The checksums of provider packages, and a memory of them.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use orogen_platform::file::Status;
use sha2::{Digest, Sha256};

use crate::error::{IoContext, Result};
use crate::{Environment, files};

/// Smaller files are hashed sooner than they are looked up.
const WORTH_REMEMBERING: u64 = 1 << 20;
/// The coarsest step by which a kernel stamps files.
const CLOCK_TICK: Duration = Duration::from_millis(if cfg!(windows) { 16 } else { 10 });

/// Hashes files, and remembers each large one's hash under its device, inode, size and times.
/// No ordinary program sets a change time, so a file that still has all five has the same content.
pub(crate) struct Hasher {
    memory: Option<PathBuf>,
}

impl Hasher {
    pub fn new(environment: &Environment) -> Self {
        let cache = environment.cache_dir();
        let cache = cache.filter(|_| !environment.is_on("OROGEN_ALWAYS_REHASH"));
        Self { memory: cache.map(|dir| dir.join("hashes-v1")) }
    }

    /// Gives the `zh:` hash, which is the SHA-256 of an archive.
    pub fn archive(&self, path: &Path) -> Result<String> {
        Ok(format!("zh:{}", self.file(path)?))
    }

    /// Gives the `h1:` hash, which is the SHA-256 of a sorted listing of each file's SHA-256 and path.
    pub fn folder(&self, dir: &Path) -> Result<String> {
        let mut names = Vec::new();
        list_files(dir, "".as_ref(), &mut names)?;
        names.sort();
        let mut listing = Sha256::new();
        for name in names {
            let hash = self.file(&dir.join(&name))?;
            listing.update([hash.as_bytes(), b"  ", name.as_encoded_bytes(), b"\n"].concat());
        }
        Ok(format!("h1:{}", BASE64_STANDARD.encode(listing.finalize())))
    }

    /// Makes a hard link, or else a copy. Linking alters the change time, so the memory follows.
    pub fn share(&self, from: &Path, to: &Path) -> Result<()> {
        let before = Status::at(from).doing("read", from)?;
        let known = self.recall(&before);
        if fs::hard_link(from, to).is_err() {
            return files::copy(from, to);
        }
        let after = Status::at(to).doing("read", to)?;
        let content = |file: &Status| (file.identity, file.length, file.modified);
        if let Some(hash) = known.filter(|_| content(&before) == content(&after)) {
            self.remember(&after, &hash);
        }
        Ok(())
    }

    fn file(&self, path: &Path) -> Result<String> {
        let file = File::open(path).doing("read", path)?;
        // Taken first: if the file changes while it is read, what is remembered never matches.
        let metadata = Status::of(&file).doing("read", path)?;
        if let Some(hash) = self.recall(&metadata) {
            return Ok(hash);
        }
        // A write within the same tick of the clock would leave the times as they are.
        if self.note(&metadata).is_some() {
            thread::sleep(CLOCK_TICK.saturating_sub(since_change(&metadata)));
        }
        let hash = sha256(file).doing("read", path)?;
        self.remember(&metadata, &hash);
        Ok(hash)
    }

    /// The note about a file, and how it starts while it holds.
    fn note(&self, file: &Status) -> Option<(PathBuf, String)> {
        let dir = (self.memory.as_ref()).filter(|_| file.length >= WORTH_REMEMBERING)?;
        let (device, inode) = file.identity;
        Some((dir.join(format!("{device}-{inode}")), file.stamp() + " "))
    }

    fn recall(&self, file: &Status) -> Option<String> {
        let (path, stamp) = self.note(file)?;
        let note = fs::read_to_string(path).ok()?;
        let hash = note.strip_prefix(&stamp).filter(|hash| hash.len() == 64)?;
        Some(hash.to_owned())
    }

    fn remember(&self, file: &Status, hash: &str) {
        // Where times are in whole seconds, a second change this soon would go unseen.
        if file.changed.subsec_nanos() == 0 && since_change(file) < Duration::from_secs(2) {
            return;
        }
        if let Some((path, stamp)) = self.note(file) {
            // Without the note, the next run hashes again.
            files::write(&path, (stamp + hash).as_bytes()).ok();
        }
    }
}

fn since_change(file: &Status) -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.saturating_sub(file.changed)
}

/// Gives the SHA-256 of `content`, in hexadecimal.
pub(crate) fn sha256(content: impl io::Read) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut BufReader::with_capacity(1 << 18, content), &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}

/// The names have slashes on every system, so that a package has one hash.
fn list_files(dir: &Path, prefix: &OsStr, names: &mut Vec<OsString>) -> Result<()> {
    for entry in fs::read_dir(dir).doing("read", dir)? {
        let entry = entry.doing("read", dir)?;
        let mut name = prefix.to_owned();
        name.push(entry.file_name());
        if entry.file_type().doing("read", dir)?.is_dir() {
            name.push("/");
            list_files(&entry.path(), &name, names)?;
        } else {
            names.push(name);
        }
    }
    Ok(())
}

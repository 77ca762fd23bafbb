//! Terragrunt's lists of the files that it has copied. Both tools keep them, so either can remove the other's stale copies.
//!
//! A list is a stream in Go's gob format, of records that have an absolute path and a flag for folders.
//! Each folder in a list has a list of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The list of the files that came from the source.
pub(crate) const OF_SOURCE: &str = ".terragrunt-source-manifest";

/// The list of the files that came from the unit's folder.
pub(crate) const OF_UNIT: &str = ".terragrunt-module-manifest";

/// The message that declares the type of the records, with the number 64.
const RECORD_TYPE: &[u8] = b"\x31\x7f\x03\x01\x01\x11fileManifestEntry\x01\xff\x80\x00\x01\x02\
    \x01\x04Path\x01\x0c\x00\x01\x05IsDir\x01\x02\x00\x00\x00";

/// Returns the files inside `folder` that its list `name` holds. A damaged list is read as far as it goes.
pub(crate) fn read(folder: &Path, name: &str) -> BTreeSet<PathBuf> {
    let (mut files, mut folders) = (BTreeSet::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        let bytes = fs::read(folder.join(name)).unwrap_or_default();
        let mut stream = &bytes[..];
        while let Some(message) = take_bytes(&mut stream) {
            match record(message) {
                Some((path, _)) if !is_inside(path, &folder) => {}
                Some((path, true)) => folders.push(path.to_owned()),
                Some((path, false)) => drop(files.insert(path.to_owned())),
                None => {}
            }
        }
    }
    files
}

fn is_inside(path: &Path, folder: &Path) -> bool {
    path != folder && path.starts_with(folder) && path.iter().all(|part| part != "..")
}

pub(crate) fn write(folder: &Path, name: &str, files: &BTreeSet<PathBuf>) -> io::Result<()> {
    let mut stream = RECORD_TYPE.to_vec();
    for path in files {
        let mut message = b"\xff\x80\x01".to_vec();
        push_bytes(&mut message, path.as_os_str().as_encoded_bytes());
        message.push(0);
        push_bytes(&mut stream, &message);
    }
    let draft = folder.join(format!("{name}.new"));
    fs::write(&draft, stream)?;
    orogen_platform::file::rename(&draft, &folder.join(name))
}

/// Reads a message as a path and whether that is a folder. An odd number opens a message that declares a type.
fn record(mut message: &[u8]) -> Option<(&Path, bool)> {
    if take_number(&mut message)? % 2 == 1 || take_number(&mut message)? != 1 {
        return None;
    }
    let path = Path::new(str::from_utf8(take_bytes(&mut message)?).ok()?);
    Some((path, message.starts_with(&[1, 1])))
}

/// A number below 128 is one byte. Any other is the negated count of its bytes, and then those bytes.
fn take_number(stream: &mut &[u8]) -> Option<usize> {
    let first = *stream.split_off_first()?;
    if first < 128 {
        return Some(first.into());
    }
    let bytes = stream.split_off(..usize::from(first.wrapping_neg()))?;
    Some(bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

fn take_bytes<'a>(stream: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_number(stream)?;
    stream.split_off(..length)
}

fn push_bytes(stream: &mut Vec<u8>, bytes: &[u8]) {
    let length: Vec<u8> = bytes.len().to_be_bytes().into_iter().skip_while(|it| *it == 0).collect();
    if bytes.len() >= 128 {
        stream.push((length.len() as u8).wrapping_neg());
    }
    stream.extend(length);
    stream.extend(bytes);
}

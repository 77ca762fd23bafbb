//! An archive with one folder in it. The same files give the same bytes on every machine.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use super::{Files, commit_time};
use crate::Result;
use crate::target::{System, Target};

/// Writes `NAME.zip` for Windows, and `NAME.tar.gz` for any other system.
pub fn write(target: Target, name: &str, files: &Files, out: &Path) -> Result<PathBuf> {
    let is_zip = target.system == System::Windows;
    let path = out.join(format!("{name}.{}", if is_zip { "zip" } else { "tar.gz" }));
    let file = File::create(&path)?;
    if is_zip {
        let mut zip = zip::ZipWriter::new(file);
        for (inner, bytes) in files {
            zip.start_file(format!("{name}/{inner}"), SimpleFileOptions::default())?;
            zip.write_all(bytes)?;
        }
        zip.finish()?;
    } else {
        let mut tar = tar::Builder::new(GzEncoder::new(file, flate2::Compression::default()));
        let time = commit_time()?;
        for (inner, bytes) in files {
            let mut header = tar::Header::new_gnu();
            header.set_mode(if inner == target.program() { 0o755 } else { 0o644 });
            header.set_size(bytes.len() as u64);
            header.set_mtime(time);
            header.set_uid(0);
            header.set_gid(0);
            tar.append_data(&mut header, format!("{name}/{inner}"), &bytes[..])?;
        }
        tar.into_inner()?.finish()?;
    }
    Ok(path)
}

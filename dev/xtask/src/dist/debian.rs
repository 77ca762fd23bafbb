//! The Debian package.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Files, VERSION, commit_time, open_to_all, write_file};
use crate::target::Target;
use crate::{Result, run};

/// Where Debian's shells look for each file of `packaging/completions`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("orogen.bash", "usr/share/bash-completion/completions/orogen"),
    ("_orogen", "usr/share/zsh/vendor-completions/_orogen"),
    ("orogen.fish", "usr/share/fish/vendor_completions.d/orogen.fish"),
];

/// `extras` are the files of `packaging`.
pub fn write(
    target: Target,
    program: Vec<u8>,
    documents: Files,
    extras: &Files,
    out: &Path,
) -> Result<PathBuf> {
    let copyright = ("copyright".to_owned(), documents["LICENSE-MIT"].clone());
    let documents = documents.into_iter().chain([copyright]);
    let mut files: Files =
        documents.map(|(path, bytes)| (format!("usr/share/doc/orogen/{path}"), bytes)).collect();
    files.insert("usr/bin/orogen".into(), program);
    for (file, place) in COMPLETIONS {
        files.insert(place.into(), extras[&format!("completions/{file}")].clone());
    }
    let architecture = if target.processor() == "aarch64" { "arm64" } else { "amd64" };
    let kibibytes: usize = files.values().map(|bytes| bytes.len().div_ceil(1024)).sum();
    let control = format!(
        "Package: orogen\nVersion: {VERSION}\nArchitecture: {architecture}\nMaintainer: The orogen authors\n\
         Installed-Size: {kibibytes}\nRecommends: ca-certificates, git\nSection: admin\nPriority: optional\n\
         Description: infrastructure-as-code engine\n \
         Takes the place of Terraform and OpenTofu: their language, providers and state.\n"
    );
    files.insert("DEBIAN/control".into(), control.into());

    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    files.iter().try_for_each(|(path, bytes)| write_file(&root.join(path), bytes))?;
    run(Command::new("chmod").arg("+x").arg(root.join("usr/bin/orogen")))?;
    open_to_all(root)?;
    let file = out.join(format!("orogen_{VERSION}_{architecture}.deb"));
    let mut pack = Command::new("dpkg-deb");
    // Every dpkg reads gzip.
    pack.env("SOURCE_DATE_EPOCH", commit_time()?.to_string()).args([
        "--root-owner-group",
        "-Zgzip",
        "--build",
    ]);
    run(pack.args([root, &file]))?;
    Ok(file)
}

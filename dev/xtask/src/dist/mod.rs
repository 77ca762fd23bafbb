//! `cargo xtask dist`: the program for one system, in an archive and for Linux in a Debian package too.
//! What can run on this machine is then tried as a user would.

mod archive;
mod check;
mod debian;
mod notices;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};

pub use self::check::quickstart;
use crate::target::{System, Target};
use crate::{Result, cargo, output, run, workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCUMENTS: [&str; 6] =
    ["README.md", "ARCHITECTURE.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples"];

/// The files of a package, by their paths in it.
type Files = std::collections::BTreeMap<String, Vec<u8>>;

pub fn dist(mut flags: &[&str]) -> Result {
    let (mut name, mut is_debug, mut installs) = (None, false, false);
    loop {
        match flags {
            ["--target", triple, rest @ ..] => (name, flags) = (Some(*triple), rest),
            ["--debug", rest @ ..] => (is_debug, flags) = (true, rest),
            ["--install", rest @ ..] => (installs, flags) = (true, rest),
            [flag, ..] => {
                return Err(format!("dist has no flag {flag}, or it lacks a value.").into());
            }
            [] => break,
        }
    }
    let target = Target::named(name)?;
    let (program, out) = (build(target, is_debug)?, target_folder()?.join("packages"));
    let mut documents = tracked(workspace(), &DOCUMENTS)?;
    documents.insert("THIRD-PARTY".into(), notices::of(&metadata(&[])?, target)?.into());
    let mut extras = tracked(&workspace().join("packaging"), &["."])?;
    extras.retain(|path, _| path != "Dockerfile" || target.system == System::Linux);
    fs::create_dir_all(&out)?;

    let name = format!("orogen-{VERSION}-{}-{}", target.system_name(), target.processor());
    let mut files = documents.clone();
    files.extend(extras.clone().into_iter().chain([(target.program().into(), program.clone())]));
    let mut packages = vec![archive::write(target, &name, &files, &out)?];
    if target.system == System::Linux {
        packages.push(debian::write(target, program, documents, &extras, &out)?);
    }
    for package in &packages {
        let size = write_checksum(package)? as f64 / 1e6;
        println!("{} ({size:.1} MB)", package.display());
    }

    match &packages[..] {
        _ if !target.runs_here() => {
            println!("Nothing was tried: this machine does not run {}.", target.triple)
        }
        [archive, package] => check::in_empty_roots(archive, &name, package)?,
        all => all.iter().try_for_each(|archive| check::unpacked(archive, &name, target))?,
    }
    if installs { check::cargo_install(is_debug) } else { Ok(()) }
}

fn metadata(flags: &[&str]) -> Result<Value> {
    let mut command = cargo(&["metadata", "--locked", "--format-version=1"]);
    Ok(serde_json::from_str(&output(command.args(flags))?)?)
}

/// The folder that cargo builds in. Asking for it needs no network.
pub fn target_folder() -> Result<PathBuf> {
    Ok(metadata(&["--no-deps"])?["target_directory"].as_str().ok_or("no target folder")?.into())
}

fn build(target: Target, is_debug: bool) -> Result<Vec<u8>> {
    let (profile, folder) = if is_debug { ("dev", "debug") } else { ("dist", "dist") };
    run(target.cargo("build").args(["-p", "orogen", "--profile", profile]))?;
    Ok(fs::read(target_folder()?.join(target.triple).join(folder).join(target.program()))?)
}

/// Only what git tracks: an example's folder may hold someone's state.
fn tracked(folder: &Path, paths: &[&str]) -> Result<Files> {
    let listed =
        output(Command::new("git").current_dir(folder).args(["ls-files", "-z"]).args(paths))?;
    let read = |path: &str| Ok((path.to_owned(), fs::read(folder.join(path))?));
    listed.split_terminator('\0').map(read).collect()
}

/// The last commit's time, which every packed file is given.
fn commit_time() -> Result<u64> {
    let mut git = Command::new("git");
    Ok(output(git.current_dir(workspace()).args(["log", "-1", "--format=%ct"]))?.trim().parse()?)
}

/// Writes the line that `sha256sum --check` reads, and gives the size of the file.
fn write_checksum(file: &Path) -> Result<usize> {
    let (bytes, name) = (fs::read(file)?, file.file_name().ok_or("no name")?.display());
    let line = format!("{:x}  {name}\n", Sha256::digest(&bytes));
    fs::write(file.with_added_extension("sha256"), line)?;
    Ok(bytes.len())
}

fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, bytes)?)
}

/// Lets everyone read a folder, and run what its owner can.
fn open_to_all(folder: &Path) -> Result {
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(folder))
}

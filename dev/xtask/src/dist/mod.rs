//! `cargo xtask dist`: a static program, in an archive and in a Debian package, each tried as a user would.

mod check;
mod notices;

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, cargo, output, run, workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOCUMENTS: [&str; 6] =
    ["README.md", "ARCHITECTURE.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples"];

/// Where Debian's shells look for each file of `packaging/completions`.
const COMPLETIONS: [(&str, &str); 3] = [
    ("orogen.bash", "usr/share/bash-completion/completions/orogen"),
    ("_orogen", "usr/share/zsh/vendor-completions/_orogen"),
    ("orogen.fish", "usr/share/fish/vendor_completions.d/orogen.fish"),
];

pub fn dist(flags: &[&str]) -> Result {
    if let Some(flag) = flags.iter().find(|flag| **flag != "--install") {
        return Err(format!("dist has no flag {flag}.").into());
    }
    let metadata: serde_json::Value = serde_json::from_str(&output(&mut cargo(&[
        "metadata",
        "--locked",
        "--format-version=1",
    ]))?)?;
    let target = Path::new(metadata["target_directory"].as_str().ok_or("no target folder")?);
    let program = build(target)?;

    let (scratch, out) = (tempfile::tempdir()?, target.join("packages"));
    let name = format!("orogen-{VERSION}-linux-{ARCH}");
    let (documents, release) = (scratch.path().join("documents"), scratch.path().join(&name));
    copy_tracked(&DOCUMENTS, &documents)?;
    fs::write(documents.join("THIRD-PARTY"), notices::of(&metadata)?)?;
    fs::create_dir_all(&out)?;
    let archive = archive(&program, &documents, &release, &out.join(format!("{name}.tar.gz")))?;
    let package = debian_package(&program, &documents, &scratch.path().join("deb"), &out)?;

    check::archive(&archive, &name)?;
    check::debian_package(&package)?;
    if flags.contains(&"--install") {
        check::cargo_install()?;
    }
    for file in [archive, package] {
        println!("{} ({:.1} MB)", file.display(), fs::metadata(&file)?.len() as f64 / 1e6);
    }
    Ok(())
}

/// Only the last step is told to link statically: build scripts and macros cannot be.
fn build(target: &Path) -> Result<PathBuf> {
    let mut command =
        cargo(&["rustc", "--locked", "--package=orogen", "--bin=orogen", "--profile=dist"]);
    // Otherwise getrandom looks for its system call with dlsym, finds none, and needs /dev/urandom.
    command.env("CARGO_ENCODED_RUSTFLAGS", "--cfg=getrandom_backend=\"linux_getrandom\"");
    run(command.args(["--", "-Ctarget-feature=+crt-static", "-Cstrip=symbols"]))?;
    Ok(target.join("dist/orogen"))
}

fn copy(from: &Path, to: &Path) -> Result {
    fs::create_dir_all(to.parent().ok_or("no parent folder")?)?;
    run(Command::new("cp").arg("-RT").args([from, to]))
}

/// Only what git tracks: an example's folder may hold someone's state.
fn copy_tracked(paths: &[&str], to: &Path) -> Result {
    let files =
        output(Command::new("git").current_dir(workspace()).args(["ls-files", "-z"]).args(paths))?;
    files.split_terminator('\0').try_for_each(|file| copy(&workspace().join(file), &to.join(file)))
}

/// The last commit's time, which every packed file is given.
fn commit_time() -> Result<String> {
    Ok(output(Command::new("git").current_dir(workspace()).args(["log", "-1", "--format=%ct"]))?
        .trim()
        .into())
}

fn open_to_all(folder: &Path) -> Result {
    run(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(folder))
}

fn archive(program: &Path, documents: &Path, folder: &Path, file: &Path) -> Result<PathBuf> {
    copy(documents, folder)?;
    copy(&workspace().join("packaging"), folder)?;
    copy(program, &folder.join("orogen"))?;
    open_to_all(folder)?;
    let mut tar = Command::new("tar");
    tar.args([
        "--sort=name",
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        &format!("--mtime=@{}", commit_time()?),
    ]);
    tar.current_dir(folder.parent().ok_or("no parent folder")?);
    run(tar.arg("-czf").arg(file).arg(folder.file_name().ok_or("no name")?))?;
    with_checksum(file)
}

fn debian_package(program: &Path, documents: &Path, root: &Path, out: &Path) -> Result<PathBuf> {
    copy(program, &root.join("usr/bin/orogen"))?;
    copy(documents, &root.join("usr/share/doc/orogen"))?;
    copy(&documents.join("LICENSE-MIT"), &root.join("usr/share/doc/orogen/copyright"))?;
    for (file, place) in COMPLETIONS {
        copy(&workspace().join("packaging/completions").join(file), &root.join(place))?;
    }
    let architecture = output(Command::new("dpkg").arg("--print-architecture"))?;
    let architecture = architecture.trim();
    let used = output(Command::new("du").args(["-sk", "--apparent-size"]).arg(root))?;
    let control = format!(
        "Package: orogen\nVersion: {VERSION}\nArchitecture: {architecture}\nMaintainer: The orogen authors\n\
         Installed-Size: {}\nRecommends: ca-certificates, git\nSection: admin\nPriority: optional\n\
         Description: infrastructure-as-code engine\n \
         Takes the place of Terraform and OpenTofu: their language, providers and state.\n",
        used.split_whitespace().next().ok_or("du gave no size")?
    );
    fs::create_dir(root.join("DEBIAN"))?;
    fs::write(root.join("DEBIAN/control"), control)?;
    open_to_all(root)?;
    let file = out.join(format!("orogen_{VERSION}_{architecture}.deb"));
    let mut pack = Command::new("dpkg-deb");
    // Every dpkg reads gzip.
    pack.env("SOURCE_DATE_EPOCH", commit_time()?).args(["--root-owner-group", "-Zgzip", "--build"]);
    run(pack.args([root, &file]))?;
    with_checksum(&file)
}

/// `sha256sum`, in the folder of `file`, so that a checksum names no path.
fn sha256sum(file: &Path) -> Result<Command> {
    let mut command = Command::new("sha256sum");
    command.current_dir(file.parent().ok_or("no parent folder")?);
    Ok(command)
}

fn with_checksum(file: &Path) -> Result<PathBuf> {
    let line = output(sha256sum(file)?.arg(file.file_name().ok_or("no name")?))?;
    fs::write(file.with_added_extension("sha256"), line)?;
    Ok(file.to_owned())
}

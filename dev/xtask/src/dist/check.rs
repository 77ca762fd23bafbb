//! Runs the quickstart from each way of installing, outside the checkout.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{open_to_all, write_file};
use crate::target::Target;
use crate::{Result, cargo, is_root, run, workspace};

const NOBODY: &str = "65534";
const QUICKSTART: &str = "examples/quickstart/main.tf";

/// Tries Linux's packages with no network, not as root, and with no library, shell, `/dev`, `/proc` or `/tmp`.
pub fn in_empty_roots(archive: &Path, name: &str, package: &Path) -> Result {
    for file in [archive, package] {
        let mut check = Command::new("sha256sum");
        check.current_dir(file.with_file_name("")).arg("--check");
        run(check.arg(file.with_added_extension("sha256")))?;
    }
    let root = unpack(Command::new("tar").arg("-xf").arg(archive).arg("-C"))?;
    let root = EmptyRoot { top: root.path(), program: &format!("/{name}/orogen") };
    root.quickstart(name)?;
    root.finds_hosts()?;
    let root = unpack(Command::new("dpkg-deb").arg("--extract").arg(package))?;
    EmptyRoot { top: root.path(), program: "/usr/bin/orogen" }.quickstart("usr/share/doc/orogen")
}

/// Tries an archive for macOS or Windows.
pub fn unpacked(archive: &Path, name: &str, target: Target) -> Result {
    let root = tempfile::tempdir()?;
    match archive.extension().is_some_and(|it| it == "zip") {
        true => zip::ZipArchive::new(fs::File::open(archive)?)?.extract(root.path())?,
        false => run(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(root.path()))?,
    }
    let folder = root.path().join(name);
    quickstart(&folder, || Command::new(folder.join(target.program())))
}

/// Builds the last commit, not the working files.
pub fn cargo_install(is_debug: bool) -> Result {
    let (root, address) = (tempfile::tempdir()?, format!("file://{}", workspace().display()));
    let mut install = cargo(&["install", "--locked", "--git", &address, "orogen"]);
    run(install.args(is_debug.then_some("--debug")).arg("--root").arg(root.path()))?;
    quickstart(workspace(), || Command::new(root.path().join("bin/orogen")))
}

/// Runs a copy of the quickstart that is among `documents`. `orogen` gives a command that starts the program.
pub fn quickstart(documents: &Path, orogen: impl Fn() -> Command) -> Result {
    let folder = tempfile::tempdir()?;
    fs::copy(documents.join(QUICKSTART), folder.path().join("main.tf"))?;
    play_quickstart(|| {
        let mut command = orogen();
        command.current_dir(folder.path());
        command
    })
}

fn play_quickstart(orogen: impl Fn() -> Command) -> Result {
    expect(orogen(), "apply -auto-approve -no-color", 0, "Resources: 4 added")?;
    expect(orogen(), "plan -detailed-exitcode -no-color", 0, "No changes")?;
    expect(orogen(), "destroy -auto-approve -no-color", 0, "Resources: 4 destroyed")?;
    println!("The quickstart runs.");
    Ok(())
}

/// Fails unless the program ends with `status` and prints `wanted`.
fn expect(mut orogen: Command, line: &str, status: i32, wanted: &str) -> Result {
    let done = orogen.args(line.split(' ')).stdin(Stdio::null()).output()?;
    let printed = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    if done.status.code() != Some(status)
        || !Vec::from_iter(printed.split_whitespace()).join(" ").contains(wanted)
    {
        return Err(format!(
            "{orogen:?} ended with {}, without {wanted:?}:\n{printed}",
            done.status
        )
        .into());
    }
    Ok(())
}

/// `command` takes the folder as its last argument.
fn unpack(command: &mut Command) -> Result<TempDir> {
    let root = tempfile::tempdir()?;
    run(command.arg(root.path())).map(|()| root)
}

/// A folder that a program sees as the whole file system.
struct EmptyRoot<'a> {
    top: &'a Path,
    program: &'a str,
}

impl EmptyRoot<'_> {
    /// Makes a folder with a `main.tf` that anyone may work in.
    fn prepare(&self, folder: &str, configuration: impl AsRef<[u8]>) -> Result {
        write_file(&self.top.join(folder).join("main.tf"), configuration)?;
        open_to_all(self.top)?;
        run(Command::new("chmod").arg("777").arg(self.top.join(folder)))
    }

    fn orogen(&self, folder: &str) -> Command {
        let mut command = Command::new("unshare");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).arg("--net");
        match is_root() {
            true => command.args(["--setuid", NOBODY, "--setgid", NOBODY]),
            false => command.arg("--map-current-user"),
        };
        command.arg("--root").arg(self.top).args(["--wd", &format!("/{folder}"), self.program]);
        command
    }

    fn quickstart(&self, documents: &str) -> Result {
        self.prepare("work", fs::read(self.top.join(documents).join(QUICKSTART))?)?;
        play_quickstart(|| self.orogen("work"))?;
        let state = self.top.join("work/terraform.tfstate");
        match crate::output(Command::new("stat").arg("--format=%u").arg(state))?.trim() {
            "0" => Err("The quickstart was run as root.".into()),
            _ => Ok(()),
        }
    }

    /// A name is found though nsswitch.conf asks for a library. Only the connection fails, as loopback is down.
    fn finds_hosts(&self) -> Result {
        let backend = "terraform {\n backend \"http\" {\n address = \"http://state.test:1\"\n retry_max = 0\n }\n}\n";
        write_file(&self.top.join("etc/hosts"), "127.0.0.1 state.test\n")?;
        write_file(&self.top.join("etc/nsswitch.conf"), "hosts: resolve\n")?;
        self.prepare("remote", backend)?;
        expect(self.orogen("remote"), "init -no-color", 1, "Network is unreachable")
    }
}

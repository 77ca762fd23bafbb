//! Runs the quickstart from each way of installing, outside the checkout, with no network, and not as root.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{copy, open_to_all, sha256sum};
use crate::{Result, cargo, is_root, run, workspace};

const NOBODY: &str = "65534";

pub fn archive(file: &Path, name: &str) -> Result {
    let root = unpacked(file, Command::new("tar").arg("-xzf").arg(file).arg("-C"))?;
    let user = User { root: root.path(), is_confined: true, program: &format!("{name}/orogen") };
    user.quickstart(&root.path().join(name))?;
    user.finds_hosts()
}

pub fn debian_package(file: &Path) -> Result {
    let root = unpacked(file, Command::new("dpkg-deb").arg("--extract").arg(file))?;
    let user = User { root: root.path(), is_confined: true, program: "usr/bin/orogen" };
    user.quickstart(&root.path().join("usr/share/doc/orogen"))
}

/// Builds the last commit, not the working files.
pub fn cargo_install() -> Result {
    let root = tempfile::tempdir()?;
    let mut install = cargo(&[
        "install",
        "--locked",
        "--git",
        &format!("file://{}", workspace().display()),
        "orogen",
    ]);
    run(install.arg("--root").arg(root.path()))?;
    User { root: root.path(), is_confined: false, program: "bin/orogen" }.quickstart(workspace())
}

/// `unpack` takes the folder as its last argument.
fn unpacked(file: &Path, unpack: &mut Command) -> Result<TempDir> {
    run(sha256sum(file)?.arg("--check").arg(file.with_added_extension("sha256")))?;
    let root = tempfile::tempdir()?;
    run(unpack.arg(root.path()))?;
    Ok(root)
}

struct User<'a> {
    root: &'a Path,
    /// Sees `root` as the whole file system: no library, shell, `/dev`, `/proc` or `/tmp`.
    is_confined: bool,
    program: &'a str,
}

impl User<'_> {
    /// Fails unless the program ends with `status` and prints `wanted`.
    fn expect(&self, folder: &str, line: &str, status: i32, wanted: &str) -> Result {
        open_to_all(self.root)?;
        fs::set_permissions(self.root.join(folder), Permissions::from_mode(0o777))?;
        let mut command = Command::new("unshare");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).arg("--net");
        match is_root() {
            true => command.args(["--setuid", NOBODY, "--setgid", NOBODY]),
            false => command.arg("--map-current-user"),
        };
        let top = if self.is_confined { Path::new("/") } else { self.root };
        if self.is_confined {
            command.arg("--root").arg(self.root);
        }
        command.arg("--wd").arg(top.join(folder)).arg(top.join(self.program));
        let done = command.args(line.split(' ')).stdin(Stdio::null()).output()?;
        let printed = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
        if done.status.code() != Some(status)
            || !Vec::from_iter(printed.split_whitespace()).join(" ").contains(wanted)
        {
            return Err(format!(
                "{} {line} ended with {}, without {wanted:?}:\n{printed}",
                self.program, done.status
            )
            .into());
        }
        Ok(())
    }

    fn quickstart(&self, documents: &Path) -> Result {
        copy(&documents.join("examples/quickstart/main.tf"), &self.root.join("work/main.tf"))?;
        self.expect("work", "apply -auto-approve -no-color", 0, "Resources: 4 added")?;
        if fs::metadata(self.root.join("work/terraform.tfstate"))?.uid() == 0 {
            return Err("The quickstart was run as root.".into());
        }
        self.expect("work", "plan -detailed-exitcode -no-color", 0, "No changes")?;
        self.expect("work", "destroy -auto-approve -no-color", 0, "Resources: 4 destroyed")?;
        println!("The quickstart runs from {}.", self.program);
        Ok(())
    }

    /// A name is found though nsswitch.conf asks for a library. Only the connection fails, as loopback is down.
    fn finds_hosts(&self) -> Result {
        let backend = "terraform {\n backend \"http\" {\n address = \"http://state.test:1\"\n retry_max = 0\n }\n}\n";
        for (file, text) in [
            ("etc/hosts", "127.0.0.1 state.test\n"),
            ("etc/nsswitch.conf", "hosts: resolve\n"),
            ("remote/main.tf", backend),
        ] {
            fs::create_dir_all(self.root.join(file).with_file_name(""))?;
            fs::write(self.root.join(file), text)?;
        }
        self.expect("remote", "init -no-color", 1, "Network is unreachable")
    }
}

//! `cargo xtask portable`: the tests that every system must pass. On Linux, those for Windows run under Wine, and
//! those for another processor under QEMU.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::dist::{quickstart, target_folder};
use crate::install::{Lab, debian};
use crate::target::{System, Target};
use crate::{Result, in_namespace, programs, raise_loopback, run, workspace};

/// The private command by which this program runs itself in a new namespace.
pub const ISOLATED: &str = "portable-isolated";

/// The crates whose results could differ between systems. The tests of `orogen` leave out what needs Linux.
const PACKAGES: [&str; 6] =
    ["orogen", "orogen-addr", "orogen-functions", "orogen-http", "orogen-lang", "orogen-platform"];

pub fn portable(words: &[&str], flags: &[&str]) -> Result {
    let target = match words {
        [] => Target::named(None)?,
        ["--target", name] => Target::named(Some(name))?,
        _ => return Err("portable takes only --target TARGET.".into()),
    };
    if target.runs_here() {
        return run(tests(target, &PACKAGES).arg("--").args(flags));
    }
    match target.system {
        _ if !cfg!(target_os = "linux") => {
            return Err("Only Linux runs another system's tests.".into());
        }
        System::Windows if target.triple.ends_with("gnu") => {
            debian("gcc-mingw-w64-x86-64-win32", "/usr/bin/x86_64-w64-mingw32-gcc")?;
            debian("wine64", "/usr/lib/wine/wine64")?;
            // Without this, a program's heap now and then lands on an address that Wine needs, and it does not start.
            debian("wine64-preloader", "/usr/lib/wine/wine64-preloader")?;
            debian("wine", "/usr/bin/wine")?;
            Lab::locate()?.install(&[])?;
            programs::build()?;
            run(tests(target, &PACKAGES).arg("--no-run"))?;
        }
        System::Linux if target.processor() == "aarch64" => {
            debian("gcc-aarch64-linux-gnu", "/usr/bin/aarch64-linux-gnu-gcc")?;
            debian("libc6-dev-arm64-cross", "/usr/aarch64-linux-gnu/lib/libc.a")?;
            debian("qemu-user", "/usr/bin/qemu-aarch64")?;
            run(target.cargo("build").args(["-p", "orogen"]))?;
            run(tests(target, &PACKAGES[1..]).arg("--no-run"))?;
        }
        _ => return Err(format!("Nothing here runs programs for {}.", target.triple).into()),
    }
    run(in_namespace()?.args([ISOLATED, target.triple, "--"]).args(flags))
}

pub fn isolated(triple: &str, flags: &[&str]) -> Result {
    raise_loopback()?;
    let target = Target::named(Some(triple))?;
    let program = target_folder()?.join(triple).join("debug").join(target.program());
    let tests_under = |runner: &str, packages| {
        let mut command = tests(target, packages);
        command.arg(format!("--config=target.{triple}.runner='{runner}'")).arg("--");
        command
    };
    if target.system == System::Linux {
        // A program under QEMU cannot start another that needs QEMU, as the tests of `orogen` do.
        run(tests_under("qemu-aarch64", &PACKAGES[1..]).args(flags))?;
        return quickstart(workspace(), || {
            let mut qemu = Command::new("qemu-aarch64");
            qemu.arg(&program);
            qemu
        });
    }
    let scratch = tempfile::tempdir()?;
    let wine = Wine::start(scratch.path())?;
    run(tests_under("wine", &PACKAGES).envs(wine.settings.clone()).args(flags))?;
    let mut from_linux = programs::tests_of("crates/orogen")?;
    from_linux.envs(Lab::locate()?.settings(&[], scratch.path())?).envs(wine.settings.clone());
    run(from_linux.env("WINDOWS_OROGEN", program).args(["--ignored", "wine::"]))
}

fn tests(target: Target, packages: &[&str]) -> Command {
    let mut command = target.cargo("test");
    command.args(["--tests", "--no-fail-fast"]).args(packages.iter().flat_map(|it| ["-p", it]));
    command
}

/// A Windows of its own, which ends when this is dropped.
struct Wine {
    settings: [(&'static str, OsString); 3],
}

impl Wine {
    fn start(scratch: &Path) -> Result<Self> {
        let prefix = scratch.join("wine");
        std::fs::create_dir(&prefix)?;
        let wine = Self {
            settings: [
                ("WINEPREFIX", prefix.clone().into()),
                ("WINEDEBUG", "-all".into()),
                // Wine would offer to download its .NET and its browser.
                ("WINEDLLOVERRIDES", "mscoree,mshtml=".into()),
            ],
        };
        run(wine.command("wineserver").arg("--persistent"))?;
        run(wine.command("wineboot").arg("--init"))?;
        let mut compile = Command::new("x86_64-w64-mingw32-gcc");
        compile.arg("-shared").arg(workspace().join("dev/xtask/lab/wine-random.c"));
        let library = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        run(compile.args(["-ladvapi32", "-o"]).arg(library)).map(|()| wine)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.envs(self.settings.clone());
        command
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        let _ = self.command("wineserver").arg("--kill").status();
    }
}

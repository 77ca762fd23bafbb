//! The systems that orogen is built for.

use std::env::consts;
use std::process::Command;

use crate::{Result, cargo};

#[derive(Clone, Copy, PartialEq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

#[derive(Clone, Copy)]
pub struct Target {
    /// Rust's name for it.
    pub triple: &'static str,
    pub system: System,
}

/// Where a machine can run two, its own comes first.
const TARGETS: [Target; 6] = [
    Target { triple: "x86_64-unknown-linux-gnu", system: System::Linux },
    Target { triple: "aarch64-unknown-linux-gnu", system: System::Linux },
    Target { triple: "aarch64-apple-darwin", system: System::MacOs },
    Target { triple: "x86_64-apple-darwin", system: System::MacOs },
    Target { triple: "x86_64-pc-windows-msvc", system: System::Windows },
    Target { triple: "x86_64-pc-windows-gnu", system: System::Windows },
];

impl Target {
    /// Without a name, this machine's own.
    pub fn named(name: Option<&str>) -> Result<Self> {
        let is_wanted = |it: &Self| name.map_or(it.runs_here(), |name| it.triple == name);
        let known = || TARGETS.map(|it| it.triple).join(", ");
        (TARGETS.into_iter().find(is_wanted))
            .ok_or_else(|| format!("The target must be one of {}.", known()).into())
    }

    pub fn processor(self) -> &'static str {
        self.triple.split('-').next().unwrap_or_default()
    }

    /// The system's name in the names of packages.
    pub fn system_name(self) -> &'static str {
        match self.system {
            System::Linux => "linux",
            System::MacOs => "darwin",
            System::Windows => "windows",
        }
    }

    /// The file name of the program.
    pub fn program(self) -> &'static str {
        if self.system == System::Windows { "orogen.exe" } else { "orogen" }
    }

    pub fn runs_here(self) -> bool {
        self.processor() == consts::ARCH
            && self.system_name() == consts::OS.replace("macos", "darwin")
    }

    /// A command of cargo's that builds for this target, with the C library inside the program where it can be.
    pub fn cargo(self, verb: &str) -> Command {
        let mut command = cargo(&[verb, "--locked", "--target", self.triple]);
        let mut set = |name: &str, value: &str| {
            command.arg(format!("--config=target.{}.{name}={value}", self.triple));
        };
        if self.system == System::Linux {
            // Otherwise getrandom looks for its system call with dlsym, finds none, and needs /dev/urandom.
            set(
                "rustflags",
                r#"['-Ctarget-feature=+crt-static', '--cfg=getrandom_backend="linux_getrandom"']"#,
            );
            if !self.runs_here() {
                set("linker", &format!("'{}-linux-gnu-gcc'", self.processor()));
            }
        } else if self.triple.ends_with("msvc") {
            set("rustflags", "['-Ctarget-feature=+crt-static']");
        }
        command
    }
}

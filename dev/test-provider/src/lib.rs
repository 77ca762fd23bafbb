//! A provider plugin for tests, over real gRPC, which OpenTofu can drive too.
//! It knows the protocol's messages, and nothing of the engine.
//!
//! Cargo gives a test no path to another package's program, so the test binary is the plugin: with
//! `harness = false`, its `main` starts with [`serve_if_launched`], and [`install`] puts a
//! launcher for it in a filesystem mirror, as `hashicorp/test` 1.0.0.
//!
//! | block | has |
//! |---|---|
//! | `provider "test"` | `folder`, where objects are kept as `NAME.json` (default `objects`) |
//! | `resource "test_object"` | `name` (forces replacement; the identity, and the id for import), `content`, `size` (default 1), `tags`, `extra` (any type), `secret` (sensitive), `token` (write-only; kept in `NAME.token`), `fault`; computed `id` and `revision`; a list of `rule { port }` and a set of `member { name }`, each with a computed `id`; in protocol 6, `settings = { mode, level }` (`level` is computed if unset). In version 0 of its schema, `name` was `title` |
//! | `resource "test_note"` | `name`, `content`, `fault`, `id`; can be moved to a `test_object` |
//! | `data "test_object"` | `name`; computed `content` |
//! | `ephemeral "test_lease"` | `name`, `renew` (ask for one renewal at once); computed `value`. Each step is a line in `NAME.lease` |
//! | `action "test_log"` | `name`, `token` (write-only), `fault`. It adds the two texts to the file `log`, as a line |
//! | `list "test_object"` | `prefix`, of the names to find |
//! | `provider::test::folder()` | the provider's `folder`, once it is configured |
//! | `provider::test::repeat(text, count)` | fails for a count that is not a whole number |
//!
//! `fault = "STAGE:KIND"` misbehaves in `validate`, `plan`, `read`, `create`, `update`, `delete` or `invoke`:
//!
//! | kind | effect |
//! |---|---|
//! | `warn`, `fail` | a warning, or an error and no change |
//! | `partial` | makes the change, then reports an error |
//! | `hang` | creates `NAME.hanging`, and fails once the provider is told to stop |
//! | `crash` | prints what a Go panic would, and exits |
//! | `chatter` | prints a megabyte on each output |
//! | `slow`, `crowd` | takes 200 ms and counts such calls in `STAGE.at-once`; `crowd` fails past 12 at once |
//! | `breach` | returns another `content` than the contract allows |
//!
//! [`Cloud::install`] adds the same program under the name of a real provider, which it imitates.

mod imitation;
mod launcher;
mod objects;
mod schema;
mod server;
mod service;
mod tls;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use orogen_plugin::wire::{COOKIE, Protocol};

pub use imitation::Cloud;
use service::{Calls, Service};

/// Names a file to which the provider adds `PID started`, and `PID METHOD` for each call.
pub const LOG_VARIABLE: &str = "OROGEN_TEST_PROVIDER_LOG";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Protocol5,
    Protocol6,
    /// Protocol 5 as the oldest SDK has it: on TCP, with no capabilities or identities, useless until
    /// asked for its schemas, and with `""` for a null `content`.
    OldSdk,
}

impl Flavor {
    pub const ALL: [Self; 3] = [Self::Protocol5, Self::Protocol6, Self::OldSdk];

    /// By the name of its variant.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|flavor| format!("{flavor:?}") == name)
    }

    fn protocol(self) -> Protocol {
        match self {
            Self::Protocol6 => Protocol::V6,
            Self::Protocol5 | Self::OldSdk => Protocol::V5,
        }
    }
}

/// If an engine started this process through [`install`]'s launcher, serves it and exits.
pub fn serve_if_launched() {
    let Some(name) = launcher::role() else {
        return;
    };
    let flavor = Flavor::named(&name);
    let cloud = Cloud::ALL.into_iter().find(|it| it.name() == name);
    let service: Option<(Flavor, Box<dyn Calls>)> = match cloud {
        Some(cloud) => Some((Flavor::OldSdk, Box::new(cloud.service()))),
        None => flavor.map(|flavor| (flavor, Box::new(Service::new(flavor)) as _)),
    };
    let has_cookie = std::env::var(COOKIE.0).is_ok_and(|value| value == COOKIE.1);
    let error = match service.filter(|_| has_cookie) {
        Some((flavor, service)) => {
            let Err(error) = server::serve(flavor, service);
            error.to_string()
        }
        None => "this is a plugin, which only an engine can start".into(),
    };
    eprintln!("{error}");
    std::process::exit(1);
}

/// Adds the provider to the filesystem mirror (or `-plugin-dir`) at `mirror`, and gives its path.
/// `log` is for [`LOG_VARIABLE`], which may also be set when the engine is run.
pub fn install(mirror: &Path, flavor: Flavor, log: Option<&Path>) -> io::Result<PathBuf> {
    let install = |source| install_as(mirror, source, "1.0.0", &format!("{flavor:?}"), log);
    install("registry.terraform.io/hashicorp/test")?;
    install("registry.opentofu.org/hashicorp/test")
}

fn install_as(
    mirror: &Path,
    address: &str,
    version: &str,
    role: &str,
    log: Option<&Path>,
) -> io::Result<PathBuf> {
    let os = std::env::consts::OS.replace("macos", "darwin");
    let arch = (std::env::consts::ARCH.replace("x86_64", "amd64")).replace("aarch64", "arm64");
    let folder = mirror.join(format!("{address}/{version}/{os}_{arch}"));
    fs::create_dir_all(&folder)?;

    let name = address.rsplit('/').next().unwrap_or(address);
    launcher::write(&folder, &format!("terraform-provider-{name}_v{version}"), role, log)
}

fn append_line(path: &Path, line: &str) -> io::Result<()> {
    let mut file = fs::File::options().create(true).append(true).open(path)?;
    io::Write::write_all(&mut file, format!("{line}\n").as_bytes())
}

fn log(event: &str) {
    if let Some(path) = launcher::log() {
        let line = format!("{} {event}", std::process::id());
        append_line(&path, &line).expect("the log can be written");
    }
}

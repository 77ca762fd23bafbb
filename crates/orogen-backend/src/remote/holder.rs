//! What a lock of ours says about the run that holds it, and proving that run dead.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use orogen_http::Environment;

use super::wire::codec::{hex, sha256};

const SEPARATOR: &str = "; ";
const OWN_NAMESPACE: &str = "/proc/self/ns/pid";

/// The `Info` of a lock: `orogen; process 7; job URL; identity SPACE.7.START; journal PATH`.
#[derive(Default)]
pub struct Run {
    pub job: Option<String>,
    pub process: Option<Process>,
    pub journal: Option<PathBuf>,
}

#[derive(PartialEq)]
pub struct Process {
    /// Stands for one boot of one machine, and the namespaces in which the other two have a meaning.
    space: String,
    id: i32,
    /// In clock ticks since boot. It tells a process from a later one with its ID.
    started: u64,
}

impl Run {
    pub fn this(environment: &Environment, journal: &std::path::Path) -> Self {
        let journal = std::path::absolute(journal).ok();
        Self { job: job_url(environment), process: Process::this(), journal }
    }

    pub fn parse(info: &str) -> Self {
        let Some(info) = info.strip_prefix("orogen") else {
            return Self::default();
        };
        let part = |name| info.split(SEPARATOR).find_map(|part| part.strip_prefix(name));
        Self {
            job: part("job ").map(String::from),
            process: part("identity ").and_then(Process::parse),
            journal: part("journal ").map(PathBuf::from),
        }
    }

    pub fn info(&self) -> String {
        let parts = [
            Some("orogen".into()),
            self.process.as_ref().map(|process| format!("process {}", process.id)),
            self.job.as_ref().map(|job| format!("job {job}")),
            self.process.as_ref().map(|process| format!("identity {process}")),
            self.journal.as_ref().map(|journal| format!("journal {}", journal.display())),
        ];
        parts.into_iter().flatten().collect::<Vec<String>>().join(SEPARATOR)
    }
}

fn job_url(environment: &Environment) -> Option<String> {
    let github = || {
        let parts = ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"];
        let [server, repository, run] = parts.map(|name| environment.get(name));
        Some(format!("{}/{}/actions/runs/{}", server?, repository?, run?))
    };
    let names = ["CI_JOB_URL", "BUILD_URL", "CIRCLE_BUILD_URL", "BUILDKITE_BUILD_URL"];
    names.iter().find_map(|name| environment.get(name)).map(String::from).or_else(github)
}

impl Process {
    fn this() -> Option<Self> {
        let id = i32::try_from(std::process::id()).ok()?;
        let (space, started) =
            own_space().zip(status(id)).map(|(a, b)| (a, b.1)).unwrap_or_default();
        Some(Self { space, id, started })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let [space, id, started] = text.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let id = id.parse().ok().filter(|id| *id > 0)?;
        Some(Self { space: space.into(), id, started: started.parse().ok()? })
    }

    /// True only with proof. Of another machine or container nothing is known.
    pub fn is_dead(&self) -> bool {
        if own_space().is_none_or(|space| space != self.space) {
            return false;
        }
        match status(self.id) {
            Some((state, started)) => started != self.started || matches!(&*state, "Z" | "X"),
            // Another user's process may only be hidden.
            None => is_absent(self.id),
        }
    }
}

impl std::fmt::Display for Process {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}.{}", self.space, self.id, self.started)
    }
}

/// `None` where it cannot be told, as on any system but Linux.
fn own_space() -> Option<String> {
    // A /proc of another namespace would show other processes under our numbers.
    if fs::read_link("/proc/self").ok()?.to_str()? != std::process::id().to_string() {
        return None;
    }
    let facts = format!(
        "{}{}{:?}{:?}",
        fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?,
        // Machines that are restored from one snapshot share a boot.
        fs::read_to_string("/proc/sys/kernel/hostname").ok()?,
        fs::read_link(OWN_NAMESPACE).ok()?,
        fs::read_link("/proc/self/ns/time").unwrap_or_default(),
    );
    Some(hex(&sha256(facts).as_ref()[..10]))
}

/// A process's state and its time of starting.
fn status(id: i32) -> Option<(String, u64)> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.into(), fields.nth(18)?.parse().ok()?))
}

#[cfg(unix)]
fn is_absent(id: i32) -> bool {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(id), None) == Err(nix::errno::Errno::ESRCH)
}

#[cfg(not(unix))]
fn is_absent(_: i32) -> bool {
    false
}

/// Most services cannot remove a lock "only if it is still that one", so two runs that find the same
/// dead holder take turns. They are in one process namespace, and its file is what they lock.
pub struct Turn(#[expect(dead_code, reason = "the turn lasts until it is closed")] Option<File>);

impl Turn {
    /// `None` if it does not come in time.
    pub fn take() -> Option<Self> {
        let (file, start) = (File::open(OWN_NAMESPACE).ok(), Instant::now());
        while let Some(Err(fs::TryLockError::WouldBlock)) = file.as_ref().map(File::try_lock) {
            if start.elapsed() > Duration::from_secs(30) {
                return None;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(Self(file))
    }
}

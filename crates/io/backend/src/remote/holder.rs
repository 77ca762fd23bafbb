//! What a lock of ours says about the run that holds it, and proving that run dead.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use orogen_http::Environment;
use orogen_platform::process::{self, is_absent, status};

use super::wire::codec::{hex, sha256};

const SEPARATOR: &str = "; ";

/// The `Info` of a lock: `orogen; process 7; job URL; identity SPACE.7.START; journal PATH`.
#[derive(Default)]
pub struct Run {
    pub job: Option<String>,
    pub process: Option<Process>,
    pub journal: Option<PathBuf>,
}

/// The identity of a process, which stays unique when its ID is used again.
#[derive(PartialEq, derive_more::Display)]
#[display("{space}.{id}.{started}")]
pub struct Process {
    /// Stands for one boot of one machine, and the namespaces in which the other two have a meaning.
    space: String,
    id: i32,
    /// When it started, in the system's own units. This tells a process from a later one with its ID.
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
            own_space().zip(status(id)).map(|(a, b)| (a, b.started)).unwrap_or_default();
        Some(Self { space, id, started })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let [space, id, started] = text.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let id = id.parse().ok().filter(|id| *id > 0)?;
        Some(Self { space: space.into(), id, started: started.parse().ok()? })
    }

    /// Answers true only with proof. Nothing is known of a process on another machine or in another container.
    pub fn is_dead(&self) -> bool {
        if own_space().is_none_or(|space| space != self.space) {
            return false;
        }
        match status(self.id) {
            Some(found) => found.started != self.started || found.has_ended,
            // Another user's process may only be hidden.
            None => is_absent(self.id),
        }
    }
}

fn own_space() -> Option<String> {
    Some(hex(&sha256(process::space()?).as_ref()[..10]))
}

/// Most services cannot remove a lock "only if it is still that one", so two runs that find the same
/// dead holder take turns. They are in one space of processes, and its file is what they lock.
pub struct TakeoverTurn(
    #[expect(dead_code, reason = "the turn lasts until it is closed")] Option<File>,
);

impl TakeoverTurn {
    /// `None` if it does not come in time.
    pub fn take() -> Option<Self> {
        let (file, start) = (process::file_of_space(), Instant::now());
        while let Some(Err(fs::TryLockError::WouldBlock)) = file.as_ref().map(File::try_lock) {
            if start.elapsed() > Duration::from_secs(30) {
                return None;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(Self(file))
    }
}

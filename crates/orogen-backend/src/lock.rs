//! Who holds a lock, and waiting for one.

use std::time::{Duration, Instant};

use orogen_state::StateFile;
use orogen_syntax::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::{Storage, StorageError};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// A child that a killed run had forked keeps that run's lock until it starts its own program, so
/// even a run that does not wait gives it this long.
const GRACE: Duration = Duration::from_millis(200);

/// The references' record of a lock: they read these fields, in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    /// The storage fills this in.
    pub path: String,
}

impl LockInfo {
    pub fn new(operation: &str) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.into(),
            info: format!("orogen, process {}", std::process::id()),
            who: who(),
            version: StateFile::WRITER_VERSION.into(),
            created: jiff::Timestamp::now().to_string(),
            path: String::new(),
        }
    }

    fn describe(&self) -> String {
        let age = self.created.parse::<jiff::Timestamp>().map(|created| {
            let seconds = jiff::Timestamp::now().duration_since(created).as_secs();
            format!(" ({:#} ago)", jiff::SignedDuration::from_secs(seconds.max(0)))
        });
        format!(
            "Lock Info:\n  ID:        {}\n  Path:      {}\n  Operation: {}\n  Who:       {}\n  \
             Version:   {}\n  Created:   {}{}\n  Info:      {}",
            self.id,
            self.path,
            self.operation,
            self.who,
            self.version,
            self.created,
            age.unwrap_or_default(),
            self.info
        )
    }
}

#[cfg(unix)]
fn who() -> String {
    use nix::unistd::{Uid, User, gethostname};

    let user = User::from_uid(Uid::current()).ok().flatten();
    let user = user.map_or_else(|| Uid::current().to_string(), |user| user.name);
    format!("{user}@{}", gethostname().unwrap_or_default().display())
}

#[cfg(not(unix))]
fn who() -> String {
    let variable = |name| std::env::var(name).unwrap_or_default();
    format!("{}@{}", variable("USERNAME"), variable("COMPUTERNAME"))
}

/// Takes the lock, waiting up to `timeout`. `on_wait` is called once if that is not over in a moment.
pub(crate) fn acquire(
    storage: &mut dyn Storage,
    operation: &str,
    timeout: Duration,
    on_wait: &dyn Fn(),
) -> Result<(), Diagnostic> {
    // Scripts look for these words.
    const SUMMARY: &str = "Error acquiring the state lock";
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    let mut on_wait = Some(on_wait);
    let holder = loop {
        let holder = match storage.lock(&LockInfo::new(operation)) {
            Ok(()) => return Ok(()),
            Err(StorageError::Locked(holder)) => holder,
            Err(error) => return Err(error.into_diagnostic(SUMMARY)),
        };
        let waited = start.elapsed();
        let Some(left) = timeout.max(GRACE).checked_sub(waited) else {
            break holder;
        };
        if let Some(on_wait) = on_wait.take_if(|_| waited > GRACE) {
            on_wait();
        }
        std::thread::sleep(pause.min(left));
        pause = LONGEST_PAUSE.min(pause * 2);
    };
    let holder = holder.map_or("It left no record of itself.".into(), |h| h.describe());
    Err(Diagnostic::error(
        SUMMARY,
        format!(
            "Another run is using {}.\n\n{holder}\n\nTry again when it has ended, or wait for it \
             with an option such as -lock-timeout=5m.",
            storage.location()
        ),
    ))
}

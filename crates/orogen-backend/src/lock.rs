//! Who holds a lock, and waiting for one.

use std::time::{Duration, Instant};

use orogen_state::StateFile;
use orogen_syntax::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::{Storage, StorageError, codes};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Where each try is a request to a service.
const LONGEST_REMOTE_PAUSE: Duration = Duration::from_secs(2);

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

    /// Byte for byte as Go writes it: OpenTofu removes a DynamoDB lock only if it would write the same.
    pub(crate) fn encode(&self) -> String {
        let fields = [
            ("{\"ID\":", &self.id),
            (",\"Operation\":", &self.operation),
            (",\"Info\":", &self.info),
            (",\"Who\":", &self.who),
            (",\"Version\":", &self.version),
            (",\"Created\":", &self.created),
            (",\"Path\":", &self.path),
        ];
        let mut json = String::new();
        for (name, value) in fields {
            json += name;
            orogen_value::json::write_string(&mut json, value);
        }
        json + "}"
    }

    pub(crate) fn at(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    pub(crate) fn describe(&self) -> String {
        let age = self.created.parse::<jiff::Timestamp>().map(|created| {
            let seconds = jiff::Timestamp::now().duration_since(created).as_secs();
            format!(" ({:#} ago)", jiff::SignedDuration::from_secs(seconds.max(0)))
        });
        format!(
            "Lock Info:\n  ID:        {}\n  Path:      {}\n  Operation: {}\n  Who:       {}\n  \
             Version:   {}\n  Created:   {}{}\n  Info:      {}",
            printable(&self.id),
            printable(&self.path),
            printable(&self.operation),
            printable(&self.who),
            printable(&self.version),
            printable(&self.created),
            age.unwrap_or_default(),
            printable(&self.info)
        )
    }
}

/// Text from elsewhere, which must not steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// A line for the user to copy, so an odd ID must not become part of the command.
pub(crate) fn force_unlock_command(id: &str) -> String {
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    match is_plain {
        true => format!("orogen force-unlock {id}"),
        false => format!("orogen force-unlock '{}'", printable(id).replace('\'', r"'\''")),
    }
}

fn who() -> String {
    format!("{}@{}", orogen_platform::user::name(), orogen_platform::user::host_name())
}

/// Takes the lock, waiting up to `timeout`. `on_wait` is called once if that is not over in a moment.
pub(crate) fn acquire(
    storage: &mut dyn Storage,
    operation: &str,
    timeout: Duration,
    on_wait: &dyn Fn(),
) -> Result<(), Diagnostic> {
    // Scripts look for these words.
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    let longest_pause =
        if storage.lock_outlives_holder() { LONGEST_REMOTE_PAUSE } else { LONGEST_PAUSE };
    let mut on_wait = Some(on_wait);
    let holder = loop {
        let holder = match storage.lock(&LockInfo::new(operation)) {
            Ok(()) => return Ok(()),
            Err(StorageError::Locked(holder)) => holder,
            Err(error) => return Err(error.into_diagnostic(codes::STATE_NOT_LOCKED)),
        };
        let waited = start.elapsed();
        let Some(left) = timeout.max(GRACE).checked_sub(waited) else {
            break holder;
        };
        if let Some(on_wait) = on_wait.take_if(|_| waited > GRACE) {
            on_wait();
        }
        // Runs that started together must not keep trying together.
        std::thread::sleep(pause.mul_f64(1.0 - fastrand::f64() / 2.0).min(left));
        pause = longest_pause.min(pause * 2);
    };
    let removal = holder.as_ref().filter(|it| storage.lock_outlives_holder() && !it.id.is_empty());
    let removal = removal.map(|holder| {
        let command = force_unlock_command(&holder.id);
        format!(" If you are sure that it has ended, remove its lock:\n\n  {command}")
    });
    let holder = holder.map_or("It left no record of itself.".into(), |h| h.describe());
    Err(Diagnostic::error(
        codes::STATE_NOT_LOCKED,
        format!(
            "Another run is using {}.\n\n{holder}\n\nTry again when it has ended, or wait for it \
             with an option such as -lock-timeout=5m.{}",
            storage.location(),
            removal.unwrap_or_default()
        ),
    ))
}

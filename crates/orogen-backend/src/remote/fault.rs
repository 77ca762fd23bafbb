//! How a call to a service can fail, and trying again when that may help.

use std::time::Duration;

use crate::StorageError;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// Each text is a clause without secrets. After `Passing` or `Silent` the call may have taken effect.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The service is overloaded or out of reach, and may have said how long to wait.
    Passing(String, Option<Duration>),
    /// No answer came in time.
    Silent(String),
    /// The credentials were refused. Fresh ones may do. `code` is the service's name for the refusal.
    Denied {
        reason: String,
        code: String,
    },
    /// The state is not the one that was last read or written.
    Conflict,
    LockLost,
    Final(String),
}

impl From<String> for Fault {
    fn from(reason: String) -> Self {
        Self::Final(reason)
    }
}

impl From<&str> for Fault {
    fn from(reason: &str) -> Self {
        Self::Final(reason.into())
    }
}

impl From<orogen_http::SetupError> for Fault {
    fn from(error: orogen_http::SetupError) -> Self {
        Self::Final(error.to_string().trim_end_matches('.').into())
    }
}

impl From<Fault> for StorageError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Passing(reason, _) | Fault::Silent(reason) => Self::Unavailable(reason),
            Fault::Denied { reason, .. } | Fault::Final(reason) => Self::Failed(reason),
            Fault::Conflict => Self::Conflict,
            Fault::LockLost => Self::LockLost,
        }
    }
}

impl Fault {
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Passing(..) | Self::Silent(_))
    }
}

#[derive(Clone, Copy)]
pub struct Retries {
    pub count: u64,
    pub first_pause: Duration,
    pub longest_pause: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self {
            count: 5,
            first_pause: Duration::from_millis(250),
            longest_pause: Duration::from_secs(30),
        }
    }
}

impl Retries {
    /// `call` must be safe to repeat after it has taken effect.
    pub fn run<T>(self, mut call: impl FnMut() -> Result<T>) -> Result<T> {
        let (mut left, mut pause, mut was_silent) = (self.count, self.first_pause, false);
        loop {
            let (reason, asked) = match call() {
                Err(Fault::Passing(reason, asked)) if left > 0 => (reason, asked),
                // Each of these has cost a whole timeout.
                Err(Fault::Silent(reason)) if left > 0 && !was_silent => {
                    was_silent = true;
                    (reason, None)
                }
                outcome => return outcome,
            };
            tracing::warn!("trying again: {reason}");
            let spread = pause.min(self.longest_pause).mul_f64(1.0 + fastrand::f64() / 4.0);
            std::thread::sleep(asked.unwrap_or(spread).min(self.longest_pause));
            (left, pause) = (left - 1, pause.saturating_mul(2));
        }
    }
}

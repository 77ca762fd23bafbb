//! The one policy for trying a request again. Each caller decides which of its requests are safe to repeat.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// How often a failed request is tried again. Pauses double, and each is lengthened at random so that runs spread out.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// The number of tries after the first.
    pub retries: u64,
    /// The pause before the first retry.
    pub first_pause: Duration,
    /// The limit on every pause, including one that the server asks for.
    pub longest_pause: Duration,
}

impl RetryPolicy {
    /// Makes a policy with the usual pauses.
    pub const fn new(retries: u64) -> Self {
        Self {
            retries,
            first_pause: Duration::from_millis(200),
            longest_pause: Duration::from_secs(60),
        }
    }

    /// Starts counting the retries of one request.
    pub fn start(self) -> Backoff {
        let pauses = ExponentialBuilder::new()
            .with_max_times(self.retries.try_into().unwrap_or(usize::MAX))
            .with_min_delay(self.first_pause)
            .with_max_delay(self.longest_pause)
            .with_jitter();
        Backoff { pauses: pauses.build(), longest_pause: self.longest_pause }
    }
}

/// The retries that one request has left.
#[derive(Debug)]
pub struct Backoff {
    pauses: ExponentialBackoff,
    longest_pause: Duration,
}

impl Backoff {
    /// Uses up one retry and gives the pause before it, which is `retry_after` if the server named one.
    pub fn next_pause(&mut self, retry_after: Option<Duration>) -> Option<Duration> {
        self.pauses.next().map(|pause| retry_after.unwrap_or(pause).min(self.longest_pause))
    }

    /// Sleeps for the [next pause](Self::next_pause). It returns false at once if no retry is left.
    pub fn wait(&mut self, retry_after: Option<Duration>) -> bool {
        self.next_pause(retry_after).map(std::thread::sleep).is_some()
    }
}

/// Tells whether a request that was answered with this status may succeed later.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..)
}

/// Reads the number of seconds that a `Retry-After` header asks the client to wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_until_the_retries_are_used_up() {
        let mut backoff = RetryPolicy::new(3).start();
        for least in [200, 400, 800] {
            let pause = backoff.next_pause(None).unwrap().as_millis();
            assert!((least - 1..=2 * least).contains(&pause), "{pause}");
        }
        assert_eq!(backoff.next_pause(Some(Duration::ZERO)), None);
    }

    #[test]
    fn the_server_chooses_the_pause_up_to_the_limit() {
        let mut backoff = RetryPolicy::new(2).start();
        for (asked, seconds) in [("7", 7), ("18446744073709551615", 60)] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, asked.parse().unwrap())]);
            assert_eq!(
                backoff.next_pause(retry_after(&headers)),
                Some(Duration::from_secs(seconds))
            );
        }
    }
}

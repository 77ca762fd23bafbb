//! Flags about locking the state and about where a local state is kept.

use std::time::Duration;

#[derive(Clone, Debug, clap::Args)]
pub struct LockFlags {
    /// Do not lock the state. This is unsafe when anyone else may be using it.
    #[arg(long, default_value_t = true)]
    pub lock: bool,
    /// How long to wait for a lock that is held, such as 30s or 5m.
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    pub lock_timeout: Duration,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct StatePathFlags {
    /// With the local backend, the state file to read, and to write unless -state-out is given.
    #[arg(long, value_name = "PATH")]
    pub state: Option<String>,
    /// With the local backend, the state file to write.
    #[arg(long, value_name = "PATH")]
    pub state_out: Option<String>,
    /// With the local backend, where to keep the previous state; "-" keeps none.
    #[arg(long, value_name = "PATH")]
    pub backup: Option<String>,
}

/// Go's form: numbers with units, as in `1h30m` or `1.5s`.
fn duration(text: &str) -> Result<Duration, String> {
    let invalid =
        || format!("{text:?} is not a duration; write a number and a unit, such as 30s or 5m");
    let in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut seconds = 0.0;
    if rest == "0" {
        return Ok(Duration::ZERO);
    }
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !in_number(c)).ok_or_else(invalid)?);
        let (unit, tail) = tail.split_at(tail.find(in_number).unwrap_or(tail.len()));
        let scale = match unit {
            "ns" => 1e-9,
            "us" | "µs" | "μs" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            _ => return Err(invalid()),
        };
        seconds += scale * number.parse::<f64>().map_err(|_| invalid())?;
        rest = tail;
        if rest.is_empty() {
            break;
        }
    }
    // Go counts nanoseconds in 63 bits; the same bound keeps `Instant + Duration` from overflowing.
    if seconds > i64::MAX as f64 / 1e9 {
        return Err(invalid());
    }
    Ok(Duration::from_secs_f64(if text.starts_with('-') { 0.0 } else { seconds }))
}

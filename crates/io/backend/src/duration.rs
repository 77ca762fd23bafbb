//! Reads the lengths of time that flags and settings give.

use std::time::Duration;

/// Reads a duration such as `1h30m` or `1.5s`. A negative one counts as zero.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let nanoseconds = orogen_value::duration::parse_nanoseconds(text).ok_or_else(|| {
        format!("{text:?} is not a duration; write a number and a unit, such as 30s or 5m")
    })?;
    Ok(Duration::from_nanos(nanoseconds.try_into().unwrap_or(0)))
}

//! Lengths of time, as flags and settings give them.

use std::time::Duration;

/// Go's form: numbers with units, as in `1h30m` or `1.5s`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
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

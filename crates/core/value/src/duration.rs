//! Reads Go's durations, which `timeadd`, flags and backend settings all take.

/// Reads a duration such as `-1h30m` or `1.5s`, and gives it in nanoseconds.
pub fn parse_nanoseconds(text: &str) -> Option<i64> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_in_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0i128;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_in_number(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_in_number).unwrap_or(tail.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let unit: i128 = match unit {
            _ if matches!(number, "" | ".") || fraction.contains('.') => return None,
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
        total = total.checked_add(i128::from(whole) * unit + fraction_of(fraction, unit))?;
        if tail.is_empty() {
            return i64::try_from(sign * total).ok();
        }
        rest = tail;
    }
}

/// Scales the digits after the point in floating point, as Go does, because the rounding shows in results.
fn fraction_of(digits: &str, unit: i128) -> i128 {
    let (mut numerator, mut scale) = (0i64, 1.0);
    for digit in digits.bytes() {
        let more = numerator.checked_mul(10).and_then(|n| n.checked_add((digit - b'0').into()));
        let Some(more) = more else { break };
        (numerator, scale) = (more, scale * 10.0);
    }
    (numerator as f64 * (unit as f64 / scale)) as i128
}

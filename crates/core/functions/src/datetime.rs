//! RFC 3339 timestamps.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

const NANOS: i128 = 1_000_000_000;
const DAYS_BEFORE_1970: i64 = 719_468;
const DAYS_IN_400_YEARS: i64 = 146_097;

/// An instant, and the offset from UTC that it is shown in.
#[derive(Clone, Copy)]
pub(crate) struct Timestamp {
    pub unix_nanos: i128,
    pub offset_minutes: i64,
}

/// What a calendar and a clock show.
#[derive(Default)]
pub(crate) struct Civil {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// RFC 3339, with a capital `T` and `Z` and no leap second.
    Strict,
    /// Also a one-digit hour, a decimal comma, and offsets up to 24:60.
    Lenient,
    /// Lenient, and also one-digit fields, a small `t`, a date alone, or a space and no offset.
    Yaml,
}

struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn eat(&mut self, any_of: &[char]) -> bool {
        self.0.strip_prefix(any_of).map(|rest| self.0 = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(|c| !wanted(c)).unwrap_or(self.0.len()));
        taken
    }

    fn digits(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_digit())
    }

    /// A field of `least` to two digits, no greater than `most`.
    fn field(&mut self, least: usize, most: i64) -> Option<i64> {
        let digits = self.digits();
        digits.parse().ok().filter(|&value| (least..=2).contains(&digits.len()) && value <= most)
    }

    fn field_after(&mut self, separator: char, least: usize, most: i64) -> Option<i64> {
        self.eat(&[separator]).then(|| self.field(least, most))?
    }

    fn offset_minutes(&mut self, slack: i64) -> Option<i64> {
        if self.eat(&['Z']) {
            return Some(0);
        }
        let sign = if self.0.starts_with('-') { -1 } else { 1 };
        self.eat(&['+', '-']).then_some(())?;
        Some(sign * (self.field(2, 23 + slack)? * 60 + self.field_after(':', 2, 59 + slack)?))
    }
}

impl Timestamp {
    pub fn parse(text: &str, dialect: Dialect) -> Option<Self> {
        let (strict, yaml) = (dialect == Dialect::Strict, dialect == Dialect::Yaml);
        let width = if yaml { 1 } else { 2 };
        let mut reader = Reader(text);
        let mut civil = Civil {
            year: Some(reader.digits()).filter(|year| year.len() == 4)?.parse().ok()?,
            month: reader.field_after('-', width, 12)?,
            day: reader.field_after('-', width, 31)?,
            ..Civil::default()
        };
        let (mut nanos, mut offset_minutes) = (0, 0);
        if !(yaml && reader.0.is_empty()) {
            let has_offset = reader.eat(if yaml { &['T', 't'] } else { &['T'] });
            if !has_offset && (!yaml || reader.take_while(|c| c == ' ').is_empty()) {
                return None;
            }
            civil.hour = reader.field(if strict { 2 } else { 1 }, 23)?;
            civil.minute = reader.field_after(':', width, 59)?;
            civil.second = reader.field_after(':', width, 59)?;
            if reader.eat(if strict { &['.'] } else { &['.', ','] }) {
                let digits = Some(reader.digits()).filter(|digits| !digits.is_empty())?;
                nanos = format!("{digits:0<9.9}").parse().ok()?;
            }
            if has_offset {
                offset_minutes = reader.offset_minutes((!strict).into())?;
            }
        }
        let seconds = civil.seconds_since_1970() - offset_minutes * 60;
        let parsed = Self { unix_nanos: i128::from(seconds) * NANOS + nanos, offset_minutes };
        // A date that does not exist comes back as another.
        let back = parsed.civil();
        (reader.0.is_empty() && (back.month, back.day) == (civil.month, civil.day))
            .then_some(parsed)
    }

    fn local_seconds(&self) -> i64 {
        self.unix_nanos.div_euclid(NANOS) as i64 + self.offset_minutes * 60
    }

    /// Sunday is zero.
    pub fn weekday(&self) -> usize {
        (self.local_seconds().div_euclid(86_400) + 4).rem_euclid(7) as usize
    }

    pub fn civil(&self) -> Civil {
        // Years are counted from March, which puts the leap day last.
        let days = self.local_seconds().div_euclid(86_400) + DAYS_BEFORE_1970;
        let seconds = self.local_seconds().rem_euclid(86_400);
        let (era, in_era) =
            (days.div_euclid(DAYS_IN_400_YEARS), days.rem_euclid(DAYS_IN_400_YEARS));
        let year = (in_era - in_era / 1460 + in_era / 36_524 - in_era / 146_096) / 365;
        let in_year = in_era - (365 * year + year / 4 - year / 100);
        let month = (5 * in_year + 2) / 153;
        Civil {
            year: era * 400 + year + i64::from(month >= 10),
            month: (month + 2) % 12 + 1,
            day: in_year - (153 * month + 2) / 5 + 1,
            hour: seconds / 3600,
            minute: seconds / 60 % 60,
            second: seconds % 60,
        }
    }

    /// The offset with its sign, such as `+08:00`.
    pub fn offset(&self, separator: &str) -> String {
        let sign = if self.offset_minutes < 0 { '-' } else { '+' };
        let minutes = self.offset_minutes.abs();
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }
}

impl Civil {
    fn seconds_since_1970(&self) -> i64 {
        let year = self.year - i64::from(self.month <= 2);
        let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
        let in_year = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        let days = era * DAYS_IN_400_YEARS + year * 365 + year / 4 - year / 100 + in_year;
        (days - DAYS_BEFORE_1970) * 86_400 + self.hour * 3600 + self.minute * 60 + self.second
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let unix_nanos = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        Self { unix_nanos, offset_minutes: 0 }
    }
}

/// RFC 3339, in whole seconds.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Civil { year, month, day, hour, minute, second } = self.civil();
        let (sign, year) = (if year < 0 { "-" } else { "" }, year.abs());
        let zone = if self.offset_minutes == 0 { "Z".into() } else { self.offset(":") };
        write!(f, "{sign}{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{zone}")
    }
}

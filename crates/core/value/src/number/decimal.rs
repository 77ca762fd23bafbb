//! Numbers from and to decimal text.

use std::fmt;
use std::str::FromStr;

use dashu_int::UBig;

use super::{Float, Number, NumberError, Repr, TEXT_PRECISION};
use crate::limits::MAX_DECIMAL_EXPONENT;

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Number, NumberError> {
        Number::parse(text)
    }
}

impl Number {
    /// Reads an optional sign, then `Inf`, `inf`, or digits with an optional point and an optional
    /// power of ten (`e`) or of two (`p`).
    pub fn parse(text: &str) -> Result<Number, NumberError> {
        if let Ok(value) = text.parse::<i64>()
            && (value != 0 || !text.starts_with('-'))
        {
            return Ok(Number::small(value, TEXT_PRECISION));
        }
        let negative = text.starts_with('-');
        let text = text.strip_prefix(['-', '+']).unwrap_or(text);
        if matches!(text, "Inf" | "inf") {
            return Ok(Number::infinite(negative, TEXT_PRECISION));
        }
        let (digits, power) = match text.split_once(['e', 'E', 'p', 'P']) {
            Some((digits, power)) => {
                (digits, power.parse::<i64>().map_err(|_| NumberError::Syntax)?)
            }
            None => (text, 0),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(NumberError::Syntax);
        }
        if digits.bytes().all(|byte| byte == b'0') {
            return Ok(Number::rounded(Float::new(negative, UBig::ZERO, 0), TEXT_PRECISION));
        }
        if power.unsigned_abs().max(digits.len() as u64) > 4 * MAX_DECIMAL_EXPONENT as u64 {
            return Err(NumberError::Range);
        }
        let twos = power - fraction.len() as i64;
        let fives = if text.contains(['p', 'P']) { twos - power } else { twos };
        let float = Float::new(negative, digits.parse().map_err(|_| NumberError::Syntax)?, twos);
        let scale = Float::new(false, power_of_five(fives.unsigned_abs()), 0);
        let exact = if fives < 0 { float.div(&scale, TEXT_PRECISION) } else { float.mul(&scale) };
        Number::in_range(exact, TEXT_PRECISION)
    }

    /// Returns the text that Go's `big.Float.Text` gives for `style` `e`, `E`, `f`, `g` or `G`.
    /// Without `digits`, it has the fewest that identify the number.
    pub fn to_text(&self, style: char, digits: Option<usize>) -> String {
        let mut out = String::from(if self.is_sign_negative() { "-" } else { "" });
        let Some(float) = self.float() else {
            return if out.is_empty() { "+Inf" } else { "-Inf" }.to_owned();
        };
        let mut decimal = match digits {
            Some(_) => Decimal::exact(&float.mantissa, float.exponent),
            None => Decimal::shortest(&float, self.precision()),
        };
        let e = if style.is_ascii_uppercase() { 'E' } else { 'e' };
        match style.to_ascii_lowercase() {
            'e' => {
                let after = digits.map_or(decimal.len() - 1, |digits| digits as i64);
                decimal.round(after + 1);
                decimal.write_scientific(&mut out, e, after);
            }
            'g' => {
                let wanted = digits.map_or(decimal.len(), |digits| digits.max(1) as i64);
                decimal.round(wanted);
                let limit = match digits {
                    None => 6,
                    Some(_) if decimal.len() >= decimal.point => wanted.min(decimal.len()),
                    Some(_) => wanted,
                };
                if !float.is_zero() && !(-4..limit).contains(&(decimal.point - 1)) {
                    decimal.write_scientific(&mut out, e, decimal.len() - 1);
                } else {
                    decimal.write_plain(&mut out, decimal.len() - decimal.point);
                }
            }
            _ => {
                let after = digits.map_or(decimal.len() - decimal.point, |digits| digits as i64);
                decimal.round(decimal.point + after);
                decimal.write_plain(&mut out, after);
            }
        }
        out
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Repr::Small { value, precision } if Number::exact(Some(value), precision).is_some() => {
                write!(f, "{value}")
            }
            _ => f.write_str(&self.to_text('f', None)),
        }
    }
}

fn power_of_five(exponent: u64) -> UBig {
    UBig::from(5u8).pow(exponent as usize)
}

/// `0.digits * 10^point`, with no zero at either end of the digits.
struct Decimal {
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    fn exact(mantissa: &UBig, exponent: i64) -> Decimal {
        let whole = match usize::try_from(exponent) {
            Ok(shift) => mantissa << shift,
            Err(_) => mantissa * power_of_five(exponent.unsigned_abs()),
        };
        let digits = whole.to_string().into_bytes();
        let mut decimal = Decimal { point: digits.len() as i64 + exponent.min(0), digits };
        decimal.truncate(decimal.digits.len());
        decimal
    }

    /// The first prefix of the digits, rounded, that lies within half a last bit of `float`.
    fn shortest(float: &Float, precision: u32) -> Decimal {
        let mut decimal = Decimal::exact(&float.mantissa, float.exponent);
        if float.is_zero() {
            return decimal;
        }
        let half_bit = float.magnitude() - i64::from(precision) - 1;
        let halves = float.scaled_to(half_bit);
        let low = Decimal::exact(&(&halves - 1u8), half_bit);
        let high = Decimal::exact(&(halves + 1u8), half_bit);
        // A tie rounds to an even mantissa, which therefore owns both ends of its interval.
        let owns_ends = float.significant_bits() < precision;
        for at in 0..decimal.len() {
            let (digit, kept) = (decimal.digit(at), at + 1);
            let can_cut = low.digit(at) != digit || (owns_ends && kept == low.len());
            let can_raise = high.digit(at) != digit
                && (owns_ends || digit + 1 < high.digit(at) || kept < high.len());
            match (can_cut, can_raise) {
                (true, true) => decimal.round(kept),
                (true, false) => decimal.truncate(kept as usize),
                (false, true) => decimal.raise(kept as usize),
                (false, false) => continue,
            }
            break;
        }
        decimal
    }

    fn len(&self) -> i64 {
        self.digits.len() as i64
    }

    fn digit(&self, at: i64) -> u8 {
        usize::try_from(at).ok().and_then(|at| self.digits.get(at)).map_or(b'0', |digit| *digit)
    }

    /// Keeps `kept` digits, half to even.
    fn round(&mut self, kept: i64) {
        if !(0..self.len()).contains(&kept) {
            return;
        }
        let tie = self.digit(kept) == b'5' && kept + 1 == self.len();
        let up = if tie { self.digit(kept - 1) % 2 == 1 } else { self.digit(kept) >= b'5' };
        if up { self.raise(kept as usize) } else { self.truncate(kept as usize) }
    }

    fn truncate(&mut self, kept: usize) {
        self.digits.truncate(kept);
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        if self.digits.is_empty() {
            self.point = 0;
        }
    }

    fn raise(&mut self, kept: usize) {
        if kept >= self.digits.len() {
            return;
        }
        self.digits.truncate(kept);
        while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
        match self.digits.last_mut() {
            Some(last) => *last += 1,
            None => {
                self.digits.push(b'1');
                self.point += 1;
            }
        }
    }

    fn write_digits(&self, out: &mut String, range: std::ops::Range<i64>) {
        out.extend(range.map(|at| char::from(self.digit(at))));
    }

    fn write_plain(&self, out: &mut String, after_point: i64) {
        if self.point <= 0 {
            out.push('0');
        }
        self.write_digits(out, 0..self.point);
        if after_point > 0 {
            out.push('.');
            self.write_digits(out, self.point..self.point + after_point);
        }
    }

    fn write_scientific(&self, out: &mut String, e: char, after_point: i64) {
        self.write_digits(out, 0..1);
        if after_point > 0 {
            out.push('.');
            self.write_digits(out, 1..after_point + 1);
        }
        let exponent = if self.digits.is_empty() { 0 } else { self.point - 1 };
        out.push_str(&format!("{e}{exponent:+03}"));
    }
}

//! What a YAML scalar means: YAML 1.2's numbers, with 1.1's booleans and timestamps.

use orogen_value::{Number, Type, Value};
use orogen_yaml::Style;

use crate::builtin::decode_base64;
use crate::datetime::{Dialect, Timestamp};

pub(super) const UNSUPPORTED_TAG: &str =
    "a value has a tag other than the standard ones, such as !!str";

/// `tag` is the name of a standard tag, such as `int`.
pub(super) fn resolve(text: &str, style: Style, tag: Option<&str>) -> Result<Value, &'static str> {
    const MISMATCH: &str = "a value does not suit its tag";
    match tag {
        Some("binary") => return decode_base64(text).map(|_| text.into()).ok_or(MISMATCH),
        Some("str") => return Ok(text.into()),
        None | Some("bool" | "int" | "float" | "null" | "timestamp") => {}
        Some(_) => return Err(UNSUPPORTED_TAG),
    }
    if style == Style::Quoted {
        return Ok(text.into());
    }
    let value = match (keyword(text)?.or(number(text)?), tag) {
        (Some(value), _) => value,
        (None, None) => timestamp(text).unwrap_or_else(|| text.into()),
        (None, Some("timestamp")) => timestamp(text).ok_or(MISMATCH)?,
        (None, Some("null")) => Value::NULL,
        (None, Some("int" | "float")) => tagged_number(&text.replace('_', "")).ok_or(MISMATCH)?,
        (None, Some(_)) => return Err(MISMATCH),
    };
    // Terraform and OpenTofu resolve a block like a plain scalar, and then make a string of the
    // result.
    if style == Style::Block && tag.is_none() {
        value.convert(&Type::String).or(Err(MISMATCH))
    } else {
        Ok(value)
    }
}

fn keyword(text: &str) -> Result<Option<Value>, &'static str> {
    Ok(Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::NULL,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::TRUE
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::FALSE
        }
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Number::INFINITY.into(),
        "-.inf" | "-.Inf" | "-.INF" => Number::NEG_INFINITY.into(),
        ".nan" | ".NaN" | ".NAN" => return Err("NaN is not a number that values can hold"),
        _ => return Ok(None),
    }))
}

fn is_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_digit(radix))
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn number(text: &str) -> Result<Option<Value>, &'static str> {
    const TOO_LARGE: &str = "a number is too large; quote it if it is meant as text";
    for (mark, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(mark).filter(|digits| is_digits(digits, radix)) {
            return u64::from_str_radix(digits, radix)
                .map(|whole| Some(whole.into()))
                .or(Err(TOO_LARGE));
        }
    }
    let (mantissa, exponent) =
        unsigned(text).split_once(['e', 'E']).unwrap_or((unsigned(text), "0"));
    if is_digits(unsigned(exponent), 10) && is_digits(&mantissa.replacen('.', "", 1), 10) {
        return Number::parse(text).map(|number| Some(number.into())).or(Err(TOO_LARGE));
    }
    Ok(None)
}

/// Under a tag, a number may also be binary, or have a sign before its base.
fn tagged_number(text: &str) -> Option<Value> {
    let Ok(decimal) = Number::parse(text) else {
        let (mark, digits) = unsigned(text).split_at_checked(2)?;
        let radix = [("0b", 2), ("0o", 8), ("0x", 16)]
            .iter()
            .find(|(known, _)| mark.eq_ignore_ascii_case(known))?
            .1;
        let magnitude = Number::from(u64::from_str_radix(digits, radix).ok()?);
        return Some(if text.starts_with('-') { magnitude.negate() } else { magnitude }.into());
    };
    Some(decimal.into())
}

fn timestamp(text: &str) -> Option<Value> {
    Timestamp::parse(text, Dialect::Yaml).map(|time| time.to_string().into())
}

//! `format`, which fills the fields of a text as Python does, with every argument as a string.

use super::eval::Call;
use super::strings::to_text;
use crate::data::{MAX_SIZE, Outcome};
use crate::error::Error;

pub(super) fn fill(call: &Call<'_>, mut rest: &str) -> Outcome<String> {
    let (mut filled, mut next) = (String::new(), 0);
    while let Some(at) = rest.find(['{', '}']) {
        let (brace, after) = rest[at..].split_at(1);
        filled += &rest[..at];
        if let Some(after) = after.strip_prefix(brace) {
            filled += brace;
            rest = after;
            continue;
        }
        let field = after.split_once('}').filter(|_| brace == "{");
        let (field, after) = field.ok_or_else(|| Error::operand("a brace has no partner"))?;
        let (name, layout) = field.split_once(':').unwrap_or((field, ""));
        let place = match name.parse::<usize>() {
            Ok(index) => index.saturating_add(1),
            Err(_) if name.is_empty() => {
                next += 1;
                next
            }
            Err(_) => usize::MAX,
        };
        let argument = call.optional(place, name)?;
        let argument = argument.ok_or_else(|| Error::operand("a field has no argument"))?;
        filled += &lay_out(&to_text(&argument)?, layout)?;
        if filled.len() > MAX_SIZE {
            return Err(Error::TooLarge);
        }
        rest = after;
    }
    Ok(filled + rest)
}

/// Pads and cuts `text` by a layout of the form `[[fill]align][width][.length][s]`.
fn lay_out(text: &str, layout: &str) -> Outcome<String> {
    let is_align = |c: char| "<>^".contains(c);
    let mut chars = layout.chars();
    let (fill, align, rest) = match (chars.next(), chars.next()) {
        (Some(fill), Some(align)) if is_align(align) => (Some(fill), align, chars.as_str()),
        (Some(align), _) if is_align(align) => (None, align, &layout[1..]),
        _ => (None, '<', layout),
    };
    let rest = rest.strip_suffix('s').unwrap_or(rest);
    let (width, length) = rest.split_once('.').unwrap_or((rest, ""));
    let number = |digits: &str, default: usize| match digits {
        "" => Ok(default),
        _ => digits.parse().map_err(|_| Error::operand("a field's layout is not one for a string")),
    };
    let text: String = text.chars().take(number(length, usize::MAX)?).collect();
    let padding = number(width, 0)?.saturating_sub(text.chars().count());
    if padding > MAX_SIZE {
        return Err(Error::TooLarge);
    }
    let before = match align {
        '<' => 0,
        '^' => padding / 2,
        _ => padding,
    };
    let fill = fill.unwrap_or(if width.starts_with('0') { '0' } else { ' ' }).to_string();
    Ok(fill.repeat(before) + &text + &fill.repeat(padding - before))
}

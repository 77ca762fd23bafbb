//! Python's regular expressions.

use fancy_regex::Regex;

use crate::data::Outcome;

pub(crate) const TOO_COSTLY: &str = "The regular expression takes too long to match";
const INVALID: &str = "This is not a valid regular expression";

/// Writes out the few forms that mean something else here, and compiles.
pub(crate) fn compile(pattern: &str) -> Outcome<Regex> {
    let mut translated = String::new();
    let mut chars = pattern.chars().peekable();
    let mut in_class = false;
    // Where each open group starts in `translated`.
    let mut groups = Vec::new();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('Z') => translated.push_str(r"\z"),
                // Python lacks it, and it would let a match start before the last one's end.
                Some('K') => return Err(INVALID.into()),
                Some(c @ ('<' | '>')) => translated.push(c),
                Some(c) if !c.is_ascii() => translated.push(c),
                c => translated.extend(std::iter::once('\\').chain(c)),
            },
            '[' | '&' | '~' if in_class => translated.extend(['\\', c]),
            '[' => {
                in_class = true;
                translated.push(c);
                translated.extend(chars.next_if_eq(&'^'));
                translated.push_str(chars.next_if_eq(&']').map_or("", |_| r"\]"));
            }
            ']' if in_class => {
                in_class = false;
                translated.push(c);
            }
            '(' if !in_class => {
                groups.push(translated.len());
                translated.push(c);
            }
            ')' if !in_class => {
                translated.push(c);
                // Python lets a look-around repeat, which at most makes it optional.
                let start = groups.pop().unwrap_or_default();
                let looks_around = ["(?=", "(?!", "(?<=", "(?<!"]
                    .iter()
                    .any(|it| translated[start..].starts_with(it));
                if let Some(repeat) = chars.next_if(|c| looks_around && "*+?".contains(*c)) {
                    chars.next_if_eq(&'?');
                    translated.insert_str(start, "(?:");
                    translated.push_str(if repeat == '+' { ")" } else { "|)" });
                }
            }
            '{' if !in_class && chars.peek() == Some(&',') => translated.push_str("{0"),
            // Python's also matches before a final newline.
            '$' if !in_class => translated.push_str(r"(?:$|(?=\n\z))"),
            _ => translated.push(c),
        }
    }
    Regex::new(&translated).map_err(|_| INVALID.into())
}

/// Whether the first match starts at the start and ends at the end. No longer one is looked for.
pub(crate) fn matches_whole(pattern: &Regex, text: &str) -> Outcome<bool> {
    let found = pattern.find(text).map_err(|_| TOO_COSTLY)?;
    Ok(found.is_some_and(|found| found.range() == (0..text.len())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_around_may_repeat() {
        let matches = |pattern, text| matches_whole(&compile(pattern).unwrap(), text).unwrap();
        assert!(matches(r"a(?=\.b)*\.c", "a.c") && matches(r"a(?=b)+b", "ab"));
        assert!(!matches(r"a(?=b)+c", "ac"));
    }
}

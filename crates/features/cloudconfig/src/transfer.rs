//! What becomes of characters outside ASCII in a MIME part that is not base64. Python's mail library
//! turns those up to U+00FF into bytes that are not UTF-8, and the others into escapes.

use crate::Finding;
use crate::Weight::{Doubt, Fault};

const CURE: &str = "Keep to ASCII, or send the part in base64.";

pub fn check(text: &str, is_yaml: bool) -> Option<Finding> {
    let find = |is_it: &dyn Fn(&str) -> bool| text.lines().position(is_it).map(|index| index + 1);
    if let Some(line) = find(&|line| line.contains(|c| matches!(c, '\u{80}'..='\u{ff}'))) {
        let detail = format!(
            "This line has a character such as ü. In a MIME message cloud-init cannot read one, even in a \
             comment, and ignores the whole part. {CURE}"
        );
        return Some(Finding::new(Fault, "Part is ignored", detail).on_line(line));
    }
    // An escape does no harm in a comment, and YAML reads it back inside double quotes.
    let is_garbled = |line: &str| {
        let Some(before) = line.find(|c: char| !c.is_ascii()).map(|at| &line[..at]) else {
            return false;
        };
        let is_comment = before.trim_start().starts_with('#') || before.contains(" # ");
        let is_quoted = is_yaml && before.matches('"').count() % 2 == 1;
        !is_comment && !is_quoted
    };
    let detail = format!(
        "In a MIME message, a character such as € reaches the server as the text \\u20ac. {CURE}"
    );
    find(&is_garbled).map(|line| Finding::new(Doubt, "Character is garbled", detail).on_line(line))
}

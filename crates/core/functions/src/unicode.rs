//! Characters and their case, as Unicode 15.0 and its one-to-one mappings have them.

use std::sync::LazyLock;

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

/// The characters that a reader sees: extended grapheme clusters.
pub(crate) fn graphemes(text: &str) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(|mut cluster| {
        std::iter::from_fn(move || {
            let head;
            (head, cluster) = cluster.split_at(conjunct_break(cluster));
            (!head.is_empty()).then_some(head)
        })
    })
}

pub(crate) fn grapheme_count(text: &str) -> usize {
    if text.is_ascii() {
        text.len() - text.matches("\r\n").count()
    } else {
        graphemes(text).count()
    }
}

/// Where a cluster ends without the rule of Unicode 15.1 that joins Indic consonants over a virama.
fn conjunct_break(cluster: &str) -> usize {
    let is_indic = |c| matches!(c, '\u{900}'..='\u{1bff}' | '\u{a900}'..='\u{abff}' | '\u{10a00}'..='\u{11fff}');
    let extends = |c: char| format!("a{c}").graphemes(true).count() == 1;
    (cluster.chars().zip(cluster.char_indices().skip(1)))
        .find(|&(before, (_, c))| is_indic(c) && !extends(c) && extends(before))
        .map_or(cluster.len(), |(_, (at, _))| at)
}

pub(crate) fn is_letter_or_digit(c: char) -> bool {
    static CLASS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{L}\p{Nd}]").expect("a valid class"));
    if c.is_ascii() {
        c.is_ascii_alphanumeric()
    } else {
        CLASS.is_match(c.encode_utf8(&mut [0; 4]))
    }
}

/// Whether the letter was given its case pair after Unicode 15.0.
fn has_newer_case(c: char) -> bool {
    matches!(c,
        '\u{19b}' | '\u{264}' | '\u{1c89}' | '\u{1c8a}' | '\u{a7cb}'..='\u{a7cf}' | '\u{a7d2}'..='\u{a7d5}'
        | '\u{a7da}'..='\u{a7dc}' | '\u{10d50}'..='\u{10d85}' | '\u{16ea0}'..='\u{16ed3}')
}

pub(crate) fn lower(c: char) -> char {
    if has_newer_case(c) { c } else { c.to_lowercase().next().unwrap_or(c) }
}

pub(crate) fn upper(c: char) -> char {
    let shifted = |by| char::from_u32(u32::from(c) + by).unwrap_or(c);
    match c {
        // Greek with a subscript iota, whose full mapping is two letters.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ if has_newer_case(c) || c.to_uppercase().len() > 1 => c,
        _ => c.to_uppercase().next().unwrap_or(c),
    }
}

pub(crate) fn title(c: char) -> char {
    match c {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but does not start words with them.
        '\u{10d0}'..='\u{10ff}' => c,
        _ => upper(c),
    }
}

//! Writes YAML: block collections, quoted strings folded near 80 columns, and literal blocks for
//! text of several lines.

use orogen_value::{Value, View};

use crate::error::{Outcome, check_string_size};

const FOLD_COLUMN: usize = 80;
const MAX_INLINE_KEY_BYTES: usize = 128;

/// `value` is wholly known.
pub(crate) fn encode(value: &Value) -> Outcome<String> {
    let mut writer = Writer::default();
    match value.view() {
        View::String(text) => writer.string(text, 2, true),
        _ => writer.node(value, 0)?,
    }
    writer.start_line(0);
    if matches!(value.view(), View::Null | View::Bool(_) | View::Number(_)) {
        writer.push("...\n");
    }
    Ok(writer.out)
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Characters beyond the basic plane, emoji among them, are written as escapes.
fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}'
}

fn suits_literal_block(text: &str) -> bool {
    let has_trailing_space = text.split(is_break).any(|line| line.ends_with(' '));
    text.contains('\n') && text.chars().all(is_printable) && !has_trailing_space
}

#[derive(Default)]
struct Writer {
    out: String,
    /// The current column, in characters.
    column: usize,
}

impl Writer {
    fn push(&mut self, text: &str) {
        text.chars().for_each(|c| self.push_char(c));
    }

    fn push_char(&mut self, c: char) {
        self.out.push(c);
        self.column = if is_break(c) { 0 } else { self.column + 1 };
    }

    fn start_line(&mut self, indent: usize) {
        if self.column > 0 {
            self.out.push('\n');
        }
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }

    /// Writes from where the line now ends. Further lines are indented by `indent`.
    fn node(&mut self, value: &Value, indent: usize) -> Outcome<()> {
        check_string_size(self.out.len())?;
        match value.view() {
            View::Null | View::Unknown => self.push("null"),
            View::Bool(value) => self.push(&value.to_string()),
            View::Number(number) => self.push(&number.to_string()),
            View::String(text) => self.string(text, indent, true),
            View::List([]) | View::Set([]) | View::Tuple([]) => self.push("[]"),
            View::List(items) | View::Set(items) | View::Tuple(items) => {
                for (position, item) in items.iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.push("- ");
                    self.node(item, indent + 2)?;
                }
            }
            View::Map(entries) | View::Object(entries) if entries.is_empty() => self.push("{}"),
            View::Map(entries) | View::Object(entries) => {
                for (position, (key, value)) in entries.iter().enumerate() {
                    if position > 0 {
                        self.start_line(indent);
                    }
                    self.entry(key, value, indent)?;
                }
            }
        }
        Ok(())
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Outcome<()> {
        if key.len() > MAX_INLINE_KEY_BYTES || key.contains(is_break) {
            self.push("? ");
            self.string(key, indent + 2, true);
            self.start_line(indent);
            self.push(": ");
            return self.node(value, indent + 2);
        }
        self.string(key, indent + 2, false);
        self.push(":");
        if value.children().is_empty() {
            self.push(" ");
            return self.node(value, indent + 2);
        }
        let indent = if value.ty().is_mapping() { indent + 2 } else { indent };
        self.start_line(indent);
        self.node(value, indent)
    }

    fn string(&mut self, text: &str, indent: usize, may_fold: bool) {
        if suits_literal_block(text) {
            self.literal_block(text, indent)
        } else {
            self.quoted(text, indent, may_fold)
        }
    }

    fn literal_block(&mut self, text: &str, indent: usize) {
        self.push(if text.starts_with(|c| c == ' ' || is_break(c)) { "|2" } else { "|" });
        self.push(match text.strip_suffix(is_break) {
            None => "-\n",
            Some(before) if before.is_empty() || before.ends_with(is_break) => "+\n",
            Some(_) => "\n",
        });
        for c in text.chars() {
            if self.column == 0 && !is_break(c) {
                self.start_line(indent);
            }
            self.push_char(c);
        }
    }

    fn quoted(&mut self, text: &str, indent: usize, may_fold: bool) {
        // After a leading byte order mark, Terraform and OpenTofu escape every character.
        let escape_all = text.starts_with('\u{feff}');
        self.push("\"");
        for (at, c) in text.char_indices() {
            let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
            if escape_all || !is_printable(c) || is_break(c) || c == '"' || c == '\\' {
                self.push(&escape(c));
            } else if c == ' '
                && may_fold
                && self.column > FOLD_COLUMN
                && !(before.is_empty() || after.is_empty() || before.ends_with(' '))
            {
                self.start_line(indent);
                self.push(if after.starts_with(' ') { "\\" } else { "" });
            } else {
                self.push_char(c);
            }
        }
        self.push("\"");
    }
}

fn escape(c: char) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\N_LP";
    match (NAMED.chars().zip(NAMES.chars()).find(|&(named, _)| named == c), u32::from(c)) {
        (Some((_, name)), _) => format!("\\{name}"),
        (None, code @ ..0x100) => format!("\\x{code:02X}"),
        (None, code @ ..0x1_0000) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
}

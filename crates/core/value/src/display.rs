//! Values as people read them.

use std::fmt::{self, Write};

use crate::{Type, Value, View, text};

/// The value as `console` and `output` print it, over several lines.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_value(f, self, 0)
    }
}

/// The value on one line.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ty = self.ty();
        match self.view() {
            _ if self.is_marked() => write!(f, "({:?} value)", self.marks()),
            View::Null => write!(f, "null({ty:?})"),
            View::Unknown => write!(f, "unknown({ty:?})"),
            View::Bool(value) => write!(f, "{value}"),
            View::Number(number) => write!(f, "{number}"),
            View::String(string) => f.write_str(&text::quote(string)),
            View::Tuple(items) => items.fmt(f),
            View::List(items) | View::Set(items) => write!(f, "{}{items:?}", ty.keyword()),
            View::Object(entries) => f.debug_map().entries(entries).finish(),
            View::Map(entries) => {
                f.write_str("map")?;
                f.debug_map().entries(entries).finish()
            }
        }
    }
}

fn write_value(f: &mut fmt::Formatter<'_>, value: &Value, indent: usize) -> fmt::Result {
    let ty = value.ty();
    match value.view() {
        View::Unknown => f.write_str("(known after apply)"),
        _ if value.marks().is_secret() => f.write_str("(sensitive value)"),
        _ if value.is_ephemeral() => f.write_str("(ephemeral value)"),
        View::Null => match ty.element() {
            Some(element) => write!(f, "to{}(null) /* of {element} */", ty.keyword()),
            None if ty.is_primitive() => write!(f, "to{ty}(null)"),
            None if *ty == Type::Dynamic => f.write_str("null"),
            None => write!(f, "null /* {ty} */"),
        },
        View::String(string) if string.contains('\n') => write_heredoc(f, string, indent),
        View::Bool(_) | View::Number(_) | View::String(_) => write!(f, "{value:?}"),
        View::Tuple(_) | View::Object(_) => write_children(f, value, indent),
        View::List(_) | View::Set(_) | View::Map(_) => {
            write!(f, "to{}(", ty.keyword())?;
            write_children(f, value, indent)?;
            f.write_char(')')
        }
    }
}

fn write_children(f: &mut fmt::Formatter<'_>, value: &Value, indent: usize) -> fmt::Result {
    let keys = value.as_entries().map(|entries| entries.keys());
    f.write_char(if keys.is_some() { '{' } else { '[' })?;
    for (index, child) in value.children().iter().enumerate() {
        write!(f, "\n{:indent$}  ", "")?;
        if let Some(keys) = keys {
            let key = &keys[index];
            if key.contains('\n') {
                write_heredoc(f, key, indent + 2)?;
            } else {
                f.write_str(&text::quote(key))?;
            }
            f.write_str(" = ")?;
        }
        write_value(f, child, indent + 2)?;
        if keys.is_none() {
            f.write_char(',')?;
        }
    }
    if !value.children().is_empty() {
        write!(f, "\n{:indent$}", "")?;
    }
    f.write_char(if keys.is_some() { '}' } else { ']' })
}

fn write_heredoc(f: &mut fmt::Formatter<'_>, string: &str, indent: usize) -> fmt::Result {
    let mut delimiter = String::from("EOT");
    while string.split('\n').any(|line| line.trim() == delimiter) {
        delimiter.push('_');
    }
    write!(f, "<<{}{delimiter}", if indent > 0 { "-" } else { "" })?;
    let mut lines = string.split('\n').chain([delimiter.as_str()]);
    lines.try_for_each(|line| write!(f, "\n{:indent$}{line}", ""))
}

//! Between Heat's values and the engine's.

use orogen_value::{Number, Value, View, text};

use super::{Data, Text};

/// The engine keeps strings in Unicode's composed form, but a server must get its user data byte for
/// byte. A string that would change travels as this private character followed by its ASCII JSON.
const ESCAPE: char = '\u{f8f0}';

pub(crate) fn protect(original: &Text) -> Text {
    if !original.starts_with(ESCAPE) && text::normalize(original.clone()) == *original {
        return original.clone();
    }
    format!("{ESCAPE}{}", Data::Text(original.clone()).to_json()).into()
}

fn restore(protected: &Text) -> Text {
    match protected.strip_prefix(ESCAPE).and_then(Data::from_json) {
        Some(Data::Text(original)) => original,
        _ => protected.clone(),
    }
}

impl Data {
    pub(crate) fn to_value(&self) -> Value {
        let number = |text: String| text.parse::<Number>().map_or(Value::NULL, Value::number);
        match self {
            Self::Null => Value::NULL,
            Self::Later(_) => Value::DYNAMIC,
            Self::Bool(value) => Value::bool(*value),
            Self::Float(value) if !value.is_finite() => self.to_json().into(),
            Self::Int(_) | Self::Float(_) => number(self.to_json()),
            Self::Text(text) => Value::string(protect(text)),
            Self::List(items) => Value::tuple(items.iter().map(Self::to_value)),
            Self::Map(entries) => {
                Value::object(entries.iter().map(|(key, value)| (protect(key), value.to_value())))
            }
        }
    }

    pub(crate) fn of_value(value: &Value) -> Self {
        match value.view() {
            View::Null => Self::Null,
            View::Unknown => Self::unknown(),
            View::Bool(value) => value.into(),
            View::Number(number) => {
                number.to_i128().map_or(Self::Float(number.to_f64()), Self::Int)
            }
            View::String(text) => Self::Text(restore(text)),
            View::List(items) | View::Set(items) | View::Tuple(items) => {
                Self::list(items.iter().map(Self::of_value))
            }
            View::Map(entries) | View::Object(entries) => {
                Self::map(entries.iter().map(|(key, value)| (restore(key), Self::of_value(value))))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_the_engine_unchanged() {
        for text in ["plain", "e\u{301}", "\u{f8f0}\"x\""] {
            let data = Data::map([(text, Data::from(text))]);
            assert_eq!(Data::of_value(&data.to_value()), data);
        }
    }
}

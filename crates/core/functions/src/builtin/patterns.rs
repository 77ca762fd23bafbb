//! Regular expressions and replacement.

use std::rc::Rc;

use orogen_value::{Type, Value};
use regex::Captures;

use super::string;
use crate::error::{Outcome, check_element_count, check_string_size};
use crate::function::Call;
use crate::pattern::Pattern;
use crate::{CallError, Function};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("regex", "The first match of a regular expression, or its capture groups.")
            .takes([string("pattern"), string("string")])
            .inferring(match_type)
            .returns(Type::Dynamic, regex),
        Function::new(
            "regexall",
            "Every match of a regular expression, or the capture groups of each.",
        )
        .takes([string("pattern"), string("string")])
        .inferring(|args| match_type(args).map(Type::list))
        .returns(Type::list(Type::Dynamic), regexall),
        Function::new(
            "replace",
            "Replaces every occurrence of a substring, or of a /regular expression/.",
        )
        .takes([string("str"), string("substr"), string("replace")])
        .returns(Type::String, replace),
    ]
}

fn compile(source: &str, argument: usize) -> Outcome<Rc<Pattern>> {
    Pattern::get(source)
        .map_err(|why| CallError::at(argument, format!("the regular expression is invalid: {why}")))
}

fn match_type(args: &[Value]) -> Outcome<Type> {
    let Some(source) = args[0].as_str() else {
        return Ok(Type::Dynamic);
    };
    let groups = &compile(source, 0)?.group_names;
    match groups.iter().flatten().count() {
        0 if groups.is_empty() => Ok(Type::String),
        0 => Ok(Type::tuple(vec![Type::String; groups.len()])),
        named if named == groups.len() => {
            Ok(Type::object(groups.iter().flatten().map(|name| (name.as_str(), Type::String))))
        }
        _ => Err(CallError::at(
            0,
            "name all capture groups or none; (?:...) groups without capturing",
        )),
    }
}

fn match_value(pattern: &Pattern, found: &Captures) -> Value {
    let group =
        |number| found.get(number).map_or(Value::null(Type::String), |group| group.as_str().into());
    let names = &pattern.group_names;
    match names.first() {
        None => group(0),
        Some(None) => Value::tuple((1..=names.len()).map(group)),
        Some(Some(_)) => {
            Value::object(names.iter().flatten().map(String::as_str).zip((1..).map(group)))
        }
    }
}

fn regex(call: &Call) -> Outcome {
    let pattern = compile(call.str(0), 0)?;
    let found = pattern.regex.captures(call.str(1));
    let found = found.ok_or_else(|| {
        CallError::new("the pattern does not match the string").quoting(call.str(1))
    })?;
    Ok(match_value(&pattern, &found))
}

fn regexall(call: &Call) -> Outcome {
    let pattern = compile(call.str(0), 0)?;
    let mut matches = Vec::new();
    for found in pattern.regex.captures_iter(call.str(1)) {
        check_element_count(matches.len() * found.len())?;
        matches.push(match_value(&pattern, &found));
    }
    Ok(call.sequence(matches))
}

fn replace(call: &Call) -> Outcome {
    let (text, search, replacement) = (call.str(0), call.str(1), call.str(2));
    let Some(source) = search.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        let growth = replacement.len().saturating_sub(search.len());
        check_string_size(text.matches(search).count().saturating_mul(growth))?;
        return Ok(text.replace(search, replacement).into());
    };
    let pattern = compile(source, 1)?;
    let (mut out, mut copied) = (String::new(), 0);
    for found in pattern.regex.captures_iter(text) {
        let whole = found.get_match();
        out.push_str(&text[copied..whole.start()]);
        copied = whole.end();
        for piece in pattern.expand(replacement, &found) {
            check_string_size(out.len() + piece.len())?;
            out.push_str(piece);
        }
    }
    Ok((out + &text[copied..]).into())
}

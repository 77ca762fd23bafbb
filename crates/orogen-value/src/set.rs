//! The order of a set's members, which shows in `for`, `tolist`, plans and state.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use crate::{Marks, Value, View, text};

/// Unmarks and sorts `members`, drops repeats, and returns the marks that they had.
///
/// Members that hold anything unknown may yet differ, so they all stay.
pub(crate) fn arrange(members: &mut Vec<Value>) -> Marks {
    let mut marks = Marks::NONE;
    for member in members.iter_mut().filter(|member| member.contains_marks()) {
        marks |= member.deep_marks();
        *member = member.without_marks_deep();
    }
    if members.len() < 2 {
        return marks;
    }
    if members[0].ty().is_primitive() {
        members.sort_by(compare_primitives);
        members.dedup_by(|a, b| a.is_known() && a == b);
    } else {
        let mut seen = FxHashSet::default();
        members.retain(|member| !member.is_wholly_known() || seen.insert(member.clone()));
        members.sort_by_cached_key(|member| {
            let mut key = String::new();
            write_sort_key(&mut key, member);
            (rank(member), key)
        });
    }
    marks
}

/// Known members come first, then unknown ones, then null.
fn rank(member: &Value) -> (bool, bool) {
    (member.is_null(), member.is_unknown())
}

fn compare_primitives(a: &Value, b: &Value) -> Ordering {
    match (a.view(), b.view()) {
        (View::String(a), View::String(b)) => a.cmp(b),
        (View::Number(a), View::Number(b)) => a.compare(b),
        (View::Bool(a), View::Bool(b)) => a.cmp(&b),
        _ => rank(a).cmp(&rank(b)),
    }
}

/// Members that are not primitive sort by this text, as they do in the references.
fn write_sort_key(key: &mut String, value: &Value) {
    let (open, close) = match value.view() {
        View::Unknown => return key.push('?'),
        View::Null => return key.push('~'),
        View::Bool(value) => return key.push(if value { 'T' } else { 'F' }),
        View::Number(number) => return key.push_str(&number.to_text('g', Some(10))),
        View::String(string) => return text::push_quoted(key, string),
        View::Map(_) => ('{', '}'),
        View::List(_) | View::Set(_) => ('[', ']'),
        View::Object(_) | View::Tuple(_) => ('<', '>'),
    };
    key.push(open);
    for (index, child) in value.children().iter().enumerate() {
        if let View::Map(entries) = value.view() {
            text::push_quoted(key, &entries.keys()[index]);
            key.push(':');
        }
        write_sort_key(key, child);
        key.push(';');
    }
    key.push(close);
}

//! The order of a set's members, which shows in `for`, `tolist`, plans and state.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use crate::{Marks, Number, Value, View, text};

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
        members.dedup_by(|a, b| a.is_known() && a == b && is_negative(a) == is_negative(b));
    } else {
        let mut keyed: Vec<(String, Value)> =
            members.drain(..).map(|member| (sort_key(&member), member)).collect();
        keyed.sort_by(|a, b| (rank(&a.1), &a.0).cmp(&(rank(&b.1), &b.0)));
        // The key rounds numbers, so members that share one may still differ.
        for run in keyed.chunk_by(|a, b| a.0 == b.0) {
            let mut seen = FxHashSet::default();
            let distinct = run.iter().map(|(_, member)| member).filter(|member| {
                run.len() == 1 || !member.is_wholly_known() || seen.insert(*member)
            });
            members.extend(distinct.cloned());
        }
    }
    marks
}

/// Known members come first, then unknown ones, then null.
fn rank(member: &Value) -> (bool, bool) {
    (member.is_null(), member.is_unknown())
}

/// The two zeros are equal, yet a set holds both.
fn is_negative(member: &Value) -> bool {
    member.as_number().is_some_and(Number::is_sign_negative)
}

fn compare_primitives(a: &Value, b: &Value) -> Ordering {
    match (a.view(), b.view()) {
        (View::String(a), View::String(b)) => a.cmp(b),
        (View::Number(a), View::Number(b)) => {
            a.compare(b).then(b.is_sign_negative().cmp(&a.is_sign_negative()))
        }
        (View::Bool(a), View::Bool(b)) => a.cmp(&b),
        _ => rank(a).cmp(&rank(b)),
    }
}

/// Returns the text by which members that are not primitive sort, as they do in Terraform and
/// OpenTofu.
fn sort_key(member: &Value) -> String {
    let mut key = String::new();
    write_sort_key(&mut key, member);
    key
}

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

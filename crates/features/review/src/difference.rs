//! Where two values differ, told without giving a secret away.

use std::collections::BTreeSet;

use orogen_addr::InstanceKey;
use orogen_syntax::is_identifier;
use orogen_value::text::quote;
use orogen_value::{Path, PathStep, Str, Value, View};

/// A longer string is left to the diff.
const MAX_SHOWN: usize = 40;

/// One step towards the part of a value that is of interest.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Pick {
    Name(Str),
    Index(usize),
    Any,
    /// Only which elements there are, not what they hold. Always the last step.
    Shape,
}

impl Pick {
    /// A secret key picks any element, so that no path spells it out.
    pub fn of_key(key: &Value) -> Self {
        match key.view() {
            _ if key.is_marked() => Self::Any,
            View::String(name) => Self::Name(name.clone()),
            View::Number(index) => index.to_usize().map_or(Self::Any, Self::Index),
            _ => Self::Any,
        }
    }

    pub fn of_path(path: &[PathStep]) -> Vec<Self> {
        let pick = |step: &PathStep| match step {
            PathStep::Attr(name) => Self::Name(name.clone()),
            PathStep::Key(key) => Self::of_key(key),
        };
        path.iter().map(pick).collect()
    }

    /// This, and then `rest`.
    pub fn then(self, rest: &[Self]) -> Vec<Self> {
        std::iter::once(self).chain(rest.iter().cloned()).collect()
    }

    pub fn instance_key(&self) -> Option<InstanceKey> {
        match self {
            Self::Name(name) => Some(InstanceKey::Name(name.clone())),
            Self::Index(index) => Some(InstanceKey::Index(*index as u64)),
            Self::Any | Self::Shape => None,
        }
    }

    pub fn get<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match (self, value.view()) {
            (Self::Name(name), _) => value.get(name),
            (Self::Index(index), View::List(items) | View::Tuple(items)) => items.get(*index),
            (Self::Index(index), _) => value.get(&index.to_string()),
            (Self::Any | Self::Shape, _) => None,
        }
    }
}

/// One part of a value that differs before and after a change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Difference {
    /// The path to the part. It never leads into something sensitive, whose keys are secret too.
    pub path: Path,
    pub before: Value,
    pub after: Value,
}

impl Difference {
    /// `path` must be one that [`differences`] gave, or the start of one.
    pub fn at(before: &Value, after: &Value, path: Path) -> Self {
        let part = |value| path.apply(value).unwrap_or(Value::NULL);
        Self { before: part(before), after: part(after), path }
    }

    pub fn is_unknown(&self) -> bool {
        !self.after.is_wholly_known()
    }

    /// Both sides, if they are short and neither is secret.
    pub fn shown(&self) -> Option<[String; 2]> {
        let short = |value: &Value| match value.view() {
            _ if value.is_marked() => None,
            View::Null => Some("null".into()),
            View::Bool(_) | View::Number(_) => Some(format!("{value:?}")),
            View::String(text) if text.len() <= MAX_SHOWN => Some(quote(text)),
            _ => None,
        };
        Some([short(&self.before)?, short(&self.after)?]).filter(|[before, after]| before != after)
    }

    /// What happens to it, to follow its name.
    pub fn predicate(&self) -> String {
        match self.shown() {
            _ if self.after.is_unknown() => "is not known until apply".into(),
            Some([before, after]) => format!("changes from {before} to {after}"),
            None => "changes".into(),
        }
    }
}

/// The smallest parts of `part` that differ. A set is one part.
pub(crate) fn differences(before: &Value, after: &Value, part: &[Pick]) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(before, after, part, &mut Path::new(), &mut found);
    found
}

/// The attributes that differ only in type, or as null does from empty, which [`differences`] passes over.
pub(crate) fn slight_differences(before: &Value, after: &Value) -> Vec<Difference> {
    let names = after.as_entries().into_iter().flat_map(|entries| entries.keys());
    let is_hidden = |Difference { before, after, .. }: &Difference| {
        after.is_wholly_known() && before.without_marks_deep() != after.without_marks_deep()
    };
    let attributes =
        names.map(|name| Difference::at(before, after, Path::new().attr(name.clone())));
    attributes.filter(is_hidden).collect()
}

fn compare(
    before: &Value,
    after: &Value,
    part: &[Pick],
    path: &mut Path,
    found: &mut Vec<Difference>,
) {
    if before == after && after.is_wholly_known() {
        return;
    }
    let is_object = path.is_empty() && (before.is_null() || after.is_null());
    let differs = match (part.split_first(), steps(before, after)) {
        _ if before.is_marked() || after.is_marked() => {
            !differences(&before.without_marks_deep(), &after.without_marks_deep(), part).is_empty()
        }
        _ if after.is_unknown() => true,
        (Some((Pick::Shape, _)), Some(steps)) => {
            steps.len() != before.children().len() || steps.len() != after.children().len()
        }
        (None, _)
            if !is_object
                && !has_keys(before)
                && !has_keys(after)
                && (before.is_null() || after.is_null()) =>
        {
            !(is_blank(before) && is_blank(after))
        }
        (first, Some(steps)) => {
            let (pick, rest) = first.unwrap_or((&Pick::Any, &[]));
            for (own, step) in
                steps.into_iter().filter(|(own, _)| *pick == Pick::Any || own == pick)
            {
                let null = Value::NULL;
                let child = |value| own.get(value).unwrap_or(&null);
                path.push(step);
                compare(child(before), child(after), rest, path, found);
                path.pop();
            }
            false
        }
        (_, None) => before.known_equal(after) != Some(true),
    };
    if differs {
        found.push(Difference { path: path.clone(), before: before.clone(), after: after.clone() });
    }
}

/// Whether a value is a map whose entries are told one by one, even if it comes or goes as a whole.
fn has_keys(value: &Value) -> bool {
    matches!(value.view(), View::Map(entries) if !entries.is_empty())
}

/// Older providers give these for one another.
pub(crate) fn is_blank(value: &Value) -> bool {
    match value.view() {
        View::String(text) => text.is_empty(),
        View::Bool(_) | View::Number(_) | View::Unknown => false,
        _ => value.children().is_empty(),
    }
}

/// The way to each child of either value, if the two can be compared child by child.
fn steps(before: &Value, after: &Value) -> Option<Vec<(Pick, PathStep)>> {
    let sides = || [before, after].into_iter().filter(|value| !value.is_null());
    if sides().all(|value| matches!(value.view(), View::List(_) | View::Tuple(_))) {
        let indexes = 0..sides().map(|value| value.children().len()).max()?;
        return Some(
            indexes.map(|at| (Pick::Index(at), PathStep::Key(Value::number(at)))).collect(),
        );
    }
    let entries: Vec<_> = sides().map(Value::as_entries).collect::<Option<_>>()?;
    let is_map = sides().any(|value| matches!(value.view(), View::Map(_)));
    let step = |name: &Str| match is_map || !is_identifier(name) {
        true => PathStep::Key(name.clone().into()),
        false => PathStep::Attr(name.clone()),
    };
    let names: BTreeSet<_> = entries.iter().flat_map(|entries| entries.keys()).collect();
    Some(names.into_iter().map(|name| (Pick::Name(name.clone()), step(name))).collect())
}

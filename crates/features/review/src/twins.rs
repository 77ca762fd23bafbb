//! Attributes such as `tags_all`, in which a provider joins an argument with defaults from its own block.
//!
//! A change of the argument shows in both. A change of the defaults makes a refresh move entries into or out of
//! the argument, which looks like drift and is none.

use orogen_value::{Path, PathStep, Value};

use crate::difference::{Difference, Pick, differences};

pub(crate) struct Twin {
    joined: &'static str,
    argument: &'static str,
    /// Where the defaults are in the provider's block.
    pub defaults: &'static [&'static str],
}

const TWINS: &[Twin] = &[
    Twin { joined: "tags_all", argument: "tags", defaults: &["default_tags", "tags"] },
    Twin { joined: "effective_labels", argument: "labels", defaults: &["default_labels"] },
    Twin { joined: "terraform_labels", argument: "labels", defaults: &["default_labels"] },
];

impl Twin {
    /// The twin whose joined attribute `path` leads into.
    pub fn joined_at(path: &Path) -> Option<&'static Self> {
        TWINS.iter().find(|twin| Some(twin.joined) == attribute(path))
    }
}

fn attribute(path: &Path) -> Option<&str> {
    path.first().and_then(PathStep::name)
}

/// Whether a refresh has changed an argument at `path`, and left the joined attribute as it was.
pub(crate) fn is_false_drift(stored: &Value, refreshed: &Value, path: &Path) -> bool {
    let twin = TWINS.iter().find(|twin| Some(twin.argument) == attribute(path));
    twin.is_some_and(|Twin { joined, .. }| {
        let part = Pick::Name((*joined).into()).then(&Pick::of_path(&path[1..]));
        stored.get(joined).is_some_and(|it| !it.is_null())
            && differences(stored, refreshed, &part).is_empty()
    })
}

/// Drops each difference of a joined attribute that only repeats an earlier one.
pub(crate) fn drop_repeats(found: &mut Vec<Difference>) {
    let mut told = Vec::from_iter(found.iter().filter_map(|it| {
        let twin = TWINS.iter().find(|twin| Some(twin.argument) == attribute(&it.path))?;
        Some((twin.argument, it.path.clone()))
    }));
    found.retain(|Difference { path, .. }| {
        let Some(twin) = Twin::joined_at(path) else { return true };
        let overlaps =
            |other: &Path| other[1..].starts_with(&path[1..]) || path[1..].starts_with(&other[1..]);
        let is_new =
            !told.iter().any(|(argument, other)| *argument == twin.argument && overlaps(other));
        told.push((twin.argument, path.clone()));
        is_new
    });
}

//! The chain from a change back to its first cause.

mod select;
mod text;

use orogen_syntax::Diagnostic;
use serde::Serialize;

use self::select::{Subject, select};
use crate::Review;
use crate::across::{AllCauses, indexes};
use crate::cause::Certainty;
use crate::steps::{ListedStep, StepList};
use crate::summary::ChangeKind;
use crate::words::Place;

/// Why some changes are in a plan. It serializes as the JSON of `why -json`.
#[derive(Serialize)]
pub struct Explanation {
    format_version: &'static str,
    changes: Vec<Change>,
    /// What there is to say of addresses that have no change.
    notes: Vec<String>,
    steps: Vec<ListedStep>,
    /// Whether the changes were looked for in many roots.
    #[serde(skip)]
    spans_roots: bool,
}

#[derive(Serialize)]
struct Change {
    #[serde(skip_serializing_if = "String::is_empty")]
    root: String,
    address: String,
    action: String,
    cause: FirstCause,
    /// The position of the step that its chain starts with.
    step: usize,
}

#[derive(Serialize)]
struct FirstCause {
    certainty: Certainty,
    origins: Vec<Origin>,
}

#[derive(Serialize)]
struct Origin {
    name: String,
    place: Option<Place>,
}

/// Explains what `address` names: an instance, a resource, a module, `output.NAME`, or else all changes that
/// have it in their addresses. An empty `root` stands for every root.
pub fn why(reviews: &[Review<'_>], root: &str, address: &str) -> Result<Explanation, Diagnostic> {
    let indexes = indexes(reviews);
    let selection = select(reviews, &indexes, root, address)?;
    let (mut causes, mut steps) = (AllCauses::new(reviews, &indexes), StepList::default());
    let explain = |(at, subject): (usize, Subject<'_>)| {
        let (step, address, action) = match subject {
            Subject::Output(name) => {
                (causes.of_root[at].of_output(name), format!("output.{name}"), "output")
            }
            Subject::Change(id) => {
                let change = indexes[at].change(id);
                let action = ChangeKind::of(change).map_or("", ChangeKind::title);
                (causes.of_root[at].of_change(id), change.addr.to_string(), action)
            }
        };
        let cause = causes.first_cause((at, step));
        let origins = cause
            .origins
            .into_iter()
            .map(|(name, span)| Origin { name, place: Place::of(reviews[at].sources, span) });
        Change {
            root: reviews[at].root.into(),
            address,
            action: action.to_lowercase(),
            cause: FirstCause { certainty: cause.certainty, origins: origins.collect() },
            step: steps.number((at, step)),
        }
    };
    Ok(Explanation {
        format_version: "1.0",
        changes: selection.subjects.into_iter().map(explain).collect(),
        notes: selection.notes,
        steps: steps.finish(&mut causes, reviews),
        spans_roots: root.is_empty() && reviews.iter().any(|review| !review.root.is_empty()),
    })
}

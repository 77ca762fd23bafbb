//! What the page's script is given.

use orogen_addr::ModuleInstance;
use orogen_render::text::explain_deferral;
use orogen_render::{DiffLine, Verb};
use orogen_state::plan::{PlanMode, ResourceChange};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::graph::{Graph, Node, NodeId};
use crate::Review;
use crate::across::{AllCauses, indexes};
use crate::index::Index;
use crate::steps::{ListedStep, StepList};
use crate::summary::{ChangeKind, Rename, renames, symbol, tally};
use crate::words::{caveats, headline, headline_with, occasion, subject, visible};

#[derive(Default, Serialize)]
pub(super) struct Data {
    headline: String,
    caveats: Vec<String>,
    renames: Vec<String>,
    rows: Vec<Row>,
    /// Link, text, place, and the steps that explain it.
    steps: Vec<(&'static str, String, String, Vec<usize>)>,
    /// Its name if it is drawn, its root and module, and the nodes that it uses.
    nodes: Vec<(Option<String>, String, Vec<NodeId>)>,
}

#[derive(Default, Serialize)]
struct Row {
    #[serde(skip)]
    change: Option<ChangeKind>,
    kind: &'static str,
    symbol: &'static str,
    address: String,
    /// The start of the address: the root and the module, with what follows them.
    within: String,
    cause: String,
    step: Option<usize>,
    node: Option<NodeId>,
    /// Each line starts with a letter for its verb.
    diff: String,
}

pub(super) fn data(reviews: &[Review<'_>]) -> Data {
    let indexes = indexes(reviews);
    let mut rows = Rows {
        causes: AllCauses::new(reviews, &indexes),
        steps: StepList::default(),
        graph: Graph::default(),
        all: Vec::new(),
    };
    let positions = FxHashMap::from_iter(reviews.iter().enumerate().map(|(at, it)| (it.root, at)));
    let mut data = Data::default();
    for (at, (review, index)) in reviews.iter().zip(&indexes).enumerate() {
        rows.graph.add_root(at, index, &positions);
        rows.add_changes(at, review, index);
        rows.add_the_rest(at, review, index);
        let in_root = |text| {
            if review.root.is_empty() { text } else { format!("In {}: {text}", review.root) }
        };
        data.caveats
            .extend(caveats(review.plan).into_iter().map(|it| visible(&in_root(it)).into()));
        let renames = renames(index);
        let heading = (!renames.is_empty() && !review.root.is_empty())
            .then(|| format!("# In {}:", visible(review.root)));
        data.renames.extend(heading.into_iter().chain(renames.iter().flat_map(Rename::block)));
    }
    let Rows { mut causes, steps, mut graph, all: mut rows } = rows;
    // What is destroyed comes first, whichever root it is in.
    rows.sort_by_key(|row| (row.change.is_none(), row.change));
    let ids = graph.prune();
    rows.iter_mut().for_each(|row| row.node = row.node.and_then(|node| ids[node]));
    let step = |ListedStep { link, text, place, because }| {
        (link, visible(&text).into(), place.map(|it| it.to_string()).unwrap_or_default(), because)
    };
    let node = |Node { root, module, name, uses }| {
        let within = if name.is_some() { within(&reviews[root], &module) } else { String::new() };
        (name, within, uses)
    };
    Data {
        // It counts as the filters do, with a replacement as one change.
        headline: match tally(rows.iter().filter_map(|row| Some((row.change?, 1)))) {
            counts if counts.is_empty() => headline(reviews),
            counts => headline_with(reviews, &format!("{counts}.")),
        },
        rows,
        steps: steps.finish(&mut causes, reviews).into_iter().map(step).collect(),
        nodes: graph.nodes.into_iter().map(node).collect(),
        ..data
    }
}

/// The rows so far, and the steps and nodes that they lead to.
struct Rows<'a> {
    all: Vec<Row>,
    causes: AllCauses<'a>,
    steps: StepList,
    graph: Graph,
}

impl Rows<'_> {
    fn add_changes(&mut self, at: usize, review: &Review<'_>, index: &Index<'_>) {
        for (id, change) in index.plan.changes.iter().enumerate() {
            let Some(kind) = ChangeKind::of(change) else { continue };
            let step = (at, self.causes.of_root[at].of_change(id));
            let row = Row {
                change: Some(kind),
                cause: self.causes.first_cause(step).heading(review.sources),
                step: Some(self.steps.number(step)),
                diff: diff(review.diffs().change(change)),
                ..self.of_object(at, review, kind.title(), change)
            };
            self.all.push(row);
        }
    }

    fn add_the_rest(&mut self, at: usize, review: &Review<'_>, index: &Index<'_>) {
        let (plan, diffs) = (index.plan, review.diffs());
        self.all.extend(plan.invocations.iter().map(|it| Row {
            cause: visible(&occasion(it)).into(),
            diff: diff(diffs.invocation(it)),
            within: within(review, &it.addr.module),
            ..row(review, "Invoke", "!", &it.addr.to_string())
        }));
        self.all.extend(plan.deferred.iter().map(|it| Row {
            cause: visible(&explain_deferral(it)).into(),
            ..row(review, "Deferred", "?", &it.address)
        }));
        for drift in index.notable_drift() {
            let row = Row {
                cause: format!(
                    "It was {} outside of orogen",
                    if drift.after.is_null() { "deleted" } else { "changed" }
                ),
                // Values may have become secret since they were stored. Only a plan about drift shows them.
                diff: if plan.mode == PlanMode::RefreshOnly {
                    diff(diffs.drift(drift))
                } else {
                    String::new()
                },
                ..self.of_object(at, review, "Drift", drift)
            };
            self.all.push(row);
        }
        for (name, change) in plan.changed_outputs() {
            let step = (at, self.causes.of_root[at].of_output(name));
            let is_explained = !self.causes.because(step).is_empty();
            self.all.push(Row {
                cause: if is_explained {
                    self.causes.first_cause(step).heading(review.sources)
                } else {
                    String::new()
                },
                step: Some(self.steps.number(step)),
                node: Some(self.graph.output(at, name)),
                diff: diff(diffs.output(name, change)),
                ..row(review, "Output", symbol(change.action), &format!("output.{name}"))
            });
        }
    }

    fn of_object(
        &mut self,
        at: usize,
        review: &Review<'_>,
        kind: &'static str,
        change: &ResourceChange,
    ) -> Row {
        Row {
            within: within(review, &change.addr.module),
            node: Some(self.graph.resource(at, &change.addr.resource_addr())),
            ..row(review, kind, symbol(change.action), &subject(change))
        }
    }
}

fn row(review: &Review<'_>, kind: &'static str, symbol: &'static str, address: &str) -> Row {
    let (address, within) =
        (visible(&review.qualify(address)).into(), within(review, &ModuleInstance::root()));
    Row { kind, symbol, address, within, ..Row::default() }
}

/// What the addresses in a module start with.
fn within(review: &Review<'_>, module: &ModuleInstance) -> String {
    visible(&review.qualify(if module.is_root() { String::new() } else { format!("{module}.") }))
        .into()
}

fn diff(lines: Vec<DiffLine>) -> String {
    let line = |DiffLine { text, verb }| {
        let letter = match verb {
            Verb::Keep => 'k',
            Verb::Add => 'a',
            Verb::Remove => 'r',
            Verb::Change => 'c',
        };
        format!("{letter}{}", visible(&text))
    };
    lines.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

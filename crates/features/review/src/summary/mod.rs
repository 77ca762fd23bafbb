//! A plan in a screenful: each cause with what follows from it, and those that destroy something first.

mod fold;
mod kind;
mod renames;

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use orogen_render::text::explain_deferral;
use orogen_render::{Ink, Style};
use rustc_hash::FxHashMap;

pub(crate) use self::fold::Fold;
use self::fold::fold;
pub(crate) use self::kind::{ChangeKind, symbol, tally};
pub(crate) use self::renames::{Rename, renames};
use crate::Review;
use crate::across::{AllCauses, indexes};
use crate::delta::DeltaLine;
use crate::index::Index;
use crate::words::{caveats, counted, headline, occasion, some_of, visible};

/// No more `moved` blocks than this are suggested.
const MAX_RENAMES: usize = 50;
/// If more blocks than this have the very same update, it is told once.
const MAX_ALIKE: usize = 3;
/// How many modules are named for such an update.
const MAX_MODULES: usize = 5;

/// One line of a summary.
pub(crate) struct Line {
    pub text: String,
    pub role: Role,
}

/// What a line of a summary is, which decides how it looks.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Title(Option<ChangeKind>),
    /// A title below that of a root.
    Subtitle(Option<ChangeKind>),
    /// A change, with how many objects it stands for.
    Change(ChangeKind, usize),
    /// What an attribute gains, loses or changes, with its sign.
    Delta(char),
    Plain,
}

/// Returns a short summary of the plan, in which like changes are folded together.
pub fn summary(reviews: &[Review<'_>], style: Style) -> String {
    let indexes = indexes(reviews);
    let mut out = format!("{}\n", style.paint(Ink::Bold, headline(reviews)));
    for Line { text, role } in lines(reviews, &indexes, &folds(reviews, &indexes)) {
        let _ = match role {
            Role::Title(kind) => {
                writeln!(out, "\n{}", style.paint(kind.map_or(Ink::Bold, ChangeKind::ink), text))
            }
            Role::Subtitle(kind) => {
                writeln!(out, "{}", style.paint(kind.map_or(Ink::Bold, ChangeKind::ink), text))
            }
            Role::Change(kind, _) => {
                let symbol_end =
                    text.len() - text.trim_start().trim_start_matches(|c| c != ' ').len();
                let (symbol, rest) = text.split_at(symbol_end);
                writeln!(out, "{}{rest}", style.paint(kind.ink(), symbol))
            }
            Role::Delta('+') => writeln!(out, "{}", style.paint(Ink::Green, text)),
            Role::Delta('-') => writeln!(out, "{}", style.paint(Ink::Red, text)),
            Role::Delta(_) | Role::Plain => writeln!(out, "{text}"),
        };
    }
    out
}

/// The folded changes of each plan.
pub(crate) fn folds<'a>(reviews: &[Review<'a>], indexes: &'a [Index<'a>]) -> Vec<Vec<Fold>> {
    let mut causes = AllCauses::new(reviews, indexes);
    indexes.iter().enumerate().map(|(root, index)| fold(index, root, &mut causes)).collect()
}

/// All that follows the headline. Among many roots, those that destroy something come first.
pub(crate) fn lines(
    reviews: &[Review<'_>],
    indexes: &[Index<'_>],
    folds: &[Vec<Fold>],
) -> Vec<Line> {
    let (mut lines, mut unchanged) = (Lines::default(), Vec::new());
    let mut order = Vec::from_iter(0..reviews.len());
    order.sort_by_key(|&at| !folds[at].iter().any(|fold| fold.kind.destroys()));
    for at in order {
        let (root, own) = (reviews[at].root, Lines::of_plan(&indexes[at], &folds[at]));
        if root.is_empty() {
            return own.0;
        } else if own.0.is_empty() {
            unchanged.push(root);
        } else {
            lines.title(format!("In {root}: {}", headline(&reviews[at..=at])));
            lines.0.extend(own.0.into_iter().map(|Line { text, role }| {
                let role = if let Role::Title(kind) = role { Role::Subtitle(kind) } else { role };
                Line { text: format!("  {text}"), role }
            }));
        }
    }
    if !unchanged.is_empty() {
        lines.title(format!("Unchanged roots ({})", unchanged.len()));
        lines.item(some_of(unchanged.iter()));
    }
    lines.0
}

#[derive(Default)]
struct Lines(Vec<Line>);

impl Lines {
    fn of_plan(index: &Index<'_>, folds: &[Fold]) -> Self {
        let mut lines = Self::default();
        caveats(index.plan).into_iter().for_each(|caveat| lines.add(Role::Plain, caveat));
        // The folds are sorted by harm, so each cause stands where its worst change does.
        let (mut groups, mut positions) = (Vec::<Vec<&Fold>>::new(), FxHashMap::default());
        for fold in folds {
            let at = *positions.entry(&fold.cause).or_insert(groups.len());
            groups.resize_with(groups.len().max(at + 1), Vec::new);
            groups[at].push(fold);
        }
        let (harmful, others) = groups.split_at(groups.partition_point(|it| it[0].kind.destroys()));
        harmful.iter().for_each(|group| lines.cause(index, group));
        lines.renames(&renames(index));
        others.iter().for_each(|group| lines.cause(index, group));
        lines.the_rest(index);
        lines
    }

    fn add(&mut self, role: Role, text: String) {
        self.0.push(Line { text: visible(&text).into_owned(), role });
    }

    fn title(&mut self, text: String) {
        self.add(Role::Title(None), text);
    }

    /// Adds an indented line below a title.
    fn item(&mut self, text: impl Display) {
        self.add(Role::Plain, format!("  {text}"));
    }

    /// Adds a cause, and the folds that follow from it.
    fn cause(&mut self, index: &Index<'_>, folds: &[&Fold]) {
        let counts = tally(folds.iter().map(|fold| (fold.kind, fold.members.len())));
        self.add(
            Role::Title(Some(folds[0].kind)),
            format!("{}: {counts}", folds[0].cause.heading(index.sources)),
        );
        let mut same_update = BTreeMap::<_, Vec<&Fold>>::new();
        for &fold in folds.iter().filter(|it| it.kind == ChangeKind::Update) {
            same_update.entry((&fold.detail, &fold.delta)).or_default().push(fold);
        }
        same_update.retain(|_, folds| folds.len() > MAX_ALIKE);
        let mut module = "";
        for fold in folds {
            let shared = same_update
                .get(&(&fold.detail, &fold.delta))
                .filter(|_| fold.kind == ChangeKind::Update);
            match shared {
                Some(all) if std::ptr::eq(all[0], *fold) => {
                    self.same_update(all);
                    module = "";
                }
                Some(_) => {}
                None => {
                    if fold.module != module && !fold.module.is_empty() {
                        self.item(&fold.module);
                    }
                    module = &fold.module;
                    self.change(fold, if module.is_empty() { "  " } else { "    " });
                }
            }
        }
    }

    fn change(&mut self, fold: &Fold, indent: &str) {
        let Fold { kind, symbol, name, detail, members, is_repeat, .. } = fold;
        let mut text = format!("{indent}{symbol} {name}");
        if members.len() > 1 {
            text += &format!(" ({})", members.len());
        }
        if *is_repeat {
            text += " (also under another cause)";
        }
        if !detail.is_empty() {
            text += &format!(": {detail}");
        }
        self.add(Role::Change(*kind, if *is_repeat { 0 } else { members.len() }), text);
        self.delta(&fold.delta, indent);
    }

    fn delta(&mut self, delta: &[DeltaLine], indent: &str) {
        for DeltaLine { sign, text } in delta {
            self.add(
                Role::Delta(*sign),
                format!("{indent}    {}", format!("{sign} {text}").trim_start()),
            );
        }
    }

    /// Adds one update that the objects of many blocks share.
    fn same_update(&mut self, folds: &[&Fold]) {
        let (first, count) = (folds[0], folds.iter().map(|it| it.members.len()).sum());
        let colon = if first.detail.is_empty() { "" } else { ": " };
        self.add(
            Role::Change(first.kind, count),
            format!("  {} {count} objects{colon}{}", first.symbol, first.detail),
        );
        self.delta(&first.delta, "  ");
        let modules = Vec::from_iter(folds.chunk_by(|a, b| a.module == b.module));
        for own in modules.iter().take(MAX_MODULES) {
            let module = if own[0].module.is_empty() { "the root module" } else { &own[0].module };
            self.item(format!("    in {module}: {}", some_of(own.iter().map(|it| &it.name))));
        }
        if let Some(others @ [_, ..]) = modules.get(MAX_MODULES..) {
            self.item(format!("    and in {}", counted(others.len(), "other module")));
        }
    }

    fn renames(&mut self, renames: &[Rename]) {
        if !renames.is_empty() {
            self.title("Renamed? To keep the objects, add to the root module:".into());
        }
        for line in renames.iter().take(MAX_RENAMES).flat_map(Rename::block) {
            self.item(line);
        }
        if let Some(others @ 1..) = renames.len().checked_sub(MAX_RENAMES) {
            self.item(format!("# and {}, which the HTML page lists", counted(others, "other")));
        }
    }

    fn the_rest(&mut self, index: &Index<'_>) {
        let plan = index.plan;
        if !plan.invocations.is_empty() {
            self.title(format!("Invoke ({})", plan.invocations.len()));
        }
        for invocation in &plan.invocations {
            self.item(format!("{}: {}", invocation.addr, occasion(invocation)));
        }
        if !plan.deferred.is_empty() {
            self.title(format!("Deferred ({})", plan.deferred.len()));
        }
        for deferral in &plan.deferred {
            self.item(format!("{}: {}", deferral.address, explain_deferral(deferral)));
        }
        for addr in &plan.owed_replacements {
            self.item(format!("{addr}: is to be replaced then, for its replace_triggered_by"));
        }
        let drifted: Vec<_> = index.notable_drift().collect();
        if !drifted.is_empty() {
            self.title(format!("Changed outside of orogen ({})", drifted.len()));
            self.item(some_of(drifted.iter().map(|it| &it.addr)));
        }
        let outputs: Vec<_> = plan.changed_outputs().collect();
        if !outputs.is_empty() {
            self.title(format!("Outputs ({})", outputs.len()));
            let names =
                outputs.iter().map(|(name, change)| format!("{} {name}", symbol(change.action)));
            self.item(some_of(names));
        }
    }
}

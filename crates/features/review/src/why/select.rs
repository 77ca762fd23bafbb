//! Finds what an address, or a part of one, names in a plan.

use std::collections::BTreeSet;

use orogen_addr::Target;
use orogen_render::text::explain_deferral;
use orogen_state::plan::{Action, Deferral};
use orogen_syntax::{Diagnostic, did_you_mean, nearest_name};

use crate::index::{ChangeId, Index};
use crate::summary::ChangeKind;
use crate::words::{some_of, visible};
use crate::{Review, codes};

const MAX_SUGGESTED: usize = 3;

pub(super) enum Subject<'a> {
    Change(ChangeId),
    Output(&'a str),
}

/// The changes to explain, each with the position of its root, and what to say of anything else that is named.
#[derive(Default)]
pub(super) struct Selection<'a> {
    pub subjects: Vec<(usize, Subject<'a>)>,
    pub notes: Vec<String>,
}

/// A whole address wins over one that only holds the same letters.
pub(super) fn select<'a>(
    reviews: &[Review<'a>],
    indexes: &[Index<'a>],
    root: &str,
    address: &str,
) -> Result<Selection<'a>, Diagnostic> {
    let roots = Vec::from_iter(
        (0..reviews.len()).filter(|&at| root.is_empty() || reviews[at].root == root),
    );
    if roots.is_empty() {
        return Err(no_such_root(reviews, root));
    }
    let mut selection = Selection::default();
    roots.iter().for_each(|&at| selection.add_whole(at, &reviews[at], &indexes[at], address));
    if selection.is_empty() {
        roots.iter().for_each(|&at| selection.add_part(at, &reviews[at], &indexes[at], address));
    }
    if !selection.is_empty() {
        return Ok(selection);
    }
    let all = roots
        .iter()
        .flat_map(|&at| addresses(&indexes[at]).into_iter().map(move |it| reviews[at].qualify(it)));
    let (all, part) = (Vec::from_iter(all), loose(address));
    match Vec::from_iter(all.iter().filter(|it| loose(it).contains(&part))) {
        unchanged if unchanged.is_empty() => Err(not_found(&all, address)),
        unchanged => {
            let note = format!(
                "Nothing that matches changes in this plan: {}.",
                some_of(unchanged.iter())
            );
            Ok(Selection { notes: vec![note], ..selection })
        }
    }
}

impl<'a> Selection<'a> {
    fn is_empty(&self) -> bool {
        self.subjects.is_empty() && self.notes.is_empty()
    }

    fn add_whole(&mut self, root: usize, review: &Review<'a>, index: &Index<'a>, address: &str) {
        let plan = index.plan;
        if let Some((name, _)) =
            address.strip_prefix("output.").and_then(|it| plan.outputs.get_key_value(it))
        {
            return self.subjects.push((root, Subject::Output(name)));
        }
        let Ok(target) = address.parse::<Target>() else { return };
        let told = (self.subjects.len(), self.notes.len());
        self.add_deferrals(review, |deferral| overlaps(&deferral.address, &target));
        let is_named = |&id: &ChangeId| {
            let change = index.change(id);
            target.contains(&change.addr)
                || change.moved_from.as_ref().is_some_and(|it| target.contains(it))
        };
        let named = Vec::from_iter((0..plan.changes.len()).filter(is_named));
        let changing = named.iter().filter(|&&id| ChangeKind::of(index.change(id)).is_some());
        self.subjects.extend(changing.map(|&id| (root, Subject::Change(id))));
        if told != (self.subjects.len(), self.notes.len()) {
            return;
        }
        let name = review.qualify(&target);
        if plan.drift.iter().any(|it| target.contains(&it.addr) && index.is_real(it)) {
            self.notes
                .push(format!("{name} was changed outside of orogen, and this plan leaves it so."));
        } else if !named.is_empty()
            || plan.prior_state.instances().any(|(it, ..)| target.contains(&it))
        {
            self.notes.push(format!("{name} does not change in this plan."));
        }
    }

    fn add_part(&mut self, root: usize, review: &Review<'a>, index: &Index<'a>, part: &str) {
        let (plan, part) = (index.plan, loose(part));
        let has_part = |address: &str| loose(address).contains(&part);
        self.add_deferrals(review, |deferral| has_part(&deferral.address));
        let changes = plan.changes.iter().enumerate();
        let changes = changes
            .filter(|(_, it)| ChangeKind::of(it).is_some() && has_part(&it.addr.to_string()));
        self.subjects.extend(changes.map(|(id, _)| (root, Subject::Change(id))));
        let outputs =
            plan.changed_outputs().filter(|(name, _)| has_part(&format!("output.{name}")));
        self.subjects.extend(outputs.map(|(name, _)| (root, Subject::Output(name))));
    }

    fn add_deferrals(&mut self, review: &Review<'a>, is_named: impl Fn(&Deferral) -> bool) {
        for deferral in review.plan.deferred.iter().filter(|it| is_named(it)) {
            self.notes.push(format!(
                "{} is deferred: {}",
                review.qualify(&deferral.address),
                explain_deferral(deferral)
            ));
        }
    }
}

/// Text as it is compared. A shell takes the quotes off a key.
fn loose(address: &str) -> String {
    address.to_lowercase().replace('"', "")
}

/// All that the plan knows of, with what changes first.
fn addresses(index: &Index<'_>) -> Vec<String> {
    let plan = index.plan;
    let changing =
        plan.changes.iter().filter(|it| it.action != Action::NoOp).map(|it| it.addr.clone());
    let (stored, mut seen) = (plan.prior_state.instances().map(|(addr, ..)| addr), BTreeSet::new());
    let objects = changing
        .chain(stored)
        .filter(|addr| seen.insert(addr.clone()))
        .map(|addr| addr.to_string());
    objects.chain(plan.outputs.keys().map(|name| format!("output.{name}"))).collect()
}

/// Whether a deferred block is, holds or lies in what `target` names.
fn overlaps(deferred: &str, target: &Target) -> bool {
    let block = |target: &Target| match target {
        Target::Module(module) => format!("{}.", module.path()),
        Target::Resource(addr) => format!("{}.", addr.config()),
        Target::Instance(addr) => format!("{}.", addr.config()),
    };
    deferred == Deferral::WHOLE_ROOT
        || deferred.parse().is_ok_and(|deferred| {
            let (deferred, target) = (block(&deferred), block(target));
            deferred.starts_with(&target) || target.starts_with(&deferred)
        })
}

fn no_such_root(reviews: &[Review<'_>], root: &str) -> Diagnostic {
    let detail = match reviews {
        [Review { root: "", .. }] => {
            "This is the plan of one root. Leave out the root's path.".into()
        }
        _ => format!(
            "The plan has no root {}.{}",
            visible(root),
            did_you_mean(root, reviews.iter().map(|it| it.root))
        ),
    };
    Diagnostic::error(codes::UNKNOWN_ADDRESS.titled("No such root in the plan"), detail)
}

/// Suggests the addresses that have a run of steps near to those that were typed.
fn not_found(all: &[String], address: &str) -> Diagnostic {
    if let Err(error) = address.parse::<Target>()
        && address.matches('[').count() != address.matches(']').count()
    {
        return Diagnostic::error(
            codes::INVALID_ADDRESS,
            format!("{}: {error}.", visible(address)),
        );
    }
    let wanted = loose(address);
    let runs = |address: &str| {
        let address = loose(address);
        let steps = address.split(['.', ':']);
        let steps =
            Vec::from_iter(steps.map(|it| {
                if wanted.contains('[') { it } else { it.split('[').next().unwrap_or(it) }
            }));
        Vec::from_iter(steps.windows(wanted.split('.').count()).map(|run| run.join(".")))
    };
    let nearest = nearest_name(&wanted, BTreeSet::from_iter(all.iter().flat_map(|it| runs(it))));
    let near =
        all.iter().filter(|it| nearest.as_ref().is_some_and(|nearest| runs(it).contains(nearest)));
    let near = Vec::from_iter(near.take(MAX_SUGGESTED).map(|it| format!("\"{it}\""))).join(" or ");
    let hint = if near.is_empty() { near } else { format!(" Did you mean {near}?") };
    let detail = format!("No address in the plan has {address} in it.{hint}");
    Diagnostic::error(
        codes::UNKNOWN_ADDRESS.titled("No such address in the plan"),
        visible(&detail).into_owned(),
    )
}

//! Folds changes that a reader would call the same into one.

use std::collections::BTreeMap;

use orogen_addr::{InstanceKey, ModuleInstance, Resource};
use orogen_state::plan::{Action, ResourceChange};

use super::kind::{ChangeKind, symbol};
use crate::across::AllCauses;
use crate::cause::{Cause, ChangedPart};
use crate::delta::{DeltaLine, delta};
use crate::difference::Difference;
use crate::index::{ChangeId, Index};
use crate::words::{counted, some_of};

/// How many lines are given to what one change gains and loses, and to how many instances of a block.
const MAX_DELTA_LINES: usize = 12;
const MAX_DELTAS: usize = 3;

/// Instances of one block that meet the same fate, in the same attributes, for the same first cause.
pub(crate) struct Fold {
    pub cause: Cause,
    pub kind: ChangeKind,
    pub symbol: &'static str,
    pub members: Vec<ChangeId>,
    /// Whether the members have another cause too, and are counted under that.
    pub is_repeat: bool,
    /// The module's address, which is empty for the root module.
    pub module: String,
    /// `aws_subnet.private[0..2]`
    pub name: String,
    /// `cidr_block "10.0.0.0/24" -> "10.1.0.0/24", tags`
    pub detail: String,
    /// What those attributes gain and lose. A remark among the lines has a space for its sign.
    pub delta: Vec<DeltaLine>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness<'a> {
    cause: Cause,
    is_repeat: bool,
    resource: &'a Resource,
    symbol: &'static str,
    remark: &'static str,
    attributes: Vec<String>,
    has_shifted: bool,
}

/// A change, with those of its attributes that have one cause.
type Member = (ChangeId, Vec<Difference>);

/// Folds like changes together, sorted by kind and then by module.
pub(crate) fn fold(index: &Index<'_>, root: usize, causes: &mut AllCauses<'_>) -> Vec<Fold> {
    let mut in_one_module = BTreeMap::<_, Vec<Member>>::new();
    for (id, change) in index.plan.changes.iter().enumerate() {
        let Some(kind) = ChangeKind::of(change) else { continue };
        for (at, (cause, parts)) in by_cause(index, id, root, causes).into_iter().enumerate() {
            let likeness = Likeness {
                cause,
                is_repeat: at > 0,
                resource: &change.addr.resource,
                symbol: symbol(change.action),
                remark: remark(change, kind),
                attributes: parts.iter().map(|it| it.difference.path.to_string()).collect(),
                has_shifted: parts.iter().any(|it| it.has_shifted),
            };
            let member = (id, parts.into_iter().map(|it| it.difference).collect());
            in_one_module.entry((kind, &change.addr.module, likeness)).or_default().push(member);
        }
    }
    // Instances of a module fold only if the same keys change in each, so that a line names no other.
    let mut across_modules = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for ((kind, module, likeness), own) in in_one_module {
        let keys: Vec<_> = own.iter().map(|(id, _)| &index.change(*id).addr.key).collect();
        let (modules, members) =
            across_modules.entry((kind, module.path(), likeness, keys)).or_default();
        modules.push(module);
        members.extend(own);
    }
    let mut folds: Vec<_> = (across_modules.into_iter())
        .map(|((kind, _, likeness, keys), (modules, members))| {
            let shifted = if likeness.has_shifted { " (count indexes shift)" } else { "" };
            let fold = Fold {
                cause: likeness.cause,
                kind,
                symbol: likeness.symbol,
                members: members.iter().map(|(id, _)| *id).collect(),
                is_repeat: likeness.is_repeat,
                module: module_label(&modules),
                name: format!("{}{}{}", likeness.resource, key_list(keys), likeness.remark),
                detail: detail(index, &members) + shifted,
                delta: deltas(index, &members),
            };
            ((kind, modules[0].path(), modules[0], fold.module.clone(), members[0].0), fold)
        })
        .collect();
    folds.sort_by(|a, b| a.0.cmp(&b.0));
    folds.into_iter().map(|(_, fold)| fold).collect()
}

/// The causes of a change, the first one first, each with the attributes that it explains.
fn by_cause(
    index: &Index<'_>,
    id: ChangeId,
    root: usize,
    causes: &mut AllCauses<'_>,
) -> Vec<(Cause, Vec<ChangedPart>)> {
    let step = causes.of_root[root].of_change(id);
    let mut groups = vec![(causes.first_cause((root, step)), Vec::new())];
    for part in causes.of_root[root].attributes(id).to_vec() {
        let cause = causes.first_cause((root, part.step));
        match groups
            .iter_mut()
            .find(|(known, _)| *known == cause || index.change(id).action == Action::Read)
        {
            Some((_, parts)) => parts.push(part),
            None => groups.push((cause, vec![part])),
        }
    }
    // What a provider works out from an object's arguments follows from their cause, if they have only one.
    if let [(_, explained), (cause, derived)] = &mut groups[..]
        && *cause == Cause::default()
        && derived.iter().all(|it| index.is_read_only(id, &it.difference.path))
    {
        explained.append(derived);
        groups.pop();
    }
    groups
}

fn remark(change: &ResourceChange, kind: ChangeKind) -> &'static str {
    match change {
        ResourceChange { deposed: Some(_), .. } => " (deposed)",
        ResourceChange { importing: Some(_), .. } if kind != ChangeKind::Import => " (imported)",
        ResourceChange { moved_from: Some(_), .. } if kind != ChangeKind::Move => " (moved)",
        _ => "",
    }
}

/// Values are given where all members share them.
fn detail(index: &Index<'_>, members: &[Member]) -> String {
    let first = index.change(members[0].0);
    if let (Some(ChangeKind::Move), Some(from)) = (ChangeKind::of(first), &first.moved_from) {
        return format!("from {from}{}", if members.len() > 1 { " and so on" } else { "" });
    }
    let describe = |(at, difference): (usize, &Difference)| {
        let is_shared = members.iter().all(|(_, own)| own.get(at) == Some(difference));
        match difference.shown().filter(|_| is_shared) {
            Some([before, after]) => format!("{} {before} -> {after}", difference.path),
            None => difference.path.to_string(),
        }
    };
    some_of(members[0].1.iter().enumerate().map(describe))
}

/// Where the members differ in what they gain and lose, the rarest comes first, as it is the easiest to miss.
fn deltas(index: &Index<'_>, members: &[Member]) -> Vec<DeltaLine> {
    let mut variants = BTreeMap::<Vec<_>, Vec<_>>::new();
    for (id, differences) in members {
        variants.entry(differences.iter().flat_map(delta).collect()).or_default().push(*id);
    }
    let mut variants = Vec::from_iter(variants.into_iter().filter(|(lines, _)| !lines.is_empty()));
    variants.sort_by_key(|(_, ids)| (ids.len(), ids[0]));
    let (remark, mut out) = (|text| DeltaLine { sign: ' ', text }, Vec::new());
    for (lines, ids) in variants.iter().take(MAX_DELTAS) {
        if ids.len() < members.len() {
            let others = if ids.len() > 1 {
                format!(" and {}", counted(ids.len() - 1, "other"))
            } else {
                String::new()
            };
            out.push(remark(format!("in {}{others}:", index.change(ids[0]).addr)));
        }
        out.extend(lines.iter().take(MAX_DELTA_LINES).cloned());
        if let Some(others @ [_, ..]) = lines.get(MAX_DELTA_LINES..) {
            out.push(remark(format!("and {} more, which the diff shows", others.len())));
        }
    }
    if let Some(others @ [_, ..]) = variants.get(MAX_DELTAS..) {
        let count = others.iter().map(|(_, ids)| ids.len()).sum();
        out.push(remark(format!(
            "and other changes in {}, which the diffs show",
            counted(count, "instance")
        )));
    }
    out
}

fn module_label(modules: &[&ModuleInstance]) -> String {
    let keys_at = |depth: usize| modules.iter().map(move |module| &module.steps()[depth].key);
    let varies = |depth: &usize| keys_at(*depth).any(|key| *key != modules[0].steps()[*depth].key);
    let steps = modules[0].steps();
    if (0..steps.len()).filter(varies).count() > 1 {
        return some_of(modules.iter());
    }
    let step = |depth: usize| {
        format!("module.{}{}", steps[depth].name, key_list(keys_at(depth).collect()))
    };
    (0..steps.len()).map(step).collect::<Vec<_>>().join(".")
}

/// `[0..3, 7]` or `["a", "b"]`, from sorted keys.
fn key_list(mut keys: Vec<&InstanceKey>) -> String {
    keys.dedup();
    if let [only] = keys[..] {
        return only.to_string();
    }
    let bare = |key: &InstanceKey| match key.to_string() {
        text if text.is_empty() => "no key".into(),
        text => text[1..text.len() - 1].to_owned(),
    };
    let follows = |a: &&InstanceKey, b: &&InstanceKey| matches!((a, b), (InstanceKey::Index(a), InstanceKey::Index(b)) if a + 1 == *b);
    let run = |run: &[&InstanceKey]| match run {
        [first, .., last] => format!("{}..{}", bare(first), bare(last)),
        _ => bare(run[0]),
    };
    format!("[{}]", some_of(keys.chunk_by(follows).map(run).collect::<Vec<_>>().into_iter()))
}

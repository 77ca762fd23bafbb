//! Chooses which arguments of a generated block to leave out.
//!
//! A schema does not say what an argument's default is, or which arguments conflict. So each edit is put to the
//! provider: it must accept the block, and plan no more changes for it than before.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use orogen_provider::contract::proposed_new;
use orogen_provider::{Answer, PlanRequest, Planned, Problem, Remote};
use orogen_value::{PathStep, Str, Value, View};
use rustc_hash::FxHashMap;

use super::draft::{Draft, Edit, FieldId};
use crate::dag::Outcome;
use crate::object::{LiveObject, ObjectHandle};
use crate::walk::InstanceScope;

/// Works out the arguments of a block that gives `live`. With `asks_provider`, the provider has the first say, if
/// it can generate configuration.
pub(in crate::plan) async fn draft_for(
    handle: &ObjectHandle<'_>,
    env: InstanceScope<'_>,
    live: &LiveObject,
    asks_provider: bool,
) -> Outcome<Draft> {
    let prior = live.remote();
    let own = match asks_provider {
        true => {
            handle.answer(handle.client.generate_config(handle.type_name(), &prior.value).await)?
        }
        false => None,
    };
    let own = own.map(|config| handle.mark(&config, &live.value.secret_paths()));
    let mut draft = Draft::new(&handle.schema.block, own.as_ref().unwrap_or(&live.value));
    for id in 0..draft.fields.len() {
        let field = &draft.fields[id];
        if field.is_deprecated && !field.is_required {
            draft.toggle(id, Edit::Omit);
        } else if field.has_blank && !field.is_required {
            draft.toggle(id, Edit::OmitBlank);
        }
    }
    let mut editor = Editor { handle, env, prior, draft, faults: Faults::default() };
    editor.faults = editor.judge().await;
    while editor.faults.is_refused() && editor.mend_refusal().await {}
    while editor.faults.changes > 0 && editor.mend_changes().await {}
    if !editor.faults.is_refused() {
        editor.shorten().await;
    }
    Ok(editor.draft)
}

/// What a provider has against a draft. Fewer is better, and the first counts most.
#[derive(Default)]
struct Faults {
    is_unreadable: bool,
    invalid: usize,
    unplannable: usize,
    is_replaced: bool,
    changes: usize,
    /// The names on the way to each argument that is at fault.
    paths: BTreeSet<Vec<Str>>,
}

impl Faults {
    fn is_refused(&self) -> bool {
        self.is_unreadable || self.invalid > 0 || self.unplannable > 0
    }

    fn weight(&self) -> (bool, usize, usize, bool, usize) {
        (self.is_unreadable, self.invalid, self.unplannable, self.is_replaced, self.changes)
    }

    fn concern(&self, path: &[Str]) -> bool {
        self.paths.iter().any(|it| it.starts_with(path) || path.starts_with(it))
    }
}

struct Editor<'e> {
    handle: &'e ObjectHandle<'e>,
    env: InstanceScope<'e>,
    prior: Remote,
    draft: Draft,
    /// The faults of the draft as it stands.
    faults: Faults,
}

impl Editor<'_> {
    /// Makes the one edit that does most against the provider's errors, if any helps.
    async fn mend_refusal(&mut self) -> bool {
        // An error need not point at its cause.
        let is_blamed =
            |&(id, _): &(FieldId, Edit)| self.faults.concern(&self.draft.fields[id].path);
        let (missing, absent): (Vec<_>, Vec<_>) = self.omissions().into_iter().partition(is_blamed);
        let (refused, present): (Vec<_>, Vec<_>) = self.removals().into_iter().partition(is_blamed);
        // Putting something back loses nothing, so that is tried first.
        for edits in [missing, refused, absent, present] {
            let mut best = None;
            for (id, edit) in edits {
                self.draft.toggle(id, edit);
                let faults = self.judge().await;
                self.draft.toggle(id, edit);
                if faults.weight() < self.faults.weight() {
                    (best, self.faults) = (Some((id, edit)), faults);
                }
            }
            if let Some((id, edit)) = best {
                self.draft.toggle(id, edit);
                return true;
            }
        }
        false
    }

    /// Puts back what the object would change without, and takes out what it would change for. Tells whether that
    /// has helped.
    async fn mend_changes(&mut self) -> bool {
        let before = self.faults.weight();
        for (id, edit) in [self.omissions(), self.removals()].concat() {
            if self.faults.concern(&self.draft.fields[id].path) {
                self.attempt(id, edit, |new, old| new.weight() < old.weight()).await;
            }
        }
        self.faults.weight() < before
    }

    /// The edits that would each take out one more field, the innermost first.
    fn removals(&self) -> Vec<(FieldId, Edit)> {
        let fields = &self.draft.fields;
        let is_written = |&id: &FieldId| !fields[id].is_required && !self.draft.has(id, Edit::Omit);
        let mut written = Vec::from_iter((0..fields.len()).filter(is_written));
        // Of two that conflict, the longer name is usually the derived one, as with `name_prefix` and `name`.
        written.sort_by_key(|&id| {
            Reverse((fields[id].path.len(), fields[id].path.last().map(|it| it.len())))
        });
        written.into_iter().map(|id| (id, Edit::Omit)).collect()
    }

    /// The edits so far that leave something out.
    fn omissions(&self) -> Vec<(FieldId, Edit)> {
        let all =
            (0..self.draft.fields.len()).flat_map(|id| [(id, Edit::OmitBlank), (id, Edit::Omit)]);
        all.filter(|&(id, edit)| self.draft.has(id, edit)).collect()
    }

    /// Leaves out defaults, the secrets that can be left, and blocks that say nothing.
    async fn shorten(&mut self) {
        let is_no_worse = |new: &Faults, old: &Faults| {
            new.weight() <= old.weight() && new.paths.is_subset(&old.paths)
        };
        let ids = 0..self.draft.fields.len();
        let is_written = |draft: &Draft, id: FieldId| {
            !draft.fields[id].is_required && !draft.has(id, Edit::Omit)
        };
        // An existing object keeps much that its block leaves out. Only a new one shows what is a default.
        let created = self.as_new().await;
        for id in ids.clone().filter(|_| created.is_some()) {
            if is_written(&self.draft, id) && self.draft.fields[id].commonest.is_some() {
                self.draft.toggle(id, Edit::OmitCommonest);
                let is_default = self.as_new().await == created;
                self.draft.toggle(id, Edit::OmitCommonest);
                if is_default {
                    self.attempt(id, Edit::OmitCommonest, is_no_worse).await;
                }
            }
        }
        // What is inside a block comes after it, and must be seen to first.
        for id in ids.rev() {
            let (field, is_optional) = (&self.draft.fields[id], is_written(&self.draft, id));
            let edit = if is_optional && field.is_secret {
                Edit::Omit
            } else if is_optional && field.is_nested {
                Edit::OmitBlank
            } else if field.has_document {
                Edit::Encode
            } else {
                continue;
            };
            if !self.draft.has(id, edit) {
                self.attempt(id, edit, is_no_worse).await;
            }
        }
    }

    /// Toggles an edit, and keeps that if `is_good` holds of the new faults and the old.
    async fn attempt(
        &mut self,
        id: FieldId,
        edit: Edit,
        is_good: impl Fn(&Faults, &Faults) -> bool,
    ) {
        self.draft.toggle(id, edit);
        let faults = self.judge().await;
        match is_good(&faults, &self.faults) {
            true => self.faults = faults,
            false => self.draft.toggle(id, edit),
        }
    }

    async fn judge(&self) -> Faults {
        let planned = match self.plan(&self.prior).await {
            Ok(planned) => planned,
            Err(faults) => return faults,
        };
        let (before, after) = (&self.prior.value, &planned.object.value);
        let mut balance = FxHashMap::default();
        let mut changed = BTreeSet::new();
        for (name, value) in after.as_entries().into_iter().flatten() {
            if let Some(stored) = before.get(name).filter(|it| it.known_equal(value) != Some(true))
            {
                count_leaves(stored, &mut vec![name.clone()], 1, &mut balance);
                count_leaves(value, &mut vec![name.clone()], -1, &mut balance);
                changed.insert(name.as_str());
            }
        }
        balance.retain(|_, count| *count != 0);
        let mut forcing = planned.requires_replace.iter().filter_map(|path| path.first()?.name());
        Faults {
            is_replaced: forcing.any(|name| changed.contains(name)),
            changes: changed.len() + balance.len(),
            paths: balance.into_keys().map(|(path, _)| path).collect(),
            ..Faults::default()
        }
    }

    /// The object that the draft would create.
    async fn as_new(&self) -> Option<Value> {
        Some(self.plan(&self.handle.null().into()).await.ok()?.object.value)
    }

    /// Has the provider validate and plan the draft, and reports nothing.
    async fn plan(&self, prior: &Remote) -> Result<Planned, Faults> {
        let ObjectHandle { client, schema, addr, meta, walk, .. } = self.handle;
        let config = self.draft.evaluate(self.env, &schema.block).filter(|_| !walk.is_stopping());
        let config = &config.ok_or_else(|| Faults { is_unreadable: true, ..Faults::default() })?;
        let type_name = self.handle.type_name();
        let (invalid, paths) =
            errors(&client.validate_resource(addr.resource.mode, type_name, config).await);
        if invalid > 0 {
            return Err(Faults { invalid, paths, ..Faults::default() });
        }
        let proposed = &proposed_new(&schema.block, &prior.value, config);
        let Answer { value, problems } =
            client.plan(PlanRequest { type_name, prior, proposed, config, meta: *meta }).await;
        let (count, paths) = errors(&problems);
        value.filter(|_| count == 0).ok_or_else(|| Faults {
            unplannable: count.max(1),
            paths,
            ..Faults::default()
        })
    }
}

/// Counts the errors, and gives the arguments that they point at.
fn errors(problems: &[Problem]) -> (usize, BTreeSet<Vec<Str>>) {
    let errors = problems.iter().filter(|problem| problem.is_error());
    let name =
        |step: &PathStep| if let PathStep::Attr(name) = step { Some(name.clone()) } else { None };
    let paths =
        errors.clone().filter_map(|it| Some(it.path.as_ref()?.iter().filter_map(name).collect()));
    (errors.count(), paths.collect())
}

/// Adds `sign` for each innermost part of a value, under the attribute names that lead to it.
fn count_leaves(
    value: &Value,
    path: &mut Vec<Str>,
    sign: isize,
    balance: &mut FxHashMap<(Vec<Str>, Value), isize>,
) {
    match value.view() {
        View::Object(entries) => {
            for (name, part) in entries {
                path.push(name.clone());
                count_leaves(part, path, sign, balance);
                path.pop();
            }
        }
        _ if value.children().is_empty() => {
            *balance.entry((path.clone(), value.clone())).or_default() += sign
        }
        _ => value.children().iter().for_each(|part| count_leaves(part, path, sign, balance)),
    }
}

//! Tells from the state's fingerprints which inputs have changed since the last apply.

use std::cell::RefCell;
use std::rc::Rc;

use orogen_config::{Module, Variable};
use orogen_inputs::{Edit, Edits, ModuleHistory, Owner, StoredVariable};
use orogen_state::Fingerprints;
use orogen_syntax::Span;
use orogen_value::Value;
use rustc_hash::FxHashMap;

use super::lead::{Leads, Origin};
use super::scope::Scope;
use crate::difference::Pick;

pub(super) struct History<'a> {
    stored: Option<&'a Fingerprints>,
    modules: RefCell<FxHashMap<*const Module, Rc<ModuleHistory<'a>>>>,
    /// Whether each part of a root variable has changed. A large one is hashed only once.
    parts: RefCell<FxHashMap<u32, bool>>,
}

/// Whether a part of a root variable has changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Same,
    /// Something around the part has changed, and the fingerprints go no deeper.
    Near,
    Changed,
}

impl<'a> History<'a> {
    pub fn new(stored: Option<&'a Fingerprints>) -> Self {
        Self { stored, modules: RefCell::default(), parts: RefCell::default() }
    }

    fn of(&self, scope: &Scope<'a>) -> Rc<ModuleHistory<'a>> {
        let (module, mut modules) = (&*scope.config.module, self.modules.borrow_mut());
        let compare =
            || self.stored.map_or(ModuleHistory::Unknown, |it| ModuleHistory::of(module, it));
        modules.entry(module).or_insert_with(|| compare().into()).clone()
    }

    /// Whether the module of `scope` has fingerprints.
    pub fn knows(&self, scope: &Scope<'a>) -> bool {
        !matches!(*self.of(scope), ModuleHistory::Unknown)
    }

    /// Whether a block is known to have been written since the last apply.
    pub fn is_new(&self, scope: &Scope<'a>, owner: &Owner) -> bool {
        matches!(&*self.of(scope), ModuleHistory::Detailed(edits) if edits.is_new(owner))
    }

    /// Lets `find` add edits of the module of `scope`, or else adds what is known of the module as a whole.
    pub fn edits(
        &self,
        scope: &Scope<'a>,
        out: &mut Leads,
        find: impl FnOnce(&Edits<'a>, &mut Leads),
    ) {
        match &*self.of(scope) {
            ModuleHistory::Unknown => out.may_be_edited = true,
            ModuleHistory::Unchanged => {}
            ModuleHistory::Detailed(edits) => find(edits, out),
            ModuleHistory::Changed => match scope.caller() {
                Some((_, call, _)) => {
                    let span = call.version.as_ref().unwrap_or(&call.source).span();
                    let name = format!("a change in the code of {}", scope.module.path());
                    out.steered_by(|out| out.add(Origin::edit(name, span)));
                }
                None => out.may_be_edited = true,
            },
        }
    }

    /// Adds the edit that has removed the argument `name` from the block at `span`, if there was one.
    pub fn removed_argument(&self, scope: &Scope<'a>, span: Span, name: &str, out: &mut Leads) {
        self.edits(scope, out, |edits, out| match edits.removal(span, Some(name)) {
            Some(Edit { owner, path, span: own }) if *own == span => {
                let path = format!("{path}.{name}");
                out.add(Origin::edit(format!("the removal of {} from {owner}", &path[1..]), span));
            }
            other => out.add_edits(other),
        });
    }

    /// Adds a root variable if `part` of it has changed. Returns whether its fingerprints could tell.
    pub fn variable(
        &self,
        variable: &Variable,
        value: &Value,
        part: &[Pick],
        out: &mut Leads,
    ) -> bool {
        let Some(stored) =
            self.stored.and_then(|it| StoredVariable::find(it, &variable.name, value))
        else {
            return false;
        };
        let add = |out: &mut Leads| {
            out.add(Origin::edit(format!("var.{}", variable.name), variable.span))
        };
        match self.compare(stored, part) {
            Finding::Same => {}
            Finding::Near => out.steered_by(add),
            Finding::Changed => add(out),
        }
        true
    }

    fn compare(&self, whole: StoredVariable<'_>, part: &[Pick]) -> Finding {
        if !*self.parts.borrow_mut().entry(whole.id()).or_insert_with(|| whole.has_changed()) {
            return Finding::Same;
        }
        let Some((first, rest)) = part.split_first() else { return Finding::Changed };
        let shape = || {
            whole.has_changed_shape().map(|it| if it { Finding::Changed } else { Finding::Same })
        };
        let finding = match first {
            Pick::Name(name) => whole.part(name).map(|it| self.compare(it, rest)),
            Pick::Index(index) => whole.part(&index.to_string()).map(|it| self.compare(it, rest)),
            Pick::Shape => shape(),
            Pick::Any => whole.parts().and_then(|all| {
                all.into_iter().map(|it| self.compare(it, rest)).chain(shape()).max()
            }),
        };
        finding.unwrap_or(Finding::Near)
    }
}

impl Leads {
    pub fn add_edits<'e>(&mut self, edits: impl IntoIterator<Item = &'e Edit>) {
        for Edit { owner, path, span } in edits {
            let name = |path: &str| match (owner, path.trim_start_matches('.')) {
                (Owner::Variable(_), _) => format!("an edit of the default of {owner}"),
                (Owner::Local(_) | Owner::Output(_), _) | (_, "") => {
                    format!("an edit of {owner}{path}")
                }
                (_, path) => format!("an edit of {path} in {owner}"),
            };
            let argument = match owner {
                Owner::Local(_) | Owner::Output(_) => "",
                _ => path.split(['.', '[']).nth(1).unwrap_or_default(),
            };
            self.add(Origin::Edit {
                name: name(path),
                outline: name(argument),
                path: path.clone(),
                span: *span,
            });
        }
    }
}

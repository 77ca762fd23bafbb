//! Decisions that wait for a resource: a condition, a group's size, a member's type.
//!
//! They settle which blocks there are, so the engine cannot be left to make them. Lowering leaves out what hangs on
//! one, and says what it waits for. The run finds that out, if need be by making those resources, and lowers again.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexSet;
use orogen_syntax::{Diagnostic, Span};

use super::resource::exchange;
use super::{Lowered, Lowering};
use crate::codes;
use crate::data::{Data, Field, Text};
use crate::template::invalid;

/// What a run has found out, for the next time that it lowers its stack.
#[derive(Default)]
pub struct Facts {
    pub(crate) values: HashMap<(Text, Field), Data>,
    /// The files as they were first read, so that an edit during the run changes nothing.
    pub(crate) files: BTreeMap<String, String>,
    pub(crate) spares: Spares,
}

/// The groups that get one member more while they are updated, so that enough stay in service.
#[derive(Default)]
pub(crate) enum Spares {
    #[default]
    Undecided,
    /// The paths of the groups.
    In(BTreeSet<String>),
    /// The update is over, and the extra members are to go.
    Dropped,
}

impl Facts {
    /// Keeps the files that `lowered` was made from.
    pub fn keep_files(&mut self, lowered: &Lowered) {
        self.files.clone_from(&lowered.definition.files);
    }

    /// Lets go of the groups' extra members. Returns whether there were any.
    pub fn drop_spares(&mut self) -> bool {
        matches!(std::mem::replace(&mut self.spares, Spares::Dropped), Spares::In(_))
    }

    /// Whether a group has an extra member, which a last pass must delete.
    pub fn has_spares(&self) -> bool {
        matches!(self.spares, Spares::In(_))
    }
}

/// What the decisions of one lowering have read.
#[derive(Default)]
pub(crate) struct Decisions {
    /// What the facts lacked.
    pub awaited: IndexSet<(Text, Field)>,
    /// All that was read, whether the facts had it or not.
    pub reads: IndexSet<(Text, Field)>,
}

impl Lowering<'_> {
    /// Gives the value, with the facts in place of what it waits for. It stays unknown only while guessing.
    pub(super) fn decide(&self, value: &Data, span: Span) -> Result<Data, Diagnostic> {
        value.check()?;
        let facts = self.request.facts.filter(|_| !self.is_trial.get() && !value.is_known());
        let Some(facts) = facts else { return Ok(value.clone()) };
        let (missing, ids) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
        let resolved = value.resolve(&|name, field| {
            let key = (name.clone(), field.clone());
            self.decisions.borrow_mut().reads.insert(key.clone());
            let Some(fact) = facts.values.get(&key) else {
                missing.borrow_mut().push(key);
                return Data::Null;
            };
            if *field == Field::Id {
                ids.borrow_mut().push(Data::list([fact.clone(), Data::read(name, Field::Id)]));
            }
            fact.clone()
        });
        let missing = missing.into_inner();
        if !missing.is_empty() {
            self.decisions.borrow_mut().awaited.extend(missing);
            let detail = "This decides which resources exist, and waits for one that cannot be made before it.";
            return Err(invalid(codes::VALUE_NOT_KNOWN_IN_TIME, detail, span));
        }
        // An id inside a map or a list stays a reference, since that of a config may stand for its text.
        let ids = Data::list(ids.into_inner());
        Ok(resolved?.map_children(|child| exchange(child, &ids)))
    }

    /// As [`Self::decide`], for a value of which only the outermost level must be known.
    pub(super) fn decide_shape(&self, value: &Data, span: Span) -> Result<Data, Diagnostic> {
        if value.is_later() { self.decide(value, span) } else { Ok(value.clone()) }
    }

    /// Lowers a resource only to find its mistakes, and leaves no trace of it.
    pub(super) fn try_out<T>(&self, work: impl FnOnce() -> T) -> T {
        let (outer, before) = (self.is_trial.replace(true), self.blocks.borrow().len());
        let result = work();
        self.blocks.borrow_mut().truncate(before);
        self.is_trial.set(outer);
        result
    }
}

//! Compares a module with its stored fingerprints.

use std::rc::Rc;

use orogen_addr::Name;
use orogen_config::Module;
use orogen_state::Fingerprints;
use orogen_syntax::{Span, is_identifier};
use orogen_value::text::quote;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::hash::Key;
use crate::places::{Label, Owner, Place, Places, Role, print_of_names};

/// If more names than this are added to one object or block, that is told as one edit.
const MAX_ADDITIONS: usize = 3;

/// What is known of how a module has changed since the last apply.
pub enum ModuleHistory<'a> {
    /// The state has no fingerprints of it.
    Unknown,
    Unchanged,
    /// It has one fingerprint in all, and that differs.
    Changed,
    Detailed(Edits<'a>),
}

/// One edit of a module.
#[derive(PartialEq)]
pub struct Edit {
    pub owner: Owner,
    /// The way to the edited place inside the owner, as in `.ingress[1].from_port`. It may be empty.
    pub path: String,
    pub span: Span,
}

/// The edits of a module, by the spans of the syntax that they affect.
pub struct Edits<'a> {
    stored: &'a Fingerprints,
    values: FxHashMap<Span, Rc<Edit>>,
    lengths: FxHashMap<Span, Rc<Edit>>,
    names: FxHashMap<Span, ChangedNames>,
    new_owners: FxHashSet<Owner>,
    withheld: FxHashSet<Span>,
}

/// An object, a body or a module call that has other names than it had.
struct ChangedNames {
    key: Key,
    added: Vec<Rc<Edit>>,
    /// The edit that has removed names, if there was one.
    removal: Option<Rc<Edit>>,
}

/// How a place compares with its fingerprint.
#[derive(Clone)]
enum Finding {
    Same,
    /// It lies in something that is new as a whole, or that has no fingerprints.
    Silent,
    /// What differs inside it follows from this edit, since positions there may have shifted.
    Edited(Rc<Edit>),
}

impl<'a> ModuleHistory<'a> {
    pub fn of(module: &Module, stored: &'a Fingerprints) -> Self {
        let key = Key::of_module(module);
        if stored.has(key.0) {
            Self::Detailed(Edits::of(&Places::of(module).all, stored))
        } else if !stored.has(key.whole().0) {
            Self::Unknown
        } else if stored.matches(key.whole().0, Places::of(module).print()) {
            Self::Unchanged
        } else {
            Self::Changed
        }
    }
}

impl<'a> Edits<'a> {
    /// The edit of the expression at `span`, apart from the objects and lists in it. The default of a
    /// variable is found by the variable's span.
    pub fn of_value(&self, span: Span) -> Option<&Edit> {
        self.values.get(&span).map(Rc::as_ref)
    }

    /// The edit that has changed the length of a list, or the number of blocks of one kind. Those are found by
    /// the header of the first.
    pub fn of_length(&self, span: Span) -> Option<&Edit> {
        self.lengths.get(&span).map(Rc::as_ref)
    }

    /// The edits that have added names to an object, a body or a module call.
    pub fn additions(&self, span: Span) -> impl Iterator<Item = &Edit> {
        self.names.get(&span).into_iter().flat_map(|it| &it.added).map(Rc::as_ref)
    }

    /// The edit that has removed `name` from one of those or, with `None`, any name.
    pub fn removal(&self, span: Span, name: Option<&str>) -> Option<&Edit> {
        let names = self.names.get(&span)?;
        names
            .removal
            .as_deref()
            .filter(|_| name.is_none_or(|it| self.stored.has(names.key.child(it).0)))
    }

    /// Whether a block or a named value was not there at the last apply.
    pub fn is_new(&self, owner: &Owner) -> bool {
        self.new_owners.contains(owner)
    }

    /// Whether the expression at `span` has no fingerprint, because it may be a secret.
    pub fn is_withheld(&self, span: Span) -> bool {
        self.withheld.contains(&span)
    }

    fn of(places: &[Place], stored: &'a Fingerprints) -> Self {
        let mut edits = Self {
            stored,
            values: FxHashMap::default(),
            lengths: FxHashMap::default(),
            names: FxHashMap::default(),
            new_owners: FxHashSet::default(),
            withheld: FxHashSet::default(),
        };
        let mut children = vec![Vec::new(); places.len()];
        for (at, place) in places.iter().enumerate() {
            place.parent.inspect(|&parent| children[parent].push(at));
        }
        let mut findings = Vec::<Finding>::new();
        for at in 0..places.len() {
            let around = places[at].parent.map_or(Finding::Same, |parent| findings[parent].clone());
            findings.push(edits.compare(places, &children, at, around));
        }
        edits
    }

    fn compare(
        &mut self,
        places: &[Place],
        children: &[Vec<usize>],
        at: usize,
        around: Finding,
    ) -> Finding {
        let (place, stored) = (&places[at], self.stored);
        if matches!(around, Finding::Silent) || stored.matches(place.key.0, place.print) {
            return around;
        }
        if stored.has(place.key.withheld().0) {
            let inside = children[at].iter().map(|&child| places[child].span);
            self.withheld.extend(inside.chain([place.span]));
            return Finding::Silent;
        }
        if let Role::Owner(owner) = &place.role {
            // Whatever uses it has been edited too, and that is the edit to name.
            self.new_owners.insert(owner.clone());
            return Finding::Silent;
        }
        let edit = match &around {
            Finding::Edited(edit) => edit.clone(),
            _ => Rc::new(edit_at(places, children, at)),
        };
        let parent = place.parent.and_then(|parent| self.names.get_mut(&places[parent].span));
        if let (Some(names), Label::Name(_), false) =
            (parent, &place.label, stored.has(place.key.0))
        {
            names.added.push(edit.clone());
            names.added.dedup_by(|a, b| Rc::ptr_eq(a, b));
        }
        match place.role {
            Role::Names => {
                let names = children[at].iter().map(|&child| &places[child]);
                let kept =
                    names.filter(|it| stored.has(it.key.0) || stored.has(it.key.withheld().0));
                let is_whole =
                    stored.matches(place.key.0, print_of_names(kept.filter_map(name_of)));
                let removal = (!is_whole).then(|| edit.clone());
                self.names.insert(
                    place.span,
                    ChangedNames { key: place.key, added: Vec::new(), removal },
                );
                // Names do not shift, so each edit inside stands for itself.
                let added = children[at].iter().filter(|&&child| !stored.has(places[child].key.0));
                let is_divided = stored.has(place.key.0) && added.count() <= MAX_ADDITIONS;
                return if is_divided { around } else { Finding::Edited(edit) };
            }
            Role::Length => self.lengths.insert(place.span, edit.clone()),
            Role::Value | Role::Owner(_) => self.values.insert(place.span, edit.clone()),
        };
        Finding::Edited(edit)
    }
}

fn name_of(place: &Place) -> Option<&Name> {
    if let Label::Name(name) = &place.label { Some(name) } else { None }
}

/// An edited element is told as an edit of its list.
fn edit_at(places: &[Place], children: &[Vec<usize>], at: usize) -> Edit {
    let is_element =
        matches!((&places[at].role, &places[at].label), (Role::Value, Label::Index(_)));
    let at = places[at].parent.filter(|_| is_element).unwrap_or(at);
    let way = Vec::from_iter(std::iter::successors(Some(at), |&it| places[it].parent));
    let (mut owner, mut path) = (Owner::Local(Name::new()), String::new());
    for place in way.into_iter().rev().map(|it| &places[it]) {
        let is_only = place.parent.is_some_and(|parent| children[parent].len() == 1);
        match (&place.role, &place.label) {
            (Role::Owner(it), _) => owner = it.clone(),
            (_, Label::Name(name)) if is_identifier(name) => path += &format!(".{name}"),
            (_, Label::Name(name)) => path += &format!("[{}]", quote(name)),
            (_, Label::Index(index)) if !is_only => path += &format!("[{index}]"),
            _ => {}
        }
    }
    Edit { owner, path, span: places[at].span }
}

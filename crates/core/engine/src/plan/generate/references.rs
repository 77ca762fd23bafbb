//! Finds where a generated block names another object that is imported with it.
//!
//! An id that the cloud has made up means its object wherever it stands. One that a person chose, such as a role's
//! name, may be there by chance. It counts only in an argument that is named after the object's type.

use orogen_addr::InstanceAddr;
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_value::Value;
use rustc_hash::FxHashMap;

use super::Generated;
use crate::dag::Dag;

/// The attributes that other objects name an object by, the best first.
const IDENTIFIERS: [&str; 5] = ["arn", "self_link", "url", "name", "id"];
/// An id that is shorter than this may be any number or word.
const SHORTEST_MADE_UP: usize = 8;
/// A string that names more objects than this names none of them clearly.
const MOST_OWNERS: usize = 32;

/// The imported objects, by the strings that name them.
pub(super) struct References {
    objects: Vec<InstanceAddr>,
    positions: FxHashMap<InstanceAddr, usize>,
    owners: FxHashMap<String, Vec<Owner>>,
    /// A block refers only to objects of a lower rank, so that no cycle can form.
    ranks: Vec<usize>,
}

struct Owner {
    object: usize,
    attribute: &'static str,
    is_made_up: bool,
}

impl References {
    pub fn among(plan: &Plan, blocks: &[Generated]) -> Self {
        // An object that is replaced gets another id.
        let is_kept = |it: &&ResourceChange| matches!(it.action, Action::NoOp | Action::Update);
        let imports =
            plan.changes.iter().filter(|it| it.importing.is_some() && it.addr.module.is_root());
        let imports = Vec::from_iter(imports);
        let mut owners = FxHashMap::<_, Vec<_>>::default();
        for (object, change) in imports.iter().enumerate().filter(|(_, it)| is_kept(it)) {
            for (attribute, text) in identifiers(change) {
                let is_made_up = is_made_up(&change.after, text);
                owners.entry(text.to_owned()).or_default().push(Owner {
                    object,
                    attribute,
                    is_made_up,
                });
            }
        }
        owners.retain(|_, owners| owners.len() <= MOST_OWNERS);
        let objects = Vec::from_iter(imports.iter().map(|change| change.addr.clone()));
        let positions = FxHashMap::from_iter(objects.iter().cloned().zip(0..));
        let mut this = Self { ranks: vec![0; objects.len()], objects, positions, owners };

        let mut dag = Dag::with_nodes(this.objects.len());
        for Generated { addr, draft, .. } in blocks {
            draft.visit_strings(&mut |argument, text| {
                dag.order(this.owner(addr, argument, text)?.object, *this.positions.get(addr)?);
                None
            });
        }
        dag.sorted().into_iter().enumerate().for_each(|(rank, object)| this.ranks[object] = rank);
        this
    }

    /// The reference that the block of `user` has in place of `text`.
    pub fn expression(&self, user: &InstanceAddr, argument: &str, text: &str) -> Option<String> {
        let Owner { object, attribute, .. } = self.owner(user, argument, text)?;
        (self.ranks[*object] < self.ranks[*self.positions.get(user)?])
            .then(|| format!("{}.{attribute}", self.objects[*object]))
    }

    fn owner(&self, user: &InstanceAddr, argument: &str, text: &str) -> Option<&Owner> {
        let owners = self.owners.get(text)?;
        let type_of = |owner: &Owner| &self.objects[owner.object].resource.type_name;
        let is_named = |owner: &&Owner| {
            *type_of(owner) != user.resource.type_name && is_named_after(argument, type_of(owner))
        };
        let named = || only(owners.iter().filter(is_named));
        let found = named().or_else(|| only(owners.iter().filter(|owner| owner.is_made_up)));
        found.filter(|owner| self.objects[owner.object] != *user)
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// The strings that name an object both before and after its change, each under one attribute.
fn identifiers(change: &ResourceChange) -> Vec<(&'static str, &str)> {
    let mut found = Vec::<(_, &str)>::new();
    for name in IDENTIFIERS {
        let value = change
            .after
            .get(name)
            .filter(|it| !it.is_marked() && change.before.get(name) == Some(it));
        let text = value.and_then(Value::as_str).filter(|text| !text.is_empty());
        found.extend(
            text.filter(|text| found.iter().all(|it| it.1 != *text)).map(|text| (name, text)),
        );
    }
    found
}

/// Whether `text` looks generated, and the object has it neither as its name nor from any other argument.
fn is_made_up(object: &Value, text: &str) -> bool {
    let is_copied = object.as_entries().into_iter().flatten().any(|(name, value)| {
        value.as_str() == Some(text) && (name == "name" || !IDENTIFIERS.contains(&name.as_str()))
    });
    let is_long = text.len() >= SHORTEST_MADE_UP;
    is_long && text.contains(|c: char| c.is_ascii_digit() || c == ':' || c == '/') && !is_copied
}

/// Whether an argument such as `role`, `vpc_id` or `queue_urls` has the last word of a type's name.
fn is_named_after(argument: &str, type_name: &str) -> bool {
    let is_version =
        |word: &&str| word.strip_prefix('v').is_some_and(|it| it.parse::<u8>().is_ok());
    let noun = type_name.rsplit('_').find(|word| !is_version(word));
    let mut words = argument.rsplit('_').map(|word| word.trim_end_matches('s'));
    let subject = words.find(|word| !IDENTIFIERS.contains(word) && *word != "identifier");
    subject.is_some() && subject == noun.map(|word| word.trim_end_matches('s'))
}

//! A plan in Heat's terms: what happens to each resource.

use indexmap::IndexMap;
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_value::Value;

use super::Providers;
use super::object::Object;

/// What a plan does to a resource. It displays as Heat spells it.
#[derive(Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Deleted,
    Replaced,
    Unchanged,
    Updated,
}

/// One resource in a plan.
pub struct PlannedChange {
    /// The resource's path, such as `group/0/server`.
    pub path: String,
    pub kind: ChangeKind,
    /// The properties that get other values, or may.
    pub properties: Vec<&'static str>,
}

/// The path of the resource that a change is for.
pub(super) fn path_of(change: &ResourceChange) -> &str {
    let paths =
        [&change.after, &change.before].map(|it| it.get("resource").and_then(Value::as_str));
    paths.into_iter().flatten().next().unwrap_or_default()
}

impl Providers {
    /// Lists what `plan` does to each resource. What earlier runs have left behind is not listed.
    pub fn changes(&self, plan: &Plan) -> Vec<PlannedChange> {
        let mut all: IndexMap<&str, PlannedChange> = IndexMap::new();
        for change in plan.changes.iter().filter(|it| it.deposed.is_none()) {
            let (path, properties) = (path_of(change), self.changed_properties(change));
            let kind = match change.action {
                // A resource that gets another type has two addresses.
                _ if all.contains_key(path) => ChangeKind::Replaced,
                Action::Create => ChangeKind::Added,
                Action::Delete => ChangeKind::Deleted,
                Action::CreateThenDelete => ChangeKind::Replaced,
                _ if properties.is_empty() && change.after.is_wholly_known() => {
                    ChangeKind::Unchanged
                }
                _ => ChangeKind::Updated,
            };
            all.insert(path, PlannedChange { path: path.to_owned(), kind, properties });
        }
        all.sort_keys();
        all.into_values().collect()
    }

    fn changed_properties(&self, change: &ResourceChange) -> Vec<&'static str> {
        let kind = self.0.kinds.get(change.addr.resource.type_name.as_str());
        let Some(kind) =
            kind.filter(|_| matches!(change.action, Action::Update | Action::CreateThenDelete))
        else {
            return Vec::new();
        };
        let [old, new] = [&change.before, &change.after]
            .map(|it| Object::new(kind, &it.without_marks_deep(), &[]));
        old.changes_to(&new).into_iter().map(|(property, _)| property.name).collect()
    }
}

//! What is said and stored of a plan before it is applied: the drift that it leaves, the data that it
//! erases, and what it sets out to do.

use std::collections::{BTreeMap, HashMap};

use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::Providers;
use super::drift::Drift;
use super::object::Object;
use super::preview::ChangeKind;
use crate::codes;
use crate::data::{Data, Field, Text};
use crate::record::Record;
use crate::resource_type::Property;
use crate::unfinished::with_keys_of;

/// The plan for one object that exists.
struct ObjectPlan<'p> {
    change: &'p ResourceChange,
    old: Object,
    new: Object,
    drift: Drift,
    /// The properties that the plan changes, with their new values.
    changed: Vec<(&'static Property, Data)>,
}

impl ObjectPlan<'_> {
    fn keeps_object(&self) -> bool {
        matches!(self.change.action, Action::NoOp | Action::Update)
    }

    fn new_value(&self, name: &str) -> Option<&Data> {
        self.changed.iter().find(|(property, _)| property.name == name).map(|(_, value)| value)
    }

    /// The properties that will still differ from the template.
    fn drift_left(&self) -> Vec<&'static str> {
        let is_left = |property: &&Property| {
            let Some(actual) = self.drift.properties.get(property.name) else { return false };
            self.new_value(property.name).is_none_or(|new| {
                let old = self.old.field(property.name);
                property.has_free_keys() && with_keys_of(actual, &[&old, new]) != *actual
            })
        };
        self.old.kind.properties.iter().filter(is_left).map(|it| it.name).collect()
    }
}

impl Providers {
    fn steps<'p>(&self, plan: &'p Plan) -> Vec<ObjectPlan<'p>> {
        let step = |change: &'p ResourceChange| {
            let kind = *self.0.kinds.get(change.addr.resource.type_name.as_str())?;
            let stored = plan.prior_state.object(&change.addr, change.deposed.as_ref())?;
            let old = self.0.revive(kind, stored)?;
            let new = Object::new(kind, &change.after.without_marks_deep(), &change.private);
            let drift = self.0.drift.lock().get(&old.key()).cloned().unwrap_or_default();
            let changed = match change.action {
                Action::Update => old.changes_to(&new),
                _ => Vec::new(),
            };
            Some(ObjectPlan { change, old, new, drift, changed })
        };
        plan.changes.iter().filter_map(step).collect()
    }

    /// Warns of the drift that `plan` leaves, and of the data that it erases. No value is shown.
    pub fn review(&self, plan: &Plan) -> Diagnostics {
        let (steps, others): (Vec<_>, Vec<_>) =
            self.steps(plan).into_iter().partition(ObjectPlan::keeps_object);
        let may_go_first = |it: &&ObjectPlan<'_>| {
            it.change.action == Action::CreateThenDelete && self.0.cloud.may_go_first(it.old.kind)
        };
        let clashing = others.iter().filter(may_go_first).map(|it| it.old.path());
        let erasures = steps.iter().filter(|it| !it.changed.is_empty()).filter_map(|step| {
            let old = self.0.with_wanted_drift(&step.old, &step.new);
            let what = (old.kind.erases)(&old.properties().into(), &step.new.properties().into())?;
            Some(format!("{}: {what}", old.path()))
        });
        let warning = |summary, lines: Vec<String>, end: &str| {
            let detail = format!("  {}{end}", lines.join("\n  "));
            (!lines.is_empty()).then(|| Diagnostic::warning(summary, detail))
        };
        let advice = "\n\nThis drift is left alone. An update with --converge puts it right: add --dry-run to see how.";
        let erased = warning(codes::UPDATE_ERASES_DATA, erasures.collect(), "");
        let drifted = warning(codes::STACK_DRIFT, self.drift_lines(&steps), advice);
        let why = "\n\nIf the service cannot hold the old object beside the new one, as when both have one port or name, the old one is deleted first.";
        let interrupted = warning(codes::OLD_OBJECT_MAY_GO_FIRST, clashing.collect(), why);
        erased.into_iter().chain(interrupted).chain(drifted).collect()
    }

    fn drift_lines(&self, steps: &[ObjectPlan<'_>]) -> Vec<String> {
        let by_block: BTreeMap<_, _> = steps.iter().map(|it| (it.old.block_name(), it)).collect();
        let attributes: HashMap<_, _> =
            by_block.iter().map(|(name, it)| (name, it.old.field("attributes"))).collect();
        let stored = |name: &Text, field: &Field| match field {
            Field::Id => by_block.get(name).map(|it| it.old.field("id")).unwrap_or_default(),
            Field::Attribute(key) => {
                attributes.get(name).map(|it| it.get(key).clone()).unwrap_or_default()
            }
        };
        let held_back = |name: &Text, field: &Field| match field {
            Field::Id => None,
            Field::Attribute(key) => by_block.get(name)?.drift.attributes.get(key).cloned(),
        };
        let actual = |name: &Text, field: &Field| {
            held_back(name, field).unwrap_or_else(|| stored(name, field))
        };
        let is_outdated = |value: &Data| {
            value.reads().iter().any(|(name, field)| held_back(name, field).is_some())
                && value.resolve(&stored).ok() != value.resolve(&actual).ok()
        };

        let mut lines = Vec::new();
        for (name, step) in &by_block {
            let path = step.old.path();
            if step.drift.is_gone {
                lines.push(format!("{path}: has been deleted"));
            }
            let left = step.drift_left();
            if !left.is_empty() {
                lines.push(format!("{path}: differs from the template in {}", left.join(", ")));
            }
            let arguments = self.0.stack.blocks.get(name).into_iter().flat_map(|it| &it.arguments);
            for argument in arguments.filter(|it| step.new_value(&it.name).is_none()) {
                if is_outdated(&argument.value) {
                    let name = &argument.name;
                    lines.push(format!(
                        "{path}: takes {name} from an attribute that has changed since"
                    ));
                }
            }
        }
        lines
    }

    /// Refuses each change that the environment's `restricted_actions` forbid.
    pub fn check_restrictions(&self, plan: &Plan) -> Result<(), Diagnostics> {
        let blocks = &self.0.stack.blocks;
        let restricted =
            blocks.values().filter(|it| it.restrictions.update || it.restrictions.replace);
        let restricted: HashMap<_, _> = restricted.map(|it| (it.path.join("/"), it)).collect();
        let changes = if restricted.is_empty() { Vec::new() } else { self.changes(plan) };
        let kinds: HashMap<_, _> = changes.iter().map(|it| (it.path.as_str(), it.kind)).collect();
        let mut errors = Diagnostics::new();
        for change in changes.iter().filter(|it| it.kind != ChangeKind::Unchanged) {
            // A change inside a nested template or a group is an update of that.
            let outer = change.path.match_indices('/').map(|(at, _)| &change.path[..at]);
            let outer = outer.filter(|path| kinds.get(path) == Some(&ChangeKind::Unchanged));
            let effects =
                outer.map(|path| (path, ChangeKind::Updated)).chain([(&*change.path, change.kind)]);
            for (path, kind) in effects {
                let Some(block) = restricted.get(path) else { continue };
                let verb = match kind {
                    ChangeKind::Updated if block.restrictions.update => "update",
                    ChangeKind::Replaced if block.restrictions.replace => "replace",
                    _ => continue,
                };
                let detail =
                    format!("This would {verb} {path}, and its restricted_actions forbid that.");
                errors.push(Diagnostic::error(codes::RESTRICTED_ACTION, detail).at(block.span));
            }
        }
        errors.dedup();
        errors.into_result(())
    }

    /// Notes in `record` what `plan` sets out to do.
    pub fn begin(&self, plan: &Plan, record: &mut Record) {
        // A removal reads nothing and a targeted plan not all, so their states have not caught up with the
        // earlier attempts.
        if !self.0.stack.is_removal() && plan.targets.is_empty() {
            record.unfinished.clear();
            record.keeps_drift_out = true;
        }
        for step in self.steps(plan) {
            let is_touched = step.change.action != Action::NoOp && !step.drift.is_gone;
            if !is_touched || step.old.kind.is_local() {
                continue;
            }
            let attempt = record.unfinished.entry(step.old.key()).or_default();
            attempt.corrections.extend(step.drift.corrections);
            if step.change.action == Action::CreateThenDelete {
                attempt.open.extend(step.old.kind.hands_over.map(Text::from));
            }
            for (property, value) in step.changed {
                if value.is_known() {
                    attempt.wanted.insert(property.name.into(), value);
                } else {
                    attempt.open.insert(property.name.into());
                }
            }
        }
    }
}

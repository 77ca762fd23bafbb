//! Judges each pair by a plan in which it has moved.

use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_value::{Str, Value};

use crate::Search;
use crate::doubt::Cause;
use crate::objects::{Id, is_blank};

/// What a plan makes of a pair.
pub(crate) enum Verdict {
    /// The object is kept, and changes at most to undo drift.
    Kept,
    /// Its configuration asks for other values.
    Differs { attributes: Vec<Str>, is_replaced: bool },
    /// Some of its arguments are not known yet, or it was not planned.
    Open,
    /// The move was not made.
    Blocked,
}

impl Search<'_> {
    /// Takes in a plan that was made with the [moves](Self::moves) as they are now, and drops the pairs that it disproves.
    pub fn learn(&mut self, plan: &Plan) {
        for (old, new) in [self.pairs.to_vec(), self.carried.to_vec()].concat() {
            let change = plan.position_of(self.objects.new.addr(new)).map(|at| &plan.changes[at]);
            self.verdicts
                .insert((old, new), change.map_or(Verdict::Open, |it| self.judge(old, it)));
        }
        self.objects.add(plan, self.config);
        self.drop_where(|verdict| !matches!(verdict, Verdict::Kept | Verdict::Open));
    }

    /// Drops the pairs that no plan has proven, but for those in a module that moves whole.
    pub fn drop_unproven(&mut self) {
        self.drop_where(|verdict| !matches!(verdict, Verdict::Kept));
    }

    fn drop_where(&mut self, is_dropped: impl Fn(&Verdict) -> bool) {
        for (old, new) in self.pairs.to_vec() {
            let verdict = self.verdicts.get(&(old, new)).unwrap_or(&Verdict::Open);
            if is_dropped(verdict) {
                let cause = match verdict {
                    Verdict::Differs { is_replaced: true, .. } => None,
                    Verdict::Differs { .. } if !self.objects.have_something_in_common(old, new) => {
                        None
                    }
                    Verdict::Differs { attributes, .. } => {
                        Some(Cause::Differs(new, attributes.clone()))
                    }
                    Verdict::Blocked => Some(Cause::Blocked(new)),
                    Verdict::Open | Verdict::Kept => Some(Cause::Unknown(new)),
                };
                self.doubts.extend(cause.map(|cause| (old, cause)));
                self.pairs.remove(old);
                self.refused.insert((old, new));
            }
        }
        self.arrange();
    }

    fn judge(&self, old: Id, change: &ResourceChange) -> Verdict {
        let ResourceChange { addr, moved_from: stored_at, .. } = &self.objects.old.changes[old];
        if !stored_at.iter().chain([addr]).any(|it| change.moved_from.as_ref() == Some(it)) {
            return Verdict::Blocked;
        }
        if change.action == Action::NoOp {
            return Verdict::Kept;
        }
        let is_replaced = change.action != Action::Update;
        let forces = |name: &str| {
            change
                .requires_replace
                .iter()
                .any(|path| path.first().and_then(|it| it.name()) == Some(name))
        };
        let (mut attributes, mut undoes_drift) = (Vec::new(), false);
        for (name, planned) in change.after.as_entries().into_iter().flatten() {
            let has = |object: &Value| object.get(name).is_some_and(|it| is_same(planned, it));
            // A replacement is planned as a new object is, without what the provider fills in later.
            let is_kept = match planned.is_wholly_known() && (!is_replaced || forces(name)) {
                true => has(&change.before),
                false => change.had(name, planned),
            };
            match (is_kept, has(self.objects.recorded(old))) {
                (true, _) => {}
                (false, true) => undoes_drift = true,
                (false, false) => attributes.push(name.clone()),
            }
        }
        if !attributes.is_empty() {
            Verdict::Differs { attributes, is_replaced }
        } else if !is_replaced && (undoes_drift || change.after.is_wholly_known()) {
            Verdict::Kept
        } else {
            Verdict::Open
        }
    }
}

fn is_same(a: &Value, b: &Value) -> bool {
    is_blank(a) && is_blank(b)
        || a.without_marks_deep().known_equal(&b.without_marks_deep()) == Some(true)
}

//! Applies many roots: after one question, round by round, or from a saved plan.

use std::collections::BTreeMap;
use std::path::Path;

use orogen_addr::AddressPattern;
use orogen_engine::PlanOptions;
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::applying::Applying;
use super::{Roots, RootsPlan, graph, pool};
use crate::memory::with_large_stack;
use crate::run::{DestroyLimit, refuse_errored, refuse_rounds};
use crate::{ApplyRequest, Approval, RunEvent, Timing, codes};

/// The state of each root that was applied, by its path.
pub type States = BTreeMap<String, State>;

impl Roots {
    /// Plans the chosen roots, has the whole approved, and carries it out. To destroy, set the options' mode.
    /// `replace` has the instances to replace, each with the path of its root.
    ///
    /// Nothing is applied unless every root could be planned. After that, a root that fails holds back only
    /// those that wait for it. Returns the new states, or `None` if the prompt turned a plan down.
    pub fn apply(
        &self,
        request: &ApplyRequest,
        replace: &[(String, AddressPattern)],
    ) -> Result<Option<States>, Diagnostics> {
        with_large_stack(|| {
            let mut options = self.options(&request.options, replace)?;
            let (mut limit, mut states) = (DestroyLimit::new(request.max_destroy), States::new());
            let mut deferred_before = Vec::new();
            for round in 1.. {
                let (plan, mut diagnostics) = self.plan_round(&options)?;
                if !diagnostics.has_errors() {
                    diagnostics.extend(self.check_variables(&plan).err().filter(|_| round == 1));
                    diagnostics.ok(limit.spend_all(plan.plans()));
                }
                self.show(&plan, diagnostics)?;
                let needs_approval = plan.can_apply() && !request.auto_approve;
                if needs_approval && !self.top.prompt.approve(Approval::ApplyRoots(&plan))? {
                    self.top.tell(RunEvent::Declined(plan.mode()));
                    return Ok(None);
                }
                states.extend(Applying::new(self, &plan, BTreeMap::new())?.run()?);
                let deferred = Vec::from_iter(plan.plans().map(|(_, plan)| plan.deferred.clone()));
                if request.options.converge.is_none() || deferred.iter().all(Vec::is_empty) {
                    self.top.warn(Diagnostics::from_iter(left_undone(&plan)), Timing::Now);
                    break;
                }
                if std::mem::replace(&mut deferred_before, deferred) == deferred_before {
                    let detail = "This round has deferred the same as the one before, so another would not \
                                  help. Something upstream changes in every plan. What was applied is stored.";
                    return Err(Diagnostic::error(codes::NOT_CONVERGED, detail).into());
                }
                options = self.next_round(&plan, &options)?;
                self.top.tell(RunEvent::NextRound(round + 1));
            }
            Ok(Some(states))
        })
    }

    /// The options of the roots that have deferred something, and of those that depend on them.
    fn next_round(
        &self,
        plan: &RootsPlan,
        options: &BTreeMap<usize, PlanOptions>,
    ) -> Result<BTreeMap<usize, PlanOptions>, Diagnostic> {
        let users = graph::reversed(&plan.graph(|entry| &entry.depends_on));
        let deferring = (0..users.len()).filter(|&at| !plan.roots[at].plan().deferred.is_empty());
        let mut next = BTreeMap::new();
        for at in deferring.clone().chain(graph::reach(&users, deferring)) {
            let (root, member) = (&plan.roots[at], self.position(plan.roots[at].path())?);
            let afresh = || PlanOptions {
                replace: Vec::new(),
                patterns: Default::default(),
                ..options[&member].clone()
            };
            next.insert(member, options[&member].next_round(root.plan()).unwrap_or_else(afresh));
        }
        Ok(next)
    }

    /// Carries out exactly the plans in a file, and returns the new states. Nothing is applied if any state has
    /// changed since.
    ///
    /// With `only_chosen`, it applies the chosen roots alone, as one of the plan's [jobs](RootsPlan::jobs).
    pub fn apply_plan_file(
        mut self,
        path: &Path,
        request: &ApplyRequest,
        only_chosen: bool,
    ) -> Result<States, Diagnostics> {
        refuse_rounds(request)?;
        with_large_stack(|| {
            let mut plan = self.read(path)?;
            plan.plans().try_for_each(|(_, plan)| refuse_errored(plan))?;
            DestroyLimit::new(request.max_destroy).spend_all(plan.plans())?;
            self.adopt_variables(&plan)?;
            let states = if only_chosen {
                let applied = self.keep_chosen(&mut plan)?;
                Applying::new(&self, &plan, applied)?.into_job().run()?
            } else {
                self.refuse_excluded(&plan)?;
                Applying::new(&self, &plan, BTreeMap::new())?.run()?
            };
            self.top.warn(Diagnostics::from_iter(left_undone(&plan)), Timing::Now);
            Ok(states)
        })
    }

    /// Gives each root the variables that it was planned with, since its backend may be made from them.
    fn adopt_variables(&mut self, plan: &RootsPlan) -> Result<(), Diagnostic> {
        let mut affected = Vec::new();
        for (path, plan) in plan.plans().filter(|(_, plan)| !plan.variables.is_empty()) {
            let at = self.position(path)?;
            let known = plan.variables.iter().filter(|(_, value)| value.is_wholly_known());
            self.members[at].planned_variables =
                known.map(|(name, value)| (name.clone(), value.clone())).collect();
            affected.push(at);
        }
        let states = pool::map(&affected, |&at| self.survey(&self.members[at], false).state);
        for (at, state) in affected.into_iter().zip(states) {
            self.members[at].survey.state = state;
        }
        Ok(())
    }

    /// A unit may take part in plans, and be excluded from applies.
    fn refuse_excluded(&self, plan: &RootsPlan) -> Result<(), Diagnostic> {
        for (path, _) in plan.plans().filter(|(_, plan)| plan.can_apply()) {
            if !self.chosen.contains(&self.position(path)?) {
                let detail = format!(
                    "The plan changes {path}, which an `exclude` block leaves out of an apply. Make \
                     a plan without it, by -only."
                );
                return Err(Diagnostic::error(codes::PLAN_APPLIED_IN_PART, detail));
            }
        }
        Ok(())
    }
}

/// Warns that deferred changes remain, if they do.
fn left_undone(plan: &RootsPlan) -> Option<Diagnostic> {
    let owed = plan.plans().flat_map(|(root, plan)| {
        plan.owed_replacements.iter().map(move |addr| format!("{root}:{addr}"))
    });
    let is_left = plan.plans().any(|(_, plan)| !plan.deferred.is_empty());
    is_left.then(|| crate::run::left_undone("apply -all", &Vec::from_iter(owed)))
}

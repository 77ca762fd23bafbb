//! Plans many roots as one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use orogen_addr::AddressPattern;
use orogen_config::Config;
use orogen_engine::{PlanOptions, spare_for_root};
use orogen_provider::Schemas;
use orogen_state::plan::{Action, DeferralReason, Plan, PlanMode, SavedPlan, SavedRoot};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::member::Member;
use super::planning::{Planned, Planning};
use super::{Job, Roots, graph};
use crate::memory::with_large_stack;
use crate::run::DestroyLimit;
use crate::store::Encryption;
use crate::{RootsEvent, Timing, VariableSource, codes};

/// What [`Roots::plan`] is to do. The default is what `orogen plan -all` does with no other flags.
#[derive(Clone, Debug, Default)]
pub struct RootsPlanRequest {
    /// What to plan in each root. It may name no address.
    pub options: PlanOptions,
    /// The instances to replace, each with the path of its root.
    pub replace: Vec<(String, AddressPattern)>,
    /// Fail if the roots together would destroy or replace more than this many objects.
    pub max_destroy: Option<usize>,
    /// Save the plans in this file. It can hold secrets.
    pub out: Option<PathBuf>,
}

/// The plans of many roots. Each root comes after those that it depends on.
pub struct RootsPlan {
    /// The plan of each root.
    pub roots: Vec<RootPlan>,
    /// The parts that can be applied on different machines. They are worked out only for a plan that is saved.
    pub jobs: Vec<Job>,
}

/// The plan of one root among many.
pub struct RootPlan {
    /// The plan, with the files that it was made from.
    pub saved: SavedPlan,
    /// The configuration that it was made from.
    pub config: Config,
    /// The schemas of its providers. A file holds those for its diffs, and [`Roots::load_schemas`] gets all.
    pub schemas: Schemas,
    /// The tool that the root uses.
    pub flavor: crate::Flavor,
    pub(super) entry: SavedRoot,
    pub(super) encryption: Encryption,
}

impl RootPlan {
    /// The root's path.
    pub fn path(&self) -> &str {
        &self.entry.path
    }

    /// What would be done.
    pub fn plan(&self) -> &Plan {
        &self.saved.plan
    }
}

impl RootsPlan {
    /// Whether there is something to approve.
    pub fn can_apply(&self) -> bool {
        self.roots.iter().any(|root| root.plan().can_apply())
    }

    /// Whether all roots converge on their configurations, are destroyed, or are only refreshed.
    pub fn mode(&self) -> PlanMode {
        self.roots.first().map(|root| root.plan().mode).unwrap_or_default()
    }

    pub(super) fn plans(&self) -> impl Iterator<Item = (&str, &Plan)> {
        self.roots.iter().map(|root| (root.path(), root.plan()))
    }

    /// For each root, the positions of those that `edges` names.
    pub(super) fn graph<'p, I: IntoIterator<Item = &'p String>>(
        &'p self,
        edges: impl Fn(&'p SavedRoot) -> I,
    ) -> Vec<BTreeSet<usize>> {
        let positions =
            BTreeMap::from_iter(self.roots.iter().enumerate().map(|(at, it)| (it.path(), at)));
        let position = |path: &String| positions.get(path.as_str()).copied();
        self.roots
            .iter()
            .map(|it| edges(&it.entry).into_iter().filter_map(position).collect())
            .collect()
    }
}

impl Roots {
    /// Plans the chosen roots, each with the planned outputs of those that it depends on. A root that needs
    /// `init` gets it. Each state is locked only while its root is planned.
    pub fn plan(&self, request: &RootsPlanRequest) -> Result<RootsPlan, Diagnostics> {
        with_large_stack(|| {
            let options = self.options(&request.options, &request.replace)?;
            let (mut plan, mut diagnostics) = self.plan_round(&options)?;
            if !diagnostics.has_errors() {
                diagnostics.ok(self.check_variables(&plan));
                diagnostics.ok(DestroyLimit::new(request.max_destroy).spend_all(plan.plans()));
            }
            if let Some(path) = request.out.as_deref().filter(|_| !diagnostics.has_errors()) {
                diagnostics.ok(self.save(&mut plan, path));
            }
            self.show(&plan, diagnostics).map(|()| plan)
        })
    }

    /// The options of each chosen root, for the first round.
    pub(super) fn options(
        &self,
        options: &PlanOptions,
        replace: &[(String, AddressPattern)],
    ) -> Result<BTreeMap<usize, PlanOptions>, Diagnostics> {
        self.require_some()?;
        if !(options.targets.is_empty()
            && options.excludes.is_empty()
            && options.invoke.is_none()
            && options.patterns.is_empty()
            && options.replace.is_empty())
        {
            let detail = "-target, -exclude and -invoke work in one root. Choose among many roots with -only.";
            return Err(Diagnostic::error(codes::CONFLICTING_OPTIONS, detail).into());
        }
        let mut options = options.clone();
        if options.mode == PlanMode::Normal {
            options.converge.get_or_insert_with(crate::Converge::unknowns_only);
        }
        let mut all = BTreeMap::from_iter(self.chosen.iter().map(|&at| (at, options.clone())));
        for (path, addr) in replace {
            let options = all.get_mut(&self.position(path)?).ok_or_else(|| {
                Diagnostic::error(
                    codes::UNKNOWN_ROOT,
                    format!("-replace names {path}, which is not chosen."),
                )
            })?;
            options.patterns.replace.push(addr.clone());
        }
        Ok(all)
    }

    /// Plans the roots that have options. If the diagnostics hold an error, the plan has those that got far enough.
    pub(super) fn plan_round(
        &self,
        options: &BTreeMap<usize, PlanOptions>,
    ) -> Result<(RootsPlan, Diagnostics), Diagnostics> {
        let roots = options.keys().copied().collect();
        self.check(&roots)?;
        let (mut planned, graph, mut diagnostics) = Planning::new(self, options).run();
        let order = self.in_order(&graph)?;
        if diagnostics.has_errors() {
            let failed = Vec::from_iter(
                planned
                    .iter()
                    .enumerate()
                    .filter(|(at, it)| {
                        roots.contains(at) && it.as_ref().is_none_or(|it| it.root.plan().errored)
                    })
                    .map(|(at, _)| at),
            );
            let held = graph::reach(&graph::reversed(&graph), failed);
            diagnostics.extend(
                self.held_back(held.iter().map(|&at| self.members[at].path.as_str()), "planned"),
            );
        }
        self.create_first(&order, &mut planned, &mut diagnostics);
        diagnostics.extend(self.spare_for_deferred(&graph, &mut planned));
        diagnostics.extend(self.left_out(&planned));
        let roots = order.into_iter().filter_map(|at| Some(planned[at].take()?.root)).collect();
        Ok((RootsPlan { roots, jobs: Vec::new() }, diagnostics))
    }

    /// Passes `create_before_destroy` on to what an object uses in other roots, as within one.
    fn create_first(
        &self,
        order: &[usize],
        planned: &mut [Option<Planned>],
        warnings: &mut Diagnostics,
    ) {
        let mut needed = BTreeMap::<String, BTreeSet<_>>::new();
        for &at in order.iter().rev() {
            let Some(Planned { root, wiring, .. }) = &mut planned[at] else { continue };
            if root.plan().mode == PlanMode::Normal {
                let (outputs, mut found) =
                    (needed.remove(root.path()).unwrap_or_default(), Diagnostics::new());
                for (upstream, output) in
                    wiring.create_first(&mut root.saved.plan, &outputs, &mut found)
                {
                    needed.entry(upstream).or_default().insert(output);
                }
                warnings.extend(self.members[at].label(found));
            }
        }
    }

    /// Keeps what a deferred object of another root may still use, and warns of what cannot be kept.
    fn spare_for_deferred(
        &self,
        graph: &graph::Graph,
        planned: &mut [Option<Planned>],
    ) -> Option<Diagnostic> {
        let mut not_kept = BTreeMap::new();
        let users = Vec::from_iter((0..planned.len()).filter(|&at| {
            planned[at].as_ref().is_some_and(|it| has_deferred_objects(it.root.plan()))
        }));
        for user in users {
            for used in graph::reach(graph, [user]) {
                if let Some(Planned { root, .. }) = &mut planned[used] {
                    spare_for_root(&mut root.saved.plan, &self.members[user].path);
                    let changes = root.plan().changes.iter();
                    for change in changes.filter(|it| it.action == Action::DeleteThenCreate) {
                        not_kept.entry(format!("{}:{}", root.path(), change.addr)).or_insert(user);
                    }
                }
            }
        }
        let line =
            |(addr, &user): (_, &usize)| format!("\n  {addr}, for {}", self.members[user].path);
        let detail = format!(
            "These are destroyed and made again, while deferred objects in another root may still use \
             them:\n{}\n\nIf they do, destroy those objects first, or give these create_before_destroy.",
            String::from_iter(not_kept.iter().map(line))
        );
        (!not_kept.is_empty()).then(|| Diagnostic::warning(codes::REPLACED_UNDER_DEFERRED, detail))
    }

    /// Warns of the roots that are not planned, although what they use changes.
    fn left_out(&self, planned: &[Option<Planned>]) -> Option<Diagnostic> {
        let matters = |&at: &usize| {
            planned[at].as_ref().is_some_and(|Planned { root, offer, .. }| {
                !offer.changed.is_empty() || root.plan().changes.iter().any(|it| it.destroys())
            })
        };
        let others = (0..planned.len()).filter(|at| !self.chosen.contains(at));
        let any_matters = self.chosen.iter().any(matters);
        let line = |Member { path, depends_on, survey, .. }: &Member| {
            if depends_on.iter().any(matters) {
                return Some(format!("\n  {path}"));
            }
            (any_matters && survey.may_read_any())
                .then(|| format!("\n  {path}, perhaps: only its plan can tell what it reads"))
        };
        let list = String::from_iter(others.filter_map(|at| line(&self.members[at])));
        let detail = format!(
            "These roots use outputs that change, or objects that may be destroyed. The plan does not \
             show what becomes of them:\n{list}"
        );
        (!list.is_empty()).then(|| Diagnostic::warning(codes::ROOTS_LEFT_OUT, detail))
    }

    pub(super) fn held_back<'p>(
        &self,
        paths: impl Iterator<Item = &'p str>,
        work: &str,
    ) -> Option<Diagnostic> {
        let list = String::from_iter(paths.map(|path| format!("\n  {path}")));
        let detail = format!(
            "These wait for a root that failed, and so are not {work}. Mend the errors and run the \
             command again:\n{list}"
        );
        let is_told = !list.is_empty() && !self.top.session.is_interrupted();
        is_told.then(|| Diagnostic::warning(codes::ROOTS_HELD_BACK, detail))
    }

    /// Each root takes the variables that it declares, but one that none declares is a mistake.
    pub(super) fn check_variables(&self, plan: &RootsPlan) -> Result<(), Diagnostic> {
        let is_whole = self.chosen.len() == self.members.len();
        for source in self.top.variables.iter().filter(|_| is_whole) {
            let VariableSource::Value { name, .. } = source else { continue };
            let may_declare = |it: &RootPlan| {
                it.entry.is_deferred || it.config.module.variables.contains_key(name.as_str())
            };
            if !plan.roots.iter().any(may_declare) {
                let detail = format!(
                    "A -var option sets \"{name}\", but no root has a `variable` block of that name."
                );
                return Err(Diagnostic::error(codes::UNDECLARED_VARIABLE, detail));
            }
        }
        Ok(())
    }

    /// Tells the observer of the plan, and fails if there are errors.
    pub(super) fn show(
        &self,
        plan: &RootsPlan,
        diagnostics: Diagnostics,
    ) -> Result<(), Diagnostics> {
        if !diagnostics.has_errors() || plan.can_apply() {
            self.top.tell(RootsEvent::Planned { plan, is_complete: !diagnostics.has_errors() });
        }
        self.top.check_with(diagnostics, Timing::Now)
    }
}

/// Whether the plan leaves anything for a later round, other than destroying what may be in use.
pub(super) fn is_unfinished(plan: &Plan) -> bool {
    plan.deferred.iter().any(|deferral| deferral.reason != DeferralReason::StillInUse)
}

fn has_deferred_objects(plan: &Plan) -> bool {
    let mut managed = plan.prior_state.instances().map(|(addr, ..)| addr);
    !plan.deferred.is_empty()
        && managed.any(|addr| {
            addr.resource.mode == orogen_addr::Mode::Managed && plan.position_of(&addr).is_none()
        })
}

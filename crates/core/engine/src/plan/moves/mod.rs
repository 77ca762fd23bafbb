//! `moved` blocks, and the moves that adding or removing `count` implies: made in the state before
//! anything is planned.

mod check;
mod implied;
mod pattern;

use std::collections::BTreeMap;

use orogen_addr::{
    InstanceAddr, InstanceKey, ModulePath, ProviderConfigAddr, ResourceAddr, Target,
};
use orogen_renames::Move;
use orogen_state::{Extra, InstanceState, ResourceState, State};
use orogen_syntax::{Diagnostics, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use self::pattern::{AddrStep, FlatAddr, Pattern, PatternTree, flatten, unflatten};
use crate::dag::Dag;
use crate::program::Program;

/// The moves that were made in the state before planning, and those that could not be.
#[derive(Default)]
pub(super) struct Moves {
    statements: Vec<Statement>,
    /// Where each moved instance was stored.
    origins: FxHashMap<InstanceAddr, InstanceAddr>,
    /// Moves that were not made because their destination was taken.
    blocked: Vec<(InstanceAddr, InstanceAddr)>,
    /// The resources that written moves of single instances start from.
    sources: FxHashSet<orogen_addr::Resource>,
    /// The ends of the tried moves that have moved something.
    effective: FxHashSet<(Pattern, Pattern)>,
}

struct Statement {
    from: Pattern,
    to: Pattern,
    /// How many leading steps are the module that declares the move.
    depth: usize,
    /// The block, unless the move is only being tried.
    span: Option<Span>,
}

struct Entry {
    origin: InstanceAddr,
    provider: ProviderConfigAddr,
    extra: Extra,
    instance: InstanceState,
}

impl Moves {
    /// Makes the written moves, and those of `tried` that share no end with one of them.
    pub fn make(
        program: &Program<'_>,
        tried: &[Move],
        state: &mut State,
    ) -> Result<Self, Diagnostics> {
        let mut moves = Self { statements: written(program), ..Self::default() };
        let (starts, ends): (FxHashSet<_>, FxHashSet<_>) =
            moves.statements.iter().map(|it| (&it.from, &it.to)).unzip();
        let tried = tried.iter().map(Statement::tried);
        let tried =
            Vec::from_iter(tried.filter(|it| !starts.contains(&it.from) && !ends.contains(&it.to)));
        moves.statements.extend(tried);
        check::unambiguous(&moves.statements)?;
        moves.sources = (moves.statements.iter())
            .filter_map(|statement| match statement.from.0.last()? {
                (AddrStep::Resource(resource), Some(_)) => Some(resource.clone()),
                _ => None,
            })
            .collect();
        if moves.statements.is_empty() && !implied::any(program, state) {
            return Ok(moves);
        }
        let order = ordered(&moves.statements);
        check::acyclic(&moves.statements, &order)?;

        let mut entries = take_entries(state);
        let order = order.sorted();
        moves.run_written(&order, &mut entries);
        // A written move may start from where an implied one ends.
        if implied::run(program, &mut entries, &mut moves.blocked) {
            moves.run_written(&order, &mut entries);
            moves.blocked.sort();
            moves.blocked.dedup();
        }
        for (addr, entry) in
            entries.into_iter().filter_map(|(flat, entry)| Some((unflatten(&flat)?, entry)))
        {
            let Entry { origin, provider, extra, instance } = entry;
            let resource = state
                .resources
                .entry(addr.resource_addr())
                .or_insert_with(|| ResourceState { extra, ..ResourceState::new(provider) });
            resource.instances.insert(addr.key.clone(), instance);
            if origin != addr {
                moves.origins.insert(addr, origin);
            }
        }
        state.add_moved_dependencies(moves.origins.iter().map(|(to, from)| (from, to)));
        Ok(moves)
    }

    fn run_written(&mut self, order: &[usize], entries: &mut BTreeMap<FlatAddr, Entry>) {
        for statement in order.iter().map(|&index| &self.statements[index]) {
            if statement.run(entries, &mut self.blocked) && statement.span.is_none() {
                self.effective.insert((statement.from.clone(), statement.to.clone()));
            }
        }
    }

    /// Those of the tried moves that have moved something.
    pub fn made(&self, tried: &[Move]) -> Vec<Move> {
        let is_effective = |tried: &&Move| {
            let Statement { from, to, .. } = Statement::tried(tried);
            self.effective.contains(&(from, to))
        };
        tried.iter().filter(is_effective).cloned().collect()
    }

    pub fn origin(&self, addr: &InstanceAddr) -> Option<&InstanceAddr> {
        self.origins.get(addr)
    }

    /// The type that an instance was stored with, if a move has changed it.
    pub fn former_type(&self, addr: &InstanceAddr) -> Option<&str> {
        let former = &self.origin(addr)?.resource.type_name;
        (*former != addr.resource.type_name).then_some(former)
    }

    /// Whether a written move may start from one of this resource's instances.
    pub fn starts_within(&self, addr: &ResourceAddr) -> bool {
        self.sources.contains(&addr.resource)
    }
}

fn take_entries(state: &mut State) -> BTreeMap<FlatAddr, Entry> {
    let mut entries = BTreeMap::new();
    for (addr, ResourceState { provider, instances, extra }) in std::mem::take(&mut state.resources)
    {
        for (key, instance) in instances {
            let origin = addr.instance(key);
            entries.insert(
                flatten(&origin),
                Entry { origin, provider: provider.clone(), extra: extra.clone(), instance },
            );
        }
    }
    entries
}

/// The stored addresses that `stem` matches. They lie together, as only its last key may be open.
fn matching(entries: &BTreeMap<FlatAddr, Entry>, stem: Pattern) -> impl Iterator<Item = &FlatAddr> {
    entries.range(stem.floor()..).map(|(flat, _)| flat).take_while(move |flat| stem.matches(flat))
}

/// The stored addresses that `pattern` matches, in order. It goes from one instance of a module to
/// the next without looking at what else they hold.
fn all_matching(entries: &BTreeMap<FlatAddr, Entry>, mut pattern: Pattern) -> Vec<&FlatAddr> {
    let stem = pattern.stem();
    if stem.len() == pattern.len() {
        return matching(entries, stem).collect();
    }
    let (open, mut floor, mut found) = (stem.len() - 1, stem.floor(), Vec::new());
    while let Some((next, _)) =
        entries.range(floor.clone()..).next().filter(|it| stem.matches(it.0))
    {
        let key = &next[open].1;
        pattern.0[open].1 = Some(key.clone());
        found.extend(all_matching(entries, pattern.clone()));
        floor[open].1 = successor(key);
    }
    found
}

/// The least key that sorts after `key`.
fn successor(key: &InstanceKey) -> InstanceKey {
    match key {
        InstanceKey::None => InstanceKey::Index(0),
        InstanceKey::Index(u64::MAX) => InstanceKey::Name("".into()),
        InstanceKey::Index(index) => InstanceKey::Index(index + 1),
        InstanceKey::Name(name) => InstanceKey::Name(format!("{name}\0").into()),
    }
}

fn written(program: &Program<'_>) -> Vec<Statement> {
    let statements = program.sites.iter().flat_map(|site| {
        let blocks = program.units[site.unit].module.moved.iter();
        blocks.map(|moved| Statement::new(&site.path, &moved.from, &moved.to, Some(moved.span)))
    });
    statements.collect()
}

/// Which statement waits for which, so that chains and moves within moves work in any written order.
fn ordered(statements: &[Statement]) -> Dag {
    let mut dag = Dag::with_nodes(statements.len());
    let mut ends = PatternTree::default();
    for (index, statement) in statements.iter().enumerate() {
        ends.add(&statement.from, index);
        ends.add(&statement.to, index);
    }
    for (index, statement) in statements.iter().enumerate() {
        let related = [&statement.from, &statement.to].map(|end| ends.around(end));
        for other in related.into_iter().flatten().filter(|&other| other != index) {
            if statement.follows(&statements[other]) {
                dag.order(other, index);
            }
            if statements[other].follows(statement) {
                dag.order(index, other);
            }
        }
    }
    dag
}

impl Statement {
    fn new(within: &ModulePath, from: &Target, to: &Target, span: Option<Span>) -> Self {
        let is_keyless = |target: &Target| match target {
            Target::Module(module) => module.steps().last().is_none_or(|step| step.key.is_none()),
            Target::Resource(_) => true,
            Target::Instance(_) => false,
        };
        // A key at either end makes both ends single instances.
        let is_whole = is_keyless(from) && is_keyless(to);
        let end = |target| Pattern::new(within, target, is_whole);
        Self { from: end(from), to: end(to), depth: within.names().len(), span }
    }

    fn tried(Move { from, to }: &Move) -> Self {
        Self::new(&ModulePath::root(), from, to, None)
    }

    fn follows(&self, other: &Self) -> bool {
        if self.from.meets(&other.to) {
            return true;
        }
        let works_on_its_result = self.from.lies_in(&other.to) || self.to.lies_in(&other.to);
        let carries_its_result = other.from.lies_in(&self.from) || other.to.lies_in(&self.from);
        // A move inside a module matches both ends of a change to that module's key. It goes second.
        let only_changes_keys = self.from.blocks().eq(self.to.blocks()) && self.depth < other.depth;
        works_on_its_result || carries_its_result && !only_changes_keys
    }

    fn destination(&self, flat: &FlatAddr) -> FlatAddr {
        let key_at = |step: usize| {
            flat[if step < self.depth { step } else { self.from.len() - 1 }].1.clone()
        };
        let moved = self.to.0.iter().enumerate().map(|(step, (block, key))| {
            (block.clone(), key.clone().unwrap_or_else(|| key_at(step)))
        });
        moved.chain(flat[self.from.len()..].iter().cloned()).collect()
    }

    /// Makes the move, and tells whether anything has moved.
    fn run(
        &self,
        entries: &mut BTreeMap<FlatAddr, Entry>,
        blocked: &mut Vec<(InstanceAddr, InstanceAddr)>,
    ) -> bool {
        let moves = (all_matching(entries, self.from.clone()).into_iter())
            .map(|flat| (flat.clone(), self.destination(flat)));
        // Decided before anything moves, so that the parts of one whole share one fate.
        let (stuck, free): (Vec<_>, Vec<_>) = moves.partition(|(_, to)| self.is_taken(entries, to));
        blocked.extend(stuck.iter().filter_map(|(from, to)| unflatten(from).zip(unflatten(to))));
        let moving: Vec<_> =
            free.into_iter().filter_map(|(from, to)| Some((to, entries.remove(&from)?))).collect();
        let has_moved = !moving.is_empty();
        entries.extend(moving);
        has_moved
    }

    /// Whether a move's destination already has objects. A move never merges into a resource or a
    /// module instance.
    fn is_taken(&self, entries: &BTreeMap<FlatAddr, Entry>, to: &FlatAddr) -> bool {
        let mut whole = Pattern::exact(to);
        if self.to.len() < to.len() {
            whole.0.pop();
            return matching(entries, whole).any(|flat| flat.len() == to.len());
        }
        if self.to.is_whole() {
            whole.0[to.len() - 1].1 = None;
        }
        matching(entries, whole).next().is_some()
    }
}

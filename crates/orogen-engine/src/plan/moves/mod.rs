//! `moved` blocks, and the moves that adding or removing `count` implies: made in the state before
//! anything is planned.

mod check;
mod pattern;

use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, InstanceKey, Mode, ProviderConfigAddr, ResourceAddr, Target};
use orogen_config::Repetition;
use orogen_state::{Extra, InstanceState, ResourceState, State};
use orogen_syntax::{Diagnostics, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use self::pattern::{Block, Flat, Pattern, PatternTree, flatten, unflatten};
use crate::dag::Dag;
use crate::program::{Item, Program};

#[derive(Default)]
pub(super) struct Moves {
    statements: Vec<Statement>,
    /// Where each moved instance was stored.
    origins: FxHashMap<InstanceAddr, InstanceAddr>,
    /// Moves that were not made because their destination was taken.
    blocked: Vec<(InstanceAddr, InstanceAddr)>,
    /// The resources that written moves of single instances start from.
    sources: FxHashSet<orogen_addr::Resource>,
}

struct Statement {
    from: Pattern,
    to: Pattern,
    /// How many leading steps are the module that declares the move.
    depth: usize,
    /// Absent for an implied move.
    span: Option<Span>,
}

struct Entry {
    origin: InstanceAddr,
    provider: ProviderConfigAddr,
    extra: Extra,
    instance: InstanceState,
}

impl Moves {
    pub fn make(program: &Program<'_>, state: &mut State) -> Result<Self, Diagnostics> {
        let mut moves = Self { statements: written(program), ..Self::default() };
        check::unambiguous(&moves.statements)?;
        moves.sources = (moves.statements.iter())
            .filter_map(|statement| match statement.from.0.last()? {
                (Block::Resource(resource), Some(_)) => Some(resource.clone()),
                _ => None,
            })
            .collect();
        let implied = implied(program, state, &moves.statements);
        moves.statements.extend(implied);
        if moves.statements.is_empty() {
            return Ok(moves);
        }
        let order = ordered(&moves.statements);
        check::acyclic(&moves.statements, &order)?;

        let mut entries = take_entries(state);
        for index in order.sorted() {
            moves.statements[index].run(&mut entries, &mut moves.blocked);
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
        Ok(moves)
    }

    pub fn origin(&self, addr: &InstanceAddr) -> Option<&InstanceAddr> {
        self.origins.get(addr)
    }

    /// Whether a written move may start from one of this resource's instances.
    pub fn starts_within(&self, addr: &ResourceAddr) -> bool {
        self.sources.contains(&addr.resource)
    }
}

fn take_entries(state: &mut State) -> BTreeMap<Flat, Entry> {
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

fn written(program: &Program<'_>) -> Vec<Statement> {
    let is_keyless = |target: &Target| match target {
        Target::Module(module) => module.steps().last().is_none_or(|step| step.key.is_none()),
        Target::Resource(_) => true,
        Target::Instance(_) => false,
    };
    let statements = program.sites.iter().flat_map(|site| {
        program.units[site.unit].module.moved.iter().map(|moved| {
            // A key at either end makes both ends single instances.
            let is_whole = is_keyless(&moved.from) && is_keyless(&moved.to);
            let end = |target| Pattern::new(&site.path, target, is_whole);
            Statement {
                from: end(&moved.from),
                to: end(&moved.to),
                depth: site.path.names().len(),
                span: Some(moved.span),
            }
        })
    });
    statements.collect()
}

/// A block that gains `count` keeps its object at index 0, and the reverse, unless a written move
/// has something to say about that block. As in OpenTofu, so does a module that has an object
/// directly in it, and no written move of anything there.
fn implied(program: &Program<'_>, state: &State, written: &[Statement]) -> Vec<Statement> {
    let ends = written.iter().flat_map(|statement| [&statement.from, &statement.to]);
    let mut mentions = FxHashMap::<Vec<&Block>, Vec<&Pattern>>::default();
    ends.for_each(|end| mentions.entry(end.blocks().collect()).or_default().push(end));
    let parents: FxHashSet<_> =
        mentions.keys().filter_map(|blocks| Some(blocks.split_last()?.1.to_vec())).collect();
    let mut seen = FxHashSet::default();
    let mut statements = Vec::new();
    for (addr, resource) in &state.resources {
        let first_keys = resource.instances.keys().take_while(|key| **key <= InstanceKey::Index(0));
        let keys = first_keys.chain(resource.instances.keys().next_back());
        for flat in keys.map(|key| flatten(&addr.instance(key.clone()))) {
            let is_mentioned = |depth: usize| {
                let is_here = |end: &&Pattern| Pattern(end.0[..depth].to_vec()).matches(&flat);
                let blocks: Vec<_> = flat[..=depth].iter().map(|(block, _)| block).collect();
                mentions.get(&blocks).is_some_and(|ends| ends.iter().any(is_here))
            };
            let (mut site, last) = (Program::ROOT, flat.len() - 1);
            for (depth, (block, key)) in flat.iter().enumerate() {
                let unit = program.unit(site);
                let slot = match block {
                    Block::Module(name) => unit.names.calls.get(name.as_str()).copied(),
                    Block::Resource(resource) => unit.resource_slot(resource),
                };
                let repetition = match slot.map(|slot| (slot, &unit.items[slot])) {
                    Some((slot, Item::Call(item))) => {
                        site = program.sites[site].children[&slot];
                        &item.call.repetition
                    }
                    Some((_, Item::Resource(item))) if item.mode() == Mode::Managed => {
                        &item.block.repetition
                    }
                    _ => break,
                };
                let new_key = match (repetition, key) {
                    (Repetition::Count(_), InstanceKey::None) => InstanceKey::Index(0),
                    (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(0)) => {
                        InstanceKey::None
                    }
                    _ => continue,
                };
                let from = Pattern::exact(&flat[..=depth]);
                let is_implied = depth == last
                    || depth + 1 == last && !parents.contains(&from.blocks().collect::<Vec<_>>());
                if is_implied && !is_mentioned(depth) && seen.insert(from.clone()) {
                    let mut to = from.clone();
                    to.0[depth].1 = Some(new_key);
                    statements.push(Statement { from, to, depth, span: None });
                }
            }
        }
    }
    statements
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
    fn follows(&self, other: &Self) -> bool {
        if self.from.meets(&other.to) {
            return true;
        }
        let works_on_its_result = self.from.lies_in(&other.to) || self.to.lies_in(&other.to);
        let carries_its_result = other.from.lies_in(&self.from) || other.to.lies_in(&self.from);
        // A move inside a module matches both ends of a change to that module's key. It goes second.
        let only_changes_keys = self.from.blocks().eq(self.to.blocks())
            && self.depth < other.depth
            && other.span.is_some();
        works_on_its_result || carries_its_result && !only_changes_keys
    }

    fn destination(&self, flat: &Flat) -> Flat {
        let key_at = |step: usize| {
            flat[if step < self.depth { step } else { self.from.len() - 1 }].1.clone()
        };
        let moved = self.to.0.iter().enumerate().map(|(step, (block, key))| {
            (block.clone(), key.clone().unwrap_or_else(|| key_at(step)))
        });
        moved.chain(flat[self.from.len()..].iter().cloned()).collect()
    }

    fn run(
        &self,
        entries: &mut BTreeMap<Flat, Entry>,
        blocked: &mut Vec<(InstanceAddr, InstanceAddr)>,
    ) {
        let stem = self.from.stem();
        let sources = entries
            .range(stem.floor()..)
            .map(|(flat, _)| flat)
            .take_while(|flat| stem.matches(flat));
        let moves = sources
            .filter(|flat| self.from.matches(flat))
            .map(|flat| (flat.clone(), self.destination(flat)));
        // Decided before anything moves, so that the parts of one whole share one fate.
        let (stuck, free): (Vec<_>, Vec<_>) = moves.partition(|(_, to)| self.is_taken(entries, to));
        blocked.extend(stuck.iter().filter_map(|(from, to)| unflatten(from).zip(unflatten(to))));
        let moving: Vec<_> =
            free.into_iter().filter_map(|(from, to)| Some((to, entries.remove(&from)?))).collect();
        entries.extend(moving);
    }

    /// A move never merges into a resource or a module instance that already has objects.
    fn is_taken(&self, entries: &BTreeMap<Flat, Entry>, to: &Flat) -> bool {
        let any_under = |stem: Pattern, is_direct: &dyn Fn(&Flat) -> bool| {
            entries
                .range(stem.floor()..)
                .map(|(flat, _)| flat)
                .take_while(|flat| stem.matches(flat))
                .any(is_direct)
        };
        let mut whole = Pattern::exact(to);
        if self.to.len() < to.len() {
            whole.0.pop();
            return any_under(whole, &|flat| flat.len() == to.len());
        }
        if self.to.is_whole() {
            whole.0[to.len() - 1].1 = None;
        }
        any_under(whole, &|_| true)
    }
}

//! The order in which objects are destroyed, relative to each other and to other changes.
//!
//! With B depending on A, and `<` for before:
//!
//! | rule                  | default               | if what is destroyed is create_before_destroy |
//! |-----------------------|-----------------------|-----------------------------------------------|
//! | one instance replaced | destroy < apply       | apply < destroy                               |
//! | both destroyed        | destroy B < destroy A | the same                                      |
//! | B destroyed           | destroy B < apply A   | apply A < destroy B                           |
//! | A destroyed           | destroy A < apply B   | apply B < destroy A                           |
//!
//! State records dependencies between blocks, so each rule links all instances of one block with all
//! of another, except across instances of one module call. Barrier nodes make that N + M edges.

use orogen_addr::{ConfigResource, InstanceAddr, ModuleInstance, ProviderConfigAddr};
use rustc_hash::FxHashMap;

use crate::dag::{Dag, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Apply,
    Destroy,
    /// Destroys an object that is create_before_destroy.
    DestroyLate,
}

/// One operation on one object.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation<'o> {
    pub node: NodeId,
    pub kind: Kind,
    pub addr: &'o InstanceAddr,
    pub provider: &'o ProviderConfigAddr,
    pub dependencies: &'o [ConfigResource],
}

/// An edge, first to then, that may be dropped if it closes a cycle.
pub(crate) type Preference = (NodeId, NodeId);

/// Adds the table's edges. Gives those between different providers: a provider's configuration can
/// depend on the very object that is to outlive what it serves.
pub(crate) fn add_edges(dag: &mut Dag, operations: &[Operation<'_>]) -> Vec<Preference> {
    let mut preferences = Vec::new();
    if operations.iter().all(|operation| operation.kind == Kind::Apply) {
        return preferences;
    }
    order_replacements(dag, operations);
    let mut groups = Groups::new(operations);
    for operation in operations {
        use Kind::*;
        let (comes_before, comes_after): (&[Kind], &[Kind]) = match operation.kind {
            Apply => (&[DestroyLate], &[Destroy]),
            Destroy => (&[Destroy, DestroyLate, Apply], &[]),
            DestroyLate => (&[Destroy, DestroyLate], &[Apply]),
        };
        let own = operation.addr.config();
        for dependency in operation.dependencies.iter().filter(|&dependency| *dependency != own) {
            let module = (dependency.module == own.module).then(|| operation.addr.module.clone());
            let Some(kinds) = groups.0.get_mut(&(dependency.clone(), module)) else {
                continue;
            };
            for (kind, group) in kinds {
                let edge = if comes_before.contains(kind) {
                    (operation.node, group.gate(dag))
                } else if comes_after.contains(kind) {
                    (group.end(dag), operation.node)
                } else {
                    continue;
                };
                dag.order(edge.0, edge.1);
                if operation.kind != Apply && group.provider != operation.provider {
                    preferences.push(edge);
                }
            }
        }
    }
    preferences
}

fn order_replacements(dag: &mut Dag, operations: &[Operation<'_>]) {
    let applies = operations.iter().filter(|operation| operation.kind == Kind::Apply);
    let applies: FxHashMap<_, _> =
        applies.map(|operation| (operation.addr, operation.node)).collect();
    for destroy in operations {
        match (destroy.kind, applies.get(destroy.addr)) {
            (Kind::Destroy, Some(&apply)) => dag.order(destroy.node, apply),
            (Kind::DestroyLate, Some(&apply)) => dag.order(apply, destroy.node),
            _ => {}
        }
    }
}

/// Drops as few of the preferences as it takes to break the cycles that they are on.
pub(crate) fn yield_to_cycles(dag: &mut Dag, mut preferences: Vec<Preference>) {
    if preferences.is_empty() {
        return;
    }
    let component = dag.components();
    preferences.retain(|&(first, then)| component[first] == component[then]);
    preferences.iter().for_each(|&(first, then)| dag.unorder(first, then));
    for (first, then) in preferences {
        if !dag.reach([first], |_, input| component[input] == component[first])[then] {
            dag.order(first, then);
        }
    }
}

/// The operations on each block: in one module instance, and in all of them.
struct Groups<'o>(FxHashMap<(ConfigResource, Option<ModuleInstance>), FxHashMap<Kind, Group<'o>>>);

struct Group<'o> {
    members: Vec<NodeId>,
    provider: &'o ProviderConfigAddr,
    gate: Option<NodeId>,
    end: Option<NodeId>,
}

impl<'o> Groups<'o> {
    fn new(operations: &[Operation<'o>]) -> Self {
        let mut groups = Self(FxHashMap::default());
        for &Operation { node, kind, addr, provider, .. } in operations {
            for module in [None, Some(addr.module.clone())] {
                let kinds = groups.0.entry((addr.config(), module)).or_default();
                let empty = Group { members: Vec::new(), provider, gate: None, end: None };
                kinds.entry(kind).or_insert(empty).members.push(node);
            }
        }
        groups
    }
}

impl Group<'_> {
    /// A node that every member waits for.
    fn gate(&mut self, dag: &mut Dag) -> NodeId {
        *self.gate.get_or_insert_with(|| {
            let gate = dag.add_node();
            self.members.iter().for_each(|&member| dag.order(gate, member));
            gate
        })
    }

    /// A node that waits for every member.
    fn end(&mut self, dag: &mut Dag) -> NodeId {
        *self.end.get_or_insert_with(|| {
            let end = dag.add_node();
            self.members.iter().for_each(|&member| dag.order(member, end));
            end
        })
    }
}

#[cfg(test)]
mod tests {
    use orogen_addr::{ModulePath, ProviderAddr};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn provider() -> ProviderConfigAddr {
        ProviderConfigAddr {
            module: ModulePath::root(),
            provider: ProviderAddr::built_in(),
            alias: None,
        }
    }

    /// The table, applied to one pair: whether `first` must come before `then`.
    fn precedes(first: &Operation<'_>, then: &Operation<'_>) -> bool {
        let depends = |b: &Operation<'_>, a: &Operation<'_>| {
            let are_siblings =
                a.addr.module.path() == b.addr.module.path() && a.addr.module != b.addr.module;
            a.addr.config() != b.addr.config()
                && b.dependencies.contains(&a.addr.config())
                && !are_siblings
        };
        let are_related = first.addr == then.addr || depends(first, then) || depends(then, first);
        match (first.kind, then.kind) {
            (Kind::Destroy, Kind::Apply) | (Kind::Apply, Kind::DestroyLate) => are_related,
            (Kind::Apply, _) | (_, Kind::Apply) => false,
            _ => depends(first, then),
        }
    }

    fn any_address() -> impl Strategy<Value = InstanceAddr> {
        let modules = prop::sample::select(vec!["", "module.m[0].", "module.m[1].", "module.n."]);
        (modules, 0..3, 0..2)
            .prop_map(|(module, name, key)| format!("{module}t.r{name}[{key}]").parse().unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn barriers_give_the_order_of_all_pairs(
            objects in prop::collection::btree_map(
                (any_address(), 0..3usize),
                prop::collection::vec(any_address().prop_map(|addr| addr.config()), 0..4),
                1..14,
            )
        ) {
            let provider = provider();
            let operations: Vec<_> = (objects.iter().enumerate())
                .map(|(node, ((addr, kind), dependencies))| {
                    let kind = [Kind::Apply, Kind::Destroy, Kind::DestroyLate][*kind];
                    Operation { node, kind, addr, provider: &provider, dependencies }
                })
                .collect();
            let mut dag = Dag::with_nodes(operations.len());
            prop_assert!(add_edges(&mut dag, &operations).is_empty());
            for then in &operations {
                let inputs = dag.inputs(then.node).iter().copied();
                let waits_for = dag.reach(inputs, |node, _| node >= operations.len());
                for first in &operations {
                    prop_assert_eq!(waits_for[first.node], precedes(first, then), "{:?} {:?}", first, then);
                }
            }
        }
    }

    #[test]
    fn only_preferences_on_a_cycle_are_dropped() {
        let mut dag = Dag::with_nodes(4);
        [(0, 1), (1, 2), (2, 0), (2, 3)]
            .into_iter()
            .for_each(|(first, then)| dag.order(first, then));
        yield_to_cycles(&mut dag, vec![(1, 2), (2, 0), (2, 3)]);
        assert_eq!((dag.inputs(0), dag.inputs(2), dag.inputs(3)), (&[][..], &[1][..], &[2][..]));
    }
}

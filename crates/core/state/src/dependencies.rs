//! Keeps the recorded dependencies true when objects move, so that users are still destroyed first.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use orogen_addr::{ConfigResource, InstanceAddr};

use crate::State;

impl State {
    /// Makes each object that depends on the block where a move starts depend on the one where it ends.
    pub fn add_moved_dependencies<'m>(
        &mut self,
        moves: impl Iterator<Item = (&'m InstanceAddr, &'m InstanceAddr)>,
    ) {
        let mut successors = HashMap::<_, BTreeSet<_>>::new();
        for (from, to) in moves.map(|(from, to)| (from.config(), to.config())) {
            if from != to {
                successors.entry(from).or_default().insert(to);
            }
        }
        if successors.is_empty() {
            return;
        }
        self.edit_dependencies(|dependencies| {
            let added = dependencies.iter().filter_map(|block| successors.get(block)).flatten();
            let mut added = added.peekable();
            added.peek()?;
            Some(dependencies.iter().chain(added).cloned().collect())
        });
    }

    /// Drops the dependencies on the blocks of `sources` that have no object left. Another object may
    /// be moved there next.
    pub(crate) fn drop_dependencies_on_vacated(&mut self, sources: &[InstanceAddr]) {
        let mut vacated: HashSet<_> = sources.iter().map(InstanceAddr::config).collect();
        self.resources.keys().for_each(|addr| _ = vacated.remove(&addr.config()));
        self.edit_dependencies(|dependencies| {
            let kept = dependencies.iter().filter(|block| !vacated.contains(block));
            Some(Vec::from_iter(kept.cloned())).filter(|kept| kept.len() < dependencies.len())
        });
    }

    /// `edit` gives the new list, if it changes. It is asked once for a list that many objects share.
    fn edit_dependencies(
        &mut self,
        edit: impl Fn(&[ConfigResource]) -> Option<Vec<ConfigResource>>,
    ) {
        // Each old list is held on to, so that no other list can come to have its place in memory.
        let mut edited = HashMap::new();
        let resources = self.resources.values_mut();
        for instance in resources.flat_map(|resource| resource.instances.values_mut()) {
            for object in instance.current.iter_mut().chain(instance.deposed.values_mut()) {
                let old = &object.dependencies;
                let (_, new) = edited
                    .entry(Arc::as_ptr(old))
                    .or_insert_with(|| (old.clone(), edit(old).map(in_stored_order)));
                if let Some(new) = new {
                    Arc::make_mut(object).dependencies = new.clone();
                }
            }
        }
    }
}

/// Returns a list of dependencies as state keeps it: sorted as text, with no repeats.
pub fn in_stored_order(mut dependencies: Vec<ConfigResource>) -> Arc<[ConfigResource]> {
    dependencies.sort_by_cached_key(ConfigResource::to_string);
    dependencies.dedup();
    dependencies.into()
}

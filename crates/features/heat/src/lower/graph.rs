//! Which blocks wait for which.

use std::collections::{HashMap, HashSet};

use super::Lowered;
use crate::data::Text;

/// A set of blocks, by their names.
pub(crate) type Blocks<'a> = HashSet<&'a Text>;

/// These blocks, and all that `next` leads to from them.
pub(super) fn reach<'a, I: IntoIterator<Item = &'a Text>>(
    start: impl IntoIterator<Item = &'a Text>,
    next: impl Fn(&Text) -> I,
) -> Blocks<'a> {
    let (mut pending, mut seen) = (Vec::from_iter(start), Blocks::new());
    while let Some(name) = pending.pop() {
        if seen.insert(name) {
            pending.extend(next(name));
        }
    }
    seen
}

impl Lowered {
    /// These blocks, and all that they wait for.
    pub(crate) fn upstream<'a>(&'a self, start: impl IntoIterator<Item = &'a Text>) -> Blocks<'a> {
        reach(start, |name| self.blocks.get(name).into_iter().flat_map(|it| &it.needs))
    }

    /// These blocks, and all that wait for them.
    pub(crate) fn downstream<'a>(
        &'a self,
        start: impl IntoIterator<Item = &'a Text>,
    ) -> Blocks<'a> {
        let mut users: HashMap<&Text, Vec<&Text>> = HashMap::new();
        for (name, block) in &self.blocks {
            block.needs.iter().for_each(|need| users.entry(need).or_default().push(name));
        }
        reach(start, |name| users.get(name).cloned().unwrap_or_default())
    }

    /// The blocks to apply when `wanted` must be, and `held` must not be yet.
    ///
    /// A signal may come from a server that its wait does not name, so all else that can be made is made too. For
    /// the same reason, a wait that `wanted` does not need is left for later.
    pub(crate) fn around<'a>(
        &'a self,
        wanted: impl IntoIterator<Item = &'a Text>,
        held: impl IntoIterator<Item = &'a Text>,
    ) -> Blocks<'a> {
        let mut chosen = self.upstream(wanted);
        let waits = self.blocks.iter().filter(|(name, it)| it.kind.waits && !chosen.contains(name));
        let blocked = self.downstream(held.into_iter().chain(waits.map(|(name, _)| name)));
        chosen.extend(self.blocks.keys().filter(|name| !blocked.contains(name)));
        chosen
    }
}

//! Finds the objects that a plan destroys and creates again under another address, and the fewest `moved` blocks
//! that keep them.
//!
//! This crate reads plans and their configuration. It must not know of providers, or how to make a plan: a caller
//! that can make one passes it back to a [`Search`].
//!
//! An *old* object is one that the plan destroys, and a *new* one is one that it creates. `values` pairs them by
//! what they hold. `modules` lets those pairs speak for whole modules, and drops those that their neighbours speak
//! against. `trial` judges the pairs by a plan in which they have moved, and `blocks` writes them down.

mod blocks;
mod doubt;
mod modules;
mod objects;
mod trial;
mod values;

use std::collections::BTreeMap;

use orogen_addr::ModuleInstance;
use orogen_config::Config;
use orogen_state::State;
use orogen_state::plan::Plan;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::blocks::Move;
pub use self::doubt::Doubt;
use self::objects::{Id, Objects};
use self::trial::Verdict;

/// Returns the moves that one plan suggests. They are not proven.
pub fn likely_moves(plan: &Plan, config: &Config) -> Vec<Move> {
    let mut search = Search::with(plan, config, false);
    search.extend();
    search.moves()
}

/// A search in rounds. The caller [extends](Self::extend) it, makes a plan with its [moves](Self::moves), and has
/// it [learn](Self::learn) from that. Each round makes known the ids that further new objects refer to.
pub struct Search<'c> {
    config: &'c Config,
    /// Whether a plan will judge each pair, so that one may be tried whose values do not look alike.
    has_trials: bool,
    objects: Objects,
    /// The pairs that were found by their values, from old to new.
    pairs: Pairs,
    /// The module instances that move whole, and the further pairs that this makes.
    modules: BTreeMap<ModuleInstance, ModuleInstance>,
    carried: Pairs,
    verdicts: FxHashMap<(Id, Id), Verdict>,
    /// The pairs that are not to be tried again.
    refused: FxHashSet<(Id, Id)>,
    /// Why an old object was not paired, where a person might know better.
    doubts: BTreeMap<Id, doubt::Cause>,
}

impl<'c> Search<'c> {
    /// Starts from a plan, and the state that it was made from.
    pub fn new(plan: &Plan, config: &'c Config, stored: &State) -> Self {
        let mut search = Self::with(plan, config, true);
        search.objects.note_stored(stored);
        search
    }

    fn with(plan: &Plan, config: &'c Config, has_trials: bool) -> Self {
        let (mut objects, pairs, modules, carried, verdicts, refused, doubts): (
            Objects,
            _,
            _,
            _,
            _,
            _,
            _,
        ) = Default::default();
        objects.add(plan, config);
        objects.note_staying(plan);
        Self { config, has_trials, objects, pairs, modules, carried, verdicts, refused, doubts }
    }

    /// Pairs as many more objects as can be told apart by what is known now.
    pub fn extend(&mut self) {
        self.pair_by_values(false);
        self.arrange();
        if self.has_trials {
            self.pair_by_values(true);
            self.arrange();
        }
    }

    fn is_old_free(&self, old: Id) -> bool {
        !self.pairs.to.contains_key(&old) && !self.carried.to.contains_key(&old)
    }

    fn is_new_free(&self, new: Id) -> bool {
        !self.pairs.taken.contains(&new) && !self.carried.taken.contains(&new)
    }
}

/// Old objects, each with the new one that it becomes.
#[derive(Default)]
struct Pairs {
    to: BTreeMap<Id, Id>,
    taken: FxHashSet<Id>,
}

impl Pairs {
    fn insert(&mut self, old: Id, new: Id) {
        self.to.insert(old, new);
        self.taken.insert(new);
    }

    fn remove(&mut self, old: Id) {
        self.to.remove(&old).inspect(|new| _ = self.taken.remove(new));
    }

    fn to_vec(&self) -> Vec<(Id, Id)> {
        self.to.iter().map(|(&old, &new)| (old, new)).collect()
    }
}

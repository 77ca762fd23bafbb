//! Owns the fingerprints of a configuration's inputs: its root variables, and each expression that objects
//! are made from. An apply stores them in the state, and a later plan is compared with them to tell what has
//! been edited.
//!
//! This crate must not know how a plan is made or shown, and evaluates no expression. What may be a secret
//! that the state does not hold gets no fingerprint.

mod edits;
mod hash;
mod places;
mod reach;
mod variable;

use std::collections::BTreeMap;

use orogen_config::{Config, Module};
use orogen_provider::Schemas;
use orogen_state::plan::Plan;
use orogen_state::{Fingerprints, State};

pub use edits::{Edit, Edits, ModuleHistory};
pub use places::{Owner, is_copied_setting};
pub use variable::StoredVariable;

use self::hash::{Key, MARK};
use self::places::Places;
use self::reach::Secrecy;

/// A module with more places than this gets one fingerprint for all of them, to keep the state small.
const MAX_PLACES: usize = 20_000;

/// Takes the fingerprints of what `plan` was made from. `state` is what applying it has left.
pub fn fingerprints(
    config: &Config,
    plan: &Plan,
    schemas: &Schemas,
    state: &State,
) -> Fingerprints {
    let modules = distinct_modules(config);
    let secrecy = Secrecy::of(config, modules.values().map(|(it, _)| *it), schemas);
    let mut entries = Vec::new();
    for (module, is_installed) in modules.into_values() {
        let (key, places) = (Key::of_module(module), Places::of(module));
        if is_installed || places.all.len() > MAX_PLACES {
            entries.push((key.whole(), places.print()));
            continue;
        }
        entries.push((key, MARK));
        let mut is_withheld = vec![false; places.all.len()];
        for (at, place) in places.all.iter().enumerate() {
            is_withheld[at] = place.parent.is_some_and(|parent| is_withheld[parent]);
            if is_withheld[at] {
                continue;
            }
            is_withheld[at] = secrecy.withholds(module, place);
            entries.push(if is_withheld[at] {
                (place.key.withheld(), MARK)
            } else {
                (place.key, place.print)
            });
        }
    }
    for (name, given) in &plan.variables {
        let Some(variable) = config.module.variables.get(name) else { continue };
        if let Ok(value) = variable.finalize(Some(given.clone()), None)
            && secrecy.allows(variable, &value, state)
        {
            variable::record(name, &value, &mut entries);
        }
    }
    entries.into_iter().map(|(key, print)| (key.0, print)).collect()
}

/// Each module by its folder, and whether it is installed from elsewhere. No one edits such a module: it
/// changes as a whole, with its version.
fn distinct_modules(root: &Config) -> BTreeMap<&str, (&Module, bool)> {
    let (mut modules, mut pending) = (BTreeMap::new(), vec![(root, false)]);
    while let Some((config, is_installed)) = pending.pop() {
        modules.insert(config.module.dir.as_str(), (&*config.module, is_installed));
        pending.extend(config.children.values().map(|child| {
            let is_local = child.source.starts_with("./") || child.source.starts_with("../");
            (child, is_installed || !is_local)
        }));
    }
    modules
}

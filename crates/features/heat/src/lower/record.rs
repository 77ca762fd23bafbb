//! Writes what lowering found into a stack's record.

use std::collections::BTreeMap;

use super::Lowered;
use crate::record::{Entry, Record, Status, now};

impl Record {
    /// Takes on a new definition. Resources that it drops stay listed until they are gone.
    pub fn define(&mut self, lowered: &Lowered) {
        self.description.clone_from(&lowered.description);
        self.definition = lowered.definition.clone();
        self.parameters.clone_from(&lowered.parameters);
        // A partial lowering has not come to every group.
        if !lowered.is_partial() {
            (self.removed, self.groups) = Default::default();
        }
        self.removed.extend(lowered.removed.clone());
        self.groups.extend(lowered.groups.clone());
        let mut earlier: BTreeMap<_, _> =
            self.resources.drain(..).map(|it| (it.address.clone(), it)).collect();
        let initial = Status { name: "INIT_COMPLETE".into(), reason: String::new() };
        let entries = lowered.entries().map(|entry| match earlier.remove(&entry.address) {
            Some(old) => Entry {
                type_name: entry.type_name,
                stack_name: entry.stack_name,
                needs: entry.needs,
                nested: entry.nested,
                id_source: entry.id_source,
                // The old id stays until the run has ended.
                has_secret_id: old.has_secret_id.max(entry.has_secret_id),
                ..old
            },
            None => Entry { status: initial.clone(), updated: now(), ..entry },
        });
        self.resources = entries.collect();
        self.resources.extend(earlier.into_values());
    }
}

//! The fields of a stored state that orogen does not know.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// The fields of a stored state that orogen does not know, by name and as JSON. They are kept to be
/// written again.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Extra(Option<Arc<BTreeMap<String, String>>>);

impl Extra {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter().flat_map(|fields| fields.iter())
    }

    pub(crate) fn set(&mut self, name: String, json: String) {
        Arc::make_mut(self.0.get_or_insert_default()).insert(name, json);
    }
}

impl fmt::Debug for Extra {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.iter().map(|(name, _)| name);
        f.debug_list().entries(names).finish()
    }
}

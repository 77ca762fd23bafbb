//! Finds destroys and creations that look like one object under a new address.

pub(crate) use orogen_renames::Move as Rename;

use crate::index::Index;

/// Finds the likely renames, each as wide as is right: a module, a resource, or one instance.
pub(crate) fn renames(index: &Index<'_>) -> Vec<Rename> {
    orogen_renames::likely_moves(index.plan, index.config)
}

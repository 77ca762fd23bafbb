//! The memory that plugins may spend on collecting their garbage less often.
//!
//! Plugins are Go programs. One that gets a share of the budget collects seldom until its heap nears that share.
//! One that gets none runs with Go's defaults, as it would under Terraform or OpenTofu.

use std::path::Path;
use std::sync::Arc;

use orogen_addr::ProviderAddr;
use parking_lot::Mutex;

use crate::client::is_renewable;

/// With a smaller limit, a large provider would collect garbage all the time.
const SMALLEST_SHARE: u64 = 768 << 20;
/// A larger program spends most of its start on building schemas, and has a heap that is small beside itself.
const LARGE_PROGRAM: u64 = 100 << 20;

/// The bytes that are left of half the machine's memory. Clones share them.
#[derive(Clone)]
pub struct HeapBudget(Arc<Mutex<u64>>);

/// One process's part of the budget. Dropping it gives that back.
pub(crate) struct HeapShare {
    budget: HeapBudget,
    bytes: u64,
}

impl Default for HeapBudget {
    fn default() -> Self {
        Self::new(orogen_platform::memory::total().map_or(2 << 30, |bytes| bytes / 2))
    }
}

impl HeapBudget {
    fn new(bytes: u64) -> Self {
        Self(Arc::new(Mutex::new(bytes)))
    }

    /// Takes a quarter of what is left, since more processes may follow.
    pub(crate) fn take(&self) -> Option<HeapShare> {
        let mut left = self.0.lock();
        let bytes = SMALLEST_SHARE.max(*left / 4);
        *left = left.checked_sub(bytes)?;
        Some(HeapShare { budget: self.clone(), bytes })
    }
}

impl HeapShare {
    /// The settings of Go's garbage collector for this program.
    pub fn variables(&self, provider: &ProviderAddr, executable: &Path) -> [(String, String); 2] {
        let is_large = executable.metadata().is_ok_and(|file| file.len() > LARGE_PROGRAM);
        let growth = if is_large || is_renewable(provider) { "400" } else { "150" };
        [("GOGC".into(), growth.into()), ("GOMEMLIMIT".into(), self.bytes.to_string())]
    }
}

impl Drop for HeapShare {
    fn drop(&mut self) {
        *self.budget.0.lock() += self.bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_stay_within_the_budget_and_come_back() {
        let budget = HeapBudget::new(4 << 30);
        let shares = Vec::from_iter(std::iter::from_fn(|| budget.take()));
        let sizes = Vec::from_iter(shares.iter().map(|share| share.bytes >> 20));
        assert_eq!(sizes, [1024, 768, 768, 768, 768]);
        drop(shares);
        assert_eq!(budget.take().map(|share| share.bytes), Some(1 << 30));
    }
}

//! Replaces a plugin's process before it grows large.
//!
//! HashiCorp's plugin libraries keep about 14 KiB for each call until the process ends, which is gigabytes for a
//! large state. A new process is as good as the old one only if the provider holds nothing between calls: no token,
//! no lock and no tunnel. The protocol does not say that, so only providers that are known for it are renewed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use orogen_addr::ProviderAddr;

const CALLS_PER_PROCESS: usize = 1000;

/// Whether the provider holds nothing between calls, and answers each at once.
pub(crate) fn is_renewable(provider: &ProviderAddr) -> bool {
    let is_public = provider.twin().is_some() && provider.namespace == "hashicorp";
    is_public && matches!(provider.name.as_str(), "local" | "null" | "random")
}

/// Counts the calls of one configured provider.
#[derive(Default)]
pub(super) struct Renewal {
    configure_request: OnceLock<Bytes>,
    calls: AtomicUsize,
}

impl Renewal {
    /// Starts counting. Each new process is to be configured with `request`.
    pub fn begin(&self, request: Bytes) {
        self.configure_request.get_or_init(|| request);
    }

    /// Counts a call. If a new process is due, gives the request that configures it.
    pub fn count_call(&self) -> Option<Bytes> {
        let request = self.configure_request.get()?;
        let calls = self.calls.fetch_add(1, Ordering::Relaxed) + 1;
        calls.is_multiple_of(CALLS_PER_PROCESS).then(|| request.clone())
    }
}

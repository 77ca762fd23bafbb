//! Requests to validate that a provider has accepted, so that it is not asked the same again.

use orogen_provider::Problem;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use sha2::{Digest as _, Sha256};

/// The hash that stands for a request, which may be large or secret.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Digest([u8; 32]);

impl Digest {
    /// The digest of `request` to `method`, when it follows the request that `self` stands for.
    pub fn then(self, method: &str, request: &[u8]) -> Self {
        let hash = Sha256::new().chain_update(self.0).chain_update(method).chain_update([0]);
        Self(hash.chain_update(request).finalize().into())
    }
}

/// The requests to validate that had no errors, each with its warnings.
#[derive(Default)]
pub(crate) struct ValidationCache(Mutex<FxHashMap<Digest, Vec<Problem>>>);

impl ValidationCache {
    pub async fn or_ask(
        &self,
        request: Digest,
        ask: impl Future<Output = Vec<Problem>>,
    ) -> Vec<Problem> {
        if let Some(warnings) = self.0.lock().get(&request) {
            return warnings.clone();
        }
        let problems = ask.await;
        if !problems.iter().any(Problem::is_error) {
            self.0.lock().insert(request, problems.clone());
        }
        problems
    }
}

//! The limits on how many instances are worked on at once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_lock::Semaphore;
use orogen_addr::ProviderAddr;

/// How many instances are worked on at once, in all and for single providers and resource types.
#[derive(Clone)]
pub struct Parallelism {
    pub(crate) width: usize,
    /// Whether reads may go beyond the width.
    pub(crate) lets_reads_hurry: bool,
    shared: Option<Arc<Semaphore>>,
    limits: BTreeMap<String, usize>,
    /// The permits of each of those limits. Clones share them, so that a limit holds for all roots together.
    pools: Arc<Mutex<Pools>>,
}

type Pools = BTreeMap<(String, usize), Arc<Semaphore>>;

impl Parallelism {
    /// A width that each engine has to itself, and that reads may pass while the cloud keeps up.
    pub fn paced(width: usize) -> Self {
        let (shared, limits, pools) = Default::default();
        Self { width: width.max(1), lets_reads_hurry: true, shared, limits, pools }
    }

    /// Sets a hard limit on everything, which each engine has to itself.
    #[must_use]
    pub fn each(self, width: usize) -> Self {
        Self { width: width.max(1), lets_reads_hurry: false, shared: None, ..self }
    }

    /// Sets one hard limit for all the engines that are given a clone of this.
    #[must_use]
    pub fn together(self, width: usize) -> Self {
        let own = self.each(width);
        Self { shared: Some(own.permits()), ..own }
    }

    /// Sets a hard limit for a resource type, or for a provider by its name or its source address.
    #[must_use]
    pub fn with_limit(mut self, name: &str, width: usize) -> Self {
        self.limits.insert(name.to_owned(), width.max(1));
        self
    }

    /// Adds limits for the names that have none yet.
    #[must_use]
    pub fn or_limits(self, defaults: &BTreeMap<String, usize>) -> Self {
        defaults.iter().fold(self, |it, (name, &width)| match it.limits.contains_key(name) {
            true => it,
            false => it.with_limit(name, width),
        })
    }

    /// How many instances are changed at once.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Makes room for `more` instances, for a provider that keeps its own work to the present width.
    #[must_use]
    pub fn widened(self, more: usize) -> Self {
        Self { width: self.width.saturating_add(more), ..self }
    }

    /// Whether the limit on everything holds for several engines together.
    pub fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    /// The providers and resource types that have limits of their own.
    pub fn limited_names(&self) -> impl Iterator<Item = &str> {
        self.limits.keys().map(String::as_str)
    }

    /// Whether `name` is a way to name this provider.
    pub fn names_provider(name: &str, provider: &ProviderAddr) -> bool {
        format!("/{provider}").ends_with(&format!("/{name}"))
    }

    pub(crate) fn permits(&self) -> Arc<Semaphore> {
        self.shared.clone().unwrap_or_else(|| Arc::new(Semaphore::new(self.width)))
    }

    /// The permits that an object needs besides. All take them in this order, so that none blocks another for ever.
    pub(crate) fn limits_of(
        &self,
        provider: &ProviderAddr,
        type_name: &str,
    ) -> Vec<Arc<Semaphore>> {
        let of_provider =
            self.limits.iter().filter(|(name, _)| Self::names_provider(name, provider));
        let of_type = self.limits.get_key_value(type_name);
        let limits = of_type.into_iter().chain(of_provider.filter(|(name, _)| *name != type_name));
        let permits = |(name, &width): (&String, &usize)| {
            let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
            let pool = pools.entry((name.clone(), width));
            pool.or_insert_with(|| Arc::new(Semaphore::new(width))).clone()
        };
        limits.map(permits).collect()
    }
}

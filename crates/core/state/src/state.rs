//! Everything that is known to exist.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;
use std::sync::Arc;

use orogen_addr::{InstanceAddr, InstanceKey, Name, ProviderConfigAddr, ResourceAddr};
use orogen_value::Value;

use crate::{CheckResult, DeposedKey, Extra, Fingerprints, Object};

/// The objects under management, the root module's outputs, and the last results of the checks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub resources: BTreeMap<ResourceAddr, ResourceState>,
    pub outputs: BTreeMap<Name, OutputState>,
    pub checks: Vec<CheckResult>,
    /// What the objects were last made from. It is no part of the [content](Self::same_content), and is never a
    /// reason to store a state.
    pub fingerprints: Option<Fingerprints>,
}

/// The instances of one resource, and the provider configuration that manages them.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourceState {
    pub provider: ProviderConfigAddr,
    pub instances: BTreeMap<InstanceKey, InstanceState>,
    pub extra: Extra,
}

/// The objects of one resource instance: the current one, and any that are deposed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstanceState {
    pub current: Option<Arc<Object>>,
    /// Objects that a replacement has pushed aside and that are not yet destroyed.
    pub deposed: BTreeMap<DeposedKey, Arc<Object>>,
}

/// The stored value of one output of the root module.
#[derive(Clone, PartialEq)]
pub struct OutputState {
    /// The value, which is wholly known and has marks only on its concealed parts.
    pub value: Value,
    pub sensitive: bool,
    pub deprecated: Option<String>,
    pub extra: Extra,
}

impl State {
    /// Whether there is no object and no output.
    pub fn is_empty(&self) -> bool {
        self.outputs.is_empty() && self.instances().next().is_none()
    }

    /// Finds an instance by its address.
    pub fn instance(&self, addr: &InstanceAddr) -> Option<&InstanceState> {
        self.resources.get(&addr.resource_addr())?.instances.get(&addr.key)
    }

    /// Returns the current object of an instance, or one that is deposed.
    pub fn object(
        &self,
        addr: &InstanceAddr,
        deposed: Option<&DeposedKey>,
    ) -> Option<&Arc<Object>> {
        self.instance(addr)?.object(deposed)
    }

    /// The provider of each resource, with repeats.
    pub fn providers(&self) -> impl Iterator<Item = &orogen_addr::ProviderAddr> {
        self.resources.values().map(|resource| &resource.provider.provider)
    }

    /// Iterates over every instance, in the order of their addresses.
    pub fn instances(
        &self,
    ) -> impl Iterator<Item = (InstanceAddr, &ResourceState, &InstanceState)> {
        self.resources.iter().flat_map(|(addr, resource)| {
            let instances = resource.instances.iter();
            instances.map(move |(key, instance)| (addr.instance(key.clone()), resource, instance))
        })
    }

    /// Stores one object, or with `None` removes it. Instances and resources left empty vanish.
    pub fn set_object(
        &mut self,
        addr: &InstanceAddr,
        deposed: Option<&DeposedKey>,
        object: Option<Arc<Object>>,
        provider: &ProviderConfigAddr,
    ) {
        let mut instance = self.instance(addr).cloned().unwrap_or_default();
        instance.set_object(deposed, object);
        self.set_instance(addr, instance, provider);
    }

    /// Replaces a whole instance, and makes `provider` its resource's. An empty one is removed.
    pub fn set_instance(
        &mut self,
        addr: &InstanceAddr,
        instance: InstanceState,
        provider: &ProviderConfigAddr,
    ) {
        if instance.is_empty() {
            self.remove_instance(addr);
            return;
        }
        let resource = self
            .resources
            .entry(addr.resource_addr())
            .or_insert_with(|| ResourceState::new(provider.clone()));
        if resource.provider != *provider {
            resource.provider = provider.clone();
        }
        resource.instances.insert(addr.key.clone(), instance);
    }

    /// Stores a root output, or with `None` removes it.
    pub fn set_output(&mut self, name: &Name, output: Option<OutputState>) {
        match output {
            Some(output) => self.outputs.insert(name.clone(), output),
            None => self.outputs.remove(name),
        };
    }

    /// Takes an instance out, and its resource too if it was the last.
    pub fn remove_instance(&mut self, addr: &InstanceAddr) -> Option<InstanceState> {
        let Entry::Occupied(mut resource) = self.resources.entry(addr.resource_addr()) else {
            return None;
        };
        let instance = resource.get_mut().instances.remove(&addr.key);
        if resource.get().instances.is_empty() {
            resource.remove();
        }
        instance
    }
}

impl ResourceState {
    /// Makes a resource with no instances.
    pub fn new(provider: ProviderConfigAddr) -> Self {
        Self { provider, instances: BTreeMap::new(), extra: Extra::default() }
    }
}

impl InstanceState {
    /// Whether the instance has no object, current or deposed.
    pub fn is_empty(&self) -> bool {
        self.current.is_none() && self.deposed.is_empty()
    }

    /// Returns the deposed object with this key, or the current object if no key is given.
    pub fn object(&self, deposed: Option<&DeposedKey>) -> Option<&Arc<Object>> {
        match deposed {
            None => self.current.as_ref(),
            Some(key) => self.deposed.get(key),
        }
    }

    /// Iterates over the current object, then the deposed ones.
    pub fn objects(&self) -> impl Iterator<Item = (Option<&DeposedKey>, &Arc<Object>)> {
        let current = self.current.iter().map(|object| (None, object));
        current.chain(self.deposed.iter().map(|(key, object)| (Some(key), object)))
    }

    /// Stores one object, or with `None` removes it.
    pub fn set_object(&mut self, deposed: Option<&DeposedKey>, object: Option<Arc<Object>>) {
        match (deposed, object) {
            (None, object) => self.current = object,
            (Some(key), Some(object)) => drop(self.deposed.insert(key.clone(), object)),
            (Some(key), None) => drop(self.deposed.remove(key)),
        }
    }
}

impl OutputState {
    /// Makes an output that is not deprecated.
    pub fn new(value: Value, sensitive: bool) -> Self {
        Self { value, sensitive, deprecated: None, extra: Extra::default() }
    }
}

impl fmt::Debug for OutputState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut output = f.debug_struct("OutputState");
        if !self.sensitive {
            output.field("value", &self.value);
        }
        output.finish_non_exhaustive()
    }
}

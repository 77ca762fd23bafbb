//! Selecting and moving parts of a state by address, as `state list`, `state rm` and `state mv` do.

use std::collections::BTreeSet;

use orogen_addr::{InstanceAddr, InstanceKey, ModuleInstance, Resource, ResourceAddr, Target};

use crate::{ResourceState, State};

/// One module instance, resource or instance that was moved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub from: Target,
    pub to: Target,
}

/// Why a move within or between states was refused. Each displays as a clause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MoveError {
    #[error("the state has nothing at the first address")]
    NoSource,
    #[error("the state already has {0}")]
    Occupied(Target),
    #[error("{0} can be moved only to the address of another")]
    OtherKind(&'static str),
    #[error("the two addresses have different resource types")]
    OtherType,
    #[error("one address is a managed resource and the other is not")]
    OtherMode,
}

impl State {
    /// Returns the instances that `target` selects, in order.
    pub fn select(&self, target: &Target) -> Vec<InstanceAddr> {
        match target {
            Target::Instance(addr) => self.instance(addr).iter().map(|_| addr.clone()).collect(),
            Target::Resource(addr) => (self.resources.get(addr).iter())
                .flat_map(|resource| resource.instances.keys())
                .map(|key| addr.instance(key.clone()))
                .collect(),
            Target::Module(_) => (self.instances().map(|(addr, ..)| addr))
                .filter(|addr| target.contains(addr))
                .collect(),
        }
    }

    /// Moves what is at `from` to `to`, in this state or into `other`. After an error nothing has changed.
    pub fn move_to(
        &mut self,
        from: &Target,
        to: &Target,
        other: Option<&mut State>,
    ) -> Result<Vec<Move>, MoveError> {
        let destination = other.as_deref().unwrap_or(self);
        let sources = self.select(from);
        let (moves, resources) = match (self.narrow(from), to) {
            (Target::Module(from), Target::Module(to)) => self.modules(&from, to, destination)?,
            (Target::Resource(from), Target::Resource(to)) => {
                self.whole_resource(from, to.clone(), destination)?
            }
            (Target::Instance(from), Target::Instance(to)) => {
                self.one_instance(from, to.clone(), destination)?
            }
            (Target::Instance(from), Target::Resource(to)) => {
                self.one_instance(from, to.instance(InstanceKey::None), destination)?
            }
            (from, _) if self.select(&from).is_empty() => return Err(MoveError::NoSource),
            (Target::Module(_), _) => return Err(MoveError::OtherKind("a module")),
            (Target::Resource(_), _) => return Err(MoveError::OtherKind("a whole resource")),
            (Target::Instance(_), _) => return Err(MoveError::OtherKind("a resource instance")),
        };
        match self.narrow(from) {
            Target::Module(module) => self.resources.retain(|addr, _| !is_inside(addr, &module)),
            Target::Resource(addr) => drop(self.resources.remove(&addr)),
            Target::Instance(addr) => drop(self.remove_instance(&addr)),
        }
        let destination = other.unwrap_or(self);
        let arrivals = resources.iter().flat_map(|(addr, resource)| {
            resource.instances.keys().map(|key| addr.instance(key.clone()))
        });
        let arrivals: Vec<_> = arrivals.collect();
        for (addr, mut resource) in resources {
            let instances = std::mem::take(&mut resource.instances);
            let resource = destination.resources.entry(addr).or_insert(resource);
            resource.instances.extend(instances);
        }
        destination.add_moved_dependencies(sources.iter().zip(&arrivals));
        destination.drop_dependencies_on_vacated(&sources);
        Ok(moves)
    }

    /// A resource without `count` or `for_each` stands for its only instance.
    fn narrow(&self, target: &Target) -> Target {
        match (target, self.select(target).as_slice()) {
            (Target::Resource(_), [only]) if only.key.is_none() => Target::Instance(only.clone()),
            _ => target.clone(),
        }
    }

    fn modules(
        &self,
        from: &ModuleInstance,
        to: &ModuleInstance,
        destination: &State,
    ) -> Result<PreparedMove, MoveError> {
        let occupied: BTreeSet<_> = destination.resources.keys().map(|a| &a.module).collect();
        let (mut moves, mut resources) = PreparedMove::default();
        for (addr, resource) in self.resources.iter().filter(|(a, _)| is_inside(a, from)) {
            let below = addr.module.steps().iter().skip(from.steps().len());
            let module = to.join(&below.cloned().collect());
            if occupied.contains(&module) {
                return Err(MoveError::Occupied(Target::Module(module)));
            }
            moves.push(Move {
                from: Target::Module(addr.module.clone()),
                to: Target::Module(module.clone()),
            });
            let moved = ResourceAddr { module, resource: addr.resource.clone() };
            resources.push((moved, resource.clone()));
        }
        moves.dedup();
        if moves.is_empty() {
            return Err(MoveError::NoSource);
        }
        Ok((moves, resources))
    }

    fn whole_resource(
        &self,
        from: ResourceAddr,
        to: ResourceAddr,
        destination: &State,
    ) -> Result<PreparedMove, MoveError> {
        let resource = self.resources.get(&from).ok_or(MoveError::NoSource)?;
        check_alike(&from.resource, &to.resource)?;
        if destination.resources.contains_key(&to) {
            return Err(MoveError::Occupied(Target::Resource(to)));
        }
        let resources = vec![(to.clone(), resource.clone())];
        let (from, to) = (Target::Resource(from), Target::Resource(to));
        Ok((vec![Move { from, to }], resources))
    }

    fn one_instance(
        &self,
        from: InstanceAddr,
        to: InstanceAddr,
        destination: &State,
    ) -> Result<PreparedMove, MoveError> {
        let source = self.resources.get(&from.resource_addr());
        let (source, instance) = source.zip(self.instance(&from)).ok_or(MoveError::NoSource)?;
        check_alike(&from.resource, &to.resource)?;
        if destination.instance(&to).is_some() {
            return Err(MoveError::Occupied(Target::Instance(to)));
        }
        let resource = ResourceState {
            provider: source.provider.clone(),
            instances: [(to.key.clone(), instance.clone())].into(),
            extra: source.extra.clone(),
        };
        let resources = vec![(to.resource_addr(), resource)];
        let (from, to) = (Target::Instance(from), Target::Instance(to));
        Ok((vec![Move { from, to }], resources))
    }
}

/// What to report, and what to add to the destination.
type PreparedMove = (Vec<Move>, Vec<(ResourceAddr, ResourceState)>);

fn is_inside(addr: &ResourceAddr, module: &ModuleInstance) -> bool {
    addr.module.steps().starts_with(module.steps())
}

fn check_alike(from: &Resource, to: &Resource) -> Result<(), MoveError> {
    if from.mode != to.mode {
        return Err(MoveError::OtherMode);
    }
    if from.type_name != to.type_name {
        return Err(MoveError::OtherType);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use orogen_addr::ProviderConfigAddr;

    use super::*;
    use crate::{Attributes, Object};

    const START: &str = "a_b.many[0] a_b.many[1] a_b.one module.m[0].a_b.r module.n.a_b.r \
                         module.n.module.k.a_b.r";

    /// Every object depends on `module.n.a_b.r`.
    fn state() -> State {
        let (provider, _) = ProviderConfigAddr::parse_instance("provider.a").unwrap();
        let object = Arc::new(Object {
            dependencies: ["module.n.a_b.r".parse().unwrap()].into(),
            ..Object::new(Attributes::Json("{}".into()), 0)
        });
        let mut state = State::default();
        for addr in START.split(' ') {
            state.set_object(&addr.parse().unwrap(), None, Some(object.clone()), &provider);
        }
        state
    }

    fn list(state: &State) -> String {
        let addresses: Vec<_> = state.instances().map(|(a, ..)| a.to_string()).collect();
        addresses.join(" ")
    }

    fn moved(from: &str, to: &str) -> Result<State, MoveError> {
        let mut edited = state();
        let outcome = edited.move_to(&from.parse().unwrap(), &to.parse().unwrap(), None);
        assert!(outcome.is_ok() || edited == state());
        outcome.map(|_| edited)
    }

    #[test]
    fn modules_resources_and_instances_move() {
        for (from, to, old, new) in [
            ("a_b.many", "a_b.lots", "many", "lots"),
            ("a_b.one", "a_b.many[2]", "one", "many[2]"),
            ("a_b.many[1]", "a_b.name", "many[1]", "name"),
            ("module.n", "module.z[1]", "module.n", "module.z[1]"),
            ("module.n", "module.n.module.q", "module.n", "module.n.module.q"),
        ] {
            assert_eq!(list(&moved(from, to).unwrap()), START.replace(old, new));
        }
    }

    #[test]
    fn a_refused_move_changes_nothing() {
        let occupied = |addr: &str| MoveError::Occupied(addr.parse().unwrap());
        for (from, to, error) in [
            ("module.m", "module.z", MoveError::NoSource),
            ("a_b.none", "module.z", MoveError::NoSource),
            ("module.n", "module.m[0]", occupied("module.m[0]")),
            ("a_b.many", "a_b.one", occupied("a_b.one")),
            ("a_b.one", "a_b.many[1]", occupied("a_b.many[1]")),
            ("a_b.many", "a_b.x[0]", MoveError::OtherKind("a whole resource")),
            ("a_b.one", "a_c.one", MoveError::OtherType),
            ("a_b.one", "data.a_b.one", MoveError::OtherMode),
        ] {
            assert_eq!(moved(from, to), Err(error), "{from} to {to}");
        }
    }

    #[test]
    fn dependencies_follow_what_moved() {
        let dependencies = |from, to| {
            let state = moved(from, to).unwrap();
            let one = state.object(&"a_b.one".parse().unwrap(), None).unwrap();
            Vec::from_iter(one.dependencies.iter().map(ToString::to_string))
        };
        assert_eq!(dependencies("module.n", "module.z[1]"), ["module.z.a_b.r"]);
        assert_eq!(dependencies("module.n.a_b.r", "a_b.many[2]"), ["a_b.many"]);
        assert_eq!(dependencies("a_b.many", "a_b.z"), ["module.n.a_b.r"]);
    }

    #[test]
    fn a_move_into_another_state_may_keep_its_address() {
        let (mut source, mut other) = (state(), State::default());
        let addr = "a_b.one".parse().unwrap();
        source.move_to(&addr, &addr, Some(&mut other)).unwrap();
        assert_eq!(list(&other), "a_b.one");
        assert_eq!(list(&source), START.replace(" a_b.one", ""));
    }
}

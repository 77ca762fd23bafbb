//! Addresses as flat paths, and the patterns over them that moves are made of.

use orogen_addr::{
    InstanceAddr, InstanceKey, ModuleInstance, ModulePath, ModuleStep, Name, Resource, Target,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Block {
    Module(Name),
    Resource(Resource),
}

/// Sorts so that everything under one module instance or resource lies together.
pub(super) type Flat = Vec<(Block, InstanceKey)>;

pub(super) fn flatten(addr: &InstanceAddr) -> Flat {
    let modules =
        addr.module.steps().iter().map(|step| (Block::Module(step.name.clone()), step.key.clone()));
    modules.chain([(Block::Resource(addr.resource.clone()), addr.key.clone())]).collect()
}

pub(super) fn unflatten(flat: &Flat) -> Option<InstanceAddr> {
    let ((Block::Resource(resource), key), modules) = flat.split_last()? else {
        return None;
    };
    let step = |(block, key): &(Block, InstanceKey)| match block {
        Block::Module(name) => Some(ModuleStep { name: name.clone(), key: key.clone() }),
        Block::Resource(_) => None,
    };
    Some(InstanceAddr {
        module: modules.iter().map(step).collect::<Option<ModuleInstance>>()?,
        resource: resource.clone(),
        key: key.clone(),
    })
}

/// One end of a move. A step without a key matches every instance.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pattern(pub Vec<(Block, Option<InstanceKey>)>);

impl Pattern {
    /// `target` as written in the module `within`. If `is_whole`, it stands for all instances of its block.
    pub fn new(within: &ModulePath, target: &Target, is_whole: bool) -> Self {
        let mut steps: Vec<_> =
            within.names().iter().map(|name| (Block::Module(name.clone()), None)).collect();
        steps.extend(
            target
                .module()
                .steps()
                .iter()
                .map(|step| (Block::Module(step.name.clone()), Some(step.key.clone()))),
        );
        steps.extend(match target {
            Target::Module(_) => None,
            Target::Resource(addr) => {
                Some((Block::Resource(addr.resource.clone()), Some(InstanceKey::None)))
            }
            Target::Instance(addr) => {
                Some((Block::Resource(addr.resource.clone()), Some(addr.key.clone())))
            }
        });
        if let Some((_, key)) = steps.last_mut().filter(|_| is_whole) {
            *key = None;
        }
        Self(steps)
    }

    pub fn exact(flat: &[(Block, InstanceKey)]) -> Self {
        Self(flat.iter().map(|(block, key)| (block.clone(), Some(key.clone()))).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.0.last(), Some((_, None)))
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.0.iter().map(|(block, _)| block)
    }

    /// Whether the path is, or lies under, something that this pattern names.
    pub fn matches(&self, flat: &[(Block, InstanceKey)]) -> bool {
        let fits =
            |((block, key), step): (&(Block, Option<InstanceKey>), &(Block, InstanceKey))| {
                *block == step.0 && key.as_ref().is_none_or(|key| *key == step.1)
            };
        flat.len() >= self.len() && self.0.iter().zip(flat).all(fits)
    }

    /// The steps that all matches share, ending with the first block whose key is open.
    pub fn stem(&self) -> Self {
        let open = self.0.iter().position(|(_, key)| key.is_none());
        Self(self.0[..open.map_or(self.len(), |open| open + 1)].to_vec())
    }

    /// The least path that can match.
    pub fn floor(&self) -> Flat {
        self.0.iter().map(|(block, key)| (block.clone(), key.clone().unwrap_or_default())).collect()
    }

    /// Whether both can name the same thing, as far as the shorter goes.
    fn overlaps(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(&other.0)
            .all(|(a, b)| a.0 == b.0 && (a.1 == b.1 || a.1.is_none() || b.1.is_none()))
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.len() == other.len() && self.is_whole() == other.is_whole() && self.overlaps(other)
    }

    /// Whether this names a proper part of what `other` does.
    pub fn lies_in(&self, other: &Self) -> bool {
        let is_narrower = self.len() > other.len()
            || self.len() == other.len() && other.is_whole() && !self.is_whole();
        is_narrower && self.overlaps(other)
    }
}

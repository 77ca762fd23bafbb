//! Where in a value the attributes that a schema flags are.

use super::{Attribute, Block, Nesting};
use crate::{Path, PathStep, Value};

/// A flag of attributes, and whether a block has it at any depth.
struct Flag {
    on_attribute: fn(&Attribute) -> bool,
    within: fn(&Block) -> bool,
}

impl Block {
    /// The paths in `value` of the attributes that are sensitive, null ones too.
    pub fn sensitive_paths(&self, value: &Value) -> Vec<Path> {
        self.flagged_paths(
            value,
            &Flag { on_attribute: |a| a.sensitive, within: Block::has_sensitive },
        )
    }

    /// The paths in `value` of the attributes that are write-only, null ones too.
    pub fn write_only_paths(&self, value: &Value) -> Vec<Path> {
        self.flagged_paths(
            value,
            &Flag { on_attribute: |a| a.write_only, within: Block::has_write_only },
        )
    }

    /// The attribute that `path` ends at or leads into, the innermost if types are nested.
    pub fn attribute_at(&self, path: &[PathStep]) -> Option<&Attribute> {
        let (step, rest) = path.split_first()?;
        let inner = |nesting: Nesting| rest.get(usize::from(!nesting.is_single())..);
        let name = step.name()?;
        if let Some(attribute) = self.attributes.get(name) {
            let nested = attribute.nested.as_ref();
            return nested
                .and_then(|n| n.block.attribute_at(inner(n.nesting)?))
                .or(Some(attribute));
        }
        let nested = self.blocks.get(name)?;
        nested.block.attribute_at(inner(nested.nesting)?)
    }

    fn flagged_paths(&self, value: &Value, flag: &Flag) -> Vec<Path> {
        let mut found = Vec::new();
        if (flag.within)(self) {
            self.find_flagged(value, flag, &Path::new(), &mut found);
        }
        found
    }

    fn find_flagged(&self, value: &Value, flag: &Flag, path: &Path, found: &mut Vec<Path>) {
        let flagged = self.attributes.iter().filter(|(_, a)| (flag.on_attribute)(a));
        found.extend(flagged.map(|(name, _)| path.attr(name.clone())));

        let nested_types = self.attributes.iter().filter_map(|(name, attribute)| {
            attribute.nested.as_ref().map(|nested| (name, nested.nesting, &nested.block))
        });
        let nested_blocks = self.blocks.iter().map(|(name, n)| (name, n.nesting, &n.block));
        for (name, nesting, block) in nested_types.chain(nested_blocks) {
            let Some(inner) = value.get(name).filter(|_| (flag.within)(block)) else {
                continue;
            };
            let path = path.attr(name.clone());
            if !nesting.is_single() {
                for (index, object) in inner.children().iter().enumerate() {
                    block.find_flagged(object, flag, &path.join(inner.step_to(index)), found);
                }
            } else if inner.as_entries().is_some() {
                block.find_flagged(inner, flag, &path, found);
            }
        }
    }
}

//! Following paths between a value and its schema.

use super::{Attribute, Block, Nesting};
use crate::{Path, PathStep, Value};

impl Block {
    /// Returns the paths in `value` of the attributes that are sensitive, null ones too.
    pub fn sensitive_paths(&self, value: &Value) -> Vec<Path> {
        let mut found = Vec::new();
        if self.has_sensitive() {
            self.find_sensitive(value, &Path::new(), &mut found);
        }
        found
    }

    /// Returns the attribute that `path` ends at or leads into, the innermost if types are nested.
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

    fn find_sensitive(&self, value: &Value, path: &Path, found: &mut Vec<Path>) {
        let sensitive = self.attributes.iter().filter(|(_, a)| a.sensitive);
        found.extend(sensitive.map(|(name, _)| path.attr(name.clone())));

        let nested_types = self.attributes.iter().filter_map(|(name, attribute)| {
            attribute.nested.as_ref().map(|nested| (name, nested.nesting, &nested.block))
        });
        let nested_blocks = self.blocks.iter().map(|(name, n)| (name, n.nesting, &n.block));
        for (name, nesting, block) in nested_types.chain(nested_blocks) {
            let Some(inner) = value.get(name).filter(|_| block.has_sensitive()) else {
                continue;
            };
            let path = path.attr(name.clone());
            if !nesting.is_single() {
                for (index, object) in inner.children().iter().enumerate() {
                    block.find_sensitive(object, &path.join(inner.step_to(index)), found);
                }
            } else if inner.as_entries().is_some() {
                block.find_sensitive(inner, &path, found);
            }
        }
    }
}

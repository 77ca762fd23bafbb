//! The schemas that a saved plan carries, so that its diffs can be drawn without a provider.
//!
//! Only what a diff needs is kept. Some providers repeat one nested block thousands of times, so each
//! distinct block is written once, after those that it holds.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use orogen_addr::{Mode, Name, ProviderAddr};
use orogen_value::json;
use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};
use serde::{Deserialize, Serialize};

use crate::FormatError;

/// The schema of each resource type that a plan shows.
pub type ShownSchemas = BTreeMap<(ProviderAddr, Mode, Name), Arc<Block>>;

const MODES: [Mode; 5] = [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::Action, Mode::List];

const NESTINGS: [(Nesting, &str); 5] = [
    (Nesting::Single, "single"),
    (Nesting::Group, "group"),
    (Nesting::List, "list"),
    (Nesting::Set, "set"),
    (Nesting::Map, "map"),
];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct StoredSchemas {
    /// A provider, a mode, a type's name, and the position of its block.
    types: Vec<(String, String, Name, usize)>,
    blocks: Vec<StoredBlock>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct StoredBlock {
    /// Each with a letter for each of its flags: required, optional, computed, sensitive, write-only.
    attributes: BTreeMap<Name, (StoredType, String)>,
    blocks: BTreeMap<Name, Nested>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
enum StoredType {
    /// The type as JSON.
    Plain(String),
    Nested(Nested),
}

/// A way of nesting, and the position of a block.
type Nested = (String, usize);

impl StoredSchemas {
    pub fn of(schemas: &ShownSchemas) -> Self {
        let mut writer = Writer::default();
        let entry =
            |((provider, mode, name), block): (&(ProviderAddr, Mode, Name), &Arc<Block>)| {
                (provider.to_string(), mode.as_str().to_owned(), name.clone(), writer.block(block))
            };
        let types = schemas.iter().map(entry).collect();
        Self { types, blocks: writer.blocks }
    }

    pub fn read(self) -> Result<ShownSchemas, FormatError> {
        let invalid = || FormatError::Invalid("a schema is not valid".into());
        let mut blocks = Vec::new();
        for stored in self.blocks {
            blocks.push(Arc::new(stored.read(&blocks).ok_or_else(invalid)?));
        }
        let entry = |(provider, mode, name, at): (String, String, Name, usize)| {
            let mode = MODES.into_iter().find(|it| it.as_str() == mode)?;
            Some(((provider.parse().ok()?, mode, name), blocks.get(at)?.clone()))
        };
        self.types.into_iter().map(entry).collect::<Option<_>>().ok_or_else(invalid)
    }
}

impl StoredBlock {
    fn read(self, earlier: &[Arc<Block>]) -> Option<Block> {
        let nested = |(nesting, at): Nested| {
            Some((NESTINGS.iter().find(|(_, name)| *name == nesting)?.0, earlier.get(at)?.clone()))
        };
        let attribute = |(name, (ty, flags)): (Name, (StoredType, String))| {
            let plain = match ty {
                StoredType::Plain(ty) => Attribute::new(json::decode_type(ty).ok()?),
                StoredType::Nested(inner) => {
                    nested(inner).map(|(how, it)| Attribute::nested(how, it))?
                }
            };
            let [required, optional, computed, sensitive, write_only] =
                FLAGS.map(|it| flags.contains(it));
            Some((name, Attribute { required, optional, computed, sensitive, write_only, ..plain }))
        };
        let block =
            |(name, inner)| nested(inner).map(|(how, it)| (name, NestedBlock::new(how, it)));
        Some(Block::new::<Name, Name>(
            self.attributes.into_iter().map(attribute).collect::<Option<Vec<_>>>()?,
            self.blocks.into_iter().map(block).collect::<Option<Vec<_>>>()?,
        ))
    }
}

const FLAGS: [char; 5] = ['r', 'o', 'c', 's', 'w'];

#[derive(Default)]
struct Writer {
    blocks: Vec<StoredBlock>,
    positions: HashMap<StoredBlock, usize>,
}

impl Writer {
    fn block(&mut self, block: &Block) -> usize {
        let attributes = block.attributes().iter();
        let attributes = attributes.map(|(name, it)| (name.clone(), self.attribute(it))).collect();
        let blocks = block.blocks().iter();
        let blocks =
            blocks.map(|(name, it)| (name.clone(), self.nested(it.nesting, &it.block))).collect();
        *self.positions.entry(StoredBlock { attributes, blocks }).or_insert_with_key(|stored| {
            self.blocks.push(stored.clone());
            self.blocks.len() - 1
        })
    }

    fn attribute(&mut self, it: &Attribute) -> (StoredType, String) {
        let ty = match &it.nested {
            Some(nested) => StoredType::Nested(self.nested(nested.nesting, &nested.block)),
            None => StoredType::Plain(json::encode_type(&it.ty)),
        };
        let flags = FLAGS.into_iter().zip([
            it.required,
            it.optional,
            it.computed,
            it.sensitive,
            it.write_only,
        ]);
        (ty, flags.filter_map(|(letter, is_set)| is_set.then_some(letter)).collect())
    }

    fn nested(&mut self, nesting: Nesting, block: &Block) -> Nested {
        let names = NESTINGS.iter().filter(|(it, _)| *it == nesting);
        (names.map(|(_, name)| *name).collect(), self.block(block))
    }
}

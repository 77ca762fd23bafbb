//! The schemas of a provider: its configuration, its resource types and its functions.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{Mode, Name, ProviderAddr};
use orogen_value::Type;
use orogen_value::schema::{Block, Description};

/// The schemas of a run's providers, by address.
pub type Schemas = BTreeMap<ProviderAddr, Arc<dyn ProviderSchema>>;

/// A provider's schemas. Looking one up is cheap, but the first look at a type may decode it.
pub trait ProviderSchema: Send + Sync {
    /// Returns the schema of the `provider` block.
    fn provider(&self) -> Arc<Block>;
    /// Returns the schema of the `provider_meta` block, if the provider has one.
    fn provider_meta(&self) -> Option<Arc<Block>>;
    /// Returns the schema of a resource type, if the provider has it.
    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<ResourceSchema>>;
    /// Returns the names of the resource types of one mode, sorted.
    fn type_names(&self, mode: Mode) -> Vec<Name>;
    /// Returns the signature of a function, if the provider has it.
    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>>;
    /// Returns the names of the provider's functions, sorted.
    fn function_names(&self) -> Vec<Name>;
}

/// The schema of one resource type, with its version.
#[derive(Clone, Debug)]
pub struct ResourceSchema {
    pub version: u64,
    pub block: Arc<Block>,
    pub identity: Option<IdentitySchema>,
}

impl From<Block> for ResourceSchema {
    fn from(block: Block) -> Self {
        Self { version: 0, block: Arc::new(block), identity: None }
    }
}

/// The schema of the attributes that identify an object of a resource type.
#[derive(Clone, Debug)]
pub struct IdentitySchema {
    pub version: u64,
    /// The attributes, each of which is `required` or `optional` for an import.
    pub block: Arc<Block>,
}

/// The signature of a provider's function.
#[derive(Clone, Debug)]
pub struct FunctionSchema {
    pub parameters: Vec<ParameterSchema>,
    /// The parameter that takes all further arguments, if there is one.
    pub variadic: Option<ParameterSchema>,
    pub return_type: Type,
    pub summary: String,
    pub description: Description,
    pub deprecation: Option<String>,
}

/// One parameter of a provider's function.
#[derive(Clone, Debug)]
pub struct ParameterSchema {
    pub name: Name,
    pub ty: Type,
    pub allow_null: bool,
    /// Whether the argument may be unknown. If not, one that is not wholly known makes the result
    /// unknown, with no call.
    pub allow_unknown: bool,
    pub description: String,
}

/// The schemas of a provider that has them all at hand.
#[derive(Clone, Debug, Default)]
pub struct SchemaTable {
    pub provider: Arc<Block>,
    pub provider_meta: Option<Arc<Block>>,
    pub resources: BTreeMap<Mode, BTreeMap<Name, Arc<ResourceSchema>>>,
    pub functions: BTreeMap<Name, Arc<FunctionSchema>>,
}

impl SchemaTable {
    /// Adds a resource type.
    #[must_use]
    pub fn with_resource(
        mut self,
        mode: Mode,
        type_name: &str,
        schema: impl Into<ResourceSchema>,
    ) -> Self {
        let types = self.resources.entry(mode).or_default();
        types.insert(type_name.into(), Arc::new(schema.into()));
        self
    }
}

impl ProviderSchema for SchemaTable {
    fn provider(&self) -> Arc<Block> {
        self.provider.clone()
    }

    fn provider_meta(&self) -> Option<Arc<Block>> {
        self.provider_meta.clone()
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Option<Arc<ResourceSchema>> {
        self.resources.get(&mode)?.get(type_name).cloned()
    }

    fn type_names(&self, mode: Mode) -> Vec<Name> {
        let types = self.resources.get(&mode).into_iter();
        types.flat_map(BTreeMap::keys).cloned().collect()
    }

    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>> {
        self.functions.get(name).cloned()
    }

    fn function_names(&self) -> Vec<Name> {
        self.functions.keys().cloned().collect()
    }
}

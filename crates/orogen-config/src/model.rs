//! What a loaded configuration holds. Unless loading reported an error, all of it has passed the load-time
//! checks. The `span` of a block is its header.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_addr::{
    ConfigResource, Constraints, LocalProvider, ModulePath, Name, ProviderAddr, Resource, Target,
};
use orogen_lang::{Expression, TypeConstraint};
use orogen_syntax::{Body, Diagnostics, Span, Traversal};
use orogen_value::Value;

/// The tree of module calls. A folder that is called many times shares one [`Module`].
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub path: ModulePath,
    pub module: Arc<Module>,
    pub children: BTreeMap<Name, Config>,
    /// The call's `source`, evaluated. Empty for the root.
    pub source: String,
    /// The call's `version`, evaluated.
    pub version: Option<String>,
}

impl Config {
    /// The module at `path` below this one.
    pub fn descendant(&self, path: &ModulePath) -> Option<&Config> {
        path.names().iter().try_fold(self, |config, name| config.children.get(name))
    }

    /// This module and all below it, callers first.
    pub fn walk(&self) -> impl Iterator<Item = &Config> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let config = pending.pop()?;
            pending.extend(config.children.values().rev());
            Some(config)
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// `path.module`: relative to the working folder, and "." for the root.
    pub dir: String,
    /// The paths of the files that were read. A folder without configuration has none.
    pub files: Vec<String>,
    pub variables: BTreeMap<Name, Variable>,
    pub locals: BTreeMap<Name, Local>,
    pub outputs: BTreeMap<Name, Output>,
    /// Managed, data and ephemeral, and the data sources inside `check` blocks.
    pub resources: BTreeMap<Resource, ResourceBlock>,
    pub calls: BTreeMap<Name, ModuleCall>,
    pub providers: BTreeMap<LocalProvider, ProviderBlock>,
    pub required_providers: BTreeMap<Name, RequiredProvider>,
    pub provider_metas: BTreeMap<Name, ProviderMeta>,
    pub checks: BTreeMap<Name, Check>,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    pub imports: Vec<Import>,
    pub backend: Option<Backend>,
    pub encryption: Option<Encryption>,
    /// Mistakes that do not stand in the way of installing modules and providers. Any other load reports them.
    pub errors_after_install: Diagnostics,
}

impl Module {
    /// The provider that a local name means in this module.
    pub fn provider_for(&self, local_name: &str) -> ProviderAddr {
        let required = self.required_providers.get(local_name);
        required.map_or_else(|| ProviderAddr::implied(local_name), |required| required.addr.clone())
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub span: Span,
    pub description: Option<String>,
    /// None when no `type` is written: text from `-var` is then taken literally.
    pub constraint: Option<TypeConstraint>,
    /// Already converted to the constraint.
    pub default: Option<Value>,
    pub nullable: bool,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub constant: bool,
    pub deprecated: Option<String>,
    pub validations: Vec<Condition>,
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Name,
    pub span: Span,
    pub value: Expression,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Name,
    pub span: Span,
    pub description: Option<String>,
    pub value: Expression,
    pub constraint: Option<TypeConstraint>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub deprecated: Option<String>,
    pub depends_on: Vec<Traversal>,
    pub preconditions: Vec<Condition>,
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub span: Span,
    pub condition: Expression,
    pub error_message: Expression,
}

#[derive(Clone, Debug, Default)]
pub enum Repetition {
    #[default]
    Single,
    Count(Expression),
    ForEach(Expression),
    Enabled(Expression),
}

impl Repetition {
    pub fn expression(&self) -> Option<&Expression> {
        match self {
            Self::Single => None,
            Self::Count(expression) | Self::ForEach(expression) | Self::Enabled(expression) => {
                Some(expression)
            }
        }
    }
}

/// `aws.east`, or `aws.region[each.key]`.
#[derive(Clone, Debug)]
pub struct ProviderRef {
    pub local: LocalProvider,
    pub key: Option<Expression>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct ResourceBlock {
    pub addr: Resource,
    pub span: Span,
    pub type_span: Span,
    /// What is left for the provider's schema, with a `_` escape block merged in.
    pub body: Body,
    pub repetition: Repetition,
    /// The `provider` argument, if written.
    pub provider: Option<ProviderRef>,
    pub depends_on: Vec<Traversal>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    /// All defaults unless the resource is managed.
    pub lifecycle: Lifecycle,
    pub provisioners: Vec<Provisioner>,
    pub connection: Option<Body>,
    /// The `check` block that this data source is scoped to.
    pub check: Option<Name>,
}

impl ResourceBlock {
    /// The provider configuration that the block names, or the one that its type implies.
    pub fn local_provider(&self) -> LocalProvider {
        let implied = || LocalProvider { name: self.addr.implied_provider().into(), alias: None };
        self.provider.as_ref().map_or_else(implied, |provider| provider.local.clone())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    /// None when not written.
    pub create_before_destroy: Option<bool>,
    pub prevent_destroy: bool,
    pub ignore_changes: IgnoreChanges,
    pub replace_triggered_by: Vec<Trigger>,
}

#[derive(Clone, Debug)]
pub enum IgnoreChanges {
    /// The root of each traversal is its first attribute.
    Paths(Vec<Traversal>),
    All,
}

impl Default for IgnoreChanges {
    fn default() -> Self {
        Self::Paths(Vec::new())
    }
}

/// One entry of `replace_triggered_by`: `a.b`, `a.b[count.index]`, `a.b[0].tags["x"]`.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub resource: Resource,
    /// What follows the resource's name.
    pub steps: Vec<AddressStep>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum AddressStep {
    Attribute(Name),
    Index(Expression),
}

#[derive(Clone, Debug)]
pub struct Provisioner {
    pub type_name: Name,
    pub span: Span,
    pub body: Body,
    pub connection: Option<Body>,
    pub when: When,
    pub on_failure: OnFailure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Create,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    Fail,
    Continue,
}

#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: Name,
    pub span: Span,
    pub source: Expression,
    pub version: Option<Expression>,
    /// Not yet compared with the module's variables.
    pub arguments: BTreeMap<Name, Argument>,
    /// Where a missing argument is reported.
    pub missing_argument_span: Span,
    pub repetition: Repetition,
    pub providers: Vec<PassedProvider>,
    pub depends_on: Vec<Traversal>,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name_span: Span,
    pub value: Expression,
}

#[derive(Clone, Debug)]
pub struct PassedProvider {
    pub in_child: LocalProvider,
    pub in_child_span: Span,
    pub in_parent: ProviderRef,
}

#[derive(Clone, Debug)]
pub struct ProviderBlock {
    pub local: LocalProvider,
    pub span: Span,
    pub body: Body,
    /// The loader has checked that this can be evaluated early, and gives a map or a set of strings.
    pub for_each: Option<Expression>,
    /// The deprecated `version` argument.
    pub version: Option<(Constraints, Span)>,
    /// No arguments and no blocks: in a child module it stands for the configuration that the caller passes.
    pub is_empty: bool,
}

#[derive(Clone, Debug)]
pub struct RequiredProvider {
    pub addr: ProviderAddr,
    pub constraints: Constraints,
    /// `configuration_aliases`, without the provider's name.
    pub aliases: Vec<Name>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct ProviderMeta {
    pub span: Span,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: Name,
    pub span: Span,
    pub data: Option<Resource>,
    pub asserts: Vec<Condition>,
}

/// Both ends are relative to the module that declares the block; both are modules or both are resources.
#[derive(Clone, Debug)]
pub struct Moved {
    pub from: Target,
    pub to: Target,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Removed {
    pub from: RemovedTarget,
    pub destroy: bool,
    pub provisioners: Vec<Provisioner>,
    pub connection: Option<Body>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RemovedTarget {
    Module(ModulePath),
    Resource(ConfigResource),
}

#[derive(Clone, Debug)]
pub struct Import {
    pub span: Span,
    /// The block that `to` names.
    pub block: ConfigResource,
    /// All of `to` step by step (`module`, name, index, type, name, index). Indexes may use `each`.
    pub to: Vec<AddressStep>,
    pub to_span: Span,
    pub by: ImportBy,
    pub for_each: Option<Expression>,
    pub provider: Option<ProviderRef>,
}

#[derive(Clone, Debug)]
pub enum ImportBy {
    Id(Expression),
    Identity(Expression),
}

#[derive(Clone, Debug)]
pub struct Backend {
    pub type_name: Name,
    pub type_span: Span,
    pub span: Span,
    pub body: Body,
}

/// The `encryption` block and those that override it, to be merged in order.
#[derive(Clone, Debug)]
pub struct Encryption {
    pub span: Span,
    pub bodies: Vec<Body>,
}

//! What a test file holds.

use std::collections::BTreeMap;

use orogen_addr::{Constraints, InstanceAddr, LocalProvider, Mode, ModulePath, Name, Target};
use orogen_syntax::Span;
use orogen_value::Value;

use crate::{Argument, Condition, PassedProvider, ProviderBlock};

#[derive(Clone, Debug)]
pub struct TestFile {
    /// From the working folder, such as `tests/main.tftest.hcl`.
    pub path: String,
    pub variables: BTreeMap<Name, Argument>,
    pub providers: BTreeMap<LocalProvider, ProviderBlock>,
    pub mock_providers: BTreeMap<LocalProvider, MockProvider>,
    pub overrides: Vec<Override>,
    /// In the order written.
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub name: Name,
    pub span: Span,
    pub command: RunCommand,
    pub options: RunOptions,
    pub variables: BTreeMap<Name, Argument>,
    pub providers: Vec<PassedProvider>,
    pub module: Option<RunModule>,
    pub asserts: Vec<Condition>,
    pub expect_failures: Vec<ExpectedFailure>,
    /// These win over the file's.
    pub overrides: Vec<Override>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunCommand {
    Apply,
    Plan,
}

/// `plan_options`
#[derive(Clone, Debug)]
pub struct RunOptions {
    pub refresh_only: bool,
    pub refresh: bool,
    pub replace: Vec<InstanceAddr>,
    pub targets: Vec<Target>,
}

/// A module that a run uses in place of the configuration under test.
#[derive(Clone, Debug)]
pub struct RunModule {
    pub source: String,
    pub version: Constraints,
    /// What the module is installed as: `test`, the file's folders and name, and the run's name.
    pub install_path: ModulePath,
    pub span: Span,
    pub source_span: Span,
    pub version_span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct ExpectedFailure {
    /// `var.a`, `output.a`, `check.a`, `a_b.c` or `data.a_b.c[0]`.
    pub address: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct MockProvider {
    pub local: LocalProvider,
    pub span: Span,
    pub for_each: Option<orogen_lang::Expression>,
    /// From `mock_resource` and `mock_data`: an object of attribute values for each type.
    pub defaults: BTreeMap<(Mode, Name), Value>,
    pub overrides: Vec<Override>,
}

/// `override_resource`, `override_data` or `override_module`.
#[derive(Clone, Debug)]
pub struct Override {
    /// A module or a resource, without instance keys.
    pub target: Target,
    /// An object of attribute values or outputs, if any are given.
    pub values: Option<Value>,
    /// Where the target is written.
    pub span: Span,
}

//! The model of a test file.

use std::collections::BTreeMap;

use orogen_addr::{Constraints, InstanceAddr, LocalProvider, Mode, ModulePath, Name, Target};
use orogen_syntax::Span;
use orogen_value::Value;

use crate::{Argument, Condition, PassedProvider, ProviderBlock};

/// A test file, such as `main.tftest.hcl`.
#[derive(Clone, Debug)]
pub struct TestFile {
    /// The file's path from the working folder, such as `tests/main.tftest.hcl`.
    pub path: String,
    pub variables: BTreeMap<Name, Argument>,
    pub providers: BTreeMap<LocalProvider, ProviderBlock>,
    pub mock_providers: BTreeMap<LocalProvider, MockProvider>,
    pub overrides: Vec<Override>,
    /// The `run` blocks, in the order written.
    pub runs: Vec<Run>,
}

/// A `run` block of a test file.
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
    /// The run's own overrides, which win over the file's.
    pub overrides: Vec<Override>,
}

/// Whether a run only plans, or applies too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunCommand {
    Apply,
    Plan,
}

/// The `plan_options` block of a run.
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

/// One entry of a run's `expect_failures`.
#[derive(Clone, Debug)]
pub struct ExpectedFailure {
    /// The object whose condition must fail: `var.a`, `output.a`, `check.a`, `a_b.c` or
    /// `data.a_b.c[0]`.
    pub address: String,
    pub span: Span,
}

/// A `mock_provider` block.
#[derive(Clone, Debug)]
pub struct MockProvider {
    pub local: LocalProvider,
    pub span: Span,
    pub for_each: Option<orogen_lang::Expression>,
    /// From `mock_resource` and `mock_data`: an object of attribute values for each type.
    pub defaults: BTreeMap<(Mode, Name), Value>,
    pub overrides: Vec<Override>,
}

/// An `override_resource`, `override_data` or `override_module` block.
#[derive(Clone, Debug)]
pub struct Override {
    /// A module or a resource, without instance keys.
    pub target: Target,
    /// An object of attribute values or outputs, if any are given.
    pub values: Option<Value>,
    /// Where the target is written.
    pub span: Span,
}

//! What the `providers` commands look at.

use std::sync::Arc;

use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Installed, TestFlags, Tested};
use crate::codes;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::store::{self, Stores};
use crate::variables::Variables;

pub struct Survey {
    pub installed: Installed,
    pub tested: Tested,
    pub state: Option<Arc<StateFile>>,
}

impl Survey {
    /// The configuration in `dir`, its tests if they are wanted, and the state.
    pub fn of(
        cx: &Context,
        variables: &VariableFlags,
        dir: &str,
        tests: Option<&TestFlags>,
    ) -> Result<Self, Diagnostics> {
        let variables = Variables::collect(variables, cx.may_ask(true), cx)?;
        let mut survey = Self::load(cx, &variables, dir, tests)?;
        survey.state = Stores::load_with(cx, &variables)?.read(cx, None)?;
        Ok(survey)
    }

    /// The configuration alone, which needs no backend.
    pub fn without_state(cx: &Context, variables: &VariableFlags) -> Result<Self, Diagnostics> {
        Self::load(cx, &Variables::collect(variables, cx.may_ask(true), cx)?, ".", None)
    }

    fn load(
        cx: &Context,
        variables: &Variables<'_>,
        dir: &str,
        tests: Option<&TestFlags>,
    ) -> Result<Self, Diagnostics> {
        let (installed, workspace) = (Installed::open(cx)?, store::workspace(cx)?);
        let loader = super::loader(cx, variables, &workspace);
        let tested = match tests {
            Some(tests) => Tested::load(cx, &loader, dir, &tests.test_directory)?,
            None => Tested { config: installed.load(cx, &loader, dir)?, tests: Vec::new() },
        };
        Ok(Self { installed, tested, state: None })
    }

    pub fn require_files(&self) -> Result<(), Diagnostic> {
        if self.tested.config.module.files.is_empty() {
            let detail = "The folder has no .tf, .tofu or .tf.json file.";
            return Err(Diagnostic::error(codes::NO_CONFIGURATION, detail));
        }
        Ok(())
    }
}

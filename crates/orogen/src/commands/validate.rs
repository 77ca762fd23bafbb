//! `orogen validate`

use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_config::Config;
use orogen_state::State;
use orogen_syntax::Diagnostics;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::installed;
use crate::project::{Execution, Toolkit};
use crate::store::RemoteStates;
use crate::variables::Variables;

/// Check the configuration, without reading the state or any real object.
///
/// Modules and providers must be installed: `orogen init -backend=false` is enough.
#[derive(clap::Args)]
pub struct Validate {
    #[command(flatten)]
    variables: VariableFlags,
    /// Answer in JSON.
    #[arg(long)]
    json: bool,
    /// Do not check test files.
    #[arg(long)]
    no_tests: bool,
    /// Where test files are, besides the configuration's own folder.
    #[arg(long, value_name = "FOLDER", default_value = "tests")]
    test_directory: String,
    /// The folder of the configuration, if it is not the working folder.
    folder: Option<String>,
}

impl Run for Validate {
    fn run(self, cx: &Context) -> Outcome {
        let diagnostics = cx.with_held_warnings(self.check(cx).unwrap_or_else(|errors| errors));
        let exit = if diagnostics.has_errors() { Exit::FAILURE } else { Exit::SUCCESS };
        if self.json {
            cx.terminal
                .render(|out| cx.diagnostic_printer().write_validation_json(out, &diagnostics));
            return Ok(exit);
        }
        let remark = if diagnostics.is_empty() { "." } else { ", but see the warnings above." };
        cx.report(diagnostics);
        if exit == Exit::SUCCESS {
            cx.terminal.print_line(&format!(
                "{} The configuration is valid{remark}",
                cx.terminal.success("Success!")
            ));
        }
        Ok(exit)
    }
}

impl Validate {
    /// `Err` when the check could not get as far as the engine.
    fn check(&self, cx: &Context) -> Result<Diagnostics, Diagnostics> {
        let dir = self.folder.as_deref().unwrap_or(".");
        let variables = Variables::collect(&self.variables, cx.may_ask(!self.json), cx)?;
        let toolkit = Toolkit::start(cx, Arc::new(RemoteStates::default()))?;
        let loader = installed::loader(cx, &variables, &toolkit.workspace);
        let (config, mut diagnostics) = loader.load(dir, &mut installed::modules(cx));
        let mut configs = vec![config];
        if !self.no_tests {
            let (files, found) = loader.test_files(dir, &self.test_directory);
            diagnostics.extend(found);
            let mut seen = BTreeSet::new();
            for run in files.iter().flat_map(|file| &file.runs) {
                if run.module.as_ref().is_some_and(|module| seen.insert(&module.source)) {
                    let (config, found) = loader.run_module(dir, run, &mut installed::modules(cx));
                    configs.extend(config);
                    diagnostics.extend(found);
                }
            }
        }
        cx.check(diagnostics)?;
        let validate = |config: Config| {
            let config = &*Box::leak(Box::new(config));
            match toolkit.engine(config, &State::default(), Execution::default()) {
                Ok(engine) => toolkit.validate(config, &engine),
                Err(errors) => errors,
            }
        };
        Ok(configs.into_iter().flat_map(validate).collect())
    }
}

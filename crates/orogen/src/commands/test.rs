//! `orogen test`

use std::path::Path;
use std::sync::Arc;

use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::project::Toolkit;
use crate::store::RemoteStates;
use crate::testing::{Report, Status, Suite};
use crate::variables::Variables;
use crate::{codes, installed};

const DEFAULT_TEST_DIRECTORY: &str = "tests";

/// Run the configuration's tests.
///
/// The `run` blocks of each .tftest.hcl or .tofutest.hcl file are planned or applied in order, on a state of
/// their own. Unless providers are mocked they make real objects, which are destroyed at the end of the file.
#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    variables: VariableFlags,
    /// Run only this test file. May be repeated.
    #[arg(long, value_name = "PATH")]
    filter: Vec<String>,
    /// Where test files are, besides the working folder.
    #[arg(long, value_name = "FOLDER", default_value = DEFAULT_TEST_DIRECTORY)]
    test_directory: String,
    /// Print JSON, one message a line.
    #[arg(long)]
    json: bool,
    /// Show the plan or the state of each run.
    #[arg(long)]
    verbose: bool,
}

impl Run for Test {
    fn run(self, cx: &Context) -> Outcome {
        let report = Report::new(cx, self.json, self.verbose);
        let mut variables = Variables::collect(&self.variables, false, cx)?;
        variables.add_folder(&self.test_directory)?;
        if self.test_directory != DEFAULT_TEST_DIRECTORY
            && !Path::new(&self.test_directory).is_dir()
        {
            cx.check(Diagnostic::warning(
                codes::UNKNOWN_TEST.titled("No such test folder"),
                format!("{} does not exist.", self.test_directory),
            ))?;
        }
        let toolkit = Toolkit::start(cx, Arc::new(RemoteStates::default()))?;
        let loader = installed::loader(cx, &variables, &toolkit.workspace);
        let (config, mut diagnostics) = loader.load(".", &mut installed::modules(cx));
        let (mut files, found) = loader.test_files(".", &self.test_directory);
        diagnostics.extend(found);

        let selects = |filter: &str, path: &str| {
            Path::new(filter.trim_start_matches("./")) == Path::new(path)
        };
        for filter in self
            .filter
            .iter()
            .filter(|filter| !files.iter().any(|file| selects(filter, &file.path)))
        {
            let detail = format!(
                "-filter={filter} names no test file. Give its path from the working folder."
            );
            diagnostics.push(Diagnostic::warning(codes::UNKNOWN_TEST, detail));
        }
        files.retain(|file| {
            self.filter.is_empty() || self.filter.iter().any(|filter| selects(filter, &file.path))
        });

        let mut run_modules = std::collections::BTreeMap::new();
        for run in files.iter().flat_map(|file| &file.runs) {
            let (loaded, found) = loader.run_module(".", run, &mut installed::modules(cx));
            run_modules.extend(loaded.map(|config| (run.span, config)));
            diagnostics.extend(found);
        }
        cx.check(diagnostics)?;
        // These warnings are about no run, so they are shown before the first.
        cx.report(Vec::new());
        let suite = Suite {
            toolkit: &toolkit,
            config: &config,
            run_modules,
            variables: &variables,
            report,
        };
        Ok(if suite.run(&files) == Status::Pass { Exit::SUCCESS } else { Exit::FAILURE })
    }
}

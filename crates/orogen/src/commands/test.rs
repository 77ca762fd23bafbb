//! `orogen test`

use orogen_lib::{DEFAULT_TEST_DIRECTORY, TestRequest, TestStatus};

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::views::TestView;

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
        let view = TestView::new(cx, self.json, self.verbose);
        let root = cx.root(&self.variables)?.with_observer(view.clone());
        let summary =
            root.test(&TestRequest { test_directory: self.test_directory, files: self.filter })?;
        view.summary(&summary);
        Ok(if summary.status == TestStatus::Pass { Exit::SUCCESS } else { Exit::FAILURE })
    }
}

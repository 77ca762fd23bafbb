use orogen_install::Session;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::installed::{self, Installed, Report, TestFlags, Tested};
use crate::store;
use crate::variables::Variables;

/// Install the modules that the configuration calls
///
/// `init` does this too.
#[derive(clap::Args)]
pub struct Get {
    /// Print one JSON message a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tests: TestFlags,
    /// Fetch the modules that are installed again, at their newest allowed versions
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Get {
    fn run(self, cx: &Context) -> Outcome {
        let report = Report::new(cx, self.json);
        let (installed, workspace) = (Installed::open(cx)?, store::workspace(cx)?);
        let variables = Variables::collect(&self.variables, cx.may_ask(!self.json), cx)?;
        let loader = installed::loader(cx, &variables, &workspace);
        let session = Session::new(&installed.workdir, &installed.settings, &report);
        Tested::install(cx, &loader, &self.tests.test_directory, &session, self.update)?;
        Ok(Exit::SUCCESS)
    }
}

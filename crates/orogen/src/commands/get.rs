//! `orogen get`

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{TestFlags, VariableFlags};
use crate::views::InstallView;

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
        let view = InstallView::new(cx, self.json, self.update);
        let root = cx.root_with_input(&self.variables, !self.json)?.with_observer(view);
        root.install_modules(&self.tests.test_directory, self.update)?;
        Ok(Exit::SUCCESS)
    }
}

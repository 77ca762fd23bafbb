//! `orogen roots`

use orogen_render::json;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{ChoiceFlags, VariableFlags};

/// List the root modules under this folder, and what each depends on.
///
/// A root is a folder with a `backend` block, or a Terragrunt unit. Nothing need be installed, and no state is read.
#[derive(clap::Args)]
pub struct ListRoots {
    /// Print JSON, which also has each root's state and the states that it reads.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    choice: ChoiceFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for ListRoots {
    fn run(self, cx: &Context) -> Outcome {
        cx.reserve_stdout();
        let roots = self.choice.roots(&cx.root(&self.variables)?, "roots")?;
        if let Err(none) = roots.require_some() {
            cx.terminal.print_error(&format!("{}\n", none.detail));
        }
        let roots = roots.list();
        cx.terminal.render(|out| {
            if self.json {
                return json::write_line(out, &serde_json::json!({ "roots": roots }));
            }
            for root in &roots {
                writeln!(out, "{}", root.path.escape_debug())?;
                root.depends_on
                    .iter()
                    .try_for_each(|it| writeln!(out, "  depends on {}", it.escape_debug()))?;
            }
            Ok(())
        });
        Ok(Exit::SUCCESS)
    }
}

use std::collections::BTreeMap;
use std::path::PathBuf;

use orogen_install::Platform;
use serde::Serialize;

use super::{Exit, Outcome, Run};
use crate::context::Context;

/// Its first two numbers are the level of the language, which is what wrappers ask after.
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Show orogen's version, and those of the locked providers
#[derive(clap::Args)]
pub struct Version {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Document {
    terraform_version: &'static str,
    platform: String,
    provider_selections: BTreeMap<String, String>,
}

impl Run for Version {
    fn run(self, cx: &Context) -> Outcome {
        // Wrappers ask before anything else, so a broken lock file is left to other commands.
        let lock = cx.root(&Default::default())?.lock_file().unwrap_or_default();
        let selections = lock.providers.iter();
        let document = Document {
            terraform_version: VERSION,
            platform: Platform::current().to_string(),
            provider_selections: (selections
                .map(|(addr, it)| (addr.to_string(), it.version.to_string())))
            .collect(),
        };
        if self.json {
            cx.terminal.render(|out| orogen_render::json::write_pretty(out, &document));
            return Ok(Exit::SUCCESS);
        }
        cx.terminal.print_line(&format!("{}\non {}", first_line(), document.platform));
        for (provider, version) in &document.provider_selections {
            cx.terminal.print_line(&format!("+ provider {provider} v{version}"));
        }
        Ok(Exit::SUCCESS)
    }
}

/// Under another tool's name, in the form that wrappers expect of that tool.
fn first_line() -> String {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    match program.file_stem().and_then(|name| name.to_str()) {
        Some("tofu") => format!("OpenTofu v{VERSION} (orogen {VERSION})"),
        Some("terraform") => format!("Terraform v{VERSION} (orogen {VERSION})"),
        _ => format!("Orogen v{VERSION}"),
    }
}

use std::collections::BTreeSet;
use std::sync::Arc;

use orogen_provider::ProviderFactory;
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::installed::{Survey, providers_of};
use crate::store::RemoteStates;

/// Print the schemas of the providers that the configuration and the state need
#[derive(clap::Args)]
pub struct ProvidersSchema {
    /// Print JSON. Required.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for ProvidersSchema {
    fn run(self, cx: &Context) -> Outcome {
        if !self.json {
            let detail = "The schemas are printed only as JSON. Add -json.";
            return Err(Diagnostic::error(codes::USAGE, detail).into());
        }
        cx.reserve_stdout();
        let Survey { installed, tested, state } = Survey::of(cx, &self.variables, ".", None)?;
        installed.check_lock(&tested.config)?;
        let providers = installed.providers(Arc::new(RemoteStates::default()))?;
        let required = tested.config.provider_requirements();
        let stored = state.iter().flat_map(|file| providers_of(&file.state));
        let needed = (required.keys().chain(stored)).map(|it| providers.plugins.installed_as(it));
        let schemas = providers.schemas(cx, &BTreeSet::from_iter(needed))?;
        cx.terminal.render(|out| orogen_render::json::schemas(out, &schemas));
        Ok(Exit::SUCCESS)
    }
}

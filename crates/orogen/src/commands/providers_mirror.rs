//! `orogen providers mirror`

use std::path::PathBuf;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{PlatformFlags, VariableFlags};
use crate::views::InstallView;

/// Save the providers that the configuration needs in a folder, as a mirror
///
/// The folder serves as a filesystem_mirror as it is, and as a network_mirror behind any HTTPS server.
#[derive(clap::Args)]
pub struct ProvidersMirror {
    #[command(flatten)]
    platforms: PlatformFlags,
    #[command(flatten)]
    variables: VariableFlags,
    #[arg(value_name = "DIR")]
    dir: PathBuf,
}

impl Run for ProvidersMirror {
    fn run(self, cx: &Context) -> Outcome {
        let root = cx.root(&self.variables)?.with_observer(InstallView::new(cx, false, false));
        root.mirror_providers(&self.platforms.selected(), &self.dir)?;
        Ok(Exit::SUCCESS)
    }
}

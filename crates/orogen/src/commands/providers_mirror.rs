use std::path::PathBuf;

use orogen_install::{ProviderInstaller, Session};

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::installed::{PlatformFlags, Report, Survey};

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
        let Survey { installed, tested, .. } = Survey::without_state(cx, &self.variables)?;
        let requirements = tested.requirements(&installed, None)?;
        let (settings, report) =
            (installed.settings.clone().without_mirrors(), Report::new(cx, false));
        let session = Session::new(&installed.workdir, &settings, &report);
        let installer = ProviderInstaller::new(&session, &installed.lock, false);
        installer.mirror(&requirements, &self.platforms.selected(), &self.dir)?;
        Ok(Exit::SUCCESS)
    }
}

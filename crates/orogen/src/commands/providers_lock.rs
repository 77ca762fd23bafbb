use std::path::PathBuf;

use orogen_addr::ProviderAddr;
use orogen_install::{ProviderInstaller, Session};
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::installed::{PlatformFlags, Report, Survey, failure};

/// Record the providers' checksums for other platforms in the lock file
///
/// Asks each provider's own registry, whatever mirrors the CLI configuration names. Locks every provider that the
/// configuration needs, or only each PROVIDER given.
#[derive(clap::Args)]
pub struct ProvidersLock {
    /// Ask this local mirror in place of the registries
    #[arg(long, value_name = "PATH", conflicts_with = "net_mirror")]
    fs_mirror: Option<PathBuf>,
    /// Ask this network mirror in place of the registries
    #[arg(long, value_name = "URL")]
    net_mirror: Option<String>,
    #[command(flatten)]
    platforms: PlatformFlags,
    #[command(flatten)]
    variables: VariableFlags,
    /// Terraform's switch for what is always done: a cached package with the right checksum is used.
    #[arg(long, hide = true)]
    enable_plugin_cache: bool,
    #[arg(value_name = "PROVIDER")]
    providers: Vec<ProviderAddr>,
}

impl Run for ProvidersLock {
    fn run(self, cx: &Context) -> Outcome {
        let Survey { installed, tested, .. } = Survey::without_state(cx, &self.variables)?;
        let mut requirements = tested.requirements(&installed, None)?;
        let chosen: Vec<_> =
            (self.providers.iter()).map(|it| installed.lock.address_of(it)).collect();
        if let Some(stray) = chosen.iter().find(|it| !requirements.providers.contains_key(it)) {
            let detail = format!(
                "The configuration does not need {stray}. `orogen providers` lists those that it does."
            );
            return Err(Diagnostic::error(codes::NO_SUCH_PROVIDER, detail).into());
        }
        (requirements.providers).retain(|it, _| chosen.is_empty() || chosen.contains(it));

        let settings = installed.settings.clone();
        let settings = match (self.fs_mirror, self.net_mirror) {
            (Some(dir), _) => settings.with_local_mirrors(&[dir]),
            (_, Some(url)) => settings.with_network_mirror(&url),
            _ => settings.without_mirrors(),
        };
        let report = Report::new(cx, false);
        let session = Session::new(&installed.workdir, &settings, &report);
        let installer = ProviderInstaller::new(&session, &installed.lock, false);
        let lock = installer.lock(&requirements, &self.platforms.selected())?;
        if lock == installed.lock {
            report.success("The lock file had all of these checksums already.");
        } else {
            lock.write(&installed.workdir)
                .map_err(failure(codes::FILE_ERROR.titled("Cannot write the lock file")))?;
            report.success("The lock file is updated. Review the change, and commit it.");
        }
        Ok(Exit::SUCCESS)
    }
}

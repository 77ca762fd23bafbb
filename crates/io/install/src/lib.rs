//! Installs providers and modules, and keeps the records of them: the CLI configuration, the lock
//! file, checksums, and the layout of `.terraform`, all in the forms that Terraform and OpenTofu use.
//!
//! This crate knows nothing of the engine, reads no configuration files, and never runs a provider.

mod archive;
pub mod codes;
mod compression;
mod error;
mod files;
mod folder_mirror;
mod modules;
mod net;
mod oci;
mod parallel;
mod platform;
mod providers;
mod settings;
mod workdir;

pub use error::{Error, run_init};
pub use modules::{
    Bucket, BucketAddress, Buckets, Call, HiddenFiles, InstalledModule, Manifest, ModuleInstaller,
    S3Bucket, Stale,
};
pub use net::host::{Authorization, Host, Login, TokenStore};
pub use orogen_http::Environment;
pub use platform::Platform;
pub use providers::{
    LockFile, LockedProvider, Package, ProviderInstaller, Requirement, Requirements,
};
pub use settings::Settings;
pub use workdir::Workdir;

use std::sync::Arc;

use net::Network;
use orogen_http::redact;
use orogen_syntax::Summary;
use parallel::Memo;

/// An observer of an installation. It is called from several threads.
pub trait Progress: Sync {
    /// Reports one step, as a line for the user.
    fn step(&self, line: &str);
    /// Reports a warning.
    fn warning(&self, summary: Summary, detail: &str);
    /// Reports how much of a download has arrived. It is called often, and then [`Self::download_ended`] once.
    fn downloading(&self, label: &str, bytes: u64, total: Option<u64>);
    /// Reports that a download has finished or failed.
    fn download_ended(&self, label: &str);
}

/// Fetches one small file, such as a template. Only a user in the address or in `.netrc` is sent with it.
pub fn fetch(
    settings: &Settings,
    progress: &dyn Progress,
    url: &reqwest::Url,
) -> Result<Vec<u8>, Error> {
    Ok(Network::new(settings, progress).get(url, &net::Access::Public)?.body)
}

/// The folder, the settings and the network connections that the installers of one run share.
pub struct Session<'a> {
    workdir: &'a Workdir,
    settings: &'a Settings,
    progress: &'a dyn Progress,
    network: Network<'a>,
    buckets: &'a dyn Buckets,
    open_buckets: Memo<BucketAddress, Result<Arc<dyn Bucket>, String>>,
}

impl<'a> Session<'a> {
    /// Makes a session. It sets up no connection until one is needed.
    pub fn new(
        workdir: &'a Workdir,
        settings: &'a Settings,
        progress: &'a dyn Progress,
        buckets: &'a dyn Buckets,
    ) -> Self {
        let network = Network::new(settings, progress);
        Self { workdir, settings, progress, network, buckets, open_buckets: Memo::default() }
    }

    /// Returns the flavor, whose registry serves addresses that name none.
    pub fn flavor(&self) -> orogen_addr::Flavor {
        self.workdir.flavor
    }
}

#[cfg(test)]
mod tests;

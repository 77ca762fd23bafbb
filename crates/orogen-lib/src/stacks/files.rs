//! Where a stack's files come from: the disk, or the web.

use std::io;

use orogen_config::Files;
use orogen_heat::web_address;
use orogen_install::Settings;

use crate::Root;
use crate::install::InstallProgress;

pub(super) enum TemplateFiles<'a> {
    Of(&'a Root),
    /// A stack that is adopted brings all its files. What it names must not be looked for on this machine.
    None,
}

impl Files for TemplateFiles<'_> {
    fn list(&self, _: &str) -> io::Result<Vec<String>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let Self::Of(root) = self else {
            return Err(io::Error::other("the stack does not hold this file"));
        };
        let Some(url) = web_address(path) else { return root.disk.read(path) };
        // The CLI configuration says nothing of templates, so its faults are left to other commands.
        let (settings, _) = Settings::load(root.environment.clone());
        let progress = InstallProgress(root.observer.clone());
        orogen_install::fetch(&settings, &progress, &url).map_err(io::Error::other)
    }
}

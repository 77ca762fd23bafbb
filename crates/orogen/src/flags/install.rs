//! Flags that several of the installing commands take.

use std::collections::BTreeSet;

use orogen_install::Platform;

#[derive(clap::Args)]
pub struct TestFlags {
    /// Where test files are, besides the current folder
    #[arg(long, value_name = "PATH", default_value = orogen_lib::DEFAULT_TEST_DIRECTORY)]
    pub test_directory: String,
}

#[derive(clap::Args)]
pub struct PlatformFlags {
    /// A platform such as darwin_arm64, in place of this one. May be repeated.
    #[arg(long, value_name = "OS_ARCH")]
    platform: Vec<Platform>,
}

impl PlatformFlags {
    pub fn selected(self) -> Vec<Platform> {
        if self.platform.is_empty() {
            return vec![Platform::current()];
        }
        BTreeSet::from_iter(self.platform).into_iter().collect()
    }
}

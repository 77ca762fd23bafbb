//! Providers: choosing versions, fetching and verifying packages, and locking them.

pub(crate) mod folder_mirror;
pub(crate) mod hash;
mod installed;
mod installer;
mod lock_file;
mod platform;
mod requirements;
mod source;
mod store;

pub use installed::Package;
pub use installer::ProviderInstaller;
pub use lock_file::{LockFile, Locked};
pub use platform::Platform;
pub use requirements::{Requirement, Requirements};

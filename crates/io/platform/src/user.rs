//! Who runs this, and where.

use nix::unistd::{Uid, User, gethostname};

/// Gives the user's name, or their number where the system has no name for it.
pub fn name() -> String {
    let user = User::from_uid(Uid::current()).ok().flatten();
    user.map_or_else(|| Uid::current().to_string(), |user| user.name)
}

/// The user's home folder in the system's list of users.
pub fn home() -> Option<std::path::PathBuf> {
    Some(User::from_uid(Uid::current()).ok()??.dir)
}

/// Gives this machine's name.
pub fn host_name() -> String {
    gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

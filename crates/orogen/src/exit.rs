//! How a command ends.

use orogen_syntax::Diagnostics;

/// The process's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    /// For a failure that the command has already shown.
    pub const FAILURE: Self = Self(1);
}

/// `Err` is shown to the user, and the exit status is then 1.
pub type Outcome = Result<Exit, Diagnostics>;

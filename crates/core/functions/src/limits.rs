//! Bounds on what one call may make, checked before anything is allocated. Those of
//! [`orogen_value::limits`] hold as well.

/// How many numbers `range` may give. Terraform and OpenTofu refuse more too.
pub const MAX_RANGE_LENGTH: usize = 1024;

/// How many elements a list may have that a function makes from much smaller arguments.
pub const MAX_GENERATED_ELEMENTS: usize = 5_000_000;

/// The largest width or precision in a `format` verb.
pub const MAX_FORMAT_WIDTH: usize = 10_000_000;

/// How many patterns the `{a,b}` groups of one `fileset` pattern may stand for.
pub const MAX_GLOB_ALTERNATIVES: usize = 10_000;

/// How many folder entries one `fileset` call may look at.
pub const MAX_GLOB_ENTRIES: usize = 5_000_000;

/// The highest cost that `bcrypt` takes, as in Terraform and OpenTofu.
pub const MAX_BCRYPT_COST: u32 = 31;

//! Bounds on values, far above real use, past which input is refused rather than left to exhaust
//! the stack or memory.

/// How deeply collections may nest, in values and in types.
pub const MAX_DEPTH: usize = 512;

/// How many values one value may hold, at all depths together.
pub const MAX_ELEMENTS: usize = 100_000_000;

/// How many bytes a string may hold.
pub const MAX_STRING_BYTES: usize = 256 << 20;

/// The largest power of ten, up or down, that a number may reach.
pub const MAX_DECIMAL_EXPONENT: i64 = 100_000;

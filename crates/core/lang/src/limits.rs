//! Bounds on the work of one evaluation. `try` and `can` do not catch passing one.

/// How deeply `templatefile` and `templatestring` may call each other.
pub const MAX_TEMPLATE_DEPTH: usize = 1024;

/// How deeply expressions may nest, through all the templates that they call.
pub const MAX_EVALUATION_DEPTH: usize = 10_000;

/// How many times the `for` loops of one expression may go round, together.
pub const MAX_ITERATIONS: usize = 100_000_000;

/// How many elements the `for` loops of one expression may produce, together.
pub const MAX_LOOP_RESULTS: usize = 10_000_000;

/// How many bytes the string templates of one expression may produce, together.
pub const MAX_TEMPLATE_BYTES: usize = 1 << 30;

/// How many nested blocks one block may expand to, at all depths together.
pub const MAX_DYNAMIC_BLOCKS: usize = 1_000_000;

//! The codes of the diagnostics that this crate gives, each with its usual summary.

orogen_syntax::codes! {
    INVALID_YAML = "invalid-yaml", "Invalid YAML";
}

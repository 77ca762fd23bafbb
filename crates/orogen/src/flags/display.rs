//! The flags that every command takes, anywhere on the line: colour and how diagnostics are shown.

use orogen_lib::Deprecations;
use orogen_syntax::Diagnostic;

use super::parse::switch_value;
use crate::codes;

#[derive(Clone, Copy, Debug)]
pub struct DisplayFlags {
    pub color: bool,
    pub compact_warnings: bool,
    pub consolidate_warnings: bool,
    pub consolidate_errors: bool,
    /// Leave out progress lines.
    pub concise: bool,
    pub deprecations: Deprecations,
}

impl Default for DisplayFlags {
    fn default() -> Self {
        Self {
            color: orogen_platform::terminal::enable_escapes()
                && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            compact_warnings: false,
            consolidate_warnings: true,
            consolidate_errors: false,
            concise: false,
            deprecations: Deprecations::All,
        }
    }
}

impl DisplayFlags {
    pub const HELP: &[(&str, &str)] = &[
        (
            "-compact-warnings",
            "Show only the summary of each warning, unless there are errors too.",
        ),
        ("-concise", "Leave out progress lines."),
        ("-consolidate-errors", "Show one error of each kind, and count the rest."),
        ("-consolidate-warnings=false", "Show every warning, not one of each kind."),
        (
            "-deprecation=module:WHICH",
            "Warn of what `all` modules deprecate, only `local` ones, or `none`.",
        ),
        ("-no-color", "Print no colour. Setting NO_COLOR does the same."),
    ];

    /// Applies the display flags among `words`, and removes them.
    pub fn take_from(&mut self, words: &mut Vec<String>) -> Result<(), Diagnostic> {
        let mut kept = Vec::with_capacity(words.len());
        for word in words.drain(..) {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-')).unwrap_or("");
            let (name, value) = flag.split_once('=').unwrap_or((flag, "true"));
            let on = || {
                switch_value(name, value)
                    .map_err(|problem| Diagnostic::error(codes::USAGE, problem))
            };
            match name {
                "no-color" => self.color &= !on()?,
                "compact-warnings" => self.compact_warnings = on()?,
                "consolidate-warnings" => self.consolidate_warnings = on()?,
                "consolidate-errors" => self.consolidate_errors = on()?,
                "concise" => self.concise = on()?,
                "deprecation" => self.deprecations = deprecations(value)?,
                _ => kept.push(word),
            }
        }
        *words = kept;
        Ok(())
    }
}

fn deprecations(text: &str) -> Result<Deprecations, Diagnostic> {
    match text {
        "module:all" => Ok(Deprecations::All),
        "module:local" => Ok(Deprecations::Local),
        "module:none" => Ok(Deprecations::None),
        _ => Err(Diagnostic::error(
            codes::USAGE,
            "Write -deprecation=module:all, -deprecation=module:local or -deprecation=module:none.",
        )),
    }
}

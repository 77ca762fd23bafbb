//! The flags that make a command work on many roots, and addresses that name a root.

use orogen_lib::{Root, Roots, RootsRequest};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::codes;

#[derive(Clone, Default, clap::Args)]
pub struct ChoiceFlags {
    /// Take only the roots whose paths match, such as 'live/prod/**'. May be repeated.
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Take only the roots whose files have changed since this Git revision, and those that depend on them.
    #[arg(long, value_name = "REF")]
    changed_since: Option<String>,
}

#[derive(Clone, Default, clap::Args)]
pub struct AllFlags {
    /// Work on every root module under this folder.
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    pub choice: ChoiceFlags,
}

impl ChoiceFlags {
    /// Whether any of these flags is given.
    pub fn narrows(&self) -> bool {
        !self.only.is_empty() || self.changed_since.is_some()
    }

    /// Finds the roots under `top`, and chooses among them.
    pub fn roots(&self, top: &Root, command: &str) -> Result<Roots, Diagnostics> {
        // Each root holds its lock and its journal open.
        orogen_platform::process::allow_many_open_files();
        let Self { only, changed_since } = self.clone();
        top.roots(&RootsRequest { command: command.into(), only, changed_since })
    }
}

impl AllFlags {
    /// Whether the command is for many roots. To choose among them says so too.
    pub fn is_on(&self) -> bool {
        self.all || self.choice.narrows()
    }

    /// The flags that take the same roots again, each after a space.
    pub fn repeated(&self) -> String {
        let ChoiceFlags { only, changed_since } = &self.choice;
        let flags = (only.iter().map(|it| ("only", it)))
            .chain(changed_since.iter().map(|it| ("changed-since", it)))
            .map(|(flag, value)| {
                format!(" -{flag}={}", shlex::try_quote(value).unwrap_or_default())
            });
        (self.all.then(|| " -all".to_owned()).into_iter()).chain(flags).collect()
    }
}

/// Refuses the first of these flags that is given, as it has no meaning for many roots.
pub fn refuse_with_all(flags: &[(&str, bool)]) -> Result<(), Diagnostic> {
    let Some((flag, _)) = flags.iter().find(|(_, is_given)| *is_given) else { return Ok(()) };
    let detail = format!("{flag} is for one root, and cannot be used for many.");
    Err(Diagnostic::error(codes::CONFLICTING_OPTIONS.titled("Incompatible flags"), detail))
}

/// Parts `ROOT:ADDRESS`. The root is empty if there is none. A colon in a key's quotes is part of the address.
pub fn split_root(text: &str) -> (&str, &str) {
    let before_keys = text.split("[\"").next().unwrap_or_default();
    before_keys.rfind(':').map_or(("", text), |colon| (&text[..colon], &text[colon + 1..]))
}

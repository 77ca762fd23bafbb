//! The flags that the `stack` and `heat` commands share.

use std::time::Duration;

use orogen_heat::Changes;
use orogen_lib::StackRequest;
use orogen_syntax::Diagnostic;

use crate::errors::usage_error;

#[derive(Default, clap::Args)]
pub struct WaitFlags {
    /// How long to wait for the stack's lock, such as 30s or 5m.
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = orogen_backend::parse_duration)]
    pub lock_timeout: Duration,
    /// Has no effect: the command always waits for the result.
    #[arg(long, alias = "poll")]
    wait: bool,
}

#[derive(clap::Args)]
pub struct InputFlags {
    /// An environment file. Repeat the flag for several; later ones win.
    #[arg(short, long, alias = "environment-file", value_name = "FILE")]
    environment: Vec<String>,
    /// A parameter's value. Repeat the flag, or put semicolons between several.
    #[arg(short = 'P', long, alias = "parameters", value_name = "NAME=VALUE")]
    parameter: Vec<String>,
    /// A parameter whose value is the text of a file.
    #[arg(long, value_name = "NAME=FILE")]
    parameter_file: Vec<String>,
}

#[derive(clap::Args)]
pub struct StackChangeFlags {
    #[command(flatten)]
    input: InputFlags,
    /// Tags for the stack, with commas between them.
    #[arg(long, value_name = "TAGS")]
    tags: Option<String>,
    /// If the change fails, undo it.
    #[arg(short = 'r', long)]
    enable_rollback: bool,
    /// Print the plan, and change nothing.
    #[arg(long)]
    dry_run: bool,
}

#[derive(Default, clap::Args)]
pub struct UpdateFlags {
    /// Keep the stack's template, environments and parameters, apart from those that are given.
    #[arg(short = 'x', long)]
    existing: bool,
    /// With --existing, a parameter that goes back to its default.
    #[arg(long, value_name = "NAME")]
    clear_parameter: Vec<String>,
    /// `enabled` or `disabled`: whether to undo the change if it fails.
    #[arg(long, value_name = "VALUE", value_parser = enabled)]
    rollback: Option<bool>,
    /// Has no effect: an update asks no question.
    #[arg(long)]
    yes: bool,
    /// Also put right what has changed outside the stack. This can rebuild a server.
    #[arg(long)]
    converge: bool,
}

fn enabled(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "enabled" | "true" | "t" | "yes" | "y" | "on" | "1" => Ok(true),
        "disabled" | "false" | "f" | "no" | "n" | "off" | "0" => Ok(false),
        _ => Err("write enabled or disabled".into()),
    }
}

impl InputFlags {
    pub fn changes(self, template: Option<String>) -> Result<Changes, Diagnostic> {
        let mut parameters = match &self.parameter[..] {
            [only] if only.split(';').all(|part| part.contains('=')) => {
                only.split(';').map(str::to_owned).collect()
            }
            _ => self.parameter,
        };
        for flag in &self.parameter_file {
            let unusable = |detail| usage_error("Invalid --parameter-file", detail);
            let (name, path) =
                flag.split_once('=').ok_or_else(|| unusable("Write NAME=FILE.".into()))?;
            let text = std::fs::read_to_string(path)
                .map_err(|error| unusable(format!("{path}: {error}.")))?;
            parameters.push(format!("{name}={text}"));
        }
        Ok(Changes { template, environments: self.environment, parameters, cleared: Vec::new() })
    }
}

impl StackChangeFlags {
    pub fn request(
        self,
        template: Option<String>,
        timeout_minutes: Option<u64>,
        update: UpdateFlags,
    ) -> Result<StackRequest, Diagnostic> {
        if template.is_none() && !update.existing {
            let detail =
                "Name the template's file. An update can use --existing to keep the stack's own.";
            return Err(usage_error("No template", detail));
        }
        Ok(StackRequest {
            changes: Changes { cleared: update.clear_parameter, ..self.input.changes(template)? },
            keeps_existing: update.existing,
            converges: update.converge,
            is_dry_run: self.dry_run,
            rolls_back: update.rollback.or(self.enable_rollback.then_some(true)),
            timeout_minutes,
            tags: self.tags.map(|tags| {
                tags.split(',').filter(|it| !it.is_empty()).map(str::to_owned).collect()
            }),
        })
    }
}

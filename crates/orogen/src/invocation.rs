//! From the process's arguments to a command's exit status.

use std::env;

use orogen_lib::Flavor;
use orogen_syntax::{Diagnostic, nearest_name};

use crate::commands::{self, Command};
use crate::context::Context;
use crate::errors::file_error;
use crate::exit::{Exit, Outcome};
use crate::flags::{DisplayFlags, take_cloud_settings};
use crate::terminal::setting;
use crate::{codes, completion, help, logging};

/// Terraform's and OpenTofu's exit status when no command is named.
const NO_COMMAND: Exit = Exit(127);

pub fn run() -> Exit {
    let mut display = DisplayFlags::default();
    let invocation = Invocation::read(&mut display);
    let mut cx = Context::new(display, invocation.as_ref().ok().and_then(|it| it.flavor));
    cx.cloud_settings = invocation.iter().flat_map(|it| it.cloud_settings.clone()).collect();
    crate::signals::listen(&cx);
    let outcome = match completion::requested_line() {
        Some(line) => completion::answer(&line, &cx),
        None => invocation.map_err(Into::into).and_then(|it| it.run(&cx)),
    };
    cx.finish(outcome)
}

#[derive(Default)]
struct Invocation {
    chdir: Option<String>,
    help: bool,
    flavor: Option<Flavor>,
    /// `Some(true)` to install shell completion, `Some(false)` to remove it.
    install_completion: Option<bool>,
    cloud_settings: Vec<(String, String)>,
    /// One word or several.
    command: String,
    arguments: Vec<String>,
}

impl Invocation {
    fn read(display: &mut DisplayFlags) -> Result<Self, Diagnostic> {
        let mut words = Vec::new();
        for word in env::args_os().skip(1) {
            words.push(word.into_string().map_err(|_| {
                bad_usage(
                    "An argument is not valid UTF-8. Check the encoding of your shell or script.",
                )
            })?);
        }
        // A first look, so that the errors below are shown as these flags ask.
        display.take_from(&mut words.clone())?;
        check_settings()?;

        let (mut invocation, name) = (Self::default(), program_name());
        let mut others = words.clone();
        let cloud_settings = take_cloud_settings(&mut others);
        let command = others.iter().find(|word| !word.starts_with('-'));
        if name == "heat" || command.is_some_and(|word| commands::has_posix_flags(word)) {
            (words, invocation.cloud_settings) = (others, cloud_settings?);
        }
        let leading = words.iter().take_while(|word| word.starts_with('-')).count();
        let mut rest = words.split_off(leading);
        invocation.flavor = Flavor::of_program(&name).or(flavor_setting()?);
        if name == "heat" {
            rest.insert(0, "heat".into());
        }
        words.retain(|word| !invocation.take_global(word));
        if invocation.chdir.as_deref() == Some("") {
            return Err(bad_usage("Write the folder after an equals sign, as in -chdir=network."));
        }
        // To the OpenStack clients -v means verbose. A create with it must not succeed without being run.
        let is_posix = rest.first().is_some_and(|word| commands::has_posix_flags(word));
        let is_version = |word: &String| {
            matches!(word.as_str(), "-version" | "--version") || word == "-v" && !is_posix
        };
        if words.iter().any(is_version) {
            words.retain(|word| !is_version(word));
            rest = vec!["version".into()];
        } else if rest.iter().any(is_version) {
            rest = vec!["version".into()];
        }

        let follows =
            |at: &usize| commands::words_after(&rest[..*at].join(" ")).contains(&&*rest[*at]);
        let length = rest.len().min(1) + (1..rest.len()).take_while(follows).count();
        invocation.command = rest[..length].join(" ");
        let suffix = invocation.command.replace([' ', '-'], "_");
        let mut arguments = words_in_variable(&format!("TF_CLI_ARGS_{suffix}"))?;
        if commands::has_posix_flags(&invocation.command) {
            invocation.cloud_settings.splice(..0, take_cloud_settings(&mut arguments)?);
        } else {
            arguments.extend(words_in_variable("TF_CLI_ARGS")?);
        }
        arguments.extend(words);
        arguments.extend(rest.drain(length..));
        display.take_from(&mut arguments)?;
        invocation.help |= arguments
            .iter()
            .take_while(|word| *word != "--")
            .any(|word| matches!(word.as_str(), "-h" | "-help" | "--help"));
        invocation.arguments = arguments;
        Ok(invocation)
    }

    /// Whether `word` is one of the flags that come before the command.
    fn take_global(&mut self, word: &str) -> bool {
        let flag = word.trim_start_matches('-');
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("chdir", folder) => self.chdir = Some(folder.to_owned()),
            ("h" | "help", "") => self.help = true,
            ("install-autocomplete", "") => self.install_completion = Some(true),
            ("uninstall-autocomplete", "") => self.install_completion = Some(false),
            _ => return false,
        }
        true
    }

    fn run(self, cx: &Context) -> Outcome {
        logging::start()?;
        if let Some(install) = self.install_completion {
            return completion::set_installed(install, cx);
        }
        if let Some(folder) = &self.chdir {
            env::set_current_dir(folder)
                .map_err(|error| file_error("Cannot use the -chdir folder", folder, error))?;
        }
        let name = self.command.as_str();
        tracing::info!("orogen {}, command {name:?}", env!("CARGO_PKG_VERSION"));
        if let Some(command) = Command::named(name) {
            if !self.help {
                return command.run(&self.arguments, cx);
            }
            cx.terminal.print(&help::of_command(command));
            return Ok(Exit::SUCCESS);
        }
        if commands::words_after(name).is_empty() && !name.is_empty() {
            return Err(no_such_command("", name).into());
        }
        if let Some(word) = self.arguments.first().filter(|word| !word.starts_with('-')) {
            return Err(no_such_command(name, word).into());
        }
        cx.terminal.print(&help::of_group(name));
        Ok(match (self.help, name) {
            (true, _) => Exit::SUCCESS,
            (false, "") => NO_COMMAND,
            (false, _) => Exit::FAILURE,
        })
    }
}

fn program_name() -> String {
    let program = env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    // Windows runs `terraform.exe` for `Terraform` too.
    if cfg!(windows) { name.to_lowercase() } else { name.into_owned() }
}

/// The command that runs this program: `terraform` or `tofu` if it was started as one of those.
pub fn own_command() -> &'static str {
    Flavor::of_program(&program_name()).map_or("orogen", Flavor::program)
}

/// A setting that cannot be read would pass for unset, and so mean another workspace, or no encryption.
fn check_settings() -> Result<(), Diagnostic> {
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("TF_") && !name.starts_with("TF_VAR_") && value.to_str().is_none() {
            let detail =
                format!("{name} is not valid UTF-8. Check the encoding of your shell or script.");
            return Err(Diagnostic::error(codes::INVALID_ENVIRONMENT_VARIABLE, detail));
        }
    }
    Ok(())
}

fn flavor_setting() -> Result<Option<Flavor>, Diagnostic> {
    setting("OROGEN_FLAVOR").map(|text| text.parse()).transpose().map_err(|error| {
        Diagnostic::error(
            codes::INVALID_ENVIRONMENT_VARIABLE,
            format!("In OROGEN_FLAVOR, {error}."),
        )
    })
}

fn words_in_variable(name: &str) -> Result<Vec<String>, Diagnostic> {
    let text = env::var(name).unwrap_or_default();
    shlex::split(&text).ok_or_else(|| {
        bad_usage(format!("The environment variable {name} has a quote that is never closed."))
    })
}

fn no_such_command(group: &str, word: &str) -> Diagnostic {
    let prefix = if group.is_empty() { String::new() } else { format!("{group} ") };
    let name = format!("{prefix}{word}");
    if let Some((_, advice)) =
        commands::UNSUPPORTED.iter().find(|(refused, _)| refused.contains(&&*name))
    {
        return Diagnostic::error(
            codes::UNKNOWN_COMMAND.titled(format!("The command {name:?} is not supported")),
            *advice,
        );
    }
    let guess = nearest_name(word, commands::words_after(group))
        .map(|near| format!("Did you mean \"{prefix}{near}\"? "))
        .unwrap_or_default();
    Diagnostic::error(
        codes::UNKNOWN_COMMAND.titled(format!("No command named {name:?}")),
        format!("{guess}`orogen {prefix}-help` lists the commands."),
    )
}

fn bad_usage(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(codes::USAGE, detail)
}

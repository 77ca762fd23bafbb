//! What `-help` prints.

use clap::{Arg, ArgAction};

use crate::commands::{self, Command};
use crate::flags::{DisplayFlags, is_switch};

const WIDTH: usize = 80;

const GLOBAL_FLAGS: &[(&str, &str)] = &[
    ("-chdir=FOLDER", "Work in this folder."),
    ("-help", "Show this help, or a command's."),
    ("-version", "Show the version."),
    ("-install-autocomplete", "Set up completion in bash, zsh and fish."),
    ("-uninstall-autocomplete", "Remove it again."),
];

/// The list of subcommands, or of all commands when `group` is empty.
pub fn of_group(group: &str) -> String {
    let space = if group.is_empty() { "" } else { " " };
    let mut text =
        format!("Usage: orogen [global flags] {group}{space}COMMAND [flags] [arguments]\n");
    list_commands(&mut text, group);
    table(&mut text, "Global flags, before the command", GLOBAL_FLAGS);
    text
}

pub fn of_command(command: &Command) -> String {
    let definition = command.definition();
    let mut text = format!("Usage: orogen [global flags] {} [flags]", command.name);
    let (arguments, mut flags): (Vec<_>, Vec<_>) = definition
        .get_arguments()
        .filter(|it| !it.is_hide_set())
        .partition(|it| it.is_positional());
    for argument in &arguments {
        let more = if matches!(argument.get_action(), ArgAction::Append) { "..." } else { "" };
        let (open, close) = if argument.is_required_set() { ("", "") } else { ("[", "]") };
        text += &format!(" {open}{}{more}{close}", value_name(argument));
    }
    text.push('\n');
    let about = definition.get_long_about().or(definition.get_about());
    for paragraph in about.map(ToString::to_string).unwrap_or_default().split("\n\n") {
        text += "\n  ";
        wrap(&mut text, &sentence(paragraph), 2);
    }
    list_commands(&mut text, command.name);
    let label = if commands::has_posix_flags(command.name) { posix_label } else { label };
    let rows =
        |items: &[&Arg]| items.iter().map(|it| (label(it), description(it))).collect::<Vec<_>>();
    table(&mut text, "Arguments", &rows(&arguments));
    flags.sort_by_key(|flag| flag.get_long());
    table(&mut text, "Flags", &rows(&flags));
    table(&mut text, "Flags of every command", DisplayFlags::HELP);
    text
}

fn list_commands(text: &mut String, group: &str) {
    let summary = |word: &str| match Command::named(format!("{group} {word}").trim_start()) {
        Some(command) => command.definition().get_about().map(ToString::to_string),
        None => commands::GROUPS
            .iter()
            .find(|(name, _)| *name == format!("{group} {word}").trim_start())
            .map(|(_, about)| (*about).to_owned()),
    };
    let rows: Vec<_> = commands::words_after(group)
        .into_iter()
        .map(|word| (word, summary(word).unwrap_or_default()))
        .collect();
    table(text, "Commands", &rows);
}

fn label(flag: &Arg) -> String {
    match flag.get_long() {
        None => value_name(flag),
        Some(name) if !is_switch(flag) => format!("-{name}={}", value_name(flag)),
        Some(name) if flag.get_default_values().iter().any(|it| it == "true") => {
            format!("-{name}=false")
        }
        Some(name) => format!("-{name}"),
    }
}

fn posix_label(flag: &Arg) -> String {
    let short = flag.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    match flag.get_long() {
        None => value_name(flag),
        Some(name) if flag.get_action().takes_values() => {
            format!("{short}--{name} {}", value_name(flag))
        }
        Some(name) => format!("{short}--{name}"),
    }
}

fn value_name(argument: &Arg) -> String {
    match argument.get_value_names() {
        Some([name, ..]) => name.to_string(),
        _ => argument.get_id().as_str().to_uppercase(),
    }
}

fn description(flag: &Arg) -> String {
    let help = flag.get_long_help().or(flag.get_help());
    let text = sentence(&help.map(ToString::to_string).unwrap_or_default());
    match flag.get_default_values() {
        [default] if !is_switch(flag) && !flag.is_hide_default_value_set() => {
            match default.to_string_lossy() {
                folder if folder == "." => format!("{text} Default: \".\"."),
                default => format!("{text} Default: {default}."),
            }
        }
        _ => text,
    }
}

/// clap drops the last full stop of a doc comment.
fn sentence(text: &str) -> String {
    if text.is_empty() || text.ends_with(['.', ':']) { text.to_owned() } else { format!("{text}.") }
}

fn table(text: &mut String, title: &str, rows: &[(impl AsRef<str>, impl AsRef<str>)]) {
    let Some(width) = rows.iter().map(|(label, _)| label.as_ref().len()).max() else {
        return;
    };
    *text += &format!("\n{title}:\n");
    for (label, description) in rows {
        *text += &format!("  {:width$}  ", label.as_ref());
        wrap(text, description.as_ref(), width + 4);
    }
}

/// Continues a line that has reached column `indent`.
fn wrap(text: &mut String, paragraph: &str, indent: usize) {
    let mut column = indent;
    for word in paragraph.split_whitespace() {
        if column > indent && column + 1 + word.len() > WIDTH {
            *text += &format!("\n{:indent$}", "");
            column = indent;
        } else if column > indent {
            text.push(' ');
            column += 1;
        }
        *text += word;
        column += word.len();
    }
    text.push('\n');
}

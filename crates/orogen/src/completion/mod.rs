//! Shell completion. The shell runs this program with the line so far in `COMP_LINE`, as `complete -C` does,
//! so what is offered always matches the installed version. PowerShell says so in `COMP_SHELL`.

mod install;

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use orogen_addr::{ConfigResource, ModuleInstance};
use orogen_config::Config;
use orogen_lib::{Environment, Root};

pub use self::install::set_installed;
use crate::commands::{self, Command};
use crate::context::Context;
use crate::exit::{Exit, Outcome};
use crate::flags::{DisplayFlags, is_switch};

/// The text before the cursor, if a shell is asking.
pub fn requested_line() -> Option<String> {
    let line = env::var("COMP_LINE").ok().filter(|line| !line.is_empty())?;
    let point = env::var("COMP_POINT").ok().and_then(|point| point.parse().ok());
    Some(line.chars().take(point.unwrap_or(usize::MAX)).collect())
}

pub fn answer(line: &str, cx: &Context) -> Outcome {
    let is_powershell = env::var_os("COMP_SHELL").is_some_and(|shell| shell == "powershell");
    let Line { finished, partial, quoted_from } =
        Line::split(line, if is_powershell { '`' } else { '\\' });
    if let Some(folder) = finished.iter().find_map(|word| word.strip_prefix("-chdir=")) {
        // Nothing is offered from a folder that is not there.
        if env::set_current_dir(folder).is_err() {
            return Ok(Exit::SUCCESS);
        }
    }
    let words: Vec<_> =
        finished.iter().skip(1).filter(|word| !word.starts_with('-')).map(String::as_str).collect();
    let command =
        (1..=words.len()).rev().find_map(|length| Command::named(&words[..length].join(" ")));
    let subcommands = commands::words_after(&words.join(" "));
    let takes_address = |flag: &str| command.is_some_and(|it| flag_takes_address(it, flag));
    let (start, candidates) = match (partial.split_once('='), command) {
        (Some((flag, _)), _) if takes_address(flag) => (flag.len() + 1, addresses(cx, true)),
        _ if partial.starts_with('-') && !partial.contains('=') => (0, flags(command)),
        _ if finished.last().is_some_and(|flag| takes_address(flag)) => (0, addresses(cx, true)),
        (_, Some(command))
            if !partial.starts_with('-')
                && let Some(names) = arguments(command, words.len(), cx) =>
        {
            (0, names)
        }
        (None, _) if !subcommands.is_empty() => {
            (0, subcommands.into_iter().map(String::from).collect())
        }
        _ => {
            let start = partial.rfind('=').map_or(0, |equals| equals + 1);
            (start, paths(&partial[start..]))
        }
    };
    for candidate in candidates.iter().filter(|it| it.starts_with(&partial[start..])) {
        // PowerShell replaces the whole word, and other shells what follows an open quote or an equals sign.
        cx.terminal.print_line(&match quoted_from {
            _ if is_powershell => for_powershell(format!("{}{candidate}", &partial[..start])),
            Some(quote) => format!("{}{candidate}", &partial[..start])[quote..].to_owned(),
            // Fish, which sets no COMP_POINT, escapes what it is given.
            None if env::var_os("COMP_POINT").is_none() => candidate.clone(),
            None => escaped(candidate),
        });
    }
    Ok(Exit::SUCCESS)
}

/// A command line up to the cursor, without its quotes and backslashes.
#[derive(Default)]
struct Line {
    finished: Vec<String>,
    /// The word that is being typed.
    partial: String,
    /// Where in that word a quote was opened that is still open.
    quoted_from: Option<usize>,
}

impl Line {
    fn split(text: &str, escape: char) -> Self {
        let (mut line, mut quote, mut letters) = (Self::default(), None, text.chars());
        while let Some(letter) = letters.next() {
            match (letter, quote) {
                (_, None | Some('"')) if letter == escape => line.partial.extend(letters.next()),
                ('\'' | '"', None) => {
                    (quote, line.quoted_from) = (Some(letter), Some(line.partial.len()))
                }
                _ if quote == Some(letter) => (quote, line.quoted_from) = (None, None),
                (' ', None) if line.partial.is_empty() => {}
                (' ', None) => line.finished.push(std::mem::take(&mut line.partial)),
                _ => line.partial.push(letter),
            }
        }
        line
    }
}

fn escaped(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./=,+".contains(letter);
    word.chars().flat_map(|it| (!is_plain(it)).then_some('\\').into_iter().chain([it])).collect()
}

/// Without quotes, PowerShell would cut a word that starts with a dash at its first dot.
fn for_powershell(word: String) -> String {
    let others = if word.starts_with('-') { "-_=" } else { "-_./\\:" };
    match word.chars().all(|letter| letter.is_alphanumeric() || others.contains(letter)) {
        true => word,
        false => powershell_quoted(&word),
    }
}

/// PowerShell takes curly quotes for straight ones.
fn powershell_quoted(text: &str) -> String {
    let count = |letter: char| if "'‘’‚‛".contains(letter) { 2 } else { 1 };
    format!(
        "'{}'",
        String::from_iter(text.chars().flat_map(|it| std::iter::repeat_n(it, count(it))))
    )
}

fn flag_takes_address(command: &Command, word: &str) -> bool {
    let is_it = |flag: &clap::Arg| {
        flag.get_long() == Some(word.trim_start_matches('-'))
            && flag.get_value_names().is_some_and(|names| names == ["ADDRESS"])
    };
    word.starts_with('-') && command.definition().get_arguments().any(is_it)
}

/// What may follow `count` words that are not flags, if that is an address or a workspace.
fn arguments(command: &Command, count: usize, cx: &Context) -> Option<Vec<String>> {
    let (definition, position) = (command.definition(), count - command.name.split(' ').count());
    let repeated = definition.get_positionals().find(|it| it.get_id() == "addresses");
    let argument = definition.get_positionals().nth(position).or(repeated)?;
    match (command.name, argument.get_id().as_str()) {
        ("workspace select" | "workspace delete", _) => {
            Some(silent_root(cx).workspaces().map(|it| it.names).unwrap_or_default())
        }
        ("import" | "why", "address") | ("state mv" | "state move", "destination") => {
            Some(addresses(cx, true))
        }
        (_, "address" | "addresses" | "source") => Some(addresses(cx, false)),
        _ => None,
    }
}

/// A root that asks nothing and prints nothing.
fn silent_root(cx: &Context) -> Root {
    cx.session.root(Environment::of_process())
}

/// The modules, resources and instances of the state and, if asked, of the configuration. What cannot be read
/// offers nothing.
fn addresses(cx: &Context, with_declared: bool) -> Vec<String> {
    let (root, mut found) = (silent_root(cx), BTreeSet::new());
    for (addr, ..) in root.state().iter().flatten().flat_map(|file| file.state.instances()) {
        let mut module = ModuleInstance::root();
        for step in addr.module.steps() {
            module = module.child(step.name.clone(), step.key.clone());
            found.insert(module.to_string());
        }
        found.extend([addr.resource_addr().to_string(), addr.to_string()]);
    }
    let config = with_declared.then(|| root.config().ok()).flatten();
    let mut pending = Vec::from_iter(&config);
    while let Some(Config { path, module, children, .. }) = pending.pop() {
        let block = |resource| ConfigResource { module: path.clone(), resource }.to_string();
        found.extend(module.resources.keys().cloned().map(block));
        found.extend(children.values().map(|child| child.path.to_string()));
        // What a repeated module holds has no address without a key.
        let is_single = |name| module.calls.get(name).is_some_and(|it| !it.repetition.is_keyed());
        pending.extend(children.iter().filter(|&(name, _)| is_single(name)).map(|(_, it)| it));
    }
    Vec::from_iter(found)
}

fn flags(command: Option<&Command>) -> Vec<String> {
    let Some(command) = command else {
        return ["-chdir=", "-help", "-version"].map(String::from).into();
    };
    let spelling = |flag: &clap::Arg| {
        let name = flag.get_long()?;
        Some(match commands::has_posix_flags(command.name) {
            true => format!("--{name}"),
            false => format!("-{name}{}", if is_switch(flag) { "" } else { "=" }),
        })
    };
    let mut flags: Vec<_> = command
        .definition()
        .get_arguments()
        .filter(|flag| !flag.is_hide_set())
        .filter_map(spelling)
        .chain(DisplayFlags::HELP.iter().map(|(flag, _)| (*flag).to_owned()))
        .collect();
    flags.sort();
    flags
}

fn paths(partial: &str) -> Vec<String> {
    let folder = &partial[..partial.rfind(std::path::is_separator).map_or(0, |slash| slash + 1)];
    let entries = fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .map(|entry| {
            let slash = if entry.path().is_dir() { "/" } else { "" };
            format!("{folder}{}{slash}", entry.file_name().to_string_lossy())
        })
        .collect();
    paths.sort();
    paths
}

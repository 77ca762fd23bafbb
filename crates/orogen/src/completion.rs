//! Shell completion. The shell runs this program with the line so far in `COMP_LINE`, as `complete -C` does,
//! so what is offered always matches the installed version.

use std::path::Path;
use std::{env, fs};

use orogen_syntax::Diagnostic;

use crate::codes;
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
    let (finished, partial) = line.rsplit_once(' ').unwrap_or((line, ""));
    let words: Vec<_> =
        finished.split_whitespace().skip(1).filter(|word| !word.starts_with('-')).collect();
    let command =
        (1..=words.len()).rev().find_map(|length| Command::named(&words[..length].join(" ")));
    let subcommands = commands::words_after(&words.join(" "));
    // Shells complete only what follows an equals sign.
    let (partial, candidates) = match partial.rsplit_once('=') {
        Some((_, path)) => (path, paths(path)),
        None if partial.starts_with('-') => (partial, flags(command)),
        None if subcommands.is_empty() => (partial, paths(partial)),
        None => (partial, subcommands.into_iter().map(String::from).collect()),
    };
    for candidate in candidates.iter().filter(|candidate| candidate.starts_with(partial)) {
        cx.terminal.print_line(candidate);
    }
    Ok(Exit::SUCCESS)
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
    let folder = &partial[..partial.rfind('/').map_or(0, |slash| slash + 1)];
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

/// Adds our line to the start-up file of each shell that has one, or removes it.
pub fn set_installed(install: bool, cx: &Context) -> Outcome {
    let failure = |detail: String| Diagnostic::error(codes::COMPLETION_FAILED, detail);
    let home = env::home_dir().ok_or_else(|| failure("HOME is not set.".into()))?;
    let program = env::current_exe().map_err(|error| failure(format!("{error}.")))?;
    let program = program.to_string_lossy();
    let program = shlex::try_quote(&program).map_err(|error| failure(format!("{error}.")))?;
    let bash = format!("complete -C {program} orogen");
    let zsh = format!("autoload -U +X bashcompinit && bashcompinit && {bash}");
    let fish = format!("complete -f -c orogen -a \"(env COMP_LINE=(commandline -cp) {program})\"");
    let mut shells = vec![(".bashrc", bash), (".zshrc", zsh), (".config/fish/config.fish", fish)];
    shells.retain(|(file, _)| home.join(file).exists());
    if shells.is_empty() {
        return Err(failure("None of ~/.bashrc, ~/.zshrc and ~/.config/fish/config.fish exists. Create the one for your shell.".into()).into());
    }
    for (file, line) in shells {
        let path = home.join(file);
        let cannot = |error| failure(format!("{}: {error}.", path.display()));
        let old = fs::read_to_string(&path).map_err(cannot)?;
        let mut new: String =
            old.split_inclusive('\n').filter(|it| it.trim_end() != line).collect();
        if install {
            let gap = if new.is_empty() || new.ends_with('\n') { "" } else { "\n" };
            new += &format!("{gap}{line}\n");
        }
        if new != old {
            fs::write(&path, new).map_err(cannot)?;
            cx.terminal.print_line(&format!("Updated {}. Start a new shell.", path.display()));
        }
    }
    Ok(Exit::SUCCESS)
}

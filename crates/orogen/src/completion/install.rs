//! `-install-autocomplete`: a line in the start-up file of each shell.

use std::path::{Path, PathBuf};
use std::{env, fs};

use orogen_syntax::Diagnostic;

use super::powershell_quoted;
use crate::codes;
use crate::context::Context;
use crate::exit::{Exit, Outcome};

/// The script that packages hold. It runs `orogen` from `PATH`.
const POWERSHELL: &str = include_str!("../../../../packaging/completions/orogen.ps1");

/// Adds our line to the start-up file of each shell that has one, or removes it.
pub fn set_installed(install: bool, cx: &Context) -> Outcome {
    let failure = |detail: String| Diagnostic::error(codes::COMPLETION_FAILED, detail);
    let home = env::home_dir().ok_or_else(|| failure("HOME is not set.".into()))?;
    let program = env::current_exe().map_err(|error| failure(format!("{error}.")))?;
    let program = program.to_string_lossy();
    let powershell = Vec::from_iter(POWERSHELL.lines().map(str::trim)).join(" ");
    let powershell = powershell.replace("& orogen", &format!("& {}", powershell_quoted(&program)));
    let program = shlex::try_quote(&program).map_err(|error| failure(format!("{error}.")))?;
    let bash = format!("complete -C {program} orogen");
    let zsh = format!("autoload -U +X bashcompinit && bashcompinit && {bash}");
    let fish = format!("complete -f -c orogen -a \"(env COMP_LINE=(commandline -cp) {program})\"");
    let files = [(".bashrc", &bash), (".zshrc", &zsh), (".config/fish/config.fish", &fish)];
    let mut shells = Vec::from(files.map(|(file, line)| (home.join(file), line)));
    shells.extend(powershell_profiles(&home).into_iter().map(|path| (path, &powershell)));
    shells.retain(|(path, _)| path.exists());
    if shells.is_empty() {
        return Err(failure("None of ~/.bashrc, ~/.zshrc, ~/.config/fish/config.fish and PowerShell's $PROFILE exists. Create the one for your shell.".into()).into());
    }
    for (path, line) in shells {
        let cannot = |error| failure(format!("{}: {error}.", path.display()));
        let old = fs::read_to_string(&path).map_err(cannot)?;
        let mut new: String =
            old.split_inclusive('\n').filter(|it| it.trim_end() != *line).collect();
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

/// The profiles of PowerShell, and of the older one that comes with Windows.
fn powershell_profiles(home: &Path) -> Vec<PathBuf> {
    let folders = match orogen_platform::user::documents() {
        Some(documents) => vec![documents.join("PowerShell"), documents.join("WindowsPowerShell")],
        None => vec![home.join(".config/powershell")],
    };
    folders.into_iter().map(|folder| folder.join("Microsoft.PowerShell_profile.ps1")).collect()
}

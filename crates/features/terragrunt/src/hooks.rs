//! Hooks: programs that a unit runs around a command.

use std::io::{self, BufRead, BufReader};
use std::process::{Command, ExitStatus, Stdio};

use orogen_lang::{DiskHost, Phase};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Value;

use crate::item::Item;
use crate::{Part, Unit, arguments, codes, input};

/// The command whose hooks run around the copying of a source.
pub(crate) const COPY_SOURCE: &str = "init-from-module";

/// The command whose `after_hook` runs once a unit has been read.
pub(crate) const READ_CONFIG: &str = "read-config";

/// Which hooks of a command to run.
#[derive(Clone, Copy, Debug)]
pub enum When<'a> {
    Before,
    /// After the command has succeeded.
    After,
    /// After the command or a hook before it has failed with this text. That runs the `after_hook`s that
    /// have `run_on_error`, and then the `error_hook`s that match the text.
    Failed(&'a str),
}

impl Unit {
    /// Runs the hooks for `command`, and gives `output` each line that they print.
    /// [`Unit::prepare`] runs those for `read-config` and `init-from-module`.
    pub fn run_hooks(
        &self,
        when: When<'_>,
        command: &str,
        output: &mut dyn FnMut(&str),
    ) -> Result<(), Diagnostics> {
        let mut errors = Diagnostics::new();
        let hooks = if let When::Before = when { &self.before_hooks } else { &self.after_hooks };
        for hook in hooks.iter().filter(|hook| hook.may_apply_to(command)) {
            let has_failed = matches!(when, When::Failed(_)) || errors.has_errors();
            if !has_failed || hook.flag("run_on_error") == Some(true) {
                errors.ok(self.run_hook(hook, command, output));
            }
        }
        if let When::Failed(text) = when {
            for hook in self.error_hooks.iter().filter(|hook| hook.may_apply_to(command)) {
                if errors.ok(matches_error(hook, text)) == Some(true) {
                    errors.ok(self.run_hook(hook, command, output));
                }
            }
        }
        errors.into_result(())
    }

    fn run_hook(
        &self,
        hook: &Item,
        command: &str,
        output: &mut dyn FnMut(&str),
    ) -> Result<(), Diagnostic> {
        let failed = |fault: String| {
            let detail = format!("The hook \"{}\" {fault}.", hook.name);
            Diagnostic::error(codes::HOOK_FAILED, detail).at(hook.span)
        };
        let mut words = hook.known(Part::Hook)?.texts("execute");
        let program = words.next().ok_or_else(|| failed("names no program".into()))?;
        let folder = match hook.text("working_dir") {
            Some(folder) => self.dir.join(folder),
            None if command == COPY_SOURCE || command == READ_CONFIG => self.dir.clone(),
            None => self.folder.clone()?.path,
        };
        let mut process = self.environment.clone().at(folder).command(program);
        process.args(words).stdin(Stdio::null());
        for (name, value) in &self.inputs {
            let name = format!("TF_VAR_{name}");
            if self.environment.get_os(&name).is_none() {
                process.envs(input::as_text(value).map(|text| (name, text)));
            }
        }
        let blocks = self.extra_arguments.iter().filter(|it| it.has_text("commands", command));
        for (name, value) in blocks.flat_map(arguments::env_vars) {
            process.envs(value.as_str().map(|text| (name.as_str(), text)));
        }
        process.env("TG_CTX_COMMAND", command).env("TG_CTX_HOOK_NAME", hook.name.as_str());
        process.env("TG_CTX_TF_PATH", "orogen");

        let is_secret = !hook.marks().is_empty();
        if is_secret {
            output("(The output of this hook is not shown, because its command is sensitive.)");
        }
        let shows_stdout = hook.flag("suppress_stdout") != Some(true);
        let mut shown = |line: &str| {
            if !is_secret {
                output(line);
            }
        };
        match run(process, shows_stdout, &mut shown) {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(failed(format!("failed ({status})"))),
            Err(error) => Err(failed(format!("cannot be run: {error}"))),
        }
    }
}

fn run(
    mut process: Command,
    shows_stdout: bool,
    output: &mut dyn FnMut(&str),
) -> io::Result<ExitStatus> {
    let (printed, writer) = io::pipe()?;
    process.stdout(if shows_stdout { writer.try_clone()?.into() } else { Stdio::null() });
    let mut child = process.stderr(writer).spawn()?;
    // The pipe ends only when our own copies of its other end are closed too.
    drop(process);
    for line in BufReader::new(printed).split(b'\n').map_while(Result::ok) {
        output(String::from_utf8_lossy(&line).trim_end_matches('\r'));
    }
    child.wait()
}

/// Whether any pattern in `on_errors` matches. The language's own function reads them as Go does.
fn matches_error(hook: &Item, text: &str) -> Result<bool, Diagnostic> {
    let regexall = orogen_functions::lookup("regexall").expect("the language has regexall");
    for pattern in hook.known(Part::Hook)?.texts("on_errors") {
        let args = vec![Value::string(pattern).with_marks(hook.marks()), text.into()];
        let found = regexall.call(args, &DiskHost::new(Phase::Apply)).map_err(|error| {
            let detail = format!("A pattern in on_errors cannot be used: {error}.");
            Diagnostic::error(codes::INVALID_UNIT_SETTING, detail).at(hook.span)
        })?;
        if !found.children().is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

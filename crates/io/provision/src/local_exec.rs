//! `local-exec`: runs a command on this machine.

use std::io::{self, Read};
use std::process::{ExitStatus, Stdio};

use orogen_platform::Environment;
use orogen_platform::process::SHELL;
use orogen_provider::Problem;
use orogen_value::schema::{Attribute, Block};
use orogen_value::{Type, Value};
use tokio::process::Command;

use crate::arguments::{elements, text};
use crate::job::{Inputs, Job};
use crate::transcript::{Printer, Transcript};

/// The `local-exec` provisioner.
pub(crate) struct LocalExec;

impl Job for LocalExec {
    const CONNECTS: bool = false;

    fn schema() -> Block {
        Block::of_attributes([
            ("command", Attribute::required(Type::String)),
            ("environment", Attribute::optional(Type::map(Type::String))),
            ("interpreter", Attribute::optional(Type::list(Type::String))),
            ("quiet", Attribute::optional(Type::Bool)),
            ("working_dir", Attribute::optional(Type::String)),
        ])
    }

    /// As in Terraform and OpenTofu, an empty command is an error only when it is to run.
    fn validate(_: &Value) -> Result<(), Problem> {
        Ok(())
    }

    async fn run(Inputs { config, machine, printer, .. }: &Inputs) -> Result<(), Problem> {
        let script = text(config, "command").ok_or_else(|| {
            let detail = "\"command\" is null or empty. Give the command to run.";
            Problem::error("Invalid local-exec command", detail)
        })?;
        let interpreter = elements(config, "interpreter").iter();
        let mut words: Vec<&str> = interpreter.filter_map(Value::as_str).collect();
        if words.is_empty() {
            words.extend(SHELL);
        }
        words.push(script);

        if config.get("quiet").and_then(Value::as_bool) == Some(true) {
            printer.print("local-exec: Executing: Suppressed by quiet=true");
        } else {
            printer.print(announcement(&words));
        }

        let folder = text(config, "working_dir");
        let place = folder.into_iter().fold(machine.environment.clone(), Environment::at);
        let mut command = Command::from(place.command(words[0]));
        // On Windows this puts a backslash before each quote, as Terraform and OpenTofu do. Configurations rely on it.
        command.args(&words[1..]);
        let environment = config.get("environment").and_then(Value::as_entries);
        for (name, value) in environment.unwrap_or_default() {
            command.envs(value.as_str().map(|value| (name.as_str(), value)));
        }

        let (status, ending) = execute(command, printer.clone()).await.map_err(|error| {
            let place = folder.map_or(String::new(), |folder| format!(" in the folder {folder:?}"));
            let detail = format!("{:?} could not be run{place}: {error}.", words[0]);
            Problem::error("local-exec could not run its command", detail)
        })?;
        if status.success() {
            return Ok(());
        }
        let summary = format!("local-exec command failed ({status})");
        Err(Problem::error(summary, ending))
    }
}

fn announcement(words: &[&str]) -> String {
    let mut line = String::from("Executing: [");
    for (index, word) in words.iter().enumerate() {
        line.extend((index > 0).then_some(' '));
        orogen_value::text::push_quoted(&mut line, word);
    }
    line + "]"
}

/// Ends when the command has exited and everything that it started has closed its output.
async fn execute(mut command: Command, printer: Printer) -> io::Result<(ExitStatus, String)> {
    // One pipe for both streams keeps their order.
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = command.kill_on_drop(true).spawn()?;
    drop(command);

    let reading = orogen_platform::threads::unblock(move || {
        let mut transcript = Transcript::new(printer);
        let mut chunk = [0; 8 << 10];
        loop {
            match reader.read(&mut chunk) {
                Ok(length @ 1..) => transcript.feed(&chunk[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return transcript.finish(),
            }
        }
    });
    Ok((child.wait().await?, reading.await?))
}

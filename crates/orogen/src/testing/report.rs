//! What `test` prints, as text or as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use orogen_config::{Config, Run, RunCommand, TestFile};
use orogen_provider::Schemas;
use orogen_render::{Ink, Stream, TextOptions, json, text};
use orogen_state::State;
use orogen_state::plan::Plan;
use orogen_syntax::Diagnostics;
use serde_json::{Value, json};

use super::Status;
use super::ledger::Leftovers;
use super::run::Verdict;
use crate::context::Context;

pub struct Report<'a> {
    cx: &'a Context,
    stream: Option<Arc<Stream>>,
    verbose: bool,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Skip => "skip",
            Self::Fail => "fail",
            Self::Error => "error",
        }
    }

    /// People are not told an error from a failure.
    fn word(self) -> &'static str {
        self.min(Self::Fail).name()
    }

    fn ink(self) -> Ink {
        match self {
            Self::Pass => Ink::Green,
            Self::Skip => Ink::Gray,
            Self::Fail | Self::Error => Ink::Red,
        }
    }
}

impl<'a> Report<'a> {
    pub fn new(cx: &'a Context, json: bool, verbose: bool) -> Self {
        Self { cx, stream: json.then(|| cx.start_stream()), verbose }
    }

    pub(super) fn outline(&self, files: &[TestFile]) {
        let Some(stream) = &self.stream else { return };
        let names =
            |file: &TestFile| file.runs.iter().map(|run| run.name.to_string()).collect::<Vec<_>>();
        let outline: BTreeMap<_, _> = files.iter().map(|file| (&file.path, names(file))).collect();
        let count = |count: usize, noun: &str| {
            format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
        };
        let runs = outline.values().map(Vec::len).sum();
        let text = format!("Found {} and {}", count(files.len(), "file"), count(runs, "run block"));
        stream.message("test_abstract", text, json!({ "test_abstract": outline }));
    }

    pub(super) fn file(&self, file: &TestFile, status: Status, verdicts: Vec<Verdict>) {
        let path = &file.path;
        match &self.stream {
            None => self.status_line(path, status),
            Some(stream) => {
                let payload = json!({"@testfile": path, "test_file": {"path": path, "status": status.name()}});
                stream.message("test_file", format!("{path}... {}", status.word()), payload);
            }
        }
        for (run, verdict) in file.runs.iter().zip(verdicts) {
            self.run(file, run, verdict);
        }
        self.cx.terminal.flush();
    }

    fn run(&self, file: &TestFile, run: &Run, verdict: Verdict) {
        let Verdict { status, details, diagnostics, .. } = verdict;
        let name = run.name.as_str();
        if let Some(stream) = &self.stream {
            let result = json!({"path": file.path, "run": name, "status": status.name()});
            stream.message(
                "test_run",
                format!("  {name:?}... {}", status.word()),
                about(file, run, "test_run", result),
            );
            if let Some(details) = details.and_then(|text| serde_json::from_str(&text).ok()) {
                let kind = if run.command == RunCommand::Plan { "test_plan" } else { "test_state" };
                stream.message(
                    kind,
                    format!("The details of {name:?}"),
                    about(file, run, kind, details),
                );
            }
        } else {
            self.status_line(&format!("  run {name:?}"), status);
            self.cx.terminal.print(&details.unwrap_or_default());
        }
        self.diagnostics(file, run, diagnostics);
    }

    pub(super) fn clean_up(
        &self,
        file: &TestFile,
        run: &Run,
        errors: Diagnostics,
        leftovers: Option<Leftovers>,
    ) {
        if errors.has_errors() && self.stream.is_none() {
            self.cx
                .terminal
                .print_error(&format!("Cannot destroy what {}/{} made.\n", file.path, run.name));
        }
        self.diagnostics(file, run, errors);
        let Some(leftovers) = leftovers else { return };
        let Some(stream) = &self.stream else {
            return self.cx.terminal.print_error(&format!("\n{leftovers}\n"));
        };
        let object = |(instance, deposed): &(String, Option<String>)| match deposed {
            Some(key) => json!({"instance": instance, "deposed_key": key}),
            None => json!({ "instance": instance }),
        };
        let failed =
            json!({"failed_resources": leftovers.objects.iter().map(object).collect::<Value>()});
        stream.error("test_cleanup", &leftovers, about(file, run, "test_cleanup", failed));
    }

    pub(super) fn summary(&self, status: Status, runs: &[Status]) {
        let [passed, skipped, failed, errored] =
            [Status::Pass, Status::Skip, Status::Fail, Status::Error]
                .map(|status| runs.iter().filter(|it| **it == status).count());
        let word = if status == Status::Pass { "Success!" } else { "Failure!" };
        let end = if skipped > 0 { format!(", {skipped} skipped.") } else { ".".into() };
        let counts = format!("{passed} passed, {} failed{end}", failed + errored);
        match &self.stream {
            None => {
                let terminal = &self.cx.terminal;
                terminal.print_line(&format!(
                    "\n{} {counts}",
                    terminal.style.paint(status.ink(), word)
                ));
            }
            Some(stream) => {
                let summary = json!({
                    "status": status.name(), "passed": passed, "failed": failed, "errored": errored, "skipped": skipped,
                });
                stream.message(
                    "test_summary",
                    format!("{word} {counts}"),
                    json!({ "test_summary": summary }),
                );
            }
        }
    }

    pub(super) fn plan_details(
        &self,
        plan: &Plan,
        config: &Config,
        schemas: &Schemas,
    ) -> Option<String> {
        self.details(|out, options| match self.stream {
            Some(_) => json::plan(out, plan, config, schemas),
            None => text::plan(out, plan, schemas, options),
        })
    }

    pub(super) fn state_details(&self, state: &State, schemas: &Schemas) -> Option<String> {
        self.details(|out, options| match self.stream {
            Some(_) => json::state(out, state, schemas),
            None => text::state(out, state, schemas, options),
        })
    }

    fn details(
        &self,
        write: impl FnOnce(&mut dyn Write, TextOptions) -> io::Result<()>,
    ) -> Option<String> {
        self.verbose.then(|| {
            let mut text = Vec::new();
            match write(
                &mut text,
                TextOptions { style: self.cx.terminal.style, show_sensitive: false },
            ) {
                Ok(()) => String::from_utf8_lossy(&text).into_owned(),
                Err(error) => format!("{}\n", json!(format!("This cannot be shown: {error}."))),
            }
        })
    }

    fn status_line(&self, subject: &str, status: Status) {
        let terminal = &self.cx.terminal;
        terminal.print_line(&format!(
            "{subject}... {}",
            terminal.style.paint(status.ink(), status.word())
        ));
    }

    fn diagnostics(&self, file: &TestFile, run: &Run, diagnostics: Diagnostics) {
        let Some(stream) = &self.stream else {
            return self.cx.report(diagnostics);
        };
        for diagnostic in self.cx.with_held_warnings(diagnostics) {
            stream.diagnostic_with(&self.cx.diagnostic_printer(), &diagnostic, place(file, run));
        }
    }
}

fn place(file: &TestFile, run: &Run) -> Value {
    json!({"@testfile": file.path, "@testrun": run.name.as_str()})
}

/// The fields of a message about a run.
fn about(file: &TestFile, run: &Run, kind: &str, content: Value) -> Value {
    let mut fields = place(file, run);
    fields[kind] = content;
    fields
}

//! How an operation shows its progress and results: as text, or as a stream of JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_config::Config;
use orogen_provider::Schemas;
use orogen_render::{Progress, Stream, TextOptions, text};
use orogen_review::Review;
use orogen_state::State;
use orogen_state::event::{Event, Observer};
use orogen_state::plan::{Plan, PlanMode};
use orogen_syntax::Diagnostics;

use crate::context::Context;

#[derive(clap::Args)]
pub struct ViewFlags {
    /// Print JSON, one message a line, and ask no questions.
    #[arg(long)]
    pub json: bool,
    /// Show sensitive values.
    #[arg(long)]
    pub show_sensitive: bool,
    /// In place of the diff, print a summary with the first cause of each change. Outputs are not printed.
    #[arg(long, conflicts_with_all = ["json", "show_sensitive"])]
    pub summary: bool,
}

pub struct View<'a> {
    cx: &'a Context,
    form: Form,
    options: TextOptions,
    is_summary: bool,
}

enum Form {
    Text(Progress),
    Json(Arc<Stream>),
}

impl<'a> View<'a> {
    /// In JSON, every later diagnostic goes to the stream, so make this first.
    pub fn new(cx: &'a Context, flags: &ViewFlags) -> Self {
        let style = cx.terminal.style;
        let form = match flags.json {
            true => Form::Json(cx.start_stream()),
            false => {
                Form::Text(Progress::new(Box::new(cx.terminal.clone()), style, cx.display.concise))
            }
        };
        let options = TextOptions { style, show_sensitive: flags.show_sensitive };
        Self { cx, form, options, is_summary: flags.summary }
    }

    pub fn is_json(&self) -> bool {
        matches!(self.form, Form::Json(_))
    }

    pub fn plan(&self, plan: &Plan, config: &Config, schemas: &Schemas) {
        self.flush();
        match &self.form {
            Form::Text(_) if self.is_summary => {
                let review = Review { plan, config, sources: &self.cx.sources };
                self.cx
                    .terminal
                    .print(&format!("\n{}", orogen_review::summary(review, self.options.style)));
            }
            Form::Text(_) => {
                self.cx.terminal.render(|out| text::plan(out, plan, schemas, self.options))
            }
            Form::Json(stream) => stream.plan(plan),
        }
    }

    /// People have seen a saved plan before; programs are told of its changes again.
    pub fn saved_plan(&self, plan: &Plan) {
        if let Form::Json(stream) = &self.form {
            stream.planned_changes(plan);
        }
    }

    pub fn next_round(&self, number: usize) {
        let text = format!("Round {number}: planning what was deferred.");
        match &self.form {
            Form::Text(_) => self.say(&format!("\n{}\n\n{text}", self.options.style.rule())),
            Form::Json(stream) => {
                stream.message("round", text, BTreeMap::from([("round", number)]))
            }
        }
    }

    /// Runs `apply`; on a terminal, with live progress.
    pub fn applying<T>(&self, plan: &Plan, apply: impl FnOnce() -> T) -> T {
        match (&self.form, self.cx.terminal.screen()) {
            (Form::Text(progress), Some(screen)) => {
                progress.live(screen, self.options.style, plan, apply)
            }
            _ => apply(),
        }
    }

    pub fn summary(&self, mode: PlanMode) {
        self.flush();
        match &self.form {
            Form::Text(progress) => {
                self.cx
                    .terminal
                    .render(|out| text::summary(out, progress.counts(), mode, self.options.style));
            }
            Form::Json(stream) => stream.summary(mode),
        }
    }

    pub fn outputs(&self, state: &State) {
        match &self.form {
            Form::Text(_) if state.outputs.is_empty() || self.is_summary => {}
            Form::Text(_) => {
                self.say(&format!("\n{}\n", self.cx.terminal.success("Outputs:")));
                self.cx
                    .terminal
                    .render(|out| text::outputs(out, &state.outputs, self.options.show_sensitive));
            }
            Form::Json(stream) => stream.outputs(&state.outputs),
        }
    }

    /// A line for people only.
    pub fn say(&self, line: &str) {
        if !self.is_json() {
            self.flush();
            self.cx.terminal.print_line(line);
        }
    }

    /// Shows the warnings so far, or fails with everything if there is an error.
    pub fn conclude(&self, diagnostics: Diagnostics) -> Result<(), Diagnostics> {
        self.flush();
        self.cx.check(diagnostics)?;
        self.cx.report(Diagnostics::new());
        Ok(())
    }

    fn flush(&self) {
        if let Form::Text(progress) = &self.form {
            progress.flush();
        }
    }
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Observer for View<'_> {
    fn event(&self, event: Event<'_>) {
        match &self.form {
            Form::Text(progress) => progress.event(event),
            Form::Json(stream) => stream.event(event),
        }
    }
}

//! How a plan or an apply shows its progress and results.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use orogen_config::Config;
use orogen_lib::{Event, Observer, Root, RunEvent};
use orogen_provider::Schemas;
use orogen_render::{Counts, Progress, Stream, TextOptions, text};
use orogen_review::Review;
use orogen_state::State;
use orogen_state::event::Observer as _;
use orogen_state::plan::{Plan, PlanMode};
use orogen_syntax::Diagnostics;

use crate::context::Context;
use crate::flags::OperationFlags;

#[derive(Default, clap::Args)]
pub struct ViewFlags {
    /// Show sensitive values.
    #[arg(long)]
    pub show_sensitive: bool,
    /// In place of the diff, print a summary with the first cause of each change. Outputs are not printed.
    #[arg(long, conflicts_with_all = ["json", "show_sensitive"])]
    pub summary: bool,
}

/// The observer of `plan`, `apply`, `destroy`, `refresh` and `import`.
pub struct RunView {
    cx: Context,
    /// What people are shown. `-json` takes it away.
    progress: Option<Progress>,
    stream: Option<Arc<Stream>>,
    options: TextOptions,
    is_summary: bool,
    forgotten_by_destroy: AtomicUsize,
}

impl RunView {
    pub fn new(cx: &Context, flags: &ViewFlags) -> Arc<Self> {
        let (out, style) = (Box::new(cx.terminal.stdout.clone()), cx.terminal.style);
        Arc::new(Self {
            cx: cx.clone(),
            progress: cx.shows_text().then(|| Progress::new(out, style, cx.display.concise)),
            stream: cx.stream().cloned(),
            options: cx.text_options(flags.show_sensitive),
            is_summary: flags.summary,
            forgotten_by_destroy: 0.into(),
        })
    }

    /// The root in the working folder, set up as `flags` say, with this as its observer.
    pub fn root(self: &Arc<Self>, flags: &OperationFlags) -> Result<Root, Diagnostics> {
        let root = self.cx.root_with_input(&flags.variables, flags.input)?;
        Ok(flags
            .configure(root)
            .with_secrets_shown(self.options.show_sensitive)
            .with_observer(self.clone()))
    }

    /// Notes a plan that is about to be applied.
    pub fn applying(&self, plan: &Plan) {
        if plan.mode == PlanMode::Destroy {
            self.forgotten_by_destroy.fetch_add(Counts::of(plan).forget, Ordering::Relaxed);
        }
    }

    /// How many objects the plans that destroy have forgotten instead.
    pub fn forgotten_by_destroy(&self) -> usize {
        self.forgotten_by_destroy.load(Ordering::Relaxed)
    }

    fn plan(&self, plan: &Plan, config: &Config, schemas: &Schemas) {
        self.flush();
        self.cx.write_text(|out| {
            if !self.is_summary {
                return text::plan(out, plan, schemas, self.options);
            }
            let review = Review {
                root: "",
                plan,
                config,
                sources: self.cx.sources(),
                schemas,
                flavor: self.options.flavor,
            };
            write!(out, "\n{}", orogen_review::summary(&[review], self.options.style))
        });
        self.tell(|stream| stream.plan(plan));
    }

    fn next_round(&self, number: usize) {
        let text = format!("Round {number}: planning what was deferred.");
        self.say(&format!("\n{}\n\n{text}", self.options.style.rule()));
        self.tell(|stream| stream.message("round", text, BTreeMap::from([("round", number)])));
    }

    /// On a terminal, shows how far the apply of `plan` has come. `None` takes that away.
    fn show_board(&self, plan: Option<&Plan>) {
        self.cx.terminal.flush();
        if let (Some(progress), Some(screen)) = (&self.progress, self.cx.terminal.screen()) {
            progress.show_board(screen, self.options.style, plan);
        }
    }

    pub fn summary(&self, mode: PlanMode) {
        self.flush();
        if let Some(progress) = &self.progress {
            let counts = progress.counts().as_told_by(self.options.flavor);
            self.cx.write_text(|out| text::summary(out, counts, mode, self.options.style));
        }
        self.tell(|stream| stream.summary(mode));
    }

    pub fn outputs(&self, state: &State) {
        if !state.outputs.is_empty() && !self.is_summary {
            self.say(&format!("\n{}\n", self.cx.terminal.success("Outputs:")));
            self.cx
                .write_text(|out| text::outputs(out, &state.outputs, self.options.show_sensitive));
        }
        self.tell(|stream| stream.outputs(&state.outputs));
    }

    /// A line for people only.
    pub fn say(&self, line: &str) {
        self.flush();
        self.cx.write_text(|out| writeln!(out, "{line}"));
    }

    /// Messages for programs only.
    fn tell(&self, write: impl FnOnce(&Stream)) {
        if let Some(stream) = &self.stream {
            write(stream);
        }
    }

    fn flush(&self) {
        self.progress.iter().for_each(Progress::flush);
    }
}

impl Drop for RunView {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Observer for RunView {
    fn event(&self, event: Event<'_>) {
        let Event::Run(event) = event else {
            self.flush();
            return self.cx.event(event);
        };
        match event {
            RunEvent::Progress(event) => {
                self.progress.iter().for_each(|progress| progress.event(event));
                self.tell(|stream| stream.event(event));
            }
            RunEvent::Planned { plan, config, schemas } => self.plan(plan, config, schemas),
            // People have seen a saved plan before. Programs are told of its changes again.
            RunEvent::Resumed(plan) => self.tell(|stream| stream.planned_changes(plan)),
            RunEvent::Declined(PlanMode::Destroy) => self.cx.say("Destroy cancelled."),
            RunEvent::Declined(_) => self.cx.say("Apply cancelled."),
            RunEvent::Applying(plan) => {
                self.applying(plan);
                self.show_board(Some(plan));
            }
            RunEvent::Applied => self.show_board(None),
            RunEvent::NextRound(number) => self.next_round(number),
        }
    }
}

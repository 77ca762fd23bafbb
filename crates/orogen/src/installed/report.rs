//! Tells the user how an installation goes, as text or as JSON.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use orogen_install::Progress;
use orogen_render::Stream;
use orogen_syntax::{Diagnostic, Summary};

use crate::context::Context;

pub struct Report<'a> {
    cx: &'a Context,
    stream: Option<Arc<Stream>>,
    /// Drawn on standard error, and only if that is a terminal.
    display: MultiProgress,
    bars: Mutex<BTreeMap<String, ProgressBar>>,
}

impl<'a> Report<'a> {
    pub fn new(cx: &'a Context, json: bool) -> Self {
        let stream = json.then(|| cx.start_stream());
        let display = MultiProgress::new();
        if json || cx.in_automation || cx.display.concise {
            display.set_draw_target(ProgressDrawTarget::hidden());
        }
        Self { cx, stream, display, bars: Mutex::default() }
    }

    fn bars(&self) -> MutexGuard<'_, BTreeMap<String, ProgressBar>> {
        self.bars.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_bar(&self, label: &str, total: Option<u64>) -> ProgressBar {
        let template = match total {
            Some(_) => "{wide_msg} [{bar:20}] {bytes}/{total_bytes} {bytes_per_sec} {eta}",
            None => "{wide_msg} {bytes} {bytes_per_sec}",
        };
        let style = ProgressStyle::with_template(template);
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        let bar =
            self.display.add(ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden()));
        bar.with_style(style).with_message(label.to_owned())
    }

    pub fn heading(&self, text: &str) {
        self.paragraph(text, &self.cx.terminal.bold(text));
    }

    pub fn success(&self, text: &str) {
        self.paragraph(text, &self.cx.terminal.success(text));
    }

    pub fn note(&self, text: &str) {
        self.paragraph(text, text);
    }

    fn paragraph(&self, text: &str, painted: &str) {
        match &self.stream {
            Some(stream) => stream.message("output", text, ()),
            None => self.step(&format!("\n{painted}")),
        }
    }
}

impl Progress for Report<'_> {
    fn step(&self, line: &str) {
        match &self.stream {
            Some(stream) => stream.message("output", line, ()),
            None => self.display.suspend(|| {
                self.cx.terminal.print_line(line);
                self.cx.terminal.flush();
            }),
        }
    }

    fn downloading(&self, label: &str, bytes: u64, total: Option<u64>) {
        (self.bars().entry(label.to_owned()))
            .or_insert_with(|| self.add_bar(label, total))
            .set_position(bytes);
    }

    fn download_ended(&self, label: &str) {
        if let Some(bar) = self.bars().remove(label) {
            bar.finish_and_clear();
        }
    }

    fn warning(&self, summary: Summary, detail: &str) {
        // Only an error fails the check.
        self.cx.check(Diagnostic::warning(summary, detail)).ok();
    }
}

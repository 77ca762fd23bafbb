//! Tells the user how an installation goes, as text or as JSON.

use orogen_install::Progress;
use orogen_render::Stream;
use orogen_syntax::Diagnostic;

use crate::commands::{Exit, Outcome};
use crate::context::Context;

pub struct Report<'a> {
    cx: &'a Context,
    stream: Option<Stream>,
}

impl<'a> Report<'a> {
    pub fn new(cx: &'a Context, json: bool) -> Self {
        let stream = json.then(|| Stream::new(Box::new(cx.terminal.clone())));
        stream.iter().for_each(Stream::version);
        Self { cx, stream }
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

    /// Puts the diagnostics in the stream, if there is one.
    pub fn finish(self, outcome: Outcome) -> Outcome {
        let Some(stream) = &self.stream else {
            return outcome;
        };
        let exit = *outcome.as_ref().unwrap_or(&Exit::FAILURE);
        for diagnostic in self
            .cx
            .with_held_warnings(outcome.err().unwrap_or_default())
        {
            stream.diagnostic(&self.cx.diagnostic_printer(), &diagnostic);
        }
        stream.flush();
        Ok(exit)
    }
}

impl Progress for Report<'_> {
    fn step(&self, line: &str) {
        match &self.stream {
            Some(stream) => stream.message("output", line, ()),
            None => {
                self.cx.terminal.print_line(line);
                self.cx.terminal.flush();
            }
        }
    }

    fn warning(&self, summary: &str, detail: &str) {
        // Only an error fails the check.
        self.cx.check(Diagnostic::warning(summary, detail)).ok();
    }
}

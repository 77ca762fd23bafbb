//! Standard output, standard error and questions.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, mpsc};

use orogen_render::{Ink, Screen, Style};
use orogen_syntax::Diagnostic;
use parking_lot::Mutex;

use crate::codes;
use crate::sink::Sink;

/// An environment variable of the process. An empty one counts as unset.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The process's standard streams.
///
/// Clones share one buffer, which is flushed before anything goes to standard error, before a question, and at
/// exit.
#[derive(Clone)]
pub struct Terminal {
    pub style: Style,
    pub stdout: Sink,
    /// Ends the question that is waiting for its answer, if one is.
    question: Arc<Mutex<Option<mpsc::Sender<io::Result<String>>>>>,
}

/// A question that is answered with one line.
pub struct Question<'a> {
    pub title: &'a str,
    pub description: &'a str,
    /// Do not echo the answer.
    pub secret: bool,
}

impl Terminal {
    pub fn new(color: bool) -> Self {
        let size = terminal_size::terminal_size_of(io::stdout());
        let width = size.map_or(Style::PLAIN.width, |(width, _)| width.0.into());
        Self {
            style: Style { color, width },
            stdout: Sink::new(io::stdout()),
            question: Arc::default(),
        }
    }

    /// Standard output, if a person is watching it and nothing else writes there unannounced.
    pub fn screen(&self) -> Option<Screen> {
        let is_set = |name| setting(name).is_some();
        let logs_here = ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER"].into_iter().any(is_set)
            && !is_set("TF_LOG_PATH");
        let is_watched = io::stdout().is_terminal()
            && orogen_platform::terminal::enable_escapes()
            && setting("TERM").is_none_or(|kind| kind != "dumb")
            && !["CI", "TF_IN_AUTOMATION"].into_iter().any(is_set);
        let size = || {
            let size = terminal_size::terminal_size_of(io::stdout());
            size.map_or((80, 24), |(columns, rows)| (columns.0.into(), rows.0.into()))
        };
        (is_watched && !logs_here).then_some(Screen { size })
    }

    pub fn print(&self, text: &str) {
        self.render(|out| out.write_all(text.as_bytes()));
    }

    pub fn print_line(&self, text: &str) {
        self.render(|out| writeln!(out, "{text}"));
    }

    /// Lends standard output to a renderer.
    pub fn render(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        self.stdout.render(write);
    }

    pub fn print_error(&self, text: &str) {
        self.flush();
        let _ = io::stderr().write_all(text.as_bytes());
    }

    /// Call before anything slow, so that the user sees what was printed.
    pub fn flush(&self) {
        self.stdout.flush();
    }

    pub fn bold(&self, text: &str) -> String {
        self.style.paint(Ink::Bold, text).to_string()
    }

    /// Bold green.
    pub fn success(&self, text: &str) -> String {
        self.style.paint(Ink::BoldGreen, text).to_string()
    }

    /// Reads one line. The end of input and an interrupt are errors.
    pub fn ask(&self, question: &Question<'_>) -> Result<String, Diagnostic> {
        let (sender, answers) = mpsc::channel();
        *self.question.lock() = Some(sender.clone());
        self.print_line(&self.bold(question.title));
        if !question.description.is_empty() {
            for line in question.description.lines() {
                self.print_line(&format!("  {line}"));
            }
            self.print("\n");
        }
        self.print(&format!("  {} ", self.bold("Enter a value:")));
        self.flush();
        let secret = question.secret;
        std::thread::spawn(move || sender.send(read_answer(secret)));
        let answer = answers.recv().unwrap_or_else(|error| Err(io::Error::other(error)));
        *self.question.lock() = None;
        self.print("\n");
        answer.map_err(|error| {
            Diagnostic::error(
                codes::NO_ANSWER,
                format!("The question \"{}\" was not answered: {error}.", question.title.trim()),
            )
        })
    }

    /// Whether the answer is exactly `yes`.
    pub fn confirm(&self, title: &str, description: &str) -> Result<bool, Diagnostic> {
        Ok(self.ask(&Question { title, description, secret: false })? == "yes")
    }

    /// Makes the question that is being asked fail. Returns false if none is.
    pub fn interrupt_question(&self) -> bool {
        let question = self.question.lock().take();
        question.is_some_and(|it| it.send(Err(io::Error::other("interrupted"))).is_ok())
    }
}

fn read_answer(secret: bool) -> io::Result<String> {
    if secret && io::stdin().is_terminal() {
        return rpassword::read_password();
    }
    let mut line = String::new();
    match io::stdin().read_line(&mut line)? {
        0 => Err(io::Error::other("the input has ended")),
        _ => Ok(line.trim_end().to_owned()),
    }
}

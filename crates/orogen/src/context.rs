//! What every command is given, and the one path by which diagnostics reach the user.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use orogen_render::{DiagnosticPrinter, Screen, Stream, consolidate};
use orogen_syntax::{Diagnostic, Diagnostics, Severity, Sources, Span};

use crate::codes;
use crate::commands::{Exit, Outcome};
use crate::flags::DisplayFlags;
use crate::terminal::Terminal;

/// By the time that a command runs, the process is in the `-chdir` folder.
pub struct Context {
    pub terminal: Terminal,
    pub display: DisplayFlags,
    pub sources: Sources,
    /// `.terraform`, or `TF_DATA_DIR`.
    pub data_dir: PathBuf,
    /// Where the process started, before `-chdir`.
    pub original_dir: String,
    /// `TF_IN_AUTOMATION`: do not suggest commands to run next.
    pub in_automation: bool,
    stream: OnceLock<Arc<Stream>>,
    printer: Mutex<DiagnosticPrinter>,
    held_warnings: Mutex<Diagnostics>,
    stdout_reserved: AtomicBool,
}

/// An environment variable; an empty one counts as unset.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Context {
    pub fn new(display: DisplayFlags) -> Self {
        let (terminal, sources) = (Terminal::new(display.color), Sources::new());
        let printer = DiagnosticPrinter::new(&sources, terminal.style)
            .showing_codes(setting("OROGEN_SHOW_CODES").is_some());
        Self {
            printer: Mutex::new(printer),
            terminal,
            display,
            sources,
            data_dir: setting("TF_DATA_DIR").map_or(".terraform".into(), PathBuf::from),
            original_dir: std::env::current_dir()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            in_automation: setting("TF_IN_AUTOMATION").is_some(),
            stream: OnceLock::new(),
            held_warnings: Mutex::default(),
            stdout_reserved: AtomicBool::new(false),
        }
    }

    /// Whether questions may be asked, given the command's `-input` flag and `TF_INPUT`.
    pub fn may_ask(&self, input_flag: bool) -> bool {
        let refused = |value: String| matches!(value.to_lowercase().as_str(), "0" | "f" | "false");
        input_flag && !setting("TF_INPUT").is_some_and(refused)
    }

    /// Sends warnings to standard error, for a command whose output other programs read.
    pub fn reserve_stdout(&self) {
        self.stdout_reserved.store(true, Ordering::Relaxed);
    }

    /// Makes standard output a stream of JSON messages, which from now on carries the diagnostics too.
    pub fn start_stream(&self) -> Arc<Stream> {
        let start = || {
            let stream = Stream::new(Box::new(self.terminal.clone()));
            stream.version();
            Arc::new(stream)
        };
        self.stream.get_or_init(start).clone()
    }

    /// A way for another thread to tell the user something at once.
    pub fn announcer(&self) -> impl Fn(&str) + Send + Sync + use<> {
        let (terminal, stream) = (self.terminal.clone(), self.stream.get().cloned());
        let erase = terminal.screen().map_or("", |_| Screen::ERASE);
        move |text| {
            match &stream {
                Some(stream) => stream.log(text),
                None => terminal.print_line(&format!("{erase}\n{text}")),
            }
            terminal.flush();
        }
    }

    /// Fails if there is an error. Otherwise holds the warnings until the next report, or until exit.
    pub fn check(&self, diagnostics: impl Into<Diagnostics>) -> Result<(), Diagnostics> {
        let diagnostics = diagnostics.into();
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.held_warnings.lock().unwrap_or_else(PoisonError::into_inner).extend(diagnostics);
        Ok(())
    }

    /// As [`Self::check`], for what concerns the machine and not the configuration: its warnings go
    /// to standard error, and are no part of any command's result.
    pub fn check_aside(&self, diagnostics: Diagnostics) -> Result<(), Diagnostics> {
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        let printer = self.diagnostic_printer();
        diagnostics.iter().for_each(|warning| self.show_aside(|out| printer.write(out, warning)));
        Ok(())
    }

    /// The held warnings followed by `diagnostics`, without repeats.
    pub fn with_held_warnings(&self, diagnostics: Diagnostics) -> Diagnostics {
        let mut all =
            std::mem::take(&mut *self.held_warnings.lock().unwrap_or_else(PoisonError::into_inner));
        all.extend(diagnostics);
        all.dedup();
        all
    }

    /// Shows the held warnings and `diagnostics` now.
    pub fn report(&self, diagnostics: impl Into<Diagnostics>) {
        let mut diagnostics = self.with_held_warnings(diagnostics.into());
        if diagnostics.is_empty() {
            return;
        }
        let printer = self.diagnostic_printer();
        if let Some(stream) = self.stream.get() {
            return diagnostics
                .iter()
                .for_each(|diagnostic| stream.diagnostic(&printer, diagnostic));
        }
        if self.display.compact_warnings && !diagnostics.has_errors() {
            return self.show(Severity::Warning, |out| printer.write_compact(out, &diagnostics));
        }
        if self.display.consolidate_warnings {
            diagnostics = consolidate(&diagnostics, Severity::Warning);
        }
        if self.display.consolidate_errors {
            diagnostics = consolidate(&diagnostics, Severity::Error);
        }
        for diagnostic in diagnostics.warnings().chain(diagnostics.errors()) {
            self.show(diagnostic.severity, |out| printer.write(out, diagnostic));
        }
    }

    fn show(&self, severity: Severity, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if severity == Severity::Warning && !self.stdout_reserved.load(Ordering::Relaxed) {
            return self.terminal.render(write);
        }
        self.show_aside(write);
    }

    fn show_aside(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        self.terminal.flush();
        // There is nowhere left to say that standard error has failed.
        let _ = write(&mut io::stderr().lock());
    }

    /// Keeps the source lines under `span` out of every diagnostic.
    pub fn conceal(&self, span: Span) {
        self.diagnostic_printer().conceal(span);
    }

    pub fn diagnostic_printer(&self) -> MutexGuard<'_, DiagnosticPrinter> {
        self.printer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Shows what is left to show, and gives the exit status.
    pub fn finish(&self, outcome: Outcome) -> Exit {
        let (mut exit, mut diagnostics) = match outcome {
            Ok(exit) => (exit, Diagnostics::new()),
            Err(diagnostics) => (Exit::FAILURE, diagnostics),
        };
        for fault in crate::store::take_late_faults() {
            diagnostics.push(fault);
            exit = Exit::FAILURE;
        }
        self.report(diagnostics);
        let Some(error) = self.terminal.close() else {
            return exit;
        };
        self.report(Diagnostic::error(
            codes::FILE_ERROR.titled("Cannot write the output"),
            format!("Standard output: {error}."),
        ));
        Exit::FAILURE
    }
}

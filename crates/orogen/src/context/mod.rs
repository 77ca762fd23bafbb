//! What every command is given, and the one path by which diagnostics reach the user.

mod json;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use orogen_lib::{Environment, Event, Flavor, Observer, Root, RootsEvent, Session, Timing};
use orogen_render::{DiagnosticPrinter, Screen, Stream, TextOptions, consolidate};
use orogen_syntax::{Diagnostics, Severity, Sources};
use parking_lot::Mutex;

use self::json::JsonOutput;
use crate::codes;
use crate::errors::file_error;
use crate::exit::{Exit, Outcome};
use crate::flags::{DisplayFlags, EditFlags, LockingFlags, ReadFlags, VariableFlags, reading};
use crate::prompt::TerminalPrompt;
use crate::sink::Sink;
use crate::terminal::{Terminal, setting};

/// The terminal and the library's session, for one command. Clones share both.
///
/// By the time that a command runs, the process is in the `-chdir` folder.
#[derive(Clone)]
pub struct Context {
    pub terminal: Terminal,
    pub display: DisplayFlags,
    pub session: Session,
    /// `TF_IN_AUTOMATION`: do not suggest commands to run next.
    pub in_automation: bool,
    /// What the `--os-` flags say, by the names that `clouds.yaml` has for it.
    pub cloud_settings: Arc<[(String, String)]>,
    /// Where the process started, before `-chdir`.
    original_dir: String,
    /// The flavor that the program's name or `OROGEN_FLAVOR` asks for.
    chosen_flavor: Option<Flavor>,
    messages: Arc<Messages>,
}

/// How diagnostics are shown, and those that are still to be.
struct Messages {
    printer: DiagnosticPrinter,
    json: OnceLock<JsonOutput>,
    stream: OnceLock<Arc<Stream>>,
    held_warnings: Mutex<Diagnostics>,
    /// Errors that came after the work that they concern, and fail the command all the same.
    late_errors: Mutex<Diagnostics>,
    stdout_reserved: AtomicBool,
}

impl Context {
    pub fn new(display: DisplayFlags, chosen_flavor: Option<Flavor>) -> Self {
        let (terminal, session) = (Terminal::new(display.color), Session::new());
        let printer = DiagnosticPrinter::new(session.sources(), terminal.style);
        let messages = Messages {
            printer: printer.showing_codes(setting("OROGEN_SHOW_CODES").is_some()),
            json: OnceLock::new(),
            stream: OnceLock::new(),
            held_warnings: Mutex::default(),
            late_errors: Mutex::default(),
            stdout_reserved: AtomicBool::new(false),
        };
        Self {
            terminal,
            display,
            session,
            in_automation: setting("TF_IN_AUTOMATION").is_some(),
            cloud_settings: Arc::default(),
            original_dir: std::env::current_dir().unwrap_or_default().display().to_string(),
            chosen_flavor,
            messages: Arc::new(messages),
        }
    }

    pub fn sources(&self) -> &Sources {
        self.session.sources()
    }

    fn plain_root(&self) -> Root {
        let root = self.session.root(Environment::of_process());
        self.chosen_flavor.into_iter().fold(root, Root::with_flavor)
    }

    /// The tool that the project in the working folder uses.
    pub fn flavor(&self) -> Flavor {
        self.plain_root().flavor()
    }

    /// How to write a plan or a state here.
    pub fn text_options(&self, show_sensitive: bool) -> TextOptions {
        TextOptions { style: self.terminal.style, show_sensitive, flavor: self.flavor() }
    }

    /// The root module in the working folder. It shows its warnings here, and may ask for variables.
    pub fn root(&self, variables: &VariableFlags) -> Result<Root, Diagnostics> {
        self.root_with_input(variables, true)
    }

    /// As [`Self::root`]. Without `input`, or if `TF_INPUT` says so, it asks only for approval.
    pub fn root_with_input(
        &self,
        variables: &VariableFlags,
        input: bool,
    ) -> Result<Root, Diagnostics> {
        let refused = |value: String| matches!(value.to_lowercase().as_str(), "0" | "f" | "false");
        let can_ask = self.shows_text() || self.stream().is_none();
        let takes_input = can_ask && input && !setting("TF_INPUT").is_some_and(refused);
        let prompt = TerminalPrompt { terminal: self.terminal.clone(), can_ask, takes_input };
        Ok((self.plain_root())
            .with_original_dir(&self.original_dir)
            .with_variables(variables.sources()?)
            .with_deprecations(self.display.deprecations)
            .with_observer(Arc::new(self.clone()))
            .with_prompt(Arc::new(prompt)))
    }

    /// Whether the file holds the plans of many roots.
    pub fn is_plan_of_roots(&self, path: &str) -> bool {
        self.session.root(Environment::default()).is_plan_of_roots(path.as_ref())
    }

    /// As [`Self::root`], for a command that edits a state by hand.
    pub fn root_to_edit(&self, flags: &EditFlags) -> Result<Root, Diagnostics> {
        let root = self.root_to_lock(&flags.locking)?.with_state_files(flags.files());
        Ok(root.ignoring_remote_version(flags.ignore_remote_version))
    }

    /// As [`Self::root`], for a command that only reads a state.
    pub fn root_to_read(&self, flags: &ReadFlags) -> Result<Root, Diagnostics> {
        Ok(self.root(&flags.variables)?.with_state_files(reading(&flags.state)))
    }

    /// As [`Self::root`], for a command that locks the state.
    pub fn root_to_lock(&self, flags: &LockingFlags) -> Result<Root, Diagnostics> {
        Ok(self.root(&flags.variables)?.with_locking(flags.lock.locking()))
    }

    /// Sends warnings to standard error, for a command whose output other programs read.
    pub fn reserve_stdout(&self) {
        self.messages.stdout_reserved.store(true, Ordering::Relaxed);
    }

    /// Tells the user something at once, from any thread.
    pub fn announce(&self, text: &str) {
        let erase = self.terminal.screen().map_or("", |_| Screen::ERASE);
        self.say_as("log", text, &format!("{erase}\n{text}"));
        self.terminal.flush();
        self.json_sink().into_iter().for_each(Sink::flush);
    }

    /// The held warnings followed by `diagnostics`, without repeats.
    pub fn with_held_warnings(&self, diagnostics: Diagnostics) -> Diagnostics {
        let mut all = std::mem::take(&mut *self.messages.held_warnings.lock());
        all.extend(diagnostics);
        all.dedup();
        // Programs know this error by the tool's name in its summary.
        for error in all.iter_mut().filter(|it| it.is(codes::UNSUPPORTED_VERSION)) {
            if let tool @ (Flavor::OpenTofu | Flavor::Terraform) = self.flavor() {
                error.summary = format!("Unsupported {} Core version", tool.product());
            }
        }
        all
    }

    /// Shows the held warnings and `diagnostics` now.
    pub fn report(&self, diagnostics: impl Into<Diagnostics>) {
        let diagnostics = self.with_held_warnings(diagnostics.into());
        let Some(stream) = self.stream() else {
            return self.print_diagnostics(diagnostics);
        };
        diagnostics.iter().for_each(|it| stream.diagnostic(self.diagnostic_printer(), it));
        self.show_diagnostics(diagnostics);
    }

    /// Shows to people the diagnostics that the JSON holds too, unless JSON has taken their place.
    pub fn show_diagnostics(&self, diagnostics: Diagnostics) {
        if self.shows_text() {
            self.print_diagnostics(diagnostics);
        }
    }

    fn print_diagnostics(&self, mut diagnostics: Diagnostics) {
        if diagnostics.is_empty() {
            return;
        }
        let printer = self.diagnostic_printer();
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
        if severity == Severity::Warning && !self.messages.stdout_reserved.load(Ordering::Relaxed) {
            return self.terminal.render(write);
        }
        self.show_aside(write);
    }

    fn show_aside(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        self.terminal.flush();
        // There is nowhere left to say that standard error has failed.
        let _ = write(&mut io::stderr().lock());
    }

    pub fn diagnostic_printer(&self) -> &DiagnosticPrinter {
        &self.messages.printer
    }

    /// The errors that came after the work that they concern, since the last call.
    pub fn take_late_errors(&self) -> Diagnostics {
        std::mem::take(&mut *self.messages.late_errors.lock())
    }

    /// Shows what is left to show, and gives the exit status.
    pub fn finish(&self, outcome: Outcome) -> Exit {
        let (mut exit, mut diagnostics) = match outcome {
            Ok(exit) => (exit, Diagnostics::new()),
            Err(diagnostics) => (Exit::FAILURE, diagnostics),
        };
        for fault in self.take_late_errors() {
            diagnostics.push(fault);
            exit = Exit::FAILURE;
        }
        self.report(diagnostics);
        let mut lost = Diagnostics::new();
        lost.ok(self.close_json());
        let failed = |error| file_error("Cannot write the output", "Standard output", error);
        lost.extend(self.terminal.stdout.close().map(failed));
        if lost.is_empty() {
            return exit;
        }
        self.print_diagnostics(lost);
        Exit::FAILURE
    }
}

/// Shows the events that any command may have. Each view passes on to it those that are not its own.
impl Observer for Context {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Warnings(warnings, Timing::WithResult) => {
                self.messages.held_warnings.lock().extend(warnings)
            }
            Event::Warnings(warnings, Timing::Now) => self.report(warnings),
            Event::Warnings(warnings, Timing::Aside) => {
                warnings
                    .iter()
                    .for_each(|it| self.show_aside(|out| self.messages.printer.write(out, it)));
            }
            // Standard output may be a stream of JSON.
            Event::WaitingForLock => self.terminal.print_error("Waiting for the state lock...\n"),
            Event::LockNotReleased(error) => self.messages.late_errors.lock().push(error),
            // These come from `init`, which a command has had to run. Standard output may be for programs.
            Event::Roots(RootsEvent::Line(root, line)) => {
                self.terminal.print_error(&format!("[{root}] {line}\n"))
            }
            Event::Run(_)
            | Event::Roots(_)
            | Event::Install(_)
            | Event::Test(_)
            | Event::Stack(..)
            | Event::StackToAdopt(_) => {}
        }
    }
}

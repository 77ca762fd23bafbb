//! A command's output: shown line by line, with its end kept for an error.

use std::collections::VecDeque;

use tokio::sync::mpsc;

const KEPT_BYTES: usize = 8 << 10;
/// Longer lines are shown in pieces.
const LINE_BYTES: usize = 1 << 20;

/// Shows lines to the user, from any thread.
#[derive(Clone)]
pub(crate) struct Printer(pub mpsc::UnboundedSender<String>);

impl Printer {
    pub fn print(&self, line: impl Into<String>) {
        // Nobody listens once the run is stopped.
        let _ = self.0.send(line.into());
    }
}

/// The output of one command, which is shown line by line. Its end is kept for an error.
pub(crate) struct Transcript {
    printer: Printer,
    line: Vec<u8>,
    after_return: bool,
    kept: VecDeque<u8>,
}

impl Transcript {
    pub fn new(printer: Printer) -> Self {
        Self { printer, line: Vec::new(), after_return: false, kept: VecDeque::new() }
    }

    /// A carriage return ends a line too, as progress bars print nothing else.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.kept.extend(chunk);
        self.kept.drain(..self.kept.len().saturating_sub(KEPT_BYTES));
        for &byte in chunk {
            match byte {
                b'\n' | b'\r' if self.after_return => {}
                b'\n' | b'\r' => self.end_line(),
                _ => self.line.push(byte),
            }
            self.after_return = byte == b'\r';
            if self.line.len() >= LINE_BYTES {
                self.end_line();
            }
        }
    }

    /// Says what the command printed last, as the detail of an error.
    pub fn finish(mut self) -> String {
        if !self.line.is_empty() {
            self.end_line();
        }
        match String::from_utf8_lossy(self.kept.make_contiguous()).trim_end() {
            "" => "It printed nothing.".into(),
            text => format!("The last that it printed:\n\n{text}"),
        }
    }

    fn end_line(&mut self) {
        self.printer.print(String::from_utf8_lossy(&self.line).trim_end());
        self.line.clear();
    }
}

//! What a plugin prints: all of it goes to the log, and the end is kept to explain a crash.

use std::collections::VecDeque;
use std::sync::Arc;

use orogen_addr::Name;
use parking_lot::Mutex;
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt};
use tracing::Level;

use crate::channel::Channel;
use crate::wire::{self, StdioData};

const KEPT_LINES: usize = 30;
const KEPT_LINE_CHARS: usize = 1000;
/// The rest of a longer line is dropped.
const LINE_BYTES: usize = 1 << 20;

/// The last lines that a plugin printed.
#[derive(Default)]
struct RecentOutput {
    /// The start of a Go panic, which says what happened; what follows may be thousands of lines.
    panic: Vec<String>,
    skipped: bool,
    tail: VecDeque<String>,
}

impl RecentOutput {
    fn push(&mut self, line: &str) {
        let line: String = line.chars().take(KEPT_LINE_CHARS).collect();
        if line.starts_with("panic: ") || line.starts_with("fatal error: ") {
            *self = Self::default();
            self.panic.push(line);
        } else if (1..KEPT_LINES).contains(&self.panic.len()) {
            self.panic.push(line);
        } else {
            if self.tail.len() == KEPT_LINES {
                self.tail.pop_front();
                self.skipped = true;
            }
            self.tail.push_back(line);
        }
    }
}

/// The collector of what one plugin prints.
#[derive(Clone)]
pub(super) struct Output {
    provider: Name,
    kept: Arc<Mutex<RecentOutput>>,
}

impl Output {
    pub fn new(provider: Name) -> Self {
        Self { provider, kept: Arc::default() }
    }

    pub fn tail(&self) -> String {
        let kept = self.kept.lock();
        let lines = (kept.panic.iter().map(String::as_str))
            .chain(kept.skipped.then_some("..."))
            .chain(kept.tail.iter().map(String::as_str));
        lines.collect::<Vec<_>>().join("\n").trim().to_owned()
    }

    /// Reads a pipe to its end. A plugin whose pipe fills up would hang.
    pub async fn drain(self, mut pipe: impl AsyncRead + Unpin) {
        let mut chunk = vec![0; 32 << 10];
        let mut lines = Lines::default();
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            lines.feed(&chunk[..length], &self);
        }
        lines.end_line(&self);
    }

    /// Once it serves, a Go plugin sends what it prints through this call, and blocks if nobody makes it.
    pub async fn drain_stdio_call(self, channel: Channel) {
        let request = wire::frame::encode(&());
        let Ok(mut stream) = channel.stream(wire::STDIO_PATH, request).await else {
            return;
        };
        let mut lines = Lines::default();
        while let Ok(Some(message)) = stream.next().await {
            lines.feed(&StdioData::decode(message).unwrap_or_default().data, &self);
        }
        lines.end_line(&self);
    }

    fn record(&self, line: &str, level: Option<Level>) {
        let provider = &self.provider;
        match level.unwrap_or(Level::DEBUG) {
            Level::TRACE => tracing::trace!(target: "provider", "{provider}: {line}"),
            Level::DEBUG => tracing::debug!(target: "provider", "{provider}: {line}"),
            Level::INFO => tracing::info!(target: "provider", "{provider}: {line}"),
            Level::WARN => tracing::warn!(target: "provider", "{provider}: {line}"),
            Level::ERROR => tracing::error!(target: "provider", "{provider}: {line}"),
        }
    }
}

/// Cuts one stream into lines.
#[derive(Default)]
struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    fn feed(&mut self, chunk: &[u8], output: &Output) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            if self.partial.len() < LINE_BYTES {
                self.partial.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                self.end_line(output);
            }
        }
    }

    fn end_line(&mut self, output: &Output) {
        if self.partial.is_empty() {
            return;
        }
        let line = String::from_utf8_lossy(&self.partial);
        let line = line.trim_end();
        let level = log_level(line);
        output.record(line, level);
        // Routine logs hold whole requests, secrets included, and would bury the cause.
        if level.is_none_or(|level| level == Level::ERROR) {
            output.kept.lock().push(line);
        }
        self.partial.clear();
    }
}

/// The level of a line in either of the forms that providers log in.
fn log_level(line: &str) -> Option<Level> {
    let word = if line.starts_with('{') {
        line.split_once("\"@level\":\"")?.1.split_once('"')?.0
    } else {
        // At most a timestamp comes first.
        let (before, rest) = line.split_once('[')?;
        (before.len() <= 40).then_some(rest.split_once(']')?.0)?
    };
    word.starts_with(char::is_alphabetic).then(|| word.parse().ok())?
}

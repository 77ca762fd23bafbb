//! How a command shows its progress and results for many roots.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use orogen_lib::{Event, Observer, PlanMode, Root, RootsEvent, RootsPlan, State};
use orogen_render::{Counts, Ink, Progress, Stream, TextOptions, text};
use orogen_state::event::Observer as _;
use orogen_syntax::Diagnostics;

use super::review::reviews;
use super::{RunView, ViewFlags};
use crate::context::Context;
use crate::flags::{OperationFlags, refuse_with_all};
use crate::sink::Sink;

/// The observer of a command with `-all`.
pub struct RootsView {
    cx: Context,
    /// Shows what concerns no single root.
    whole: Arc<RunView>,
    options: TextOptions,
    is_summary: bool,
    /// Each root has its own clock and counts.
    channels: Mutex<BTreeMap<String, Arc<Channel>>>,
}

struct Channel {
    progress: Option<Progress>,
    stream: Option<Stream>,
}

/// Writes whole lines, each with its root's path.
struct Labelled {
    sink: Sink,
    label: String,
    /// Whether the label goes inside the JSON object that each line is.
    is_json: bool,
    unfinished: Vec<u8>,
}

impl Write for Labelled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unfinished.extend(bytes);
        let end = self.unfinished.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        self.sink.render(|out| {
            self.unfinished[..end].split_inclusive(|&byte| byte == b'\n').try_for_each(|line| {
                out.write_all(self.label.as_bytes())?;
                out.write_all(&line[usize::from(self.is_json)..])
            })
        });
        self.unfinished.drain(..end);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush();
        Ok(())
    }
}

impl RootsView {
    pub fn new(cx: &Context, flags: &ViewFlags) -> Arc<Self> {
        Arc::new(Self {
            cx: cx.clone(),
            whole: RunView::new(cx, flags),
            options: cx.text_options(flags.show_sensitive),
            is_summary: flags.summary,
            channels: Mutex::default(),
        })
    }

    /// The working folder as the top of many roots, set up as `flags` say, with this as its observer.
    pub fn top(self: &Arc<Self>, flags: &OperationFlags) -> Result<Root, Diagnostics> {
        let files = flags.paths.files();
        refuse_with_all(&[
            ("-state", files.input.is_some()),
            ("-state-out", files.output.is_some()),
            ("-backup", files.backup.is_some()),
        ])?;
        Ok(self.whole.root(flags)?.with_observer(self.clone()))
    }

    pub fn whole(&self) -> &RunView {
        &self.whole
    }

    fn labelled_text(&self, root: &str) -> Labelled {
        let label = self.options.style.paint(Ink::Cyan, format!("[{}]", root.escape_debug()));
        let sink = self.cx.terminal.stdout.clone();
        Labelled { sink, label: format!("{label} "), is_json: false, unfinished: Vec::new() }
    }

    fn labelled_json(&self, root: &str) -> Option<Labelled> {
        let sink = self.cx.json_sink()?.clone();
        let label = format!("{{\"root\":{},", serde_json::json!(root));
        Some(Labelled { sink, label, is_json: true, unfinished: Vec::new() })
    }

    fn channel(&self, root: &str) -> Arc<Channel> {
        let TextOptions { style, flavor, .. } = self.options;
        let progress =
            || Progress::new(Box::new(self.labelled_text(root)), style, self.cx.display.concise);
        let open = || Channel {
            progress: self.cx.shows_text().then(progress),
            stream: self.labelled_json(root).map(|out| Stream::new(Box::new(out), flavor)),
        };
        let mut channels = self.channels.lock().unwrap_or_else(PoisonError::into_inner);
        channels.entry(root.to_owned()).or_insert_with(|| Arc::new(open())).clone()
    }

    fn line(&self, root: &str, line: &str) {
        self.stream(root, |stream| stream.log(line));
        if self.cx.shows_text() && !self.cx.display.concise {
            let mut out = self.labelled_text(root);
            drop(writeln!(out, "{line}").and_then(|()| out.flush()));
        }
    }

    fn stream(&self, root: &str, write: impl FnOnce(&Stream)) {
        if self.cx.json_sink().is_some()
            && let Some(stream) = &self.channel(root).stream
        {
            write(stream);
        }
    }

    fn plan(&self, plan: &RootsPlan, is_complete: bool) {
        plan.roots.iter().for_each(|it| self.stream(it.path(), |stream| stream.plan(it.plan())));
        self.cx.write_text(|out| {
            if !self.is_summary {
                return write_plans(out, plan, self.options);
            }
            let reviews = reviews(plan, self.cx.sources());
            write!(out, "\n{}", orogen_review::summary(&reviews, self.options.style))
        });
        if !is_complete {
            self.whole.say(
                "\nThis plan is incomplete because of the errors below, and nothing is applied.",
            );
        }
    }

    /// Says what the apply has done in all roots together.
    pub fn summary(&self, mode: PlanMode, states: &BTreeMap<String, State>) {
        for (root, state) in states {
            self.stream(root, |stream| {
                stream.summary(mode);
                stream.outputs(&state.outputs);
            });
        }
        let channels = self.channels.lock().unwrap_or_else(PoisonError::into_inner);
        let progress = channels.values().filter_map(|channel| channel.progress.as_ref());
        let counts = progress.map(Progress::counts).sum::<Counts>().as_told_by(self.options.flavor);
        self.cx.write_text(|out| text::summary(out, counts, mode, self.options.style));
    }
}

impl Observer for RootsView {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Roots(RootsEvent::Progress(root, event)) => {
                let channel = self.channel(root);
                channel.progress.iter().for_each(|progress| progress.event(event));
                channel.stream.iter().for_each(|stream| stream.event(event));
            }
            Event::Roots(RootsEvent::Line(root, line)) => self.line(root, line),
            Event::Roots(RootsEvent::Planned { plan, is_complete }) => self.plan(plan, is_complete),
            Event::Roots(RootsEvent::Applying(plan)) => {
                plan.roots.iter().for_each(|root| self.whole.applying(root.plan()));
            }
            Event::Roots(RootsEvent::Applied(root)) => self.line(root, "This root is applied."),
            other => self.whole.event(other),
        }
    }
}

/// Writes the diff of each root that changes, and then what all do together.
pub fn write_plans(out: &mut dyn Write, plan: &RootsPlan, options: TextOptions) -> io::Result<()> {
    let style = options.style;
    let is_shown =
        |plan: &orogen_lib::Plan| plan.can_apply() || plan.errored || !plan.deferred.is_empty();
    let shown = Vec::from_iter(plan.roots.iter().filter(|root| is_shown(root.plan())));
    for root in &shown {
        writeln!(
            out,
            "\n{}\n{}",
            style.rule(),
            style.paint(Ink::Bold, format!("In {}:", root.path().escape_debug()))
        )?;
        text::plan(
            out,
            root.plan(),
            &root.schemas,
            TextOptions { flavor: root.flavor, ..options },
        )?;
    }
    let all = plan.roots.len();
    if shown.is_empty() {
        let rest = match all {
            0 => "No root is chosen.".into(),
            1 => "The one root has nothing to do.".into(),
            _ => format!("None of the {all} roots has anything to do."),
        };
        return writeln!(
            out,
            "\n{} {}",
            style.paint(Ink::BoldGreen, "No changes."),
            style.paint(Ink::Bold, rest)
        );
    }
    writeln!(out, "\n{}\n", style.rule())?;
    let width = shown.iter().map(|root| root.path().chars().count()).max().unwrap_or(0);
    for root in &shown {
        let deferred = if root.plan().deferred.is_empty() { "" } else { " More is deferred." };
        let path = root.path().escape_debug().to_string();
        writeln!(out, "  {path:width$}  {}{deferred}", Counts::of(root.plan()).planned())?;
    }
    let counts: Counts = shown.iter().map(|root| Counts::of(root.plan())).sum();
    let lead = match all {
        1 => "In the one root:".into(),
        _ => format!("In {} of {all} roots:", shown.len()),
    };
    writeln!(out, "\n{} {}", style.paint(Ink::Bold, lead), counts.planned())
}

/// Writes `{"roots": {PATH: DOCUMENT}}`, with the JSON that `document` writes for one root.
pub fn write_by_root<'r, T>(
    out: &mut dyn Write,
    roots: impl Iterator<Item = (&'r str, T)>,
    document: impl Fn(&mut dyn Write, T) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, "{{\"roots\":{{")?;
    for (at, (path, root)) in roots.enumerate() {
        let mut text = Vec::new();
        document(&mut text, root)?;
        write!(out, "{}{}:", if at == 0 { "" } else { "," }, serde_json::json!(path))?;
        out.write_all(text.trim_ascii_end())?;
    }
    writeln!(out, "}}}}")
}

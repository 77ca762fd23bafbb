//! The summary with folded diffs, for a merge request.
//!
//! Whatever comes from the plan stands in a code block that it cannot close, or is escaped inside `<code>`.
//! No line of it starts with `/`, which GitLab would run as a quick action.

use orogen_render::{DiffLine, Verb};
use orogen_state::plan::PlanMode;

use crate::Review;
use crate::across::indexes;
use crate::index::Index;
use crate::summary::{ChangeKind, Fold, Line, Role, folds, lines};
use crate::words::{counted, escape_html, headline, visible};

/// Room for the heading and for saying what was left out.
const RESERVED: usize = 700;

/// How a plan is written as Markdown.
pub struct MarkdownOptions<'a> {
    /// A text to put before the headline, such as an environment's name.
    pub title: Option<&'a str>,
    /// The most bytes to write, which must be at least [`MIN_SIZE`](Self::MIN_SIZE).
    pub max_size: usize,
}

impl MarkdownOptions<'_> {
    /// The least that `max_size` may be.
    pub const MIN_SIZE: usize = 2000;
    /// The size for a merge request note. GitLab takes a million characters, and this leaves some
    /// for whoever posts it.
    pub const NOTE_SIZE: usize = 990_000;
}

/// Returns the plan as Markdown, within the size that `options` gives.
pub fn markdown(reviews: &[Review<'_>], options: &MarkdownOptions<'_>) -> String {
    let indexes = indexes(reviews);
    let folds = folds(reviews, &indexes);
    let title = options.title.map(|title| format!("{}: ", code(title))).unwrap_or_default();
    let mut room = Room(options.max_size.saturating_sub(RESERVED + title.len()));
    let (summary, unlisted) = summary(&lines(reviews, &indexes, &folds), &mut room);
    let sections =
        (0..reviews.len()).flat_map(|at| sections(&reviews[at], &indexes[at], &folds[at]));
    let (diffs, left_out) = diffs(sections.collect(), &mut room);

    let mut out = format!("### {title}{}\n", headline(reviews));
    if let Some(destroyed) = unlisted {
        out += "\n**The summary is cut short to fit.**";
        if destroyed > 0 {
            out += &format!(
                " **Not listed: {} destroyed or replaced.**",
                counted(destroyed, "object")
            );
        }
        out += "\n";
    }
    out += &summary;
    out += &diffs;
    if left_out.all > 0 {
        out += &format!(
            "\n**Left out to fit: {}, {} of them for destroys or replacements.** `orogen show` prints all of them.\n",
            counted(left_out.all, "diff"),
            left_out.destroying
        );
    }
    out
}

struct Room(usize);

impl Room {
    fn take(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).map(|left| self.0 = left).is_some()
    }
}

/// A code block, whose fence is longer than any run of backticks in it.
#[derive(Default)]
struct Fenced {
    text: String,
    longest_run: usize,
}

impl Fenced {
    const FRAME: usize = "\n```diff\n```\n".len();

    /// Adds all of `text` if there is room for it, or else none.
    fn add(&mut self, text: &str, room: &mut Room) -> bool {
        let run = text.split(|c| c != '`').map(str::len).fold(self.longest_run, usize::max);
        let frame = if self.text.is_empty() { Self::FRAME } else { 0 };
        let fits = room.take(frame + text.len() + 2 * (run - self.longest_run));
        if fits {
            self.text += text;
            self.longest_run = run;
        }
        fits
    }

    fn finish(&self) -> String {
        let fence = "`".repeat(self.longest_run.max(2) + 1);
        if self.text.is_empty() {
            String::new()
        } else {
            format!("\n{fence}diff\n{}{fence}\n", self.text)
        }
    }
}

/// Writes the summary's lines. If some were cut, also returns how many destroys and replacements
/// they stood for.
fn summary(lines: &[Line], room: &mut Room) -> (String, Option<usize>) {
    let mut block = Fenced::default();
    let cut = lines.iter().enumerate().position(|(at, Line { text, role })| {
        let margin = match role {
            Role::Title(_) if at > 0 => "\n#",
            Role::Title(_) | Role::Subtitle(_) => "#",
            Role::Change(kind, _) if kind.destroys() => "-",
            Role::Change(ChangeKind::Create, _) => "+",
            Role::Change(ChangeKind::Update | ChangeKind::Forget, _) => "!",
            Role::Delta('+') => "+",
            Role::Delta('-') => "-",
            _ => " ",
        };
        !block.add(&format!("{margin} {text}\n"), room)
    });
    let destroyed = |line: &Line| match line.role {
        Role::Change(kind, count) if kind.destroys() => count,
        _ => 0,
    };
    (block.finish(), cut.map(|cut| lines[cut..].iter().map(destroyed).sum()))
}

#[derive(Default)]
struct LeftOut {
    all: usize,
    destroying: usize,
}

/// One `<details>`.
struct Section<'a> {
    opening: String,
    destroys: bool,
    count: usize,
    diff: Box<dyn Fn(usize) -> Vec<DiffLine> + 'a>,
    block: Fenced,
    shown: usize,
}

impl<'a> Section<'a> {
    const CLOSING: &'static str = "\n</details>\n";

    fn new(
        title: String,
        destroys: bool,
        count: usize,
        diff: impl Fn(usize) -> Vec<DiffLine> + 'a,
    ) -> Self {
        let opening = format!("\n<details><summary>{title} ({count})</summary>\n");
        Self { opening, destroys, count, diff: Box::new(diff), block: Fenced::default(), shown: 0 }
    }

    /// Adds diffs until `wanted` are shown, or one does not fit.
    fn fill(&mut self, wanted: usize, room: &mut Room) {
        while self.shown < wanted.min(self.count) {
            let frame = if self.shown == 0 { self.opening.len() + Self::CLOSING.len() } else { 0 };
            let Some(mut left) = room.0.checked_sub(frame).map(Room) else { return };
            let gap = if self.shown == 0 { "" } else { "\n" };
            let text: String = (self.diff)(self.shown).iter().map(diff_line).collect();
            if !self.block.add(&format!("{gap}{text}"), &mut left) {
                return;
            }
            (*room, self.shown) = (left, self.shown + 1);
        }
    }
}

fn sections<'a>(review: &Review<'a>, index: &'a Index<'_>, folds: &'a [Fold]) -> Vec<Section<'a>> {
    let (plan, diffs) = (index.plan, review.diffs());
    let of_root =
        if review.root.is_empty() { String::new() } else { format!(" in {}", code(review.root)) };
    let mut sections: Vec<_> = (folds.iter().filter(|fold| !fold.is_repeat))
        .map(|Fold { kind, module, name, members, .. }| {
            let dot = if module.is_empty() { "" } else { "." };
            let title = format!(
                "{} {}",
                kind.title(),
                code(&review.qualify(format!("{module}{dot}{name}")))
            );
            Section::new(title, kind.destroys(), members.len(), move |at| {
                diffs.change(index.change(members[at]))
            })
        })
        .collect();
    if plan.mode == PlanMode::RefreshOnly {
        let title = format!("Changed outside of orogen{of_root}");
        sections.push(Section::new(title, false, plan.drift.len(), move |at| {
            diffs.drift(&plan.drift[at])
        }));
    }
    sections.push(Section::new(
        format!("Actions{of_root}"),
        false,
        plan.invocations.len(),
        move |at| diffs.invocation(&plan.invocations[at]),
    ));
    let outputs: Vec<_> = plan.changed_outputs().collect();
    let count = outputs.len();
    sections.push(Section::new(format!("Outputs{of_root}"), false, count, move |at| {
        diffs.output(outputs[at].0, outputs[at].1)
    }));
    sections
}

fn diffs(mut sections: Vec<Section<'_>>, room: &mut Room) -> (String, LeftOut) {
    sections.sort_by_key(|section| !section.destroys);
    // One diff of each fold says more than all the diffs of the first.
    for wanted in [1, usize::MAX] {
        sections.iter_mut().for_each(|section| section.fill(wanted, room));
    }
    let (mut out, mut left_out) = (String::new(), LeftOut::default());
    for Section { opening, destroys, count, block, shown, .. } in sections {
        if shown > 0 {
            out += &format!("{opening}{}{}", block.finish(), Section::CLOSING);
        }
        left_out.all += count - shown;
        left_out.destroying += if destroys { count - shown } else { 0 };
    }
    (out, left_out)
}

/// The symbol moves to the first column, where highlighters look for it.
fn diff_line(DiffLine { text, verb }: &DiffLine) -> String {
    let (symbol, margin) = match verb {
        Verb::Keep => return format!("  {}\n", visible(text)),
        Verb::Add => ("+", '+'),
        Verb::Remove => ("-", '-'),
        Verb::Change => ("~", '!'),
    };
    format!("{margin} {}\n", visible(&text.replacen(symbol, " ", 1)))
}

/// Punctuation is written as entities too, so that nothing in it can be taken for Markdown.
fn code(text: &str) -> String {
    let entity = |c: char| match c {
        '`' | '*' | '[' | ']' | '\\' | '$' | '~' | '@' | ':' | '!' => {
            format!("&#{};", u32::from(c))
        }
        c => c.to_string(),
    };
    format!("<code>{}</code>", escape_html(&visible(text)).chars().map(entity).collect::<String>())
}

//! An explanation as text.

use std::fmt::Write;

use orogen_render::{Ink, Style};
use rustc_hash::FxHashSet;

use super::Explanation;
use crate::words::visible;

/// Past this, forks are no longer indented further.
const MAX_INDENT: usize = 60;

impl Explanation {
    /// Returns a paragraph for each change.
    pub fn text(&self, style: Style) -> String {
        let mut told = FxHashSet::default();
        let notes = self.notes.iter().map(|note| format!("{}\n", visible(note)));
        let chains = self.changes.iter().map(|change| self.chain(change, &mut told, style));
        notes.chain(chains).collect::<Vec<_>>().join("\n")
    }

    /// A line for each step. A lone cause stands below its effect, and several fork.
    fn chain(&self, change: &super::Change, told: &mut FxHashSet<usize>, style: Style) -> String {
        let mut lines = Vec::new();
        let mut pending = vec![(change.step, String::new(), "  ".to_owned())];
        while let Some((id, lead, indent)) = pending.pop() {
            let (step, mut because) = (&self.steps[id], &self.steps[id].because[..]);
            let mut text = match lines.is_empty() {
                true if self.spans_roots => style
                    .paint(Ink::Bold, visible(&format!("{}:{}", change.root, step.text)))
                    .to_string(),
                true => style.paint(Ink::Bold, visible(&step.text)).to_string(),
                false => {
                    format!("{lead}{} {}", style.paint(Ink::Cyan, step.link), visible(&step.text))
                }
            };
            if !told.insert(id) && !because.is_empty() {
                text += " (see above)";
                because = &[];
            }
            lines.push((step.place.as_ref().map(ToString::to_string).unwrap_or_default(), text));
            for (at, &cause) in because.iter().enumerate().rev() {
                let (fork, below) = match (because.len(), at + 1 == because.len()) {
                    (1, _) => ("", ""),
                    (_, false) => ("├ ", "│ "),
                    (_, true) => ("└ ", "  "),
                };
                let below = if indent.len() < MAX_INDENT { below } else { "" };
                pending.push((cause, format!("{indent}{fork}"), format!("{indent}{below}")));
            }
        }
        let width = lines.iter().map(|(place, _)| place.chars().count()).max().unwrap_or(0);
        lines.into_iter().fold(String::new(), |mut out, (place, text)| {
            let gap = if width == 0 { "" } else { "  " };
            let _ =
                writeln!(out, "{}{gap}{text}", style.paint(Ink::Gray, format!("{place:width$}")));
            out
        })
    }
}

//! Judges the causes that `why -json` gives, against the edits that were made.

use std::fmt;

use serde_json::Value;

use super::edits::Edit;

/// The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Right,
    /// It says that it does not know, guesses, or names the edit as one of several.
    NotKnown,
    Wrong,
}

/// Judges the cause of one change, for which any of `edits` would be right.
pub fn judge(change: &Value, edits: &[&Edit]) -> Verdict {
    let is_right = |origin: &&Value| {
        let place = &origin["place"];
        edits.iter().any(|edit| place["file"] == edit.file && place["line"] == edit.cause_line)
    };
    let origins = change["cause"]["origins"].as_array().map_or(&[][..], Vec::as_slice);
    match origins.iter().filter(is_right).count() {
        _ if change["cause"]["certainty"] != "known" => Verdict::NotKnown,
        0 => Verdict::Wrong,
        right if right == origins.len() => Verdict::Right,
        _ => Verdict::NotKnown,
    }
}

/// How many plans and how many changes have each verdict. A plan has that of its worst change.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub plans: [usize; 3],
    changes: [usize; 3],
}

impl Score {
    pub fn add(&mut self, verdicts: &[Verdict]) {
        verdicts.iter().for_each(|verdict| self.changes[*verdict as usize] += 1);
        verdicts.iter().max().inspect(|worst| self.plans[**worst as usize] += 1);
    }

    /// Whether 95% of the plans are right, and under 1% wrong.
    pub fn meets_the_goal(&self) -> bool {
        let ([right, _, wrong], all) = (self.plans, self.plans.iter().sum::<usize>());
        right * 100 >= all * 95 && wrong * 100 < all
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |noun, counts @ [right, not_known, wrong]: [usize; 3]| {
            format!(
                "{} {noun}: {right} right, {not_known} not known, {wrong} wrong",
                counts.iter().sum::<usize>()
            )
        };
        write!(f, "{}; {}", part("plans", self.plans), part("changes", self.changes))
    }
}

//! Giving up a long evaluation when the user asks to stop.

use std::time::{Duration, Instant};

use orogen_syntax::Span;
use orogen_value::Value;

use super::Evaluator;
use crate::codes;

/// An orderly stop still evaluates a little, such as the conditions of an object that was under way.
const GRACE: Duration = Duration::from_millis(50);

impl Evaluator<'_> {
    pub(super) fn is_interrupted(&self) -> bool {
        self.context.is_some_and(|context| context.host.is_interrupted())
    }

    /// Ends the evaluation if it has gone on for a while since the interrupt.
    pub(super) fn heed_interrupt(&mut self, span: Span) {
        if self.is_interrupted()
            && self.run.interrupted_at.get_or_insert_with(Instant::now).elapsed() > GRACE
        {
            self.give_up(span);
        }
    }

    pub(super) fn give_up(&mut self, span: Span) -> Value {
        self.refuse(
            codes::INTERRUPTED.titled("Evaluation interrupted"),
            "The run was asked to stop.".into(),
            span,
        )
    }
}

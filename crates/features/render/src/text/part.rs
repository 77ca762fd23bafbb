//! Single changes of a plan, for documents that arrange them in their own way.

use orogen_addr::Flavor;
use orogen_provider::Schemas;
use orogen_state::plan::{Invocation, OutputChange, ResourceChange};
use orogen_value::{Marks, Value};

use super::change::{self, Tense};
use super::conceal;
use super::plan::output_change;
use crate::diff::{DiffLine, Page};
use crate::stored::resource_schema;

/// Returns the object before and after, with every secret marked.
pub fn concealed(change: &ResourceChange) -> (Value, Value) {
    let (before, after) = conceal::objects(change);
    (before, after.with_marks_at(&change.unmarked_secrets, Marks::SENSITIVE))
}

/// Draws diffs as the text of a plan does. Where a schema is missing, nested blocks are shown as attributes.
#[derive(Clone, Copy)]
pub struct Diffs<'a> {
    pub schemas: &'a Schemas,
    pub flavor: Flavor,
}

impl Diffs<'_> {
    /// Returns the lines of a change's diff.
    pub fn change(self, change: &ResourceChange) -> Vec<DiffLine> {
        self.object(change, Tense::Planned)
    }

    /// Returns the lines of the diff of an object that has drifted.
    pub fn drift(self, change: &ResourceChange) -> Vec<DiffLine> {
        self.object(change, Tense::Refreshed)
    }

    /// Returns the lines that show an action with its arguments.
    pub fn invocation(self, invocation: &Invocation) -> Vec<DiffLine> {
        Page::lines(self.flavor, |page| super::invocation::write(page, invocation, self.schemas))
    }

    /// Returns the lines of an output's diff.
    pub fn output(self, name: &str, change: &OutputChange) -> Vec<DiffLine> {
        Page::lines(self.flavor, |page| output_change(page, name, change, 0))
    }

    fn object(self, change: &ResourceChange, tense: Tense<'_>) -> Vec<DiffLine> {
        let mut change = change.clone();
        if resource_schema(self.schemas, &change.provider.provider, &change.addr.resource).is_none()
        {
            (change.before, change.after) = concealed(&change);
        }
        let mut lines =
            Page::lines(self.flavor, |page| change::write(page, &change, self.schemas, tense));
        lines.drain(..lines.iter().take_while(|line| line.text.is_empty()).count());
        lines
    }
}

//! Single changes of a plan, for documents that arrange them in their own way.

use orogen_provider::Schemas;
use orogen_state::plan::{OutputChange, ResourceChange};

use super::change::{self, Tense};
use super::plan::output_change;
use crate::diff::{DiffLine, Page};

/// `schemas` may lack the provider: nested blocks are then shown as attributes.
pub fn change_lines(change: &ResourceChange, schemas: &Schemas) -> Vec<DiffLine> {
    lines(change, schemas, Tense::Planned)
}

pub fn drift_lines(change: &ResourceChange, schemas: &Schemas) -> Vec<DiffLine> {
    lines(change, schemas, Tense::Refreshed)
}

pub fn output_lines(name: &str, change: &OutputChange) -> Vec<DiffLine> {
    Page::lines(|page| output_change(page, name, change, 0))
}

fn lines(change: &ResourceChange, schemas: &Schemas, tense: Tense<'_>) -> Vec<DiffLine> {
    let mut lines = Page::lines(|page| change::write(page, change, schemas, tense));
    lines.drain(..lines.iter().take_while(|line| line.text.is_empty()).count());
    lines
}

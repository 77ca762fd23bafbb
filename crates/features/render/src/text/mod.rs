//! Plans, states and outputs for people.

mod change;
mod conceal;
pub(crate) mod deferred;
mod invocation;
mod part;
mod plan;
mod state;

use std::io::{self, Write};

use orogen_state::plan::PlanMode;

pub use conceal::output_values;
pub use deferred::explain as explain_deferral;
pub use part::{Diffs, concealed};
pub use plan::{plan, shown_drift};
pub use state::{instance, outputs, state};

pub use crate::style::TextOptions;
use crate::{Counts, Ink, Style};

/// Writes `Apply complete! Resources: ...` after an empty line.
pub fn summary(
    out: &mut dyn Write,
    counts: Counts,
    mode: PlanMode,
    style: Style,
) -> io::Result<()> {
    writeln!(out, "\n{}", style.paint(Ink::BoldGreen, counts.done(mode)))
}

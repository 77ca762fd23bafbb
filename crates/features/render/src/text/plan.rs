//! A whole plan.

use std::io::{self, Write};

use orogen_addr::{Flavor, InstanceAddr};
use orogen_provider::Schemas;
use orogen_state::plan::{Action, OutputChange, Plan, PlanMode, ResourceChange};
use orogen_value::Path;
use rustc_hash::FxHashMap;

use super::TextOptions;
use super::change::{self, Tense};
use super::conceal::output_values;
use super::invocation;
use crate::diff::{Focus, Page, Pair, Place, Shape, Verb, compare};
use crate::tally::is_announced;
use crate::{Counts, Ink};

const LEGEND: [(Action, &str); 8] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place (current -> planned)"),
    (Action::Delete, "destroy"),
    (Action::DeleteThenCreate, "destroy and then create replacement"),
    (Action::CreateThenDelete, "create replacement and then destroy"),
    (Action::Read, "read (data resources)"),
    (Action::Forget, "forget"),
    (Action::ForgetThenCreate, "forget and then create replacement"),
];

/// Writes the drift that matters, the planned changes and the changes of outputs, or `No changes.`
pub fn plan(
    out: &mut dyn Write,
    plan: &Plan,
    schemas: &Schemas,
    options: TextOptions,
) -> io::Result<()> {
    let is_shown = |change: &&ResourceChange| is_announced(change) && change.action != Action::Open;
    let changes: Vec<&ResourceChange> = plan.changes.iter().filter(is_shown).collect();
    let outputs = output_changes(plan, options);
    let is_idle = changes.is_empty() && outputs.is_none() && plan.invocations.is_empty();

    let mut page = Page::new(options);
    let has_drift = (plan.mode == PlanMode::RefreshOnly || !is_idle)
        && drift(&mut page, plan, schemas, options);
    if has_drift && is_idle && !plan.errored {
        return page.finish(out);
    }
    if has_drift {
        writeln!(page, "\n{}", options.style.rule());
    }
    if is_idle {
        nothing_to_do(&mut page, plan);
    }

    let has_actions = changes.iter().any(|change| change.action != Action::NoOp);
    if has_actions {
        // Scripts cut a plan's text at these words.
        let lead = format!("{} used the selected providers", options.flavor.product());
        paragraph(&mut page, &format!("{lead} to make this plan, with these actions:"));
    }
    for (action, meaning) in LEGEND {
        let meaning = match (action, options.flavor) {
            (Action::Update, Flavor::Terraform) => "update in-place",
            (Action::Forget, Flavor::Terraform) => continue,
            _ => meaning,
        };
        if changes.iter().any(|change| change.action == action) {
            change::symbol(&mut page, action);
            writeln!(page, " {meaning}");
        }
    }
    if !changes.is_empty() || plan.only_invokes() {
        let what = match plan.errored {
            true => "planned the following actions, but then encountered a problem:",
            false => "will perform the following actions:",
        };
        writeln!(page, "\n{} {what}", options.flavor.product());
        for change in &changes {
            change::write(&mut page, change, schemas, Tense::Planned);
            if change.deposed.is_none() {
                invocation::triggered(&mut page, plan.invocations_for(Some(&change.addr)), schemas);
            }
            page.spill(out)?;
        }
        writeln!(
            page,
            "\n{} {}",
            options.style.paint(Ink::Bold, "Plan:"),
            Counts::of(plan).as_told_by(options.flavor).planned()
        );
    }
    if plan.only_invokes() {
        writeln!(page, "\n{} will invoke the following action(s):", options.flavor.product());
        invocation::commanded(&mut page, plan.invocations_for(None), schemas);
    }
    if let Some(outputs) = outputs {
        writeln!(page, "\nChanges to Outputs:");
        page.append(outputs);
        if !has_actions && !plan.errored {
            // Terratest looks for the first words and the last, each on one line.
            paragraph(
                &mut page,
                "You can apply this plan to store the new output values,\nwithout changing any real infrastructure.",
            );
        }
    }
    super::deferred::write(&mut page, plan);
    page.finish(out)
}

fn paragraph(page: &mut Page, text: &str) {
    let wrapped = page.style.wrap(text);
    writeln!(page, "\n{wrapped}");
}

fn headline(page: &mut Page, ink: Ink, lead: &str, rest: &str) {
    let style = page.style;
    writeln!(page, "\n{} {}", style.paint(ink, lead), style.paint(Ink::Bold, rest));
}

fn nothing_to_do(page: &mut Page, plan: &Plan) {
    let (ink, lead) = if plan.errored {
        (Ink::BoldRed, "Planning failed.")
    } else {
        (Ink::BoldGreen, "No changes.")
    };
    let rest = match plan.mode {
        _ if plan.errored => "An error came before any change was planned.",
        PlanMode::Normal => "Your infrastructure matches the configuration.",
        PlanMode::RefreshOnly => "Your infrastructure still matches the configuration.",
        PlanMode::Destroy => "No objects need to be destroyed.",
    };
    headline(page, ink, lead, rest);
}

/// The drift that a plan may show. Unless the plan is refresh-only, that is limited to the attributes that the
/// planned changes refer to.
fn drift_in_focus(plan: &Plan) -> impl Iterator<Item = (&ResourceChange, Tense<'_>)> {
    let mut relevant: FxHashMap<&InstanceAddr, Vec<&Path>> = FxHashMap::default();
    for (addr, path) in plan.relevant_attributes.iter().filter(|_| !plan.drift.is_empty()) {
        relevant.entry(addr).or_default().push(path);
    }
    plan.drift.iter().filter_map(move |change| match (plan.mode, relevant.get(&change.addr)) {
        (PlanMode::RefreshOnly, _) => Some((change, Tense::Refreshed)),
        (_, Some(paths)) => Some((change, Tense::Drifted(Focus::on(paths.iter().copied())))),
        (_, None) => None,
    })
}

/// Returns the objects that the text of the plan shows as changed elsewhere.
pub fn shown_drift<'p>(plan: &'p Plan, schemas: &Schemas) -> Vec<&'p ResourceChange> {
    if plan.mode != PlanMode::RefreshOnly && plan.is_empty() {
        return Vec::new();
    }
    let shown = drift_in_focus(plan).filter_map(|(change, tense)| {
        let mut page = Page::new(TextOptions::default());
        change::write(&mut page, change, schemas, tense);
        (!page.is_empty()).then_some(change)
    });
    shown.collect()
}

/// Writes what changed elsewhere, and tells whether there was any.
fn drift(page: &mut Page, plan: &Plan, schemas: &Schemas, options: TextOptions) -> bool {
    let mut changes = Page::new(options);
    drift_in_focus(plan)
        .for_each(|(change, tense)| change::write(&mut changes, change, schemas, tense));
    if changes.is_empty() {
        return false;
    }
    let heading = format!("Objects have changed outside of {}", options.flavor.product());
    headline(page, Ink::BoldCyan, "Note:", &heading);
    paragraph(page, "These objects are no longer as the last apply left them:");
    page.append(changes);
    paragraph(
        page,
        match plan.mode {
            PlanMode::RefreshOnly => {
                "This plan is refresh-only: applying it records these changes in the state, and undoes none of them."
            }
            // tfcmt ends the drift at the first words, and crashes without them.
            _ => {
                "Unless you have made equivalent changes to your configuration, the plan below may undo these or follow from them. To keep one, put it in the configuration or in ignore_changes."
            }
        },
    );
    true
}

fn output_changes(plan: &Plan, options: TextOptions) -> Option<Page> {
    let width = plan.outputs.keys().map(|name| Page::attribute_name(name).len()).max()?;
    let mut page = Page::new(options);
    for (name, change) in &plan.outputs {
        output_change(&mut page, name, change, width);
    }
    (!page.is_empty()).then_some(page)
}

pub(super) fn output_change(page: &mut Page, name: &str, change: &OutputChange, width: usize) {
    let (before, after) = output_values(change);
    let node = compare(Pair::new(&before, &after), Shape::Loose);
    if node.verb != Verb::Keep {
        page.margin(node.verb);
        page.label(&Page::attribute_name(name), width);
        page.node(&node, Place::default());
        page.push("\n");
    }
}

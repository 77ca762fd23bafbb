//! Wording that all the formats share.

use std::borrow::Cow;
use std::fmt::{self, Display};

use orogen_render::Counts;
use orogen_state::CheckStatus;
use orogen_state::plan::{Action, Invocation, Plan, PlanMode, ResourceChange};
use orogen_syntax::{Sources, Span};
use orogen_value::text::is_printable;
use serde::Serialize;

use crate::Review;

/// How many items of a list are named before the rest are counted.
const NAMED: usize = 5;

/// `text` as one line that cannot steer a terminal or reorder what is around it.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    let is_safe = |c: char| c == '\t' || is_printable(c);
    if text.chars().all(is_safe) {
        return text.into();
    }
    let shown = |c: char| if is_safe(c) { c.to_string() } else { c.escape_default().to_string() };
    text.chars().map(shown).collect()
}

/// A line of a file. It displays as `main.tf:12`.
#[derive(Serialize)]
pub(crate) struct Place {
    file: String,
    line: u32,
}

impl Place {
    pub fn of(sources: &Sources, span: Option<Span>) -> Option<Self> {
        let source = sources.get(span?.file)?;
        Some(Self { file: source.name().into(), line: source.position(span?.start).line })
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", visible(&self.file), self.line)
    }
}

/// `a, b, c, d, e and 7 more`
pub(crate) fn some_of(items: impl ExactSizeIterator<Item = impl Display>) -> String {
    let others = items.len().saturating_sub(NAMED);
    let named = items.take(NAMED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if others == 0 { named } else { format!("{named} and {others} more") }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn subject(change: &ResourceChange) -> String {
    match &change.deposed {
        Some(key) => format!("{} (deposed object {})", change.addr, visible(key.as_str())),
        None => change.addr.to_string(),
    }
}

/// What happens, to follow the [`subject`].
pub(crate) fn fate(change: &ResourceChange) -> &'static str {
    match change.action {
        Action::Create => "is created",
        Action::Read => "is read during apply",
        Action::Update => "is updated",
        Action::DeleteThenCreate | Action::CreateThenDelete => "is replaced",
        Action::Delete => "is destroyed",
        Action::Forget => "is forgotten",
        Action::ForgetThenCreate => "is replaced, and its old object forgotten",
        Action::NoOp if change.importing.is_some() => "is imported",
        Action::NoOp if change.moved_from.is_some() => "is moved",
        Action::NoOp | Action::Open => "does not change",
    }
}

/// When an action is invoked.
pub(crate) fn occasion(invocation: &Invocation) -> String {
    invocation
        .trigger()
        .map_or("-invoke".into(), |it| format!("{} of {}", it.event.keyword(), it.resource))
}

/// One sentence about all the plans together.
pub(crate) fn headline(reviews: &[Review<'_>]) -> String {
    headline_with(reviews, &reviews.iter().map(|it| Counts::of(it.plan)).sum::<Counts>().planned())
}

/// The same, with the changes counted in another way.
pub(crate) fn headline_with(reviews: &[Review<'_>], counts: &str) -> String {
    let plans = || reviews.iter().map(|review| review.plan);
    let mut headline = if plans().any(|plan| plan.errored) {
        format!("Planning failed part way: {counts}")
    } else if plans()
        .any(|plan| plan.mode == PlanMode::RefreshOnly && plan.can_apply() && !plan.only_invokes())
    {
        "Plan: only the state is updated.".into()
    } else if plans().all(is_idle) {
        "No changes.".into()
    } else {
        format!("Plan: {counts}")
    };
    if let failed @ 1.. = plans().map(|plan| failed_checks(plan).len()).sum() {
        headline += &format!(" {} failed.", counted(failed, "check"));
    }
    headline
}

/// Whether a plan has nothing to do, now or in a later round.
pub(crate) fn is_idle(plan: &Plan) -> bool {
    plan.is_empty() && plan.deferred.is_empty()
}

/// What a reader must know before trusting the plan to be all there is.
pub(crate) fn caveats(plan: &Plan) -> Vec<String> {
    let mut caveats = Vec::new();
    if plan.errored {
        caveats.push("This plan is incomplete, and cannot be applied.".into());
    }
    let failed = failed_checks(plan);
    let named = failed.iter().take(NAMED);
    caveats.extend(named.map(|(address, said)| format!("Failed: {address}: {said}")));
    if let Some(others @ [_, ..]) = failed.get(NAMED..) {
        caveats
            .push(format!("Also failed: {}.", some_of(others.iter().map(|(address, _)| address))));
    }
    for (flag, targets) in [("-target", &plan.targets), ("-exclude", &plan.excludes)] {
        if !targets.is_empty() && !plan.only_invokes() {
            caveats.push(format!("This plan is limited by {flag}: {}.", some_of(targets.iter())));
        }
    }
    if plan.deferred.is_empty() && !plan.spared.is_empty() {
        let spared = some_of(plan.spared.iter());
        caveats
            .push(format!("Not destroyed, as something outside this plan may use it: {spared}."));
    }
    if !plan.deferred.is_empty() {
        caveats
            .push("This plan is incomplete: what is deferred is planned in a later round.".into());
    }
    caveats
}

/// Each check or condition that did not hold: its address, and what it says.
fn failed_checks(plan: &Plan) -> Vec<(String, String)> {
    let instances = plan
        .checks
        .iter()
        .flat_map(|result| result.instances.iter().map(|instance| (&result.subject, instance)));
    let failed = instances.filter(|(_, instance)| instance.status >= CheckStatus::Fail);
    failed
        .map(|(subject, instance)| {
            let said = match instance.messages.join(" ") {
                said if said.is_empty() => "It could not be evaluated.".into(),
                said => said.split_whitespace().collect::<Vec<_>>().join(" "),
            };
            (subject.instance_address(instance), said)
        })
        .collect()
}

pub(crate) fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

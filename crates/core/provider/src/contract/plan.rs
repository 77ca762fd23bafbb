//! A plan must do what the configuration says.

use orogen_value::schema::{Attribute, Block, Nesting};
use orogen_value::{PathStep, Value};

use super::{Breach, Breaches, Member, NULL, field};

/// Checks that `planned` has each configured value, or the prior one that the provider holds to mean
/// the same, and that it sets nothing else but computed attributes.
pub fn check_plan(block: &Block, prior: &Value, config: &Value, planned: &Value) -> Vec<Breach> {
    let mut findings = Breaches::default();
    let values = Values { prior, config, planned };
    check_object(block, values, &mut findings);
    findings.breaches
}

/// The three values at one path.
#[derive(Clone, Copy)]
struct Values<'a> {
    prior: &'a Value,
    config: &'a Value,
    planned: &'a Value,
}

impl Values<'_> {
    /// Reports a difference in being null or unknown, and says whether there is more to compare.
    fn are_both_present(self, findings: &mut Breaches) -> bool {
        let state = |value: &Value| match (value.is_known(), value.is_null()) {
            (false, _) => "unknown",
            (_, true) => "absent",
            _ => "present",
        };
        let (config, planned) = (state(self.config), state(self.planned));
        if config != planned {
            findings.report(format!("is {planned} in the plan, but {config} in the configuration"));
        }
        (config, planned) == ("present", "present")
    }
}

/// Whether two values are equal, apart from refinements and the types of nulls, which providers may
/// drop.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b
        || (a.is_unknown() && b.is_unknown())
        || a.known_equal(b) == Some(true)
        || (!a.is_wholly_known() && a.without_refinements() == b.without_refinements())
}

fn check_object(block: &Block, values: Values<'_>, findings: &mut Breaches) {
    if !values.are_both_present(findings) {
        return;
    }
    for (name, member) in Member::all(block) {
        let inner = Values {
            prior: field(values.prior, name),
            config: field(values.config, name),
            planned: field(values.planned, name),
        };
        findings.within(PathStep::Attr(name.clone()), |findings| match member {
            Member::Attribute(attribute) => check_attribute(attribute, inner, findings),
            Member::Blocks(nested) => {
                if nested.block.has_write_only() || !is_same(inner.config, inner.planned) {
                    check_nested(nested.nesting, &nested.block, inner, findings);
                }
                if nested.nesting == Nesting::Set
                    && inner.config.children().iter().all(Value::is_known)
                    && inner.planned.children().iter().any(Value::is_unknown)
                {
                    findings.report("has a block that is unknown as a whole");
                }
            }
        });
    }
}

fn check_attribute(attribute: &Attribute, values: Values<'_>, findings: &mut Breaches) {
    let Values { prior, config, planned } = values;
    if attribute.write_only {
        if !planned.is_null() {
            findings.report("is write-only, so it must be null in the plan");
        }
        return;
    }
    let is_providers_choice = attribute.computed && (config.is_null() || !attribute.optional);
    let keeps_prior = || !config.is_null() && !prior.is_null() && is_same(prior, planned);
    let hides_write_only = (attribute.nested.as_ref()).is_some_and(|it| it.block.has_write_only());
    if is_providers_choice || (!hides_write_only && is_same(config, planned)) || keeps_prior() {
        return;
    }
    let before = findings.breaches.len();
    match &attribute.nested {
        _ if config.is_null() && !planned.is_null() => {
            findings.report("is set in the plan, but is neither configured nor computed");
        }
        Some(nested) => {
            check_nested(nested.nesting, &nested.block, values, findings);
            let (least, most) = config.length_bounds();
            let (planned_least, planned_most) = planned.length_bounds();
            if nested.nesting == Nesting::Set
                && findings.breaches.len() == before
                && (Some(planned_least) > most.or(Some(usize::MAX))
                    || planned_most.is_some_and(|most| most < least))
            {
                findings.report(count_differs(values));
            }
        }
        None => findings
            .report("is planned with a value that is neither the configured nor the prior one"),
    }
    if attribute.sensitive && findings.breaches.len() > before {
        findings.breaches.truncate(before);
        findings.report("is sensitive, and its plan does not follow the configuration");
    }
}

fn check_nested(nesting: Nesting, block: &Block, values: Values<'_>, findings: &mut Breaches) {
    if nesting.is_single() {
        return check_object(block, values, findings);
    }
    // The members of a set cannot be paired once computed attributes have changed.
    if !values.are_both_present(findings) || nesting == Nesting::Set {
        return;
    }
    if values.config.children().len() != values.planned.children().len() {
        return findings.report(count_differs(values));
    }
    for (index, config) in values.config.children().iter().enumerate() {
        let step = values.config.step_to(index);
        let inner = Values {
            prior: step.get(values.prior).unwrap_or(&NULL),
            config,
            planned: step.get(values.planned).unwrap_or(&NULL),
        };
        findings.within(step, |findings| check_object(block, inner, findings));
    }
}

fn count_differs(values: Values<'_>) -> String {
    format!(
        "has {} elements in the plan, but {} in the configuration",
        values.planned.children().len(),
        values.config.children().len()
    )
}

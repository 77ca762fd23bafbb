//! What a plan knew must stay true.

use orogen_value::schema::{Block, Nesting};
use orogen_value::{PathStep, Value, View};
use rustc_hash::FxHashSet;

use super::{Breach, Breaches, Member, field, is_present};

/// Checks that `actual`, a later plan or the result of applying, keeps all that was known in
/// `planned`.
pub fn check_compatible(block: &Block, planned: &Value, actual: &Value) -> Vec<Breach> {
    let mut findings = Breaches::default();
    check(Shape::Object(block), planned, actual, &mut findings);
    findings.breaches
}

/// What the schema says of a value.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Object(&'a Block),
    /// A list, set or map of objects.
    Objects(&'a Block),
    Plain,
}

fn check(shape: Shape<'_>, planned: &Value, actual: &Value, findings: &mut Breaches) {
    if planned == actual || (planned.is_null() && actual.is_null()) {
        return;
    }
    if planned.is_unknown() {
        if !actual.ty().is_dynamic() && !actual.ty().conforms_to(planned.ty()) {
            findings.report(type_differs(planned, actual));
        } else if planned.refinements().excludes(actual) {
            findings.report("is outside the range that the plan promised");
        }
        return;
    }
    // A null of no type says nothing of the value to come, and Terraform and OpenTofu accept any.
    if planned.ty().is_dynamic() && matches!(shape, Shape::Plain) {
        return;
    }
    match (planned.view(), actual.view(), shape) {
        (_, View::Unknown, _) => findings.report("was known, but is now unknown"),
        (View::Null, ..) => findings.report("was absent, but is now present"),
        (_, View::Null, _) => findings.report("was present, but is now absent"),
        _ if std::mem::discriminant(planned.ty()) != std::mem::discriminant(actual.ty()) => {
            findings.report(type_differs(planned, actual));
        }
        (.., Shape::Object(block)) => check_members(block, planned, actual, findings),
        (View::Set(planned), View::Set(actual), _) => {
            check_set(shape.of_elements(), planned, actual, findings);
        }
        _ if planned.ty().is_primitive() => findings.report("has another value than was planned"),
        _ if planned.children().len() != actual.children().len() => findings.report(format!(
            "had {} elements, but now has {}",
            planned.children().len(),
            actual.children().len()
        )),
        _ => {
            for (index, planned_child) in planned.children().iter().enumerate() {
                let step = planned.step_to(index);
                let actual_child = step.get(actual);
                findings.within(step, |findings| match actual_child {
                    Some(child) => check(shape.of_elements(), planned_child, child, findings),
                    None => findings.report("was present, but is now absent"),
                });
            }
        }
    }
}

impl Shape<'_> {
    fn of_elements(self) -> Self {
        match self {
            Self::Objects(block) => Self::Object(block),
            _ => Self::Plain,
        }
    }
}

fn check_members(block: &Block, planned: &Value, actual: &Value, findings: &mut Breaches) {
    for (name, member) in Member::all(block) {
        let (planned, actual) = (field(planned, name), field(actual, name));
        let shape = match member.nested() {
            Some((nesting, inner)) if nesting.is_single() => Shape::Object(inner),
            Some((_, inner)) => Shape::Objects(inner),
            None => Shape::Plain,
        };
        let is_sensitive = match member {
            Member::Attribute(attribute) => attribute.sensitive,
            // The older SDKs mix up null, unknown and empty collections of blocks.
            Member::Blocks(nested)
                if matches!(nested.nesting, Nesting::List | Nesting::Set)
                    && !(is_present(planned) && is_present(actual)) =>
            {
                continue;
            }
            Member::Blocks(_) => false,
        };
        findings.within(PathStep::Attr(name.clone()), |findings| {
            if !is_sensitive {
                check(shape, planned, actual, findings);
            } else if !fits(shape, planned, actual) {
                findings.report("is sensitive, and is not as it was planned");
            }
        });
    }
}

/// Members with unknowns may turn out equal, so a set may shrink, but each member on either side
/// needs a counterpart on the other.
fn check_set(shape: Shape<'_>, planned: &[Value], actual: &[Value], findings: &mut Breaches) {
    if actual.len() > planned.len() {
        return findings.report(format!(
            "had {} members, but now has {}",
            planned.len(),
            actual.len()
        ));
    }
    if !all_paired(planned, actual, |planned, actual| fits(shape, planned, actual)) {
        findings.report("has lost a member that was planned");
    }
    if !all_paired(actual, planned, |actual, planned| fits(shape, planned, actual)) {
        findings.report("has a member that was not planned");
    }
}

fn all_paired(these: &[Value], those: &[Value], pairs: impl Fn(&Value, &Value) -> bool) -> bool {
    let unchanged: FxHashSet<&Value> = those.iter().collect();
    // Both are sorted, so a counterpart is most likely just after the last one.
    let mut last = 0;
    these.iter().all(|this| {
        let mut indexes = (last..those.len()).chain(0..last);
        unchanged.contains(this)
            || (indexes.find(|&index| pairs(this, &those[index])))
                .inspect(|&index| last = index)
                .is_some()
    })
}

fn fits(shape: Shape<'_>, planned: &Value, actual: &Value) -> bool {
    let mut findings = Breaches::default();
    check(shape, planned, actual, &mut findings);
    findings.breaches.is_empty()
}

fn type_differs(planned: &Value, actual: &Value) -> String {
    let (planned, actual) = (planned.ty(), actual.ty());
    format!("was planned with the type {planned}, but now has the type {actual}")
}

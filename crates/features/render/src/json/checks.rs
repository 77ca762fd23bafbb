//! The `checks` of a state or plan.

use orogen_state::{CheckInstance, CheckResult, CheckSubject};
use serde::Serialize;

use super::value::Key;

/// The JSON of one block's check results.
#[derive(Serialize)]
pub(super) struct Check<'a> {
    address: Address<'a>,
    status: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instances: Vec<Instance<'a>>,
}

#[derive(Serialize)]
struct Address<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<&'static str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    name: &'a str,
    to_display: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    type_name: Option<&'a str>,
}

#[derive(Serialize)]
struct Instance<'a> {
    address: InstanceAddress<'a>,
    status: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem<'a>>,
}

#[derive(Serialize)]
struct InstanceAddress<'a> {
    #[serde(skip_serializing_if = "Key::is_none")]
    instance_key: Key<'a>,
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    to_display: String,
}

#[derive(Serialize)]
struct Problem<'a> {
    message: &'a str,
}

pub(super) fn list(results: &[CheckResult]) -> Vec<Check<'_>> {
    let mut checks: Vec<_> = results.iter().map(check).collect();
    checks.sort_by(|a, b| a.address.to_display.cmp(&b.address.to_display));
    checks
}

fn check(CheckResult { subject, status, instances }: &CheckResult) -> Check<'_> {
    let (kind, name, resource) = match subject {
        CheckSubject::Resource(addr) => ("resource", &addr.resource.name, Some(&addr.resource)),
        CheckSubject::Output(_, name) => ("output_value", name, None),
        CheckSubject::Variable(_, name) => ("var", name, None),
        CheckSubject::Check(_, name) => ("check", name, None),
    };
    let mut instances: Vec<_> = instances.iter().map(|result| instance(subject, result)).collect();
    instances.sort_by(|a, b| a.address.to_display.cmp(&b.address.to_display));
    let address = Address {
        kind,
        mode: resource.map(|resource| resource.mode.as_str()),
        module: subject.module().to_string(),
        name,
        to_display: subject.to_string(),
        type_name: resource.map(|resource| resource.type_name.as_str()),
    };
    Check { address, status: status.as_str(), instances }
}

fn instance<'a>(subject: &CheckSubject, result: &'a CheckInstance) -> Instance<'a> {
    let mut problems: Vec<_> = result.messages.iter().map(|message| Problem { message }).collect();
    problems.sort_by_key(|problem| problem.message);
    let address = InstanceAddress {
        instance_key: Key(&result.key),
        module: result.module.to_string(),
        to_display: subject.instance_address(result),
    };
    Instance { address, status: result.status.as_str(), problems }
}

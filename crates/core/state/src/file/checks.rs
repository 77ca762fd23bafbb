//! The field `check_results`.

use orogen_addr::{InstanceAddr, InstanceKey, ModuleInstance, Name};
use serde::Deserialize;

use super::write::{field, next, string, strings};
use crate::{CheckInstance, CheckResult, CheckStatus, CheckSubject};

#[derive(Deserialize)]
struct StoredResult {
    object_kind: String,
    config_addr: String,
    status: String,
    objects: Option<Vec<StoredInstance>>,
}

#[derive(Deserialize)]
struct StoredInstance {
    object_addr: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}

/// Results of a kind that we do not know are left out: every run works them out again, so they
/// are no reason to refuse a state.
pub(crate) fn read(json: &str) -> Vec<CheckResult> {
    let stored: Vec<StoredResult> = serde_json::from_str(json).unwrap_or_default();
    stored.into_iter().filter_map(result).collect()
}

fn result(stored: StoredResult) -> Option<CheckResult> {
    let kind = stored.object_kind.as_str();
    let subject = if kind == "resource" {
        CheckSubject::Resource(stored.config_addr.parse().ok()?)
    } else {
        let (module, name) = named(&stored.config_addr, kind)?;
        match kind {
            "output" => CheckSubject::Output(module.path(), name),
            "var" => CheckSubject::Variable(module.path(), name),
            "check" => CheckSubject::Check(module.path(), name),
            _ => return None,
        }
    };
    let instance = |stored: StoredInstance| {
        let (module, key) = if kind == "resource" {
            let addr: InstanceAddr = stored.object_addr.parse().ok()?;
            (addr.module, addr.key)
        } else {
            (named(&stored.object_addr, kind)?.0, InstanceKey::None)
        };
        Some(CheckInstance {
            module,
            key,
            status: status(&stored.status),
            messages: stored.failure_messages.unwrap_or_default(),
        })
    };
    let instances = stored.objects.into_iter().flatten().filter_map(instance);
    Some(CheckResult { subject, status: status(&stored.status), instances: instances.collect() })
}

/// Splits `[MODULE.]KIND.NAME`.
fn named(addr: &str, kind: &str) -> Option<(ModuleInstance, Name)> {
    let (rest, name) = addr.rsplit_once('.')?;
    let module = match rest.strip_suffix(kind)? {
        "" => ModuleInstance::root(),
        module => module.strip_suffix('.')?.parse().ok()?,
    };
    Some((module, name.into()))
}

fn status(word: &str) -> CheckStatus {
    [CheckStatus::Pass, CheckStatus::Fail, CheckStatus::Error]
        .into_iter()
        .find(|status| status.as_str() == word)
        .unwrap_or(CheckStatus::Unknown)
}

/// Sorts the results, so that the same ones always give the same bytes.
pub(super) fn write(out: &mut String, results: &[CheckResult]) {
    let mut results = results.to_vec();
    results.sort_by_cached_key(|result| (result.subject.kind(), result.subject.to_string()));
    for result in &mut results {
        (result.instances).sort_by(|a, b| (&a.module, &a.key).cmp(&(&b.module, &b.key)));
    }
    write_in_order(out, &results);
}

pub(crate) fn write_in_order(out: &mut String, results: &[CheckResult]) {
    list_or_null(out, results, |out, result| {
        string(field(out, "object_kind"), result.subject.kind());
        string(field(out, "config_addr"), &result.subject.to_string());
        string(field(out, "status"), result.status.as_str());
        list_or_null(field(out, "objects"), &result.instances, |out, instance| {
            let addr = result.subject.instance_address(instance);
            string(field(out, "object_addr"), &addr);
            string(field(out, "status"), instance.status.as_str());
            if !instance.messages.is_empty() {
                strings(field(out, "failure_messages"), &instance.messages);
            }
        });
    });
}

fn list_or_null<T>(out: &mut String, items: &[T], fields: impl Fn(&mut String, &T)) {
    if items.is_empty() {
        out.push_str("null");
        return;
    }
    out.push('[');
    for item in items {
        next(out).push('{');
        fields(out, item);
        out.push('}');
    }
    out.push(']');
}

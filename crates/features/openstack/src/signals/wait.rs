//! Wait conditions and their handles. A handle is an object whose every version is one signal.

use std::collections::BTreeMap;
use std::time::Instant;

use orogen_heat::resource_type::{Fault, Property, ResourceType, Shape, Siblings};
use orogen_heat::{Data, Job, Map, Outcome};
use reqwest::Method;
use serde_json::{Value, json};

use super::mailbox::{Mailbox, Slot, VERSIONS, container_name, quoted};
use crate::api::Api;
use crate::collection::poll;
use crate::driver::Driver;
use crate::json::{fields, items, text};
use crate::swift;
use crate::swift::CONTAINERS;

const OBJECT: &str = "signal";
/// What the object holds before the first signal. Heat's own handles have the same.
const NO_SIGNAL: &[u8] = b"in progress";
/// The note of a handle that Heat made. What it stands for is Heat's to delete.
pub(super) const OF_HEAT: &str = "of_heat";
/// The note of the signals that have made a wait fail. Its next try passes over them.
const SPENT: &str = "spent_signals";

pub(super) static SWIFT_HANDLE: Driver = handle(ResourceType {
    name: "OS::Heat::SwiftSignalHandle",
    attributes: &["curl_cli", "endpoint", "token"],
    substitution: |_| None,
    ..URL_HANDLE
});

pub(super) static HANDLE: Driver = handle(ResourceType {
    name: "OS::Heat::WaitConditionHandle",
    attributes: &["curl_cli", "endpoint", "signal"],
    refused_attributes: &[(
        "token",
        "A signal is a PUT to Swift and needs none, so send it with curl_cli",
    )],
    reference_attribute: None,
    properties: &[Property::text("signal_transport").one_of(&[
        "CFN_SIGNAL",
        "TEMP_URL_SIGNAL",
        "HEAT_SIGNAL",
        "NO_SIGNAL",
        "ZAQAR_SIGNAL",
        "TOKEN_SIGNAL",
    ])],
    substitution: |it| {
        (it.get("signal_transport").as_str() != Some("TEMP_URL_SIGNAL")).then_some(THROUGH_SWIFT)
    },
    ..URL_HANDLE
});

pub(super) static AWS_HANDLE: Driver = handle(URL_HANDLE);

pub(super) static UPDATE_HANDLE: Driver = handle(ResourceType {
    name: "OS::Heat::UpdateWaitConditionHandle",
    is_always_replaced: true,
    ..URL_HANDLE
});

const THROUGH_SWIFT: &str = "A wait's signals go to a temporary URL in Swift, and not to Heat. Servers must be able to reach \
    Swift, and must send them with PUT, as curl_cli does.";

/// A handle that templates know by its address.
const URL_HANDLE: ResourceType = ResourceType {
    name: "AWS::CloudFormation::WaitConditionHandle",
    attributes: &["endpoint"],
    has_secret_attributes: true,
    reference_attribute: Some("endpoint"),
    substitution: |_| Some(THROUGH_SWIFT),
    ..ResourceType::DEFAULT
};

const fn handle(kind: ResourceType) -> Driver {
    Driver {
        kind,
        collection: CONTAINERS,
        create: create_handle,
        read: read_handle,
        update: read_handle,
        delete: |api, job| match job.id.is_empty() || job.notes.contains_key(OF_HEAT) {
            true => Ok(()),
            false => Mailbox { api, name: &job.id }.destroy(job),
        },
    }
}

fn create_handle(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    job.id = container_name(job);
    job.checkpoint()?;
    let mailbox = Mailbox { api, name: &job.id };
    mailbox.create(true, OBJECT, NO_SIGNAL)?;
    let url = mailbox.url(Method::PUT, OBJECT)?;
    job.attributes = fields(&json!({
        "curl_cli": format!("curl -i -X PUT '{url}'"),
        "endpoint": url,
        "signal": Data::map([("alarm_url", url.as_str().into())]).to_json(),
        "token": "",
    }));
    Ok(())
}

fn read_handle(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    job.is_gone = !job.notes.contains_key(OF_HEAT) && swift::head(api, &job.id)?.is_none();
    Ok(())
}

const CONDITION_TYPE: ResourceType = ResourceType {
    name: "OS::Heat::WaitCondition",
    attributes: &["data"],
    waits: true,
    properties: &[
        Property::integer("count", 1, i64::MAX).default("1").affects(&["data"]),
        Property::text("handle").required(),
        Property::new("timeout", Shape::Number).required(),
    ],
    check: |properties| match properties.get("timeout").to_python().parse::<f64>() {
        Ok(seconds) if !(1.0..=43_200.0).contains(&seconds) => {
            Err(Fault::new("timeout", "must be from 1 to 43200"))
        }
        _ => Ok(()),
    },
    check_among: |properties, all| check_handle("handle", properties, all),
    ..ResourceType::DEFAULT
};

pub(super) static CONDITION: Driver = condition(CONDITION_TYPE);

pub(super) static SWIFT_SIGNAL: Driver = condition(ResourceType {
    name: "OS::Heat::SwiftSignal",
    properties: &[
        Property::integer("count", 1, 1000).default("1"),
        Property::text("handle").required(),
        Property::new("timeout", Shape::Number).required(),
    ],
    ..CONDITION_TYPE
});

pub(super) static AWS_CONDITION: Driver = condition(ResourceType {
    name: "AWS::CloudFormation::WaitCondition",
    attributes: &["Data"],
    properties: &[
        Property::integer("Count", 1, i64::MAX).default("1").affects(&["Data"]),
        Property::text("Handle").required(),
        Property::integer("Timeout", 1, 43_200).required(),
    ],
    check_among: |properties, all| check_handle("Handle", properties, all),
    ..CONDITION_TYPE
});

const fn condition(kind: ResourceType) -> Driver {
    Driver {
        kind,
        collection: CONTAINERS,
        // It has no checkpoint. The handle keeps the signals, so after a kill it is simply made again.
        create: |api, job| {
            job.id.clone_from(&job.default_name);
            wait(api, job)
        },
        read: |_, _| Ok(()),
        update: wait,
        delete: |_, _| Ok(()),
    }
}

fn check_handle(key: &str, properties: &Data, all: &dyn Siblings) -> Result<(), Fault> {
    match all.named_by(properties.get(key)) {
        Some(other) if *other.kind != HANDLE.kind => {
            Err(Fault::new(key, format!("must be a handle, but it is {}", other.kind.name)))
        }
        _ => Ok(()),
    }
}

/// One signal. Its keys are in lower case, or as CloudFormation spells them.
struct Signal(Data);

impl Signal {
    fn read(body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        let data =
            if text.trim().is_empty() { Some(Map::new().into()) } else { Data::from_json(&text) };
        let garbled = || {
            Data::map([("status", "FAILURE".into()), ("reason", "It is not a JSON object".into())])
        };
        Self(data.filter(|it| it.as_map().is_some()).unwrap_or_else(garbled))
    }

    fn field(&self, keys: [&str; 2]) -> Option<&Data> {
        keys.into_iter().map(|key| self.0.get(key)).find(|it| !it.is_null())
    }

    fn is_success(&self) -> bool {
        self.field(["status", "Status"]).is_none_or(|it| it.as_str() == Some("SUCCESS"))
    }
}

/// The signals that a handle has got, by the time of each.
struct Inbox<'a> {
    mailbox: Mailbox<'a>,
    object: &'a str,
    bodies: BTreeMap<u64, Vec<u8>>,
}

/// Swift's times have five decimals.
fn time_of(stamp: &str) -> Outcome<u64> {
    let seconds: f64 = stamp.parse().map_err(|_| "Swift does not say when a signal came")?;
    Ok((seconds * 1e5).round() as u64)
}

impl Inbox<'_> {
    /// A signal that has just been overwritten may be seen twice, and is known by its time.
    fn fetch(&mut self) -> Outcome<()> {
        if let Some(latest) = self.mailbox.get(self.object)? {
            self.bodies
                .insert(time_of(latest.header("x-timestamp").unwrap_or_default())?, latest.body);
        }
        let prefix = format!("{:03x}{}/", self.object.len(), self.object);
        for name in self.mailbox.list(&prefix)? {
            let time = time_of(name.strip_prefix(&prefix).unwrap_or_default())?;
            if !self.bodies.contains_key(&time) {
                self.bodies.extend(self.mailbox.get(&name)?.map(|it| (time, it.body)));
            }
        }
        Ok(())
    }

    /// Each signal with its time, by its id. One replaces an earlier one with the same id.
    fn signals(&self, spent: &[Value]) -> Vec<(String, u64, Signal)> {
        let mut all: Vec<(String, u64, Signal)> = Vec::new();
        let is_signal = |(time, body): &(&u64, &Vec<u8>)| {
            *body != NO_SIGNAL && !spent.contains(&(**time).into())
        };
        for (&time, body) in self.bodies.iter().filter(is_signal) {
            let signal = Signal::read(body);
            let id = match signal.field(["id", "UniqueId"]) {
                Some(id) => id.to_python(),
                None => (all.len() + 1..)
                    .map(|it| it.to_string())
                    .find(|id| all.iter().all(|it| it.0 != *id))
                    .unwrap_or_default(),
            };
            all.retain(|it| it.0 != id);
            all.push((id, time, signal));
        }
        all
    }
}

fn wait(api: &Api, job: &mut Job<'_>) -> Outcome<()> {
    let property = |keys: [&str; 2]| {
        keys.into_iter().find_map(|key| job.properties.get(key)).cloned().unwrap_or_default()
    };
    let (handle, count) =
        (property(["handle", "Handle"]), property(["count", "Count"]).as_u64().unwrap_or(1));
    let (start, timeout) =
        (Instant::now(), property(["timeout", "Timeout"]).as_f64().unwrap_or_default());
    let slot = Slot::of_url(text(&handle))
        .unwrap_or(Slot { container: text(&handle).into(), object: OBJECT.into() });
    let mailbox = Mailbox { api, name: &slot.container };
    let head = swift::head(mailbox.api, mailbox.name)?.ok_or(
        "Its handle does not exist in Swift. If Heat made it, replace it with `stack resource mark unhealthy`",
    )?;
    if count > 1 && head.header(VERSIONS).is_none() {
        return Err("This Swift keeps no versions of an object, so a handle can take only one signal. Give each server a handle of its own".into());
    }
    let notes = job.others.iter().map(|it| &it.notes).chain([&job.notes]);
    let mut spent: Vec<_> = notes.filter_map(|it| it.get(SPENT)).flat_map(items).cloned().collect();
    let mut inbox = Inbox { mailbox, object: &slot.object, bodies: BTreeMap::new() };
    let signals = poll(job, || {
        inbox.fetch()?;
        let signals = inbox.signals(&spent);
        let is_decided =
            signals.len() as u64 >= count || signals.iter().any(|(.., it)| !it.is_success());
        if !is_decided && start.elapsed().as_secs_f64() > timeout {
            return Err(format!(
                "Its timeout ran out, with {} of {count} signals received",
                signals.len()
            )
            .into());
        }
        Ok(is_decided.then_some(signals))
    })?;
    let failures: Vec<_> = signals.iter().filter(|(.., it)| !it.is_success()).collect();
    spent.extend(failures.iter().map(|(_, time, _)| Value::from(*time)));
    spent.sort_by_key(Value::as_u64);
    spent.dedup();
    job.notes.insert(SPENT.into(), spent.into());
    if let Some((id, _, signal)) = failures.first() {
        let reason =
            signal.field(["reason", "Reason"]).map_or("It gives no reason".into(), Data::to_python);
        return Err(
            format!("The signal {} reports a failure: {}", quoted(id), quoted(&reason)).into()
        );
    }
    let data = signals
        .iter()
        .map(|(id, _, it)| (id.as_str(), it.field(["data", "Data"]).cloned().unwrap_or_default()));
    job.attributes.insert(job.kind.attributes[0].into(), Data::map(data).to_json().into());
    Ok(())
}

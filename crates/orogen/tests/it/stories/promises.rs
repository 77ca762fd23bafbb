//! What must hold in every round, whatever tofu does.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::model::SECRET;
use super::observe::Seen;
use super::order::Event;
use crate::Result;
use crate::facts::{self, text};

/// `before` is the state that the round started from.
pub fn broken(before: &Value, seen: &Seen) -> Option<String> {
    if !matches!(seen.exit, 0 | 1) {
        return Some("orogen crashed".into());
    }
    if seen.printed.contains(SECRET) {
        return Some("orogen printed a secret".into());
    }
    let cycle = seen.errors.iter().find(|error| error.starts_with("Cycle:")).cloned();
    cycle
        .or_else(|| undone(seen).map(|change| format!("{change} was planned, but not done")))
        .or_else(|| destroyed_before_its_user(before, &seen.events))
}

/// A change that an apply left undone although it reported success.
pub fn undone(seen: &Seen) -> Option<&String> {
    let mut steps = HashMap::<_, usize>::new();
    for event in &seen.events {
        if let Event::Ended(step, _) = event {
            *steps.entry(step.clone()).or_default() += 1;
        }
    }
    let mut has_run = |step: String| {
        let left = steps.entry(step).or_default();
        left.checked_sub(1).map(|fewer| *left = fewer).is_some()
    };
    seen.planned.iter().flatten().filter(|_| seen.exit == 0).find(|change| {
        let mut words = change.split(' ');
        let (addr, action) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let destroy = format!("{addr} (destroy)");
        // An update may come to nothing once its values are known, and then has no step.
        !match action {
            "create" => has_run(addr.into()),
            "delete" => has_run(destroy),
            "replace" => has_run(addr.into()) && has_run(destroy),
            _ => true,
        }
    })
}

/// An object uses another if it holds its id. That asks nothing of the recorded dependencies.
pub fn destroyed_before_its_user(before: &Value, events: &[Event]) -> Option<String> {
    destroyed_too_early(before, events, |object| {
        // An ignored input keeps the ids of what its block no longer refers to.
        let (attributes, input) = (&object["attributes"], &object["attributes"]["input"]["value"]);
        let input = if input["is_ignored"] == true { &Value::Null } else { input };
        json!([input, attributes["triggers_replace"]]).to_string()
    })
}

/// An object uses every object of the blocks that its recorded dependencies name.
pub fn destroyed_against_the_record(before: &Value, events: &[Event]) -> Option<String> {
    destroyed_too_early(before, events, |object| {
        let dependencies = facts::items(&object["dependencies"]);
        let is_used = |it: &&Value| {
            dependencies.iter().any(|used| text(used).rsplit('.').next() == Some(text(&it["name"])))
        };
        let used = facts::items(&before["resources"]).iter().filter(is_used);
        used.flat_map(|it| facts::items(&it["instances"]))
            .map(|it| it["attributes"]["id"].to_string())
            .collect()
    })
}

/// `used_ids` gives a text that has the id of each object that an object uses.
fn destroyed_too_early(
    before: &Value,
    events: &[Event],
    used_ids: impl Fn(&Value) -> String,
) -> Option<String> {
    let mut started = HashMap::new();
    for (at, event) in events.iter().enumerate() {
        if let Event::Started(step, id) = event
            && step.ends_with(" (destroy)")
        {
            started.insert(id.as_str(), (at, step));
        }
    }
    for (_, object) in facts::objects(before) {
        let attributes = &object["attributes"];
        let Some(&(start, user)) = started.get(text(&attributes["id"])) else { continue };
        // The ends of two deletions at one address cannot be told apart, so the first one counts.
        let is_end = |event: &Event| matches!(event, Event::Ended(step, true) if step == user);
        let end = events[start..].iter().position(is_end).map_or(usize::MAX, |after| start + after);
        let held = used_ids(&object);
        let mut used = facts::UUID.find_iter(&held).filter_map(|id| started.get(id.as_str()));
        if let Some((_, early)) = used.find(|(start, _)| *start < end) {
            return Some(format!("{early} started before its user, {user}, had ended"));
        }
    }
    None
}

pub fn notices_a_wrong_destroy_order() -> Result {
    let (net, vm) =
        ("11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222");
    let instances = json!([
        {"attributes": {"id": net}},
        {"attributes": {"id": vm, "input": {"value": {"uses": [net]}}}},
    ]);
    let before = json!({"resources": [{"instances": instances}]});
    let run = |name: &str, id: &str, succeeds| {
        let step = format!("{name} (destroy)");
        [Event::Started(step.clone(), id.into()), Event::Ended(step, succeeds)]
    };
    let is_wrong = |first: [Event; 2], second: [Event; 2]| {
        let events: Vec<_> = first.into_iter().chain(second).collect();
        destroyed_before_its_user(&before, &events).is_some()
    };
    assert!(!is_wrong(run("vm", vm, true), run("net", net, true)));
    assert!(is_wrong(run("net", net, true), run("vm", vm, true)));
    assert!(is_wrong(run("vm", vm, false), run("net", net, true)));
    Ok(())
}

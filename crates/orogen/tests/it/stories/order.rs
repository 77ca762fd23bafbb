//! The order that tofu forces between steps, read from the apply graph in its trace log.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::Result;
use crate::facts::{items, text};

/// A step is an address, with ` (destroy)` after it when it deletes.
#[derive(Clone)]
pub enum Event {
    /// With the id of the object, if it has one yet.
    Started(String, String),
    /// With whether it succeeded.
    Ended(String, bool),
}

impl Event {
    pub fn of(message: &Value) -> Option<Self> {
        let hook = &message["hook"];
        let suffix = if hook["action"] == "delete" { " (destroy)" } else { "" };
        let step = format!("{}{suffix}", text(&hook["resource"]["addr"]));
        match text(&message["type"]) {
            "apply_start" => Some(Self::Started(step, text(&hook["id_value"]).into())),
            "apply_complete" => Some(Self::Ended(step, true)),
            "apply_errored" => Some(Self::Ended(step, false)),
            _ => None,
        }
    }
}

/// For each step that ran, the steps that must have ended before it starts.
pub fn forced(log: &str, events: &[Event]) -> Result<Value> {
    if events.is_empty() {
        return Ok(json!({}));
    }
    let (building, _) = log
        .split_once("Starting graph walk: walkApply")
        .or_else(|| log.rsplit_once("Starting graph walk: walkDestroy"))
        .ok_or("tofu's log has no apply walk")?;
    let (_, listing) =
        building.rsplit_once("with new graph:\n").ok_or("tofu's log has no graph")?;
    let mut needs: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut node = "";
    for line in listing.lines().take_while(|line| !line.starts_with("  ---")) {
        match line.strip_prefix("    ") {
            Some(need) => needs.entry(node).or_default().push(need),
            None => {
                node = line.trim_start();
                needs.entry(node).or_default();
            }
        }
    }

    let mut nodes_of_step: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for node in needs.keys() {
        let address = node.split(' ').next().unwrap_or(node);
        if node.contains(" (destroy") {
            nodes_of_step.entry(format!("{address} (destroy)")).or_default().push(node);
        } else if node.ends_with("NodeApplyableResourceInstance") {
            nodes_of_step.entry(address.to_owned()).or_default().push(node);
        }
    }
    let mut step_of_node = BTreeMap::new();
    for event in events {
        if let Event::Started(step, _) = event {
            // The events do not tell two deletions at one address apart.
            if let [node] =
                nodes_of_step.get(step).ok_or(format!("{step} is not in tofu's graph"))?[..]
            {
                step_of_node.insert(node, step);
            }
        }
    }
    let earlier = |node| {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![node]);
        while let Some(node) = pending.pop() {
            pending.extend(
                needs.get(node).into_iter().flatten().filter(|need| reached.insert(**need)),
            );
        }
        reached
            .into_iter()
            .filter_map(|node| Some(step_of_node.get(node)?.as_str()))
            .collect::<Value>()
    };
    let order = step_of_node.iter().map(|(node, step)| (*step, earlier(*node))).collect();
    match breach(&order, events) {
        Some(breach) => Err(format!("tofu's graph was misread: in its own run, {breach}").into()),
        None => Ok(order),
    }
}

pub fn breach(forced: &Value, events: &[Event]) -> Option<String> {
    let mut ended = BTreeSet::new();
    for event in events {
        match event {
            Event::Ended(step, _) => drop(ended.insert(step.as_str())),
            Event::Started(step, _) => {
                if let Some(early) =
                    items(&forced[step]).iter().map(text).find(|need| !ended.contains(need))
                {
                    return Some(format!("{step} started before {early} had ended"));
                }
            }
        }
    }
    None
}

pub fn notices_a_breach() -> Result {
    let log = "with new graph:
  a.x - *tofu.NodeApplyableResourceInstance
    local.between - *tofu.nodeExpandLocal
  a.y (destroy deposed 0) - *tofu.NodeDestroyDeposedResourceInstanceObject
  local.between - *tofu.nodeExpandLocal
    a.y (destroy deposed 0) - *tofu.NodeDestroyDeposedResourceInstanceObject
  ------
Starting graph walk: walkApply";
    let run =
        |step: &str| [Event::Started(step.into(), String::new()), Event::Ended(step.into(), true)];
    let in_turn = |first, second| run(first).into_iter().chain(run(second)).collect::<Vec<_>>();
    let order = forced(log, &in_turn("a.y (destroy)", "a.x"))?;
    assert_eq!(order, json!({"a.x": ["a.y (destroy)"], "a.y (destroy)": []}));
    assert_eq!(
        breach(&order, &in_turn("a.x", "a.y (destroy)")).as_deref(),
        Some("a.x started before a.y (destroy) had ended")
    );
    Ok(())
}

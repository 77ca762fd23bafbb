//! Holds one round to what tofu made of it, but for the deliberate differences in docs/compatibility.md.

use std::collections::BTreeSet;

use serde_json::Value;

use super::generate::Round;
use super::observe::Seen;
use super::order::{self, Event};
use super::promises;
use crate::facts::{items, text};
use crate::{Result, difference};

pub enum Verdict {
    Agrees,
    /// The tools differ on purpose, for this reason, so their states are not compared.
    Departs(String),
    Disagrees(String),
}

pub fn judge(round: &Round, before: &Value, tofu: &Seen, orogen: &Seen) -> Result<Verdict> {
    if let Some(reason) = tofu.own_fault()? {
        return Ok(Verdict::Departs(format!("tofu itself fails: {reason}")));
    }
    let is_partial =
        round.flags.iter().any(|flag| flag.starts_with("-target") || flag.starts_with("-exclude"));
    if let (Some(theirs), Some(ours)) = (&tofu.planned, &orogen.planned)
        && is_partial
        && orogen.printed.contains("Objects in use are not destroyed")
    {
        let is_delete = |change: &&String| change.split(' ').nth(1) == Some("delete");
        let mut only_theirs = theirs.iter().filter(|change| !ours.contains(change));
        if ours.iter().all(|change| theirs.contains(change)) && only_theirs.all(|it| is_delete(&it))
        {
            return Ok(Verdict::Departs("an object in use is spared".into()));
        }
    }
    if let Some(fault) =
        difference::first(&tofu.planned.clone().into(), &orogen.planned.clone().into())
    {
        return Ok(Verdict::Disagrees(format!("planned{fault}")));
    }
    let (theirs, ours) = (started(tofu), started(orogen));
    if is_partial && (promises::undone(tofu).is_some() || !ours.is_subset(&theirs)) {
        return Ok(Verdict::Departs("tofu leaves a planned change undone".into()));
    }
    if let Some(breach) = order::breach(&order::forced(&tofu.log, &tofu.events)?, &orogen.events) {
        // Where orders contradict each other across provider aliases, tofu gives up that of destruction.
        return Ok(match promises::destroyed_before_its_user(before, &tofu.events) {
            Some(fault) => Verdict::Departs(format!("tofu's order is wrong: {fault}")),
            None => Verdict::Disagrees(breach),
        });
    }
    let has_moves = round.files.iter().any(|(_, text)| text.contains("moved {"));
    if has_moves && orogen.exit == 1 && ours.is_subset(&theirs) && ours != theirs {
        return Ok(Verdict::Departs(
            "a failure holds back a step that tofu's order lost in a move".into(),
        ));
    }
    if tofu.exit != orogen.exit {
        return Ok(Verdict::Disagrees(format!("exit: want {}, got {}", tofu.exit, orogen.exit)));
    }
    let (mut want, mut got) = (tofu.state.clone(), orogen.state.clone());
    if is_partial {
        (want["outputs"], got["outputs"]) = Default::default();
    }
    if has_moves {
        drop_moved_dependencies(&want, &mut got);
    }
    Ok(difference::first(&want, &got).map_or(Verdict::Agrees, Verdict::Disagrees))
}

fn started(seen: &Seen) -> BTreeSet<(&str, &str)> {
    let steps = seen.events.iter().filter_map(|event| match event {
        Event::Started(step, id) => Some((step.as_str(), id.as_str())),
        Event::Ended(..) => None,
    });
    steps.collect()
}

/// Takes out of `got` the dependencies on renamed blocks that only orogen records.
fn drop_moved_dependencies(want: &Value, got: &mut Value) {
    for (name, object) in got["objects"].as_object_mut().into_iter().flatten() {
        let theirs = items(&want["objects"][name]["dependencies"]);
        if let Some(ours) = object["dependencies"].as_array_mut() {
            // Each rename adds an x to a block's name.
            ours.retain(|block| theirs.contains(block) || !text(block).contains('x'));
        }
    }
}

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
    let has_moves = round.files.iter().any(|(_, text)| text.contains("moved {"));
    if let (Some(theirs), Some(ours)) = (&tofu.planned, &orogen.planned)
        && theirs != ours
    {
        let only_theirs: Vec<_> = theirs.iter().filter(|change| !ours.contains(change)).collect();
        let plans_less = is_partial && ours.iter().all(|change| theirs.contains(change));
        let is_delete = |change: &&String| change.split(' ').nth(1) == Some("delete");
        if plans_less
            && orogen.printed.contains("Objects in use are not destroyed")
            && only_theirs.iter().all(is_delete)
        {
            return Ok(Verdict::Departs("an object in use is spared".into()));
        }
        if plans_less && only_theirs.iter().all(|change| is_untargeted_orphan(round, change)) {
            return Ok(Verdict::Departs("an undeclared object that no target names stays".into()));
        }
        if plans_less && only_theirs.iter().all(|it| deletes_deposed(before, it)) {
            return Ok(Verdict::Departs("a deposed object that no option names stays".into()));
        }
        if only_theirs
            .iter()
            .any(|change| is_delete(change) && gains_count_beside_a_move(round, change))
        {
            return Ok(Verdict::Departs("a block that gains count keeps its object".into()));
        }
        let destroys = round.flags.iter().any(|flag| flag == "-destroy");
        if plans_less
            && has_moves
            && destroys
            && round.flags.iter().any(|flag| flag.starts_with("-exclude"))
        {
            return Ok(Verdict::Departs(
                "what an excluded object uses stays, even after a move".into(),
            ));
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
        // It also loses the recorded order in a move, and when a dependency is reversed.
        let fault = promises::destroyed_before_its_user(before, &tofu.events)
            .or_else(|| promises::destroyed_against_the_record(before, &tofu.events));
        return Ok(match fault {
            Some(fault) => Verdict::Departs(format!("tofu's order is wrong: {fault}")),
            None => Verdict::Disagrees(breach),
        });
    }
    // These are the ways in which a step can wait for more in orogen than in tofu.
    let has_empty_block = round
        .files
        .iter()
        .any(|(_, text)| text.contains("toset([])") || text.contains("count = 0"));
    let has_deposed = items(&before["resources"]).iter().any(has_deposed_object);
    let waits_for_a_module =
        round.files.iter().any(|(_, text)| text.contains("depends_on = [module."));
    let have_failed = (tofu.exit, orogen.exit) == (1, 1);
    if (has_moves && orogen.exit == 1
        || have_failed && (has_deposed || has_empty_block || waits_for_a_module))
        && ours.is_subset(&theirs)
        && ours != theirs
    {
        return Ok(Verdict::Departs(
            "a failure holds back a step that tofu does not order after it".into(),
        ));
    }
    if have_failed && theirs.is_subset(&ours) {
        // A user that tofu never came to destroy counts as destroyed last.
        let steps = tofu.events.iter().cloned();
        let missed =
            ours.difference(&theirs).map(|&(step, id)| Event::Started(step.into(), id.into()));
        let events: Vec<_> = steps.chain(missed).collect();
        if let Some(fault) = promises::destroyed_before_its_user(before, &events) {
            return Ok(Verdict::Departs(format!("tofu's order is wrong: {fault}")));
        }
    }
    if tofu.exit != orogen.exit {
        return Ok(Verdict::Disagrees(format!("exit: want {}, got {}", tofu.exit, orogen.exit)));
    }
    let (mut want, mut got) = (tofu.state.clone(), orogen.state.clone());
    if is_partial {
        (want["outputs"], got["outputs"]) = Default::default();
    }
    if have_failed && has_empty_block {
        let stored = got["outputs"].clone();
        want["outputs"]
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.retain(|name, _| stored.get(name).is_some()));
    }
    drop_flags_from_other_instances(&want, &mut got);
    if has_moves {
        drop_moved_dependencies(&want, &mut got);
    }
    Ok(difference::first(&want, &got).map_or(Verdict::Agrees, Verdict::Disagrees))
}

/// Whether `change` deletes an object that has lost its block, and that no `-target` names.
fn is_untargeted_orphan(round: &Round, change: &str) -> bool {
    let targets: Vec<_> =
        round.flags.iter().filter_map(|flag| flag.strip_prefix("-target=")).collect();
    change.ends_with("delete_because_no_resource_config")
        && !targets.is_empty()
        && !targets.iter().any(|target| change.starts_with(target))
}

fn has_deposed_object(resource: &Value) -> bool {
    items(&resource["instances"]).iter().any(|it| it["deposed"].is_string())
}

/// Whether `change` is a deletion without a reason, in a block that has a deposed object.
fn deletes_deposed(before: &Value, change: &str) -> bool {
    let mut resources = items(&before["resources"]).iter().filter(|it| has_deposed_object(it));
    change.strip_suffix(" delete").is_some_and(|addr| {
        let name = addr.rsplit('.').next().and_then(|it| it.split('[').next());
        resources.any(|it| it["name"].as_str() == name)
    })
}

/// Whether `change` is to an instance without a key, while a `moved` block leads to index 0 of its block from
/// another of its keys.
fn gains_count_beside_a_move(round: &Round, change: &str) -> bool {
    let name =
        change.split(' ').next().and_then(|addr| addr.rsplit('.').next()).unwrap_or_default();
    let (from, to) =
        (format!("from = terraform_data.{name}["), format!("to = terraform_data.{name}[0]"));
    round.files.iter().any(|(_, text)| text.contains(&from) && text.contains(&to))
}

fn started(seen: &Seen) -> BTreeSet<(&str, &str)> {
    let steps = seen.events.iter().filter_map(|event| match event {
        Event::Started(step, id) => Some((step.as_str(), id.as_str())),
        Event::Ended(..) => None,
    });
    steps.collect()
}

/// Takes `create_before_destroy` off an object in `got` where tofu records it only in other instances of the
/// object's module. orogen records it in all of them, as both tools plan it.
fn drop_flags_from_other_instances(want: &Value, got: &mut Value) {
    const FLAG: &str = "create_before_destroy";
    let block_of = |name: &str| {
        name.split(['[', ',']).nth(1).and_then(|rest| Some(rest.split_once("].")?.1.to_owned()))
    };
    let flagged =
        want["objects"].as_object().into_iter().flatten().filter(|(_, it)| it[FLAG] == true);
    let flagged: BTreeSet<_> = flagged.filter_map(|(name, _)| block_of(name)).collect();
    for (name, object) in got["objects"].as_object_mut().into_iter().flatten() {
        if want["objects"][name][FLAG].is_null()
            && block_of(name).is_some_and(|it| flagged.contains(&it))
        {
            object.as_object_mut().map(|it| it.remove(FLAG));
        }
    }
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

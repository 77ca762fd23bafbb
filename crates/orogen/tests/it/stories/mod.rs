//! Random configurations and edits, applied by orogen and by tofu, which must agree on the planned actions,
//! on every order that tofu's graph forces, and on the state after each round.

mod generate;
mod model;
mod observe;
pub mod order;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use serde_json::Value;

use crate::case::Step;
use crate::{OROGEN, Result, TOFU, answers, difference};
use generate::Round;
use observe::Observer;

/// A changed way of gathering facts makes cached answers stale.
const METHOD: &str =
    concat!(include_str!("observe.rs"), include_str!("order.rs"), include_str!("../facts.rs"));

pub fn seeds() -> Result<Range<u64>> {
    let setting = |name, default| match env::var(name) {
        Ok(text) => text.parse::<u64>().map_err(|error| format!("{name}: {error}")),
        Err(_) => Ok(default),
    };
    let first = setting("OROGEN_FIRST_SEED", 1)?;
    Ok(first..first + setting("OROGEN_STORIES", 12)?)
}

pub fn compare(seed: u64) -> Result {
    let rounds = generate::story(seed);
    let wanted = answers::cached(&format!("{METHOD}{}", as_case(&rounds, &[])), || {
        reference_answers(&rounds)
    })?;
    let mut orogen = Observer::new(OROGEN)?;
    for (index, (round, want)) in rounds.iter().zip(&wanted).enumerate() {
        let got = orogen.play(round, false)?;
        let fault = if let Some(reason) = want["gave_up"].as_str() {
            eprintln!(
                "story {seed} ends at round {}, where tofu itself fails: {reason}",
                index + 1
            );
            (!matches!(got.facts["exit"].as_i64(), Some(0 | 1)))
                .then(|| "orogen crashed".to_owned())
        } else {
            difference::first(&want["facts"], &got.facts)
                .or_else(|| order::breach(&want["order"], &got.events))
        };
        if let Some(fault) = fault {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stories");
            let path = folder.join(format!("seed-{seed}.case"));
            fs::create_dir_all(folder)?;
            let header = format!("# Story {seed} disagrees with tofu in its last round: {fault}\n");
            fs::write(&path, header + &as_case(&rounds[..=index], &wanted))?;
            return Err(format!(
                "round {}: {fault}\n{}\nwritten to {}",
                index + 1,
                got.errors.join("\n"),
                path.display()
            )
            .into());
        }
    }
    Ok(())
}

fn reference_answers(rounds: &[Round]) -> Result<Vec<Value>> {
    let mut tofu = Observer::new(TOFU)?;
    let mut answers = Vec::new();
    for round in rounds {
        let seen = tofu.play(round, true)?;
        if let Some(reason) = seen.own_fault()? {
            answers.push(serde_json::json!({ "gave_up": reason }));
            break;
        }
        let order = order::forced(&seen.log, &seen.events)?;
        answers.push(serde_json::json!({ "facts": seen.facts, "order": order }));
    }
    Ok(answers)
}

/// The rounds as a `.case` file, with each step marked as it ended in `answers`.
fn as_case(rounds: &[Round], answers: &[Value]) -> String {
    let mut text = String::new();
    let mut previous: &[(String, String)] = &[];
    for (index, round) in rounds.iter().enumerate() {
        for (path, contents) in round.files.iter().filter(|file| !previous.contains(file)).cloned()
        {
            text += &Step::Write { path, contents }.to_string();
        }
        previous = &round.files;
        let facts = answers.get(index).map_or(&Value::Null, |answer| &answer["facts"]);
        let flags: String = round.flags.iter().map(|flag| format!(" '{flag}'")).collect();
        for (line, must_fail) in [
            ("init".to_owned(), false),
            (format!("plan{flags}"), facts["planned"].is_null()),
            (format!("apply{flags}"), facts["exit"] != 0),
        ] {
            text += &Step::Tool { line, must_fail }.to_string();
        }
    }
    text
}

//! Heat templates: the folders under `tests/templates`, and stacks on a stand-in for OpenStack.

mod access;
mod cloud;
mod commands;
mod decisions;
mod drift;
mod failures;
mod groups;
mod handover;
mod lab;
mod lifecycle;
mod project;
mod secrets;
mod services;
mod signals;
mod types;

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;
use regex_lite::Regex;
use serde_json::Value;

pub use self::project::Project;
use crate::sandbox::Sandbox;
use crate::{OROGEN, Result, codes, difference, facts, ignored, trial};

type Test = (&'static str, fn() -> Result);

pub fn trials(tests: &Path) -> Result<Vec<Trial>> {
    let all = [
        access::TESTS,
        commands::TESTS,
        decisions::TESTS,
        drift::TESTS,
        failures::TESTS,
        groups::TESTS,
        handover::TESTS,
        lifecycle::TESTS,
        secrets::TESTS,
        services::TESTS,
        signals::TESTS,
        types::TESTS,
    ]
    .concat()
    .into_iter();
    let mut trials: Vec<_> =
        all.map(|(name, test)| trial(format!("stacks::{name}"), test)).collect();
    let reason = "needs a real OpenStack: cargo xtask interop";
    trials.extend(lab::TESTS.iter().map(|(name, test)| ignored((*name).into(), reason, *test)));
    for entry in fs::read_dir(tests.join("templates"))? {
        let entry = entry?;
        let name = format!("stacks::templates::{}", entry.file_name().display());
        trials.push(trial(name, move || gives_what_heat_gives(&entry.path())));
    }
    Ok(trials)
}

fn gives_what_heat_gives(folder: &Path) -> Result {
    let want: Value = serde_json::from_slice(&fs::read(folder.join("expected.json"))?)?;
    let flags = fs::read_to_string(folder.join("args")).unwrap_or_default();
    let flags = shlex::split(&flags).ok_or("a quote is never closed")?;
    let sandbox = Sandbox::new()?;
    sandbox.run("cp", &["-R", &format!("{}/.", folder.display()), "."], &[])?;
    let create = ["heat", "stack-create", "-f", "template.yaml", "s"].map(String::from);
    let made = sandbox.run(OROGEN, &[&create[..], &flags].concat(), &codes::SHOW)?;
    if want.get("error").is_some() {
        let has_place = Regex::new(r"\.(yaml|json|template) line \d+")?.is_match(&made.stderr);
        assert!(made.status == 1 && has_place, "Heat says {}\n{}", want["error"], made.stderr);
        let code = want["code"].as_str().ok_or("expected.json must give the refusal's code")?;
        assert!(codes::of_errors(&made.stderr).contains(&code), "not {code}:\n{}", made.stderr);
        return Ok(());
    }
    assert_eq!(made.status, 0, "{}", made.stderr);
    let shown = sandbox.run(OROGEN, &["stack", "show", "s", "-f", "json"], &[])?;
    let found = difference::first(&want["outputs"], &outputs_in(&facts::json(&shown.stdout)));
    found.map_or(Ok(()), |found| Err(found.into()))
}

/// From what `stack show -f json` prints.
fn outputs_in(stack: &Value) -> Value {
    let outputs = facts::items(&stack["outputs"]).iter();
    outputs
        .map(|it| (it["output_key"].as_str().unwrap_or_default(), it["output_value"].clone()))
        .collect()
}

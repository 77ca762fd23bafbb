//! End-to-end tests: the `.case` files under `tests/`, and generated stories. See docs/testing.md.

mod answers;
mod backends;
mod case;
mod codes;
mod cyclecloud;
mod difference;
mod facts;
mod gitlab_note;
mod gitlab_pipeline;
mod manual;
mod mistakes;
mod play;
mod reference;
mod sandbox;
mod stacks;
mod stories;
mod systems;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

use case::Case;
use play::Mode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const OROGEN: &str = env!("CARGO_BIN_EXE_orogen");
const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
const TOFU: &str = "tofu";
const TERRAFORM: &str = "terraform";
const NEEDS_TERRAFORM: &str = "needs Terraform: cargo xtask interop";
const NEEDS_TOFU: &str = "needs tofu: cargo xtask interop";
const NEEDS_SERVERS: &str = "needs Terraform, OpenTofu or servers: cargo xtask interop";
const NEEDS_PROVIDERS: &str = "needs real providers: cargo xtask interop";

fn main() -> Result<ExitCode> {
    orogen_test_provider::serve_if_launched();
    if let Some(status) = manual::library::run_if_launched() {
        return Ok(status);
    }
    let tests = Path::new(TESTS);
    let mut trials = vec![
        trial("codes::each-is-declared-once".into(), codes::each_is_declared_once),
        trial("note::one-for-each-environment".into(), gitlab_note::one_for_each_environment),
        trial("note::one-for-each-folder".into(), gitlab_note::one_for_each_folder),
        trial("note::passing-faults".into(), gitlab_note::outlasts_passing_faults),
        trial("note::refusals".into(), gitlab_note::refusals_say_why),
        trial("runner::mistyped-steps".into(), case::mistyped_steps_are_refused),
        trial("runner::hollow-steps".into(), play::hollow_steps_fail),
        trial("runner::wrong-codes".into(), play::failing_steps_need_the_right_code),
        trial("runner::ignored-cases-name-codes".into(), ignored_cases_name_their_errors),
        trial("runner::deposed-objects".into(), facts::every_deposed_object_counts),
        trial("runner::differences".into(), difference::finds_every_kind),
        trial("runner::forced-order".into(), stories::order::notices_a_breach),
        trial("runner::destroy-order".into(), stories::promises::notices_a_wrong_destroy_order),
    ];
    trials.extend(cyclecloud::tests().map(|(name, test)| trial(name, test)));
    trials.extend(stacks::trials(tests)?);
    trials.extend(manual::trials()?);
    trials.extend(reference::trials());
    for case in Case::all_in(&tests.join("scenarios"))? {
        trials.extend(scenario_trials(&case));
    }
    for mut case in Case::all_in(&tests.join("terraform"))? {
        case.variables.push(("OROGEN_FLAVOR", TERRAFORM.into()));
        trials.push(ignored(
            format!("terraform::live::{}", case.name),
            NEEDS_TERRAFORM,
            move || play::compare(&case, &answers::live(&case, TERRAFORM)?, Mode::Alone),
        ));
    }
    for case in Case::all_in(&tests.join("checks"))? {
        trials.push(match case.needs_outside_providers() {
            true => ignored(format!("live::alone::{}", case.name), NEEDS_PROVIDERS, move || {
                play::check(&case)
            }),
            false => trial(format!("checks::{}", case.name), move || play::check(&case)),
        });
    }
    for case in Case::all_in(&tests.join("mistakes"))? {
        trials.push(trial(format!("mistakes::{}", case.name), move || mistakes::check(&case)));
    }
    for case in Case::all_in(&tests.join("interop"))? {
        trials.push(ignored(case.name.replacen('/', "::", 1), NEEDS_SERVERS, move || {
            play::check(&case)
        }));
    }
    for case in Case::all_in(&tests.join("backends"))? {
        trials.extend(backends::trials(&case)?);
    }
    for case in Case::all_in(&tests.join("gitlab"))? {
        let (name, reason) =
            (case.name.replacen('/', "::", 1), "needs gitlab-ci-local: cargo xtask interop");
        trials.push(ignored(name, reason, move || gitlab_pipeline::check(case)));
    }
    for seed in stories::seeds()? {
        trials.push(ignored(format!("stories::seed-{seed}"), NEEDS_TOFU, move || {
            stories::compare(seed)
        }));
        trials.push(ignored(format!("stories::split-{seed}"), NEEDS_TOFU, move || {
            stories::split::compare(seed)
        }));
    }
    if !cfg!(target_os = "linux") {
        trials = systems::ignore_those_for_linux(trials, tests)?;
    }
    trials.extend(systems::trials());
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

/// A scenario with real providers is compared with a live `tofu`, and any other with its recording.
fn scenario_trials(case: &Case) -> Vec<Trial> {
    let is_recorded = !case.needs_outside_providers();
    let live = |case: &Case| answers::live(case, TOFU);
    let answers = if is_recorded { answers::recorded } else { live };
    let run = |mode, answers: fn(&Case) -> Result<Vec<Value>>| {
        let case = case.clone();
        move || play::compare(&case, &answers(&case)?, mode)
    };
    let live_name = |label| match case.name.strip_prefix("aws/") {
        Some(name) => format!("aws::{label}::{name}"),
        None => format!("live::{label}::{}", case.name),
    };
    let alone = run(Mode::Alone, live);
    let mut trials = match is_recorded {
        true => vec![
            trial(format!("recorded::{}", case.name), run(Mode::Alone, answers)),
            ignored(live_name("recordings"), NEEDS_TOFU, alone),
        ],
        false => vec![ignored(live_name("alone"), NEEDS_TOFU, alone)],
    };
    if case.goes_on_after_apply() {
        trials.push(ignored(live_name("handover"), NEEDS_TOFU, run(Mode::Handover, answers)));
    }
    trials
}

/// Some of these cases never run in CI, so playing them would not find the fault.
fn ignored_cases_name_their_errors() -> Result {
    for folder in ["backends", "checks", "gitlab", "interop"] {
        Case::all_in(&Path::new(TESTS).join(folder))?.iter().try_for_each(Case::check_codes)?;
    }
    Ok(())
}

fn trial(name: String, test: impl FnOnce() -> Result + Send + 'static) -> Trial {
    Trial::test(name, || Ok(test()?))
}

fn ignored(name: String, reason: &str, test: impl FnOnce() -> Result + Send + 'static) -> Trial {
    trial(name, test).with_kind(reason).with_ignored_flag(true)
}

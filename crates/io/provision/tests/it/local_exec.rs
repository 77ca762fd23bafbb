use serde_json::{Value as Json, json};

use crate::{Ran, run, run_with};

fn local(config: Json) -> Ran {
    run("local-exec", config, &Json::Null)
}

#[test]
fn both_streams_are_shown_in_order() {
    let ran =
        local(json!({"command": r#"echo "é"; printf 'a\r\nb\rc\n\n  d  \n' >&2; printf last"#}));
    let executing = r#"Executing: ["/bin/sh" "-c" "echo \"é\"; printf 'a\\r\\nb\\rc\\n\\n  d  \\n' >&2; printf last"]"#;
    assert_eq!(ran.output(), [executing, "é", "a", "b", "c", "", "  d", "last"]);
}

#[test]
fn settings_reach_the_command() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("here"), "").unwrap();
    let ran = local(json!({
        "interpreter": ["sh", null, "-c", "echo $0 $SET ${UNSET-unset} *; cat"],
        "command": "not; $run",
        "environment": {"SET": "1", "UNSET": null},
        "working_dir": folder.path(),
        "quiet": true,
    }));
    assert_eq!(
        ran.output(),
        ["local-exec: Executing: Suppressed by quiet=true", "not; $run 1 unset here"]
    );
}

#[test]
fn output_from_the_background_is_waited_for() {
    assert_eq!(local(json!({"command": "(sleep 0.2; echo late) &"})).output()[1], "late");
}

#[test]
fn failures_say_why() {
    let failed = local(json!({"command": "seq 100000; exit 3"}));
    failed.assert_failed("exit status: 3");
    assert!(
        failed.problems[0].detail.ends_with("99999\n100000")
            && failed.problems[0].detail.len() < 9000
    );
    local(json!({"command": null})).assert_failed("null or empty");
    local(json!({"command": ""})).assert_failed("null or empty");
    local(json!({"command": "a\0b"})).assert_failed("could not be run");
    local(json!({"command": "true", "working_dir": "no such"}))
        .assert_failed("in the folder \"no such\"");
    local(json!({"command": "true", "interpreter": ["no-such-shell"]}))
        .assert_failed("no-such-shell");
}

#[test]
fn stop_ends_a_command_and_prevents_the_next() {
    let provisioner =
        &*orogen_provision::provisioners(&orogen_platform::Environment::of_process())["local-exec"];
    let config = json!({"command": "echo started; exec sleep 600"});
    let stop_once_started = |line: &str| {
        if line == "started" {
            provisioner.stop();
        }
    };
    run_with(provisioner, config.clone(), &Json::Null, stop_once_started)
        .assert_failed("interrupted");
    let next = run_with(provisioner, config, &Json::Null, |_| {});
    next.assert_failed("interrupted");
    assert!(next.lines.is_empty());
}

//! Providers that fail to start, fail, hang or crash.

use libtest_mimic::Trial;
use orogen_provider::ProviderFactory;
use orogen_test_provider::Flavor;

use crate::fixture::*;
use crate::{in_each_flavor, trial};

pub fn trials() -> Vec<Trial> {
    let plain = [
        trial(a_failed_start_is_explained),
        trial(a_missing_program_is_named),
        trial(a_failed_apply_returns_what_it_made),
        trial(stop_ends_a_call_in_flight),
        trial(a_noisy_provider_does_not_block),
    ];
    plain.into_iter().chain(in_each_flavor(a_crash_shows_the_panic)).collect()
}

fn a_failed_start_is_explained() {
    let cases: [(&str, &[&str]); 7] = [
        ("echo no licence >&2; exit 3", &["exit status: 3", "no licence"]),
        ("seq 1000 >&2; kill -9 $$", &["SIGKILL", "...\n971\n", "1000"]),
        ("echo why >&2; echo hello; exec sleep 600", &["\"hello\"", "why"]),
        ("echo '1|4|unix|/none|netrpc'; exec sleep 600", &["protocol 4"]),
        ("echo '1|5|unix|/none|netrpc'; exec sleep 600", &["gRPC"]),
        ("echo '1|5|tcp|nonsense|grpc'; exec sleep 600", &["loopback"]),
        (r#"echo "1|6|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc"; exit 4"#, &["exit status: 4"]),
    ];
    for (script, phrases) in cases {
        let fixture = Fixture::script(script);
        let problem = block_on(fixture.plugins().start(&addr())).err();
        assert_mentions(problem.as_slice(), &["hashicorp/test did not start"]);
        assert_mentions(problem.as_slice(), phrases);
        assert!(!is_running(&fixture.logged("started")[0]));
    }
}

fn a_missing_program_is_named() {
    let fixture = Fixture::script("");
    std::fs::remove_file(&fixture.executable).unwrap();
    let problem = block_on(fixture.plugins().schema(&addr())).err();
    assert_mentions(
        problem.as_slice(),
        &["terraform-provider-test could not be run", "orogen init"],
    );
}

fn a_crash_shows_the_panic(flavor: Flavor) {
    let fixture = Fixture::new(flavor);
    let session = fixture.session();
    let answer = session.create("test_note", r#"{"name": "a", "fault": "create:crash"}"#);
    assert!(answer.value.is_none());
    let phrases =
        ["ApplyResourceChange", "exit status: 2", "panic: asked to crash", "goroutine 200 "];
    assert_mentions(&answer.problems, &phrases);
    let detail = &answer.problems[0].detail;
    assert!(!detail.contains("password") && detail.lines().count() < 70, "{detail}");

    let later = session.plan("test_note", &session.absent("test_note"), r#"{"name": "b"}"#);
    assert_mentions(&later.problems, &["exit status: 2"]);
}

fn a_failed_apply_returns_what_it_made() {
    let fixture = Fixture::new(Flavor::Protocol6);
    let answer =
        fixture.session().create("test_note", r#"{"name": "a", "fault": "create:partial"}"#);
    assert!(answer.has_errors());
    assert_eq!(show(&answer.value.unwrap().object.value, "id"), r#""a""#);
}

fn stop_ends_a_call_in_flight() {
    let fixture = Fixture::new(Flavor::Protocol5);
    let session = fixture.session();
    std::thread::scope(|scope| {
        let call =
            scope.spawn(|| session.create("test_note", r#"{"name": "a", "fault": "create:hang"}"#));
        eventually(|| fixture.path("a.hanging").exists());
        block_on(session.provider.stop());
        assert_mentions(&call.join().unwrap().problems, &["Asked to hang"]);
    });
}

fn a_noisy_provider_does_not_block() {
    let fixture = Fixture::new(Flavor::Protocol6);
    ok(fixture.session().create("test_note", r#"{"name": "a", "fault": "create:chatter"}"#));
}

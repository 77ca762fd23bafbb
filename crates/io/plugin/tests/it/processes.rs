//! What a provider's process is given, and that none outlives us.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use orogen_provider::ProviderFactory;
use orogen_test_provider::Flavor;

use crate::calls::OBJECT;
use crate::fixture::*;
use crate::{in_each_flavor, trial};

const ENGINE_VARIABLE: &str = "OROGEN_TEST_ENGINE";

pub fn trials() -> Vec<Trial> {
    let plain = [
        trial(providers_die_with_a_killed_engine),
        trial(a_provider_that_never_announces_itself_is_ended),
        trial(the_socket_folder_is_private_and_short),
        trial(only_a_provider_that_holds_nothing_is_renewed),
        trial(logs_are_off_unless_asked_for),
        trial(a_provider_on_tcp_must_authenticate),
        trial(a_running_provider_can_be_attached_to),
    ];
    plain.into_iter().chain(in_each_flavor(providers_end_with_their_factory)).collect()
}

/// Configures the provider, says so, and ends when its input does.
pub fn act_as_engine_if_asked() {
    let Some(folder) = std::env::var_os(ENGINE_VARIABLE) else {
        return;
    };
    let executable = std::env::args_os().nth(1).unwrap();
    let plugins = plugins("test", executable.as_ref(), Some(&Path::new(&folder).join("cache")));
    let session = Session::new(plugins, "test", "{}");
    println!("ready");
    std::io::stdin().lines().next();
    drop(session);
    std::process::exit(0);
}

/// This program as an engine, for tests that need its environment or its death.
pub fn engine(fixture: &Fixture) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(ENGINE_VARIABLE, fixture.folder.path()).arg(&fixture.executable);
    command
}

fn first_line(command: &mut Command) -> (std::process::Child, String) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
    (child, line.unwrap().unwrap())
}

fn providers_end_with_their_factory(flavor: Flavor) {
    let fixture = Fixture::new(flavor);
    let session = fixture.session();
    let _unconfigured = block_on(session.plugins.start(&addr())).unwrap();
    drop(session.plugins);
    assert!(!fixture.logged("started").iter().any(|pid| is_running(pid)));
    assert_eq!(fixture.logged("Shutdown"), fixture.logged("ConfigureProvider"));
}

fn only_a_provider_that_holds_nothing_is_renewed() {
    for (name, processes) in [("null", 3), ("test", 1)] {
        let fixture = Fixture::new(Flavor::Protocol6);
        let config = format!(r#"{{"folder": {:?}}}"#, fixture.folder.path());
        let session = Session::new(plugins(name, &fixture.executable, None), name, &config);
        let absent = session.absent(OBJECT);
        for _ in 0..2100 {
            ok(session.plan(OBJECT, &absent, r#"{"name": "a"}"#));
        }
        let configured = fixture.logged("ConfigureProvider");
        assert_eq!((configured.len(), &configured), (processes, &fixture.logged("started")));
        assert_eq!(fixture.logged("PlanResourceChange").last(), configured.last());
        eventually(|| configured.iter().filter(|pid| is_running(pid)).count() == 1);
    }
}

fn providers_die_with_a_killed_engine() {
    let fixture = Fixture::new(Flavor::Protocol6);
    let temp = tempfile::tempdir_in("/tmp").unwrap();
    let socket_folders = || fs::read_dir(temp.path()).unwrap().count();
    let (mut engine, _) = first_line(engine(&fixture).env("TMPDIR", temp.path()));
    let provider = &fixture.logged("started")[0];
    assert!(is_running(provider) && socket_folders() == 1);
    engine.kill().unwrap();
    engine.wait().unwrap();
    eventually(|| !is_running(provider) && socket_folders() == 0);
}

fn a_provider_that_never_announces_itself_is_ended() {
    let fixture = Fixture::script("exec sleep 600");
    let plugins = fixture.plugins();
    plugins.prestart(&addr());
    eventually(|| !fixture.logged("started").is_empty());
    drop(plugins);
    assert!(!is_running(&fixture.logged("started")[0]));
}

/// What a script in the provider's place prints, by way of the engine's error.
fn seen_by_provider(script: &str, variables: &[(&str, &str)]) -> String {
    let fixture = Fixture::script(&format!("{script} >&2; exit 1"));
    let mut engine = engine(&fixture);
    for name in ["GOGC", "TF_LOG", "TF_LOG_PROVIDER", "TF_LOG_SDK"] {
        engine.env_remove(name);
    }
    let output = engine.envs(variables.iter().copied()).output().unwrap();
    String::from_utf8(output.stderr).unwrap()
}

fn the_socket_folder_is_private_and_short() {
    let long = format!("/{}", "x".repeat(120));
    let seen = seen_by_provider(r#"ls -ld "$PLUGIN_UNIX_SOCKET_DIR""#, &[("TMPDIR", &long)]);
    assert!(seen.contains("drwx------") && seen.contains(" /tmp/orogen-"), "{seen}");
}

fn logs_are_off_unless_asked_for() {
    let script = r#"echo "<$GOGC,$TF_LOG_SDK,$TF_LOG_PROVIDER_TEST>""#;
    assert!(seen_by_provider(script, &[]).contains("<150,off,off>"));
    assert!(seen_by_provider(script, &[("TF_LOG", "debug"), ("GOGC", "50")]).contains("<50,,>"));
}

fn a_provider_on_tcp_must_authenticate() {
    let fixture = Fixture::new(Flavor::OldSdk);
    fixture.session();
    assert_eq!(fixture.logged("authenticated"), fixture.logged("ConfigureProvider"));

    let launcher = fixture.executable.display();
    let tampered = [
        (format!("unset PLUGIN_CLIENT_CERT; exec '{launcher}'"), "offers no TLS"),
        (
            format!(
                "f=$PLUGIN_UNIX_SOCKET_DIR/f; mkfifo $f\n\
                 (read -r line <$f; echo \"${{line%|*}}|AAAA\") &\n\
                 exec '{launcher}' >$f"
            ),
            "invalid peer certificate",
        ),
    ];
    for (script, phrase) in tampered {
        let problem = block_on(Fixture::script(&script).plugins().start(&addr())).err();
        assert_mentions(problem.as_slice(), &[phrase]);
    }
}

fn a_running_provider_can_be_attached_to() {
    let fixture = Fixture::new(Flavor::Protocol6);
    let mut launch = Command::new(&fixture.executable);
    launch.envs([orogen_plugin::wire::COOKIE]).env("PLUGIN_UNIX_SOCKET_DIR", fixture.folder.path());
    let (mut provider, handshake) = first_line(&mut launch);
    let socket = handshake.split('|').nth(3).unwrap();
    let running = format!(
        r#"{{"hashicorp/test": {{"Protocol": "grpc", "ProtocolVersion": 6, "Pid": 1, "Test": true,
            "Addr": {{"Network": "unix", "String": {socket:?}}}}}}}"#
    );
    let run = |value: &str| engine(&fixture).env("TF_REATTACH_PROVIDERS", value).output().unwrap();
    let (attached, malformed) = (run(&running), run("{"));
    let survived = provider.try_wait().unwrap().is_none();
    provider.kill().unwrap();
    provider.wait().unwrap();

    assert!(attached.status.success() && survived);
    assert_eq!(fixture.logged("ConfigureProvider"), [provider.id().to_string()]);
    assert!(String::from_utf8_lossy(&malformed.stderr).contains("Invalid TF_REATTACH_PROVIDERS"));
}

//! `file` and `remote-exec` against OpenSSH's server on loopback.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use orogen_provider::Lifecycle;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::{Ran, run, run_with};

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Keys and a configuration for a server, which lets in `id` and what `ca` has signed.
struct Machine {
    folder: TempDir,
    port: u16,
    user: String,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut machine = Self { folder, port, user: String::new() };
        machine.user = machine.shell("id -un").trim().into();
        machine.shell(&format!(
            r#"for key in host id ca other; do ssh-keygen -q -N '' -t ed25519 -f $key; done
            ssh-keygen -q -N '' -t ecdsa -f host2
            cp id.pub authorized
            [ "$(id -u)" != 0 ] || mkdir -p /run/sshd
            printf '%s\n' 'ListenAddress 127.0.0.1:{port}' "HostKey $PWD/host" "HostKey $PWD/host2" \
              "AuthorizedKeysFile $PWD/authorized" "TrustedUserCAKeys $PWD/ca.pub" \
              'StrictModes no' 'PidFile none' >config"#
        ));
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn shell(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn start(&self) -> Killed {
        let server = Killed(
            Command::new("/usr/sbin/sshd").arg("-Df").arg(self.path("config")).spawn().unwrap(),
        );
        wait_until(|| TcpStream::connect(("127.0.0.1", self.port)).is_ok());
        server
    }

    fn connection(&self, changes: Json) -> Json {
        let mut connection = json!({
            "host": "127.0.0.1", "port": self.port, "user": self.user, "private_key": self.read("id"),
            "agent": false, "timeout": "30s", "script_path": self.path("run it %RAND%.sh"),
        });
        connection.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        connection
    }

    fn inline(&self, command: &str, changes: Json) -> Ran {
        run("remote-exec", json!({"inline": [command]}), &self.connection(changes))
    }

    #[track_caller]
    fn assert_lets_in(&self, changes: Json) {
        assert_eq!(self.inline("echo in", changes).output(), ["in"]);
    }

    #[track_caller]
    fn assert_refuses(&self, mut changes: Json, phrase: &str) {
        changes["timeout"] = "4s".into();
        self.inline("true", changes).assert_failed(phrase);
    }
}

fn wait_until(condition: impl Fn() -> bool) {
    let mut tries = (0..1000).inspect(|_| std::thread::sleep(Duration::from_millis(20)));
    assert!(tries.any(|_| condition()));
}

#[test]
#[ignore = "needs OpenSSH"]
fn scripts_run_at_a_terminal_and_are_emptied() {
    let machine = Machine::new();
    let _server = machine.start();
    let fixed = || machine.connection(json!({"script_path": machine.path("script")}));
    let inline = json!({"inline": ["test -t 1 && echo $TERM", "false", "head -1 $0 >&2"]});
    assert_eq!(run("remote-exec", inline, &fixed()).output(), ["xterm", "#!/bin/sh"]);
    assert_eq!(machine.read("script"), "");

    machine.shell(r"printf '#!/bin/cat\nfirst' >one; echo 'echo second' >two");
    let scripts = json!({"scripts": [machine.path("one"), machine.path("two")]});
    assert_eq!(run("remote-exec", scripts, &fixed()).output(), ["#!/bin/cat", "first", "second"]);

    machine.inline("echo why; exit 3", json!({})).assert_failed("(exit status: 3)");
    machine
        .inline("true", json!({"script_path": machine.path("no/such")}))
        .assert_failed("Cannot upload");
}

#[test]
#[ignore = "needs OpenSSH"]
fn files_and_folders_are_copied() {
    let machine = Machine::new();
    let _server = machine.start();
    machine.shell("mkdir -p src/sub into contents; echo a >src/a; chmod 755 src/a; : >src/sub/b; seq 3000000 >big");
    let upload = |key: &str, from: Json, to: &str| {
        run(
            "file",
            json!({key: from, "destination": machine.path(to)}),
            &machine.connection(json!({})),
        )
    };
    for (from, to) in [("src", "into"), ("src", "new"), ("src/", "contents"), ("big", "it's $BIG")]
    {
        assert!(upload("source", json!(machine.path(from)), to).output().is_empty());
    }
    machine.shell(
        r#"for copy in into/src new contents; do diff -r src $copy; done; cmp big "it's \$BIG""#,
    );
    assert_eq!(fs::metadata(machine.path("new/a")).unwrap().permissions().mode() & 0o111, 0);
    upload("content", json!("text"), "text").output();
    assert_eq!(machine.read("text"), "text");
    upload("content", json!(""), "into").assert_failed("Is a directory");
    upload("source", json!(machine.path("src/")), "absent").assert_failed("No such file");
}

#[test]
#[ignore = "needs OpenSSH"]
fn keys_of_each_form_and_certificates_log_in() {
    let machine = Machine::new();
    let _server = machine.start();
    for options in [
        "rsa -b 2048 -m PEM",
        "rsa -b 2048 -m PKCS8",
        "rsa -b 2048",
        "ecdsa -b 256 -m PEM",
        "ecdsa -b 521",
    ] {
        machine.shell(&format!(
            "rm -f key*; ssh-keygen -q -N '' -t {options} -f key; cat key.pub >>authorized"
        ));
        machine.assert_lets_in(json!({"private_key": machine.read("key")}));
    }
    let other = machine.read("other");
    machine.assert_refuses(json!({"private_key": other}), "accepted none");
    machine.shell(&format!("ssh-keygen -q -s ca -I test -n {} other.pub", machine.user));
    machine.assert_lets_in(
        json!({"private_key": other, "certificate": machine.read("other-cert.pub")}),
    );
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_host_key_is_checked() {
    let machine = Machine::new();
    let host_key = |name: &str| json!({"host_key": machine.read(name)});
    let server = machine.start();
    machine.assert_lets_in(host_key("host.pub"));
    machine.assert_lets_in(host_key("host2.pub"));
    machine.assert_refuses(host_key("other.pub"), "host key");
    drop(server);

    machine.shell(r#"echo "HostCertificate $PWD/host-cert.pub" >>config; ssh-keygen -q -s ca -I h -h -n 127.0.0.1 host.pub"#);
    let server = machine.start();
    machine.assert_lets_in(host_key("ca.pub"));
    machine.assert_lets_in(host_key("host.pub"));
    machine.assert_refuses(host_key("other.pub"), "host key");
    drop(server);

    machine.shell("ssh-keygen -q -s ca -I h -h -n elsewhere host.pub");
    let _server = machine.start();
    machine.assert_refuses(host_key("ca.pub"), "host key");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_bastion_has_its_own_settings() {
    let (target, bastion) = (Machine::new(), Machine::new());
    let _servers = (target.start(), bastion.start());
    let mut through = json!({
        "bastion_host": "127.0.0.1", "bastion_port": bastion.port,
        "bastion_host_key": bastion.read("host.pub"), "host_key": target.read("host.pub"),
    });
    target.assert_refuses(through.clone(), "accepted none");
    through["bastion_private_key"] = bastion.read("id").into();
    target.assert_lets_in(through);
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_host_and_a_bastion_are_held_to_their_first_keys_until_something_is_replaced() {
    let machines = [Machine::new(), Machine::new()];
    let mut servers = machines.each_ref().map(|machine| Some(machine.start()));
    let [target, bastion] = &machines;
    let provisioners = orogen_provision::provisioners(&orogen_platform::Environment::of_process());
    let (remote_exec, file) = (&*provisioners["remote-exec"], &*provisioners["file"]);
    let connection = |timeout: &str| {
        target.connection(json!({
            "bastion_host": "127.0.0.1", "bastion_port": bastion.port,
            "bastion_private_key": bastion.read("id"), "timeout": timeout,
        }))
    };
    let echo = || run_with(remote_exec, json!({"inline": ["echo in"]}), &connection("30s"), |_| {});
    assert_eq!(echo().output(), ["in"]);
    for (machine, server) in machines.iter().zip(&mut servers) {
        *server = None;
        machine.shell("rm host host.pub; ssh-keygen -q -N '' -t ed25519 -f host");
        *server = Some(machine.start());
        for event in [Lifecycle::Created, Lifecycle::Destroyed] {
            file.follow(event);
            let secret = json!({"content": "secret", "destination": target.path("copy")});
            run_with(file, secret, &connection("4s"), |_| {}).assert_failed("earlier in this run");
            assert!(!target.path("copy").exists());
        }
        file.follow(Lifecycle::Created);
        assert_eq!(echo().output(), ["in"]);
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_proxy_is_asked_for_a_tunnel() {
    let machine = Machine::new();
    let _server = machine.start();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let (proxy_port, port) = (proxy.local_addr().unwrap().port(), machine.port);
    let relay = std::thread::spawn(move || {
        let mut client = proxy.accept().unwrap().0;
        let lines = BufReader::new(&client).lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        for (from, to) in [(&client, &server), (&server, &client)] {
            let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
            std::thread::spawn(move || io::copy(&mut from, &mut to));
        }
        head
    });
    machine.assert_lets_in(json!({
        "proxy_host": "127.0.0.1", "proxy_port": proxy_port, "proxy_user_name": "u", "proxy_user_password": "p",
    }));
    let head = relay.join().unwrap();
    assert_eq!(head[0], format!("CONNECT 127.0.0.1:{port} HTTP/1.1"));
    assert_eq!(head[2], "Proxy-Authorization: Basic dTpw");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_machine_that_is_starting_is_waited_for() {
    let machine = Machine::new();
    let attempts = std::sync::Mutex::new((0, None));
    let start_at_second_attempt = |line: &str| {
        let (count, server) = &mut *attempts.lock().unwrap();
        *count += usize::from(line.starts_with("Connecting"));
        if *count == 2 {
            server.get_or_insert_with(|| machine.start());
        }
    };
    let provisioner = &*orogen_provision::provisioners(&orogen_platform::Environment::of_process())
        ["remote-exec"];
    let connection = machine.connection(json!({}));
    let ran =
        run_with(provisioner, json!({"inline": ["echo up"]}), &connection, start_at_second_attempt);
    assert_eq!(ran.output(), ["up"]);
}

/// The agent is named by the environment, so the test runs itself again with one of its own.
#[test]
#[ignore = "needs OpenSSH"]
fn an_agent_logs_in_and_is_forwarded_only_with_a_host_key_or_on_request() {
    const INNER: &str = "OROGEN_TEST_HAS_AGENT";
    let machine = Machine::new();
    if std::env::var_os(INNER).is_none() {
        let socket = machine.path("agent");
        let _agent = Killed(Command::new("ssh-agent").arg("-Da").arg(&socket).spawn().unwrap());
        wait_until(|| socket.exists());
        let mut inner = Command::new(std::env::current_exe().unwrap());
        inner.args(["--ignored", "an_agent_logs_in"]).env(INNER, "1").env("SSH_AUTH_SOCK", socket);
        let printed = String::from_utf8(inner.output().unwrap().stdout).unwrap();
        return assert!(printed.contains("ok. 1 passed"), "{printed}");
    }
    // More keys than the server allows attempts.
    machine.shell("for n in 1 2 3 4 5 6 7; do ssh-keygen -q -N '' -t ed25519 -f k$n; ssh-add -q k$n; done; ssh-add -q id");
    let _server = machine.start();
    let keys_lent = |agent: Json, host_key: Json| {
        let changes = json!({
            "private_key": null, "agent_identity": machine.path("id"), "agent": agent, "host_key": host_key,
        });
        machine.inline("ssh-add -l 2>/dev/null | grep -c ED25519; true", changes).output().concat()
    };
    assert_eq!(keys_lent(Json::Null, Json::Null), "0");
    assert_eq!(keys_lent(true.into(), Json::Null), "8");
    assert_eq!(keys_lent(Json::Null, machine.read("host.pub").into()), "8");
}

//! What is refused before, or without, an SSH server.

use std::net::TcpListener;

use serde_json::{Value as Json, json};

use crate::run;

#[test]
fn bad_connections_are_refused_by_name() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let cases = [
        (json!({"type": "winrm"}), "WinRM"),
        (json!({"type": "telnet"}), "\"type\""),
        (json!({"host": ""}), "\"host\" is empty"),
        (json!({"host": "a\r\nb"}), "without spaces"),
        (json!({"port": 70000}), "\"port\""),
        (json!({"target_platform": "dos"}), "\"target_platform\""),
        (json!({"private_key": "s3cret"}), "\"private_key\""),
        (json!({"certificate": "s3cret"}), "\"certificate\""),
        (json!({"bastion_host": "127.0.0.1", "bastion_host_key": "x"}), "\"bastion_host_key\""),
        (json!({"proxy_host": "127.0.0.1", "proxy_scheme": "socks5"}), "\"proxy_scheme\""),
    ];
    for (mut connection, phrase) in cases {
        connection.as_object_mut().unwrap().entry("host").or_insert("127.0.0.1".into());
        connection.as_object_mut().unwrap().entry("port").or_insert(port.into());
        connection["timeout"] = "0s".into();
        let ran = run("remote-exec", json!({"inline": ["true"]}), &connection);
        ran.assert_failed(phrase);
        assert!(!format!("{ran:?}").contains("s3cret"));
    }
    run("file", json!({"content": "", "destination": "a"}), &Json::Null)
        .assert_failed("Missing connection");
}

#[test]
fn bad_arguments_are_refused_before_connecting() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent.local_addr().unwrap().port();
    let connection = json!({"host": "127.0.0.1", "port": port, "timeout": "200ms", "agent": false});
    let cases = [
        ("remote-exec", json!({}), "exactly one"),
        ("remote-exec", json!({"inline": [], "script": "a"}), "exactly one"),
        ("remote-exec", json!({"inline": ["a", null]}), "null or empty"),
        ("remote-exec", json!({"scripts": ["no such"]}), "no such cannot be read"),
        ("file", json!({"destination": "a"}), "exactly one"),
        ("file", json!({"destination": null, "content": ""}), "\"destination\""),
        ("file", json!({"destination": "a", "source": "no such"}), "no such"),
        ("file", json!({"destination": "a", "content": ""}), "within 200ms: it did not answer"),
    ];
    for (name, config, phrase) in cases {
        run(name, config, &connection).assert_failed(phrase);
    }
}

//! Logging in by password, against a server in this process: OpenSSH would need a system account.

use std::borrow::Cow;
use std::sync::Arc;

use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::server::{self, Auth, Response};
use serde_json::json;

use crate::{Ran, run};

/// Takes the password `right`, either outright or in answer to a prompt, and then allows nothing.
struct Server {
    prompts: bool,
}

fn verdict(is_right: bool) -> Result<Auth, russh::Error> {
    Ok(if is_right { Auth::Accept } else { Auth::reject() })
}

impl server::Handler for Server {
    type Error = russh::Error;

    async fn auth_password(&mut self, _: &str, password: &str) -> Result<Auth, Self::Error> {
        verdict(!self.prompts && password == "right")
    }

    async fn auth_keyboard_interactive<'a>(
        &'a mut self,
        _: &str,
        _: &str,
        response: Option<Response<'a>>,
    ) -> Result<Auth, Self::Error> {
        match response {
            Some(mut answers) => {
                verdict(self.prompts && answers.next().is_some_and(|it| it == "right"))
            }
            None => Ok(Auth::Partial {
                name: "".into(),
                instructions: "".into(),
                prompts: Cow::Owned(vec![("Password:".into(), false)]),
            }),
        }
    }
}

fn log_in(prompts: bool, password: &str, timeout: &str) -> Ran {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let config = server::Config {
        keys: vec![Ed25519Keypair::from_seed(&[1; 32]).into()],
        auth_rejection_time: std::time::Duration::ZERO,
        ..server::Config::default()
    };
    std::thread::spawn(move || {
        let socket = listener.accept().unwrap().0;
        socket.set_nonblocking(true).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.unwrap().block_on(async {
            let socket = tokio::net::TcpStream::from_std(socket)?;
            server::run_stream(Arc::new(config), socket, Server { prompts }).await?.await
        })
    });
    let connection = json!({"host": "127.0.0.1", "port": port, "password": password, "agent": false, "timeout": timeout});
    run("remote-exec", json!({"inline": ["true"]}), &connection)
}

#[test]
fn a_password_is_sent_outright_or_when_prompted_for() {
    for prompts in [false, true] {
        let ran = log_in(prompts, "right", "60s");
        assert_eq!(ran.lines.last().unwrap(), "Connected!", "{ran:?}");
    }
    let ran = log_in(true, "wr0ng", "500ms");
    ran.assert_failed("Cannot connect");
    assert!(!format!("{ran:?}").contains("wr0ng"));
}

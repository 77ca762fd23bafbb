//! The built-in CycleCloud provider, through the command line and over TLS, against a stand-in.

mod failures;
mod lifecycle;
mod server;

use std::sync::{Arc, Mutex, MutexGuard};

use orogen_http::stand_in::StandIn;
use orogen_test_provider::Flavor;
use serde_json::Value;

use self::server::{Server, TOKEN};
use crate::sandbox::{Sandbox, on_one_line};
use crate::{OROGEN, Result};

type Test = (&'static str, fn(&Site) -> Result);

pub fn tests() -> impl Iterator<Item = (String, impl FnOnce() -> Result + Send)> {
    let all = lifecycle::TESTS.iter().chain(failures::TESTS);
    all.map(|(name, test)| (format!("cyclecloud::{name}"), move || test(&Site::new()?)))
}

/// A server that only the test's commands look at.
pub fn stand_in() -> Result<StandIn> {
    let server = Mutex::new(Server::new());
    Ok(StandIn::start(&[], move |request| server.lock().unwrap().answer(&request))?)
}

/// A server, and a folder whose provider is set up for it.
struct Site {
    server: Arc<Mutex<Server>>,
    stand_in: StandIn,
    sandbox: Sandbox,
}

/// What a command printed, on one line.
struct Shown(String);

impl Site {
    fn new() -> Result<Self> {
        let server = Arc::new(Mutex::new(Server::new()));
        let shared = server.clone();
        let stand_in = StandIn::start(&[], move |request| shared.lock().unwrap().answer(&request))?;
        let sandbox =
            Sandbox::sealed(Flavor::Protocol6)?.with(&[("CYCLECLOUD_ENDPOINT", stand_in.https())]);
        let site = Self { server, stand_in, sandbox };
        site.provider(&format!("token = {TOKEN:?}\ninsecure = true"))?;
        Ok(site)
    }

    fn provider(&self, settings: &str) -> Result {
        self.sandbox.write("provider.tf", &format!("provider \"cyclecloud\" {{\n{settings}\n}}\n"))
    }

    /// Declares `cyclecloud_cluster.a`, named `a`.
    fn cluster(&self, template: &str, body: &str) -> Result {
        let block = format!(
            "resource \"cyclecloud_cluster\" \"a\" {{\nname = \"a\"\ntemplate_id = {template:?}\n{body}\n}}\n"
        );
        self.sandbox.write("main.tf", &block)
    }

    fn edit(&self, file: &str, old: &str, new: &str) -> Result {
        let text = std::fs::read_to_string(self.sandbox.folder().join(file))?;
        assert!(text.contains(old), "{old} is not in {text}");
        self.sandbox.write(file, &text.replace(old, new))
    }

    fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    fn parameter(&self, cluster: &str, name: &str) -> Value {
        self.server().records[cluster].parameters[name].clone()
    }

    fn set_parameter(&self, cluster: &str, name: &str, value: impl Into<Value>) {
        self.server()
            .records
            .get_mut(cluster)
            .unwrap()
            .parameters
            .insert(name.into(), value.into());
    }

    /// Those since the last call.
    fn changes(&self) -> String {
        std::mem::take(&mut self.server().changes).join(", ")
    }

    #[track_caller]
    fn run(&self, line: &str, status: i64) -> Shown {
        let settings = [
            ("TF_CLI_ARGS", "-no-color"),
            ("TF_CLI_ARGS_apply", "-auto-approve"),
            ("TF_CLI_ARGS_destroy", "-auto-approve"),
            ("TF_CLI_ARGS_plan", "-detailed-exitcode"),
        ];
        let done = self.sandbox.run(OROGEN, &shlex::split(line).unwrap(), &settings).unwrap();
        let printed = done.stdout + &done.stderr;
        assert_eq!(done.status, status, "{line}\n{printed}");
        Shown(on_one_line(&printed)).lacks(TOKEN)
    }
}

impl Shown {
    #[track_caller]
    fn has(self, text: &str) -> Self {
        assert!(self.0.contains(text), "{text:?} is not in {}", self.0);
        self
    }

    #[track_caller]
    fn lacks(self, text: &str) -> Self {
        assert!(!self.0.contains(text), "{text:?} is in {}", self.0);
        self
    }
}

mod local_exec;
mod openssh;
mod password;
mod settings;

use std::sync::Mutex;

use futures_lite::future::block_on;
use orogen_provider::{Problem, Provisioner, connection_schema};
use orogen_value::{Value, json};
use serde_json::Value as Json;

/// What a run printed and reported.
#[derive(Debug)]
struct Ran {
    lines: Vec<String>,
    problems: Vec<Problem>,
}

impl Ran {
    /// The lines after any about connecting.
    #[track_caller]
    fn output(&self) -> &[String] {
        assert_eq!(self.problems, []);
        let connected = self.lines.iter().position(|line| line == "Connected!");
        &self.lines[connected.map_or(0, |index| index + 1)..]
    }

    #[track_caller]
    fn assert_failed(&self, phrase: &str) {
        let texts = self.problems.iter().map(|it| format!("{}: {}", it.summary, it.detail));
        assert!(texts.collect::<String>().contains(phrase), "no {phrase:?} in {self:?}");
    }
}

fn run(name: &str, config: Json, connection: &Json) -> Ran {
    run_with(
        &*orogen_provision::provisioners(&orogen_platform::Environment::of_process())[name],
        config,
        connection,
        |_| {},
    )
}

fn run_with(
    provisioner: &dyn Provisioner,
    config: Json,
    connection: &Json,
    on_line: impl Fn(&str) + Sync,
) -> Ran {
    let value = |json: &Json| -> Value { json::decode_plain(json.to_string()).unwrap() };
    let config = provisioner.schema().coerce(&value(&config)).unwrap();
    let connection = connection_schema().coerce(&value(connection)).unwrap();
    let lines = Mutex::new(Vec::new());
    let problems = block_on(provisioner.run(&config, &connection, &|line| {
        lines.lock().unwrap().push(line.to_owned());
        on_line(line);
    }));
    Ran { lines: lines.into_inner().unwrap(), problems }
}

//! A folder with credentials for a cloud of its own.

use std::sync::{Arc, Mutex, MutexGuard};

use orogen_http::stand_in::StandIn;
use serde_json::Value;

use super::cloud::{Cloud, Mishap, PASSWORD};
use crate::sandbox::{Finished, Sandbox, on_one_line};
use crate::{OROGEN, Result, facts};

pub struct Project {
    pub sandbox: Sandbox,
    pub server: StandIn,
    /// The `OS_*` variables.
    pub settings: Vec<(&'static str, String)>,
    cloud: Arc<Mutex<Cloud>>,
}

impl Project {
    /// `body` is `t.yaml` without its version.
    pub fn new(body: &str) -> Result<Self> {
        let cloud = Arc::new(Mutex::new(Cloud::new()));
        let shared = cloud.clone();
        let server = StandIn::start(&[], move |request| shared.lock().unwrap().answer(&request))?;
        let settings = vec![
            ("OS_AUTH_URL", format!("{}/identity", server.http())),
            ("OS_USERNAME", "demo".into()),
            ("OS_PASSWORD", PASSWORD.into()),
            ("OS_PROJECT_NAME", "demo".into()),
        ];
        let project = Self { sandbox: Sandbox::new()?, server, settings, cloud };
        project.template("t.yaml", body)?;
        Ok(project)
    }

    /// With the example of one server as its `t.yaml`.
    pub fn of_example() -> Result<Self> {
        let project = Self::new("")?;
        project.sandbox.write("t.yaml", include_str!("../../../../../examples/heat/web.yaml"))?;
        Ok(project)
    }

    /// Writes a nested template. `body` is without its version.
    pub fn template(&self, name: &str, body: &str) -> Result {
        self.sandbox.write(
            name,
            &format!("heat_template_version: 2021-04-16\n{}", body.trim_start_matches('\n')),
        )
    }

    /// Runs a command that is killed at the first request of this kind.
    #[track_caller]
    pub fn kill_at(&self, moment: &'static str, arguments: &str) {
        self.cloud().mishaps.push((moment, Mishap::Kill(self.sandbox.folder().join("pid"))));
        let done = self.shell(&format!("echo $$ >pid; exec $TOOL {arguments}"));
        assert_eq!(done.status, -1, "{moment}\n{}", done.stderr);
    }

    pub fn cloud(&self) -> MutexGuard<'_, Cloud> {
        self.cloud.lock().unwrap()
    }

    /// The one object that has been made in a collection.
    #[track_caller]
    pub fn only(&self, collection: &str) -> Value {
        let mut all = self.cloud().made(collection);
        assert_eq!(all.len(), 1, "{collection}: {all:?}");
        all.remove(0)
    }

    pub fn census(&self) -> String {
        self.cloud().census()
    }

    /// The requests that changed something, since the last call.
    pub fn take_writes(&self) -> Vec<String> {
        self.cloud().log.drain(..).filter(|line| !line.starts_with("GET")).collect()
    }

    /// Runs a line of bash, in which `$TOOL` is orogen.
    pub fn shell(&self, line: &str) -> Finished {
        let settings = self.settings.iter().map(|(name, value)| (*name, value.as_str()));
        self.sandbox
            .run("bash", &["-c", line], &settings.chain([("TOOL", OROGEN)]).collect::<Vec<_>>())
            .unwrap()
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let done = self.shell(&format!("exec $TOOL {arguments} -no-color"));
        assert_eq!(done.status, 0, "{arguments}\n{}", done.stderr);
        done.stdout
    }

    /// All that a command that must succeed says, warnings too, on one line.
    #[track_caller]
    pub fn says(&self, arguments: &str) -> String {
        let done = self.shell(&format!("exec $TOOL {arguments} -no-color"));
        assert_eq!(done.status, 0, "{arguments}\n{}", done.stderr);
        on_one_line(&(done.stdout + &done.stderr))
    }

    /// Changes the one object of a collection, as an operator would.
    #[track_caller]
    pub fn edit(&self, collection: &str, fields: Value) {
        let id = self.only(collection)["id"].take();
        self.cloud().edit(collection, &id, fields).unwrap();
    }

    /// Takes out of the stack's record the fields that the first release did not write.
    pub fn forget_later_fields(&self) -> Result {
        self.edit_state(|state| {
            let stored = &mut state["outputs"]["orogen_stack"]["value"];
            let mut record = facts::json(facts::text(stored));
            let drop_fields = |object: &mut Value, names: &[&str]| {
                object.as_object_mut().unwrap().retain(|key, _| !names.contains(&key.as_str()));
            };
            drop_fields(&mut record, &["unfinished", "keeps_drift_out"]);
            for entry in record["resources"].as_array_mut().unwrap() {
                drop_fields(entry, &["has_secret_id"]);
            }
            *stored = record.to_string().into();
        })
    }

    pub fn edit_state(&self, edit: impl FnOnce(&mut Value)) -> Result {
        let path = "terraform.tfstate.d/stack-s/terraform.tfstate";
        let mut state = facts::json(&std::fs::read_to_string(self.sandbox.folder().join(path))?);
        edit(&mut state);
        self.sandbox.write(path, &state.to_string())
    }

    /// Runs a command that must fail and say `words`. Gives all that it says, on one line.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &str) -> String {
        let done = self.shell(&format!("exec $TOOL {arguments} -no-color"));
        let said = done.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(done.status == 1 && said.contains(words), "{arguments}\n{}", done.stderr);
        said
    }

    /// The stack is always called `s`.
    pub fn show(&self) -> Value {
        facts::json(&self.run("stack show s -f json"))
    }

    pub fn outputs(&self) -> Value {
        super::outputs_in(&self.show())
    }

    #[track_caller]
    pub fn assert_settled(&self) {
        for flag in ["", "--converge"] {
            let plan = self.says(&format!("stack update s --existing --dry-run {flag}"));
            assert!(plan.contains("No changes.") && !plan.contains("changed outside"), "{plan}");
        }
    }

    #[track_caller]
    pub fn assert_deletes_whole(&self) -> Result {
        self.run("stack delete s --yes");
        assert_eq!(self.census(), "");
        assert_eq!(self.run("stack list -f value"), "");
        Ok(())
    }
}

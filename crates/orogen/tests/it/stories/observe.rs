//! One round through one tool. A single `apply -json` shows the plan and the order, and leaves the state.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use serde_json::{Value, json};

use super::generate::Round;
use super::model::FAILURE_MESSAGE;
use super::order::Event;
use crate::Result;
use crate::facts::{self, text};
use crate::sandbox::Sandbox;

pub struct Observer {
    tool: &'static str,
    sandbox: Sandbox,
    round: usize,
    /// For each random id, where and when it first appeared: a name that both tools give the same object.
    births: HashMap<String, String>,
}

pub struct Seen {
    pub facts: Value,
    pub events: Vec<Event>,
    pub errors: Vec<String>,
    pub log: String,
}

impl Observer {
    pub fn new(tool: &'static str) -> Result<Self> {
        Ok(Self { tool, sandbox: Sandbox::new()?, round: 0, births: HashMap::new() })
    }

    pub fn play(&mut self, round: &Round, trace: bool) -> Result<Seen> {
        self.round += 1;
        for (path, contents) in &round.files {
            self.sandbox.write(path, contents)?;
        }
        // All that `init` would do, without the cost of running it.
        self.sandbox.write(".terraform/modules/modules.json", &round.manifest)?;
        let mut arguments = vec!["apply", "-json", "-auto-approve"];
        arguments.extend(round.flags.iter().map(String::as_str));
        let settings: &[_] =
            if trace { &[("TF_LOG", "trace"), ("GOGC", "off"), ("GOMAXPROCS", "1")] } else { &[] };
        let done = self.sandbox.run(self.tool, &arguments, settings)?;

        let mut planned = Vec::new();
        let (mut events, mut errors, mut plan_is_whole) = (Vec::new(), Vec::new(), false);
        for message in done.stdout.lines().map(facts::json) {
            let (change, diagnostic) = (&message["change"], &message["diagnostic"]);
            match text(&message["type"]) {
                "planned_change" => {
                    let from = &change["previous_resource"]["addr"];
                    let words =
                        [&change["resource"]["addr"], &change["action"], &change["reason"], from];
                    planned.push(words.map(text).join(" ").trim_end().to_owned());
                }
                "change_summary" => plan_is_whole = true,
                "diagnostic" if diagnostic["severity"] == "error" => {
                    errors.push(format!(
                        "{}: {}",
                        text(&diagnostic["summary"]),
                        text(&diagnostic["detail"])
                    ));
                }
                _ => events.extend(Event::of(&message)),
            }
        }
        planned.sort();
        // How much of a failed plan is shown depends on timing.
        let plan_failed = done.status != 0 && (events.is_empty() || !plan_is_whole);
        let planned = (!plan_failed).then_some(planned);
        let facts = json!({ "exit": done.status, "planned": planned, "state": self.state() });
        Ok(Seen { facts, events, errors, log: done.stderr })
    }

    fn state(&mut self) -> Value {
        let stored =
            fs::read_to_string(self.sandbox.folder().join("terraform.tfstate")).unwrap_or_default();
        for (name, object) in facts::objects(&facts::json(&stored)) {
            let birth = format!("{} of round {}", name.replace('"', ""), self.round);
            self.births.entry(text(&object["attributes"]["id"]).to_owned()).or_insert(birth);
        }
        let named = facts::UUID.replace_all(&stored, |id: &regex_lite::Captures<'_>| {
            self.births.get(&id[0]).map_or("an id of no object", String::as_str)
        });
        let state = facts::json(&named);
        let objects: BTreeMap<_, _> = facts::objects(&state)
            .into_iter()
            .map(|(name, object)| {
                (format!("{name}, born {}", text(&object["attributes"]["id"])), object)
            })
            .collect();
        json!({ "objects": objects, "outputs": state.get("outputs").unwrap_or(&json!({})) })
    }
}

impl Seen {
    /// A failure of the reference that the story did not ask for, and that orogen need not copy.
    /// Any other unplanned error is a fault of the generator.
    pub fn own_fault(&self) -> Result<Option<String>> {
        const INTENDED: &[&str] =
            &["local-exec provisioner error", "Moved resource instances excluded"];
        const FAULTS: &[&str] = &["Cycle:", "Provider produced inconsistent"];
        if !matches!(self.facts["exit"].as_i64(), Some(0 | 1)) {
            return Ok(Some("it crashed".into()));
        }
        let starts = |error: &str, with: &[&str]| with.iter().any(|start| error.starts_with(start));
        match self
            .errors
            .iter()
            .find(|error| !starts(error, INTENDED) && !error.contains(FAILURE_MESSAGE))
        {
            None => Ok(None),
            Some(error) if starts(error, FAULTS) => Ok(Some(format!("{error:.60}"))),
            Some(error) => {
                Err(format!("the generator wrote a configuration that tofu refuses: {error}")
                    .into())
            }
        }
    }
}

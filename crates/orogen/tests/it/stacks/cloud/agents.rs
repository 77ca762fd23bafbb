//! What runs inside the servers. It knows only its user data, and reaches Swift only by temporary URLs.

use base64::Engine;
use orogen_http::stand_in::Reply;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::Cloud;
use crate::facts::{items, text};

impl Cloud {
    pub(super) fn run_agents(&mut self) {
        let signal = Regex::new(r"curl -i -X PUT '(.*?)'(?: --data-binary '(.*)')?").unwrap();
        let channel = Regex::new(r#""metadata_url":"(.*?)""#).unwrap();
        for server in
            self.made("servers").into_iter().filter(|_| !self.agents_sleep).collect::<Vec<_>>()
        {
            let decoded =
                base64::engine::general_purpose::STANDARD.decode(text(&server["user_data"]));
            let user_data = String::from_utf8(decoded.unwrap()).unwrap();
            for found in signal.captures_iter(&user_data).filter(|_| server["has_booted"] != true) {
                self.send("PUT", &found[1], found.get(2).map_or("", |it| it.as_str()));
            }
            self.edit("servers", &server["id"], json!({"has_booted": true})).unwrap();
            let document =
                channel.captures(&user_data).map(|found| self.send("GET", &found[1], ""));
            for order in items(&document.unwrap_or_default()["deployments"]) {
                if self.deployed.iter().all(|it| it["id"] != order["id"]) {
                    self.carry_out(order);
                }
            }
        }
    }

    /// An order prints its input `say`, sets its output `result` to that too, and ends with its input `status`.
    fn carry_out(&mut self, order: &Value) {
        let inputs: Value = items(&order["inputs"])
            .iter()
            .map(|it| (text(&it["name"]), it["value"].clone()))
            .collect();
        let said = &inputs["say"];
        let answer = json!({"deploy_stdout": said, "deploy_stderr": "", "result": said, "deploy_status_code": inputs["status"].as_u64().unwrap_or(0)});
        if let Some(url) = inputs["deploy_signal_id"].as_str() {
            self.send(text(&inputs["deploy_signal_verb"]), url, &answer.to_string());
        }
        self.deployed.push(json!({"id": order["id"], "config": order["config"], "group": order["group"], "inputs": inputs}));
    }

    /// Sends a request to a temporary URL, and gives its answer if that is JSON.
    pub fn send(&mut self, method: &str, url: &str, body: &str) -> Value {
        match self.serve_temporary_url(method, &url.parse().unwrap(), body.as_bytes()) {
            Reply::Answer { body, .. } => serde_json::from_slice(&body).unwrap_or_default(),
            Reply::HangUp => Value::Null,
        }
    }
}

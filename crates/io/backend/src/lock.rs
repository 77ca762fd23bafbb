//! The record that says who holds a lock.

use orogen_state::StateFile;
use serde::{Deserialize, Serialize};

/// The record of who holds a lock. Terraform and OpenTofu read these fields, in this order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    pub operation: String,
    pub info: String,
    pub who: String,
    pub version: String,
    pub created: String,
    /// The storage fills this in.
    pub path: String,
}

impl LockInfo {
    /// Describes this process as the holder of a new lock for `operation`.
    pub fn new(operation: &str) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: operation.into(),
            info: format!("orogen, process {}", std::process::id()),
            who: who(),
            version: StateFile::WRITER_VERSION.into(),
            created: jiff::Timestamp::now().to_string(),
            path: String::new(),
        }
    }

    /// Byte for byte as Go writes it: OpenTofu removes a DynamoDB lock only if it would write the same.
    pub(crate) fn encode(&self) -> String {
        let fields = [
            ("{\"ID\":", &self.id),
            (",\"Operation\":", &self.operation),
            (",\"Info\":", &self.info),
            (",\"Who\":", &self.who),
            (",\"Version\":", &self.version),
            (",\"Created\":", &self.created),
            (",\"Path\":", &self.path),
        ];
        let mut json = String::new();
        for (name, value) in fields {
            json += name;
            orogen_value::json::write_string(&mut json, value);
        }
        json + "}"
    }

    pub(crate) fn at(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self.clone() }
    }

    pub(crate) fn describe(&self) -> String {
        let age = self.created.parse::<jiff::Timestamp>().map(|created| {
            let seconds = jiff::Timestamp::now().duration_since(created).as_secs();
            format!(" ({:#} ago)", jiff::SignedDuration::from_secs(seconds.max(0)))
        });
        format!(
            "Lock Info:\n  ID:        {}\n  Path:      {}\n  Operation: {}\n  Who:       {}\n  \
             Version:   {}\n  Created:   {}{}\n  Info:      {}",
            printable(&self.id),
            printable(&self.path),
            printable(&self.operation),
            printable(&self.who),
            printable(&self.version),
            printable(&self.created),
            age.unwrap_or_default(),
            printable(&self.info)
        )
    }
}

/// Text from elsewhere, which must not steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// A line for the user to copy, so an odd ID must not become part of the command.
pub(crate) fn force_unlock_command(id: &str) -> String {
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    match is_plain {
        true => format!("orogen force-unlock {id}"),
        false => format!("orogen force-unlock '{}'", printable(id).replace('\'', r"'\''")),
    }
}

fn who() -> String {
    format!("{}@{}", orogen_platform::user::name(), orogen_platform::user::host_name())
}

//! The workspace's test programs. They are built all together, as `cargo test --workspace` builds
//! them: one package alone has other features, for which cargo would build its dependencies again.

use std::process::Command;

use serde_json::Value;

use crate::{Result, cargo, output, workspace};

/// Builds the tests, and the debug `orogen` that they run. Gives cargo's messages.
pub fn build() -> Result<String> {
    let format = "--message-format=json-render-diagnostics";
    output(&mut cargo(&["test", "--quiet", "--workspace", "--no-run", format]))
}

/// The one test program of the crate in this folder, which is its `tests/it` if it has that folder.
pub fn tests_of(place: &str) -> Result<Command> {
    let (folder, messages) = (workspace().join(place), build()?);
    let is_wanted = |message: &Value| {
        let is_in_folder = message["manifest_path"].as_str() == folder.join("Cargo.toml").to_str();
        let is_it = message["target"]["name"] == "it";
        is_in_folder
            && message["profile"]["test"] == true
            && is_it == folder.join("tests/it").exists()
    };
    let found = messages.lines().filter_map(|line| serde_json::from_str(line).ok()).find(is_wanted);
    let program = found.as_ref().and_then(|message| message["executable"].as_str());
    let mut command = Command::new(program.ok_or_else(|| format!("{place} has no tests"))?);
    command.current_dir(folder);
    Ok(command)
}

//! `file`: copies a file, a folder or some text to another machine.

use std::path::PathBuf;

use orogen_platform::Environment;
use orogen_provider::Problem;
use orogen_value::schema::{Attribute, Block};
use orogen_value::{Type, Value};

use crate::arguments::{exactly_one, text};
use crate::job::{Inputs, Job};
use crate::ssh::{Connection, Settings};

/// The `file` provisioner.
pub(crate) struct File;

impl Job for File {
    fn schema() -> Block {
        Block::of_attributes([
            ("content", Attribute::optional(Type::String)),
            ("destination", Attribute::required(Type::String)),
            ("source", Attribute::optional(Type::String)),
        ])
    }

    fn validate(config: &Value) -> Result<(), Problem> {
        exactly_one(config, "file", &["source", "content"])
    }

    async fn run(Inputs { config, connection, machine, .. }: &Inputs) -> Result<(), Problem> {
        let failed = |detail| Problem::error("Cannot upload the file", detail);
        let settings = Settings::new(connection, &machine.environment)?;
        let destination = text(config, "destination")
            .ok_or_else(|| failed("\"destination\" is null or empty. Give a path.".into()))?;
        let source = config.get("source").and_then(Value::as_str);
        let source = source.map(|text| {
            (local_path(text, &machine.environment), text.ends_with(std::path::is_separator))
        });
        if let Some((path, _)) = &source {
            (path.metadata()).map_err(|error| failed(format!("{}: {error}.", path.display())))?;
        }

        let connection = Connection::open(&settings, &machine.known_hosts, None).await?;
        let uploaded = match source {
            Some((path, true)) => connection.upload_contents(destination, &path).await,
            Some((path, _)) if path.is_dir() => connection.upload_folder(destination, &path).await,
            Some((path, _)) => connection.upload_file(destination, &path).await,
            None => {
                let content = text(config, "content").unwrap_or_default();
                connection.upload_text(destination, content.as_bytes()).await
            }
        };
        uploaded.map_err(|error| failed(format!("The copy to {destination} failed: {error}.")))
    }
}

fn local_path(source: &str, environment: &Environment) -> PathBuf {
    match source.strip_prefix("~/").zip(environment.home()) {
        Some((rest, home)) => home.join(rest),
        None => environment.resolve(source),
    }
}

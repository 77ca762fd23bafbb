//! What is shown of a stack, under the names that the OpenStack clients use.

use orogen_heat::{Data, Event, Lowered, Output, Record};
use orogen_lib::Observer;
use orogen_syntax::{Diagnostic, did_you_mean};

use super::Sheet;
use super::sheet::pretty_json;
use crate::codes;
use crate::context::Context;

const HIDDEN: &str = "******";

/// The observer of the commands that change a stack. It prints each event on standard error.
pub struct StackView(pub Context);

impl Observer for StackView {
    fn event(&self, event: orogen_lib::Event<'_>) {
        match event {
            orogen_lib::Event::Stack(name, event) if !self.0.display.concise => {
                self.0.terminal.print_error(&(event_line(name, event) + "\n"));
            }
            event => self.0.event(event),
        }
    }
}

fn text(text: &str) -> Data {
    text.into()
}

fn optional(value: &Option<String>) -> Data {
    value.as_deref().map_or(Data::Null, text)
}

fn description(record: &Record) -> Data {
    text(record.description.as_deref().unwrap_or("No description"))
}

/// `columns` name the id, the name, the status and the two times.
pub fn stack_list(records: &[Record], columns: [&str; 5]) -> Sheet {
    let row = |it: &Record| {
        [
            text(&it.id),
            text(&it.name),
            text(&it.status.name),
            text(&it.created),
            optional(&it.updated),
        ]
    };
    Sheet::of_many(&columns, records.iter().map(row))
}

fn headline(record: &Record) -> Vec<(&'static str, Data)> {
    vec![
        ("id", text(&record.id)),
        ("stack_name", text(&record.name)),
        ("description", description(record)),
        ("creation_time", text(&record.created)),
        ("updated_time", optional(&record.updated)),
        ("stack_status", text(&record.status.name)),
        ("stack_status_reason", text(&record.status.reason)),
    ]
}

pub fn stack_summary(record: &Record) -> Sheet {
    Sheet::of_one(headline(record))
}

pub fn stack_details(record: &Record) -> Sheet {
    let pseudo = [("OS::stack_id", text(&record.id)), ("OS::stack_name", text(&record.name))];
    let parameters = record.parameters.iter().map(|parameter| {
        let shown = match &parameter.value {
            _ if parameter.is_hidden => HIDDEN.into(),
            Data::List(items) if parameter.type_name != "Json" => {
                items.iter().map(Data::to_python).collect::<Vec<_>>().join(",")
            }
            value @ (Data::List(_) | Data::Map(_)) => value.to_json(),
            value => value.to_python(),
        };
        (parameter.name.as_str(), shown.into())
    });
    Sheet::of_one(headline(record).into_iter().chain([
        ("parameters", Data::map(pseudo.into_iter().chain(parameters))),
        ("outputs", Data::list(record.outputs.iter().map(|it| Data::map(output_fields(it))))),
        ("disable_rollback", (!record.rolls_back).into()),
        ("timeout_mins", record.timeout_minutes.map_or(Data::Null, |it| Data::Int(it.into()))),
        ("tags", Data::list(record.tags.iter().map(|it| text(it)))),
    ]))
}

fn output_description(output: &Output) -> Data {
    text(output.description.as_deref().unwrap_or("No description given"))
}

pub fn output_fields(output: &Output) -> Vec<(&'static str, Data)> {
    let fields = [
        ("output_key", text(&output.key)),
        ("description", output_description(output)),
        ("output_value", output.value.clone()),
    ];
    fields
        .into_iter()
        .chain(output.error.as_deref().map(|error| ("output_error", text(error))))
        .collect()
}

pub fn output_list(record: &Record) -> Sheet {
    let rows = record.outputs.iter().map(|it| [text(&it.key), output_description(it)]);
    Sheet::of_many(&["output_key", "description"], rows)
}

/// An output that has a value.
pub fn output<'r>(record: &'r Record, key: Option<&str>) -> Result<&'r Output, Diagnostic> {
    let key =
        key.ok_or_else(|| Diagnostic::error(codes::USAGE, "Name an output, or add --all."))?;
    let Some(output) = record.outputs.iter().find(|output| output.key == key) else {
        let hint = did_you_mean(key, record.outputs.iter().map(|it| &it.key));
        let detail =
            format!("The stack, which is {}, has no output {key:?}.{hint}", record.status.name);
        return Err(Diagnostic::error(codes::UNKNOWN_OUTPUT, detail));
    };
    output
        .error
        .as_ref()
        .map_or(Ok(output), |why| Err(Diagnostic::error(codes::OUTPUT_WITHOUT_VALUE, why)))
}

/// A string as it is, unless `as_json`, and anything else as JSON.
pub fn bare(value: &Data, as_json: bool) -> String {
    value.as_str().filter(|_| !as_json).map_or_else(|| pretty_json(value), str::to_owned)
}

fn depth_of(path: &str) -> usize {
    path.matches('/').count()
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn resource_list(record: &Record, depth: usize) -> Sheet {
    let columns = [
        "resource_name",
        "physical_resource_id",
        "resource_type",
        "resource_status",
        "updated_time",
        "stack_name",
    ];
    let rows = record.resources.iter().filter(|it| depth_of(&it.path) <= depth).map(|it| {
        let id = it.public_id().unwrap_or(HIDDEN);
        [last_name(&it.path), id, &it.type_name, &it.status.name, &it.updated, &it.stack_name]
            .map(text)
    });
    Sheet::of_many(&columns[..5 + usize::from(depth > 0)], rows)
}

pub fn events<'r>(
    record: &'r Record,
    depth: usize,
    resource: Option<&'r str>,
) -> impl Iterator<Item = &'r Event> {
    let is_wanted =
        move |it: &&Event| resource.map_or(depth_of(&it.path) <= depth, |name| it.path == name);
    record.events.iter().filter(is_wanted)
}

pub fn event_list<'r>(record: &Record, events: impl Iterator<Item = &'r Event>) -> Sheet {
    let rows = events.map(|it| {
        let name = if it.path.is_empty() { &record.name } else { last_name(&it.path) };
        [name, &it.id, &it.status.reason, &it.status.name, &it.time].map(text)
    });
    Sheet::of_many(
        &["resource_name", "id", "resource_status_reason", "resource_status", "event_time"],
        rows,
    )
}

pub fn event_line(stack_name: &str, event: &Event) -> String {
    let dot = if event.path.is_empty() { "" } else { "." };
    let Event { time, path, status, .. } = event;
    format!(
        "{} [{stack_name}{dot}{}]: {}  {}",
        time.replace('T', " "),
        path.replace('/', "."),
        status.name,
        status.reason
    )
}

/// What validating a template prints.
pub fn interface(template: &Lowered) -> String {
    let parameters = template.parameters.iter().map(|it| {
        let fields = [
            ("Type", text(&it.type_name)),
            ("Label", text(it.label.as_ref().unwrap_or(&it.name))),
            ("Description", text(it.description.as_deref().unwrap_or_default())),
            ("NoEcho", it.is_hidden.to_string().into()),
        ];
        let default = it
            .default
            .clone()
            .map(|value| ("Default", if it.is_hidden { text(HIDDEN) } else { value }));
        (it.name.as_str(), Data::map(fields.into_iter().chain(default)))
    });
    let description = text(template.description.as_deref().unwrap_or("No description"));
    pretty_json(&Data::map([("Description", description), ("Parameters", Data::map(parameters))]))
}

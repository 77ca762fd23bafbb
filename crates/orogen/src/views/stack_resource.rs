//! What is shown of a stack's resources and events, under the names that the OpenStack clients use.

use orogen_heat::{Data, Entry, Event, Inspection, Record};

use super::Sheet;
use super::stack::{HIDDEN, text};

/// What a list of resources can be filtered by.
pub const FILTERS: [&str; 5] = ["action", "name", "physical_resource_id", "status", "type"];
/// How much of a failed deployment's output is shown by default.
const LAST_LINES: usize = 10;

fn depth_of(path: &str) -> usize {
    path.matches('/').count()
}

pub(super) fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn id_of(entry: &Entry) -> &str {
    entry.public_id().unwrap_or(HIDDEN)
}

/// Lists the resources whose paths start with `prefix`. For each key in `filters`, one of its values must fit.
pub fn list(record: &Record, prefix: &str, depth: usize, filters: &[(&str, &str)]) -> Sheet {
    let passes = |it: &Entry| {
        let (action, status) = it.status.name.split_once('_').unwrap_or_default();
        let fields = FILTERS.into_iter().zip([
            action,
            last_name(&it.path),
            id_of(it),
            status,
            &it.type_name,
        ]);
        fields
            .into_iter()
            .all(|field| filters.contains(&field) || filters.iter().all(|(key, _)| *key != field.0))
    };
    let is_listed = |it: &&Entry| {
        it.path.strip_prefix(prefix).is_some_and(|rest| depth_of(rest) <= depth) && passes(it)
    };
    let rows = record.resources.iter().filter(is_listed).map(|it| {
        [
            last_name(&it.path),
            id_of(it),
            &it.type_name,
            &it.status.name,
            &it.updated,
            &it.stack_name,
        ]
        .map(text)
    });
    let columns = [
        "resource_name",
        "physical_resource_id",
        "resource_type",
        "resource_status",
        "updated_time",
        "stack_name",
    ];
    Sheet::of_many(&columns, rows)
}

pub fn details(stack: &Inspection, entry: &Entry) -> Sheet {
    let name = last_name(&entry.path);
    let outer = &entry.path[..entry.path.len() - name.len()];
    let needs_it = |it: &&Entry| {
        it.path.strip_prefix(outer) == Some(last_name(&it.path))
            && it.needs.iter().any(|it| it == name)
    };
    let users = stack.record.resources.iter().filter(needs_it).map(|it| text(last_name(&it.path)));
    Sheet::of_one([
        ("attributes", stack.attributes(entry)),
        ("logical_resource_id", text(name)),
        ("physical_resource_id", text(id_of(entry))),
        ("required_by", users.collect()),
        ("resource_name", text(name)),
        ("resource_status", text(&entry.status.name)),
        ("resource_status_reason", text(&entry.status.reason)),
        ("resource_type", text(&entry.type_name)),
        ("updated_time", text(&entry.updated)),
    ])
}

pub fn failures(stack: &Inspection, is_long: bool) -> String {
    let block = |key: &str, value: &str, most: usize| {
        // A server may print anything, and must not steer the terminal.
        let value = value.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
        let left_out = value.lines().count().saturating_sub(most);
        let lines = (left_out > 0).then_some("...").into_iter().chain(value.lines().skip(left_out));
        lines.fold(format!("  {key}: |\n"), |text, line| text + "    " + line + "\n")
    };
    let describe = |entry: &Entry| {
        let mut text = format!(
            "{}.{}:\n  resource_type: {}\n  physical_resource_id: {}\n  status: {}\n",
            stack.record.name,
            entry.path.replace('/', "."),
            entry.type_name,
            id_of(entry),
            entry.status.name
        );
        text += &block("status_reason", &entry.status.reason, usize::MAX);
        for (key, value) in stack
            .failure_output(entry)
            .as_map()
            .into_iter()
            .flatten()
            .filter(|(_, it)| **it != Data::Null)
        {
            text += &block(key, &value.to_python(), if is_long { usize::MAX } else { LAST_LINES });
        }
        text
    };
    stack
        .record
        .resources
        .iter()
        .filter(|it| it.status.name.ends_with("FAILED"))
        .map(describe)
        .collect()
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

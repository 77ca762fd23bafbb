//! What is shown of a stack, under the names that the OpenStack clients use.

use std::collections::HashMap;

use orogen_heat::{ChangeKind, Data, Lowered, Output, Record};
use orogen_lib::{Observer, StackPlan};
use orogen_render::TextOptions;
use orogen_syntax::{Diagnostic, did_you_mean};

use super::sheet::pretty_json;
use super::stack_resource::{self, event_line, last_name};
use super::{Sheet, SheetFlags};
use crate::codes;
use crate::context::Context;

pub(super) const HIDDEN: &str = "******";

/// The observer of the commands that change a stack. It prints each event on standard error.
pub struct StackView(pub Context);

impl Observer for StackView {
    fn event(&self, event: orogen_lib::Event<'_>) {
        match event {
            orogen_lib::Event::Stack(name, event) if !self.0.display.concise => {
                self.0.terminal.print_error(&(event_line(name, event) + "\n"));
            }
            orogen_lib::Event::StackToAdopt(plan) => {
                let (cx, resources) =
                    (&self.0, stack_resource::list(&plan.record, "", usize::MAX, &[]));
                let is_shown = |column: &str| !matches!(column, "resource_status" | "updated_time");
                cx.terminal.print_line("These resources would be adopted:");
                // With no flag there is nothing to refuse.
                _ = resources.keeping(is_shown).print(cx, &SheetFlags::default());
                cx.terminal
                    .print_line("\nThis is what an update with the same template would then do:");
                print_plan(cx, plan);
                cx.show_diagnostics(cx.with_held_warnings(Default::default()));
            }
            event => self.0.event(event),
        }
    }
}

pub(super) fn text(text: &str) -> Data {
    text.into()
}

fn optional(value: &Option<String>) -> Data {
    value.as_deref().map_or(Data::Null, text)
}

fn description(record: &Record) -> Data {
    text(record.description.as_deref().unwrap_or("No description"))
}

/// With `lists_nested`, each nested template and group has a row too.
pub fn stack_list(records: &[Record], lists_nested: bool) -> Sheet {
    let mut rows = Vec::new();
    for it in records {
        let (status, tags) = (text(&it.status.name), text(&it.tags.join(",")));
        rows.push([
            text(&it.id),
            text(&it.name),
            status,
            text(&it.created),
            optional(&it.updated),
            tags,
            Data::Null,
        ]);
        let nested = it.resources.iter().filter_map(|entry| Some((entry, entry.nested.as_ref()?)));
        let ids: HashMap<_, _> =
            nested.clone().map(|(entry, own)| (entry.path.as_str(), &own.id)).collect();
        for (entry, own) in nested.filter(|_| lists_nested) {
            let parent = entry.path.rsplit_once('/').and_then(|(outer, _)| ids.get(outer).copied());
            let cells = [
                &own.id,
                &own.name,
                &entry.status.name,
                &it.created,
                &entry.updated,
                "",
                parent.unwrap_or(&it.id),
            ];
            rows.push(cells.map(text));
        }
    }
    Sheet::of_many(
        &["ID", "Stack Name", "Stack Status", "Creation Time", "Updated Time", "Tags", "Parent"],
        rows,
    )
}

pub fn print_plan(cx: &Context, plan: &StackPlan) {
    let options = TextOptions { style: cx.terminal.style, ..Default::default() };
    cx.terminal.render(|out| orogen_render::text::plan(out, &plan.plan, &plan.schemas, options));
}

/// A dry run's resources, listed by what happens to them.
pub fn preview(plan: &StackPlan) -> Sheet {
    use ChangeKind::{Added, Deleted, Replaced, Unchanged, Updated};
    // A resource that gets another type is listed twice, and its new entry comes first.
    let entries: HashMap<_, _> =
        plan.record.resources.iter().rev().map(|it| (&it.path, it)).collect();
    let listed = |kind: ChangeKind| {
        let changes = plan.changes.iter().filter(|it| it.kind == kind);
        let rows = changes.filter_map(|change| {
            let entry = entries.get(&change.path)?;
            Some(Data::map([
                ("resource_name", text(last_name(&entry.path))),
                ("resource_path", text(&entry.path)),
                ("resource_type", text(&entry.type_name)),
                ("physical_resource_id", text(entry.public_id().unwrap_or(HIDDEN))),
                ("stack_name", text(&entry.stack_name)),
                ("changed_properties", change.properties.iter().copied().map(text).collect()),
            ]))
        });
        (kind.to_string(), Data::list(rows))
    };
    let lists = [Added, Deleted, Replaced, Unchanged, Updated].map(listed);
    Sheet::of_one(lists.into_iter().chain([("complete".into(), plan.is_whole.into())]))
}

/// Says how to make Heat let go of a stack that has been adopted from it.
pub fn release_advice(record: &Record) -> String {
    let name = &record.name;
    format!(
        "The stack {name} is adopted. Heat still has it too, and deleting it there would delete its objects.\n\
         To release it from Heat and keep them:\n\n  openstack stack abandon {name}\n\n\
         If your cloud does not allow that, give every resource of the template `deletion_policy: Retain`,\n\
         run `openstack stack update` with it, and then `openstack stack delete {name}`."
    )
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

/// What validating a template prints.
pub fn interface(template: &Lowered) -> Sheet {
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
    Sheet::of_one([("Description", description), ("Parameters", Data::map(parameters))])
}

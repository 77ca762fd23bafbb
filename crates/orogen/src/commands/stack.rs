//! `orogen stack`, as the `openstack` client spells it: the commands on a stack as a whole.

use std::path::PathBuf;

use orogen_heat::{Data, Inspection, Record};
use orogen_lib::AdoptRequest;

use super::stack_calls::{self, Change};
use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{UpdateFlags, WaitFlags};
use crate::views::{Format, Sheet, SheetFlags, stack as views};

#[derive(clap::Args)]
struct ChangeFlags {
    /// The template's file or URL.
    #[arg(short, long, value_name = "FILE")]
    template: Option<String>,
    /// How long the cloud may take. The default is 60.
    #[arg(long, value_name = "MINUTES")]
    timeout: Option<u64>,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    sheet: SheetFlags,
}

impl ChangeFlags {
    fn make(self, cx: &Context, update: Option<UpdateFlags>) -> Outcome {
        let show = |record| views::stack_summary(&record).print(cx, &self.sheet);
        self.change.make(cx, self.template, self.timeout, update, &self.sheet, show)
    }
}

/// Make a stack from a Heat template.
#[derive(clap::Args)]
pub struct Create {
    #[command(flatten)]
    flags: ChangeFlags,
}

impl Run for Create {
    fn run(self, cx: &Context) -> Outcome {
        self.flags.make(cx, None)
    }
}

/// Change a stack to match a template. Drift is reported, and put right only with --converge.
#[derive(clap::Args)]
#[command(mut_arg("yes", |flag| flag.short('y')))]
pub struct Update {
    #[command(flatten)]
    flags: ChangeFlags,
    #[command(flatten)]
    update: UpdateFlags,
}

impl Run for Update {
    fn run(self, cx: &Context) -> Outcome {
        self.flags.make(cx, Some(self.update))
    }
}

/// Delete stacks, with all their objects.
#[derive(clap::Args)]
pub struct Delete {
    /// Do not ask first.
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    wait: WaitFlags,
    /// A stack's name or id.
    #[arg(required = true)]
    stack: Vec<String>,
}

impl Run for Delete {
    fn run(self, cx: &Context) -> Outcome {
        if stack_calls::with_stacks(cx, &self.wait, |it| it.delete(&self.stack, self.yes))? {
            return Ok(Exit::SUCCESS);
        }
        cx.terminal.print_line("Nothing was deleted.");
        Ok(Exit::FAILURE)
    }
}

/// Take over a stack that Heat has made. No object is changed.
#[derive(clap::Args)]
pub struct Adopt {
    /// Take the stack from what `stack abandon` or `stack export` wrote, and not from the Heat service.
    #[arg(long, value_name = "FILE")]
    adopt_file: Option<PathBuf>,
    /// Show what would be adopted, and store nothing.
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first.
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    wait: WaitFlags,
    /// The stack's name or id.
    stack: String,
}

impl Run for Adopt {
    fn run(self, cx: &Context) -> Outcome {
        let is_from_heat = self.adopt_file.is_none();
        let request =
            AdoptRequest { file: self.adopt_file, is_dry_run: self.dry_run, is_approved: self.yes };
        match stack_calls::with_stacks(cx, &self.wait, |it| it.adopt(&self.stack, &request))? {
            Some(record) if is_from_heat => cx.terminal.print_line(&views::release_advice(&record)),
            Some(record) => {
                cx.terminal.print_line(&format!("The stack {} is adopted.", record.name))
            }
            None if self.dry_run => {}
            None => {
                cx.terminal.print_line("Nothing was adopted.");
                return Ok(Exit::FAILURE);
            }
        }
        Ok(Exit::SUCCESS)
    }
}

/// Describe a stack and its objects, as JSON.
#[derive(clap::Args)]
pub struct Export {
    /// Write the description to this file, with the secrets that `stack adopt` needs.
    #[arg(long, value_name = "FILE")]
    output_file: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
}

impl Export {
    fn show(self, cx: &Context, described: &Data) -> Outcome {
        match self.output_file {
            Some(_) => Ok(Exit::SUCCESS),
            None => Sheet::of_map(described).print(cx, &self.subject.sheet.or(Format::Json)),
        }
    }
}

impl Run for Export {
    fn run(self, cx: &Context) -> Outcome {
        let (name, file) = (&self.subject.stack, self.output_file.as_deref());
        let described =
            stack_calls::with_stacks(cx, &WaitFlags::default(), |it| it.export(name, file))?;
        self.show(cx, &described)
    }
}

/// Forget a stack and leave its objects, after describing them as `stack export` does.
#[derive(clap::Args)]
pub struct Abandon {
    /// Do not ask first.
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    wait: WaitFlags,
    #[command(flatten)]
    export: Export,
}

impl Run for Abandon {
    fn run(self, cx: &Context) -> Outcome {
        let (name, file) = (&self.export.subject.stack, self.export.output_file.as_deref());
        match stack_calls::with_stacks(cx, &self.wait, |it| it.abandon(name, file, self.yes))? {
            Some(described) => self.export.show(cx, &described),
            None => {
                cx.terminal.print_line("Nothing was abandoned.");
                Ok(Exit::FAILURE)
            }
        }
    }
}

/// Read each of a stack's objects, and mark those that are gone or in error as unhealthy.
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    wait: WaitFlags,
    #[command(flatten)]
    sheet: SheetFlags,
    /// A stack's name or id.
    #[arg(required = true)]
    stack: Vec<String>,
}

impl Run for Check {
    fn run(self, cx: &Context) -> Outcome {
        let records: Vec<_> = stack_calls::with_stacks(cx, &self.wait, |it| {
            self.stack.iter().map(|name| it.check(name)).collect()
        })?;
        views::stack_list(&records, false).first(5).print(cx, &self.sheet)?;
        let is_healthy = records.iter().all(|it| it.status.name.ends_with("COMPLETE"));
        Ok(if is_healthy { Exit::SUCCESS } else { Exit::FAILURE })
    }
}

/// Signal the scaling policies that a stack's alarms name, if they are due. Run this from a timer.
#[derive(clap::Args)]
pub struct AlarmPoll {
    #[command(flatten)]
    wait: WaitFlags,
    #[command(flatten)]
    subject: Subject,
}

impl Run for AlarmPoll {
    fn run(self, cx: &Context) -> Outcome {
        let alarms =
            stack_calls::with_stacks(cx, &self.wait, |it| it.poll_alarms(&self.subject.stack))?;
        let rows =
            alarms.into_iter().map(|it| [it.path, it.state, it.policies.join(",")].map(Data::from));
        Sheet::of_many(&["alarm", "state", "signalled"], rows).print(cx, &self.subject.sheet)
    }
}

/// List the stacks of this folder or its backend.
#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    sheet: SheetFlags,
    /// Leave out the times.
    #[arg(long, conflicts_with = "long")]
    short: bool,
    /// Add each stack's tags.
    #[arg(long)]
    long: bool,
    /// Also list nested templates and groups, each with its parent.
    #[arg(long)]
    nested: bool,
}

impl Run for List {
    fn run(self, cx: &Context) -> Outcome {
        let is_shown = |column: &str| match column {
            "Creation Time" | "Updated Time" => !self.short,
            "Tags" => self.long,
            "Parent" => self.nested,
            _ => true,
        };
        views::stack_list(&stack_calls::all(cx)?, self.nested)
            .keeping(is_shown)
            .print(cx, &self.sheet)
    }
}

#[derive(clap::Args)]
struct Subject {
    #[command(flatten)]
    sheet: SheetFlags,
    /// The stack's name or id.
    stack: String,
}

impl Subject {
    fn show(&self, cx: &Context, view: impl FnOnce(&Record) -> Sheet) -> Outcome {
        view(&stack_calls::find(cx, &self.stack)?).print(cx, &self.sheet)
    }

    fn show_part(self, cx: &Context, part: impl FnOnce(&Inspection) -> Data) -> Outcome {
        let part = part(&stack_calls::inspect(cx, &self.stack)?);
        Sheet::of_map(&part).print(cx, &self.sheet.or(Format::Yaml))
    }
}

/// Show the template that a stack was last made from.
#[derive(clap::Args)]
pub struct TemplateShow {
    #[command(flatten)]
    subject: Subject,
}

impl Run for TemplateShow {
    fn run(self, cx: &Context) -> Outcome {
        self.subject.show_part(cx, Inspection::template)
    }
}

/// Show a stack's parameters, their defaults and its resource registry.
#[derive(clap::Args)]
pub struct EnvironmentShow {
    #[command(flatten)]
    subject: Subject,
}

impl Run for EnvironmentShow {
    fn run(self, cx: &Context) -> Outcome {
        self.subject.show_part(cx, Inspection::environment)
    }
}

/// Show the files that a stack's template names.
#[derive(clap::Args)]
pub struct FileList {
    #[command(flatten)]
    subject: Subject,
}

impl Run for FileList {
    fn run(self, cx: &Context) -> Outcome {
        self.subject.show_part(cx, Inspection::files)
    }
}

/// Show a stack's status, parameters and outputs.
#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    subject: Subject,
}

impl Run for Show {
    fn run(self, cx: &Context) -> Outcome {
        self.subject.show(cx, views::stack_details)
    }
}

/// List a stack's outputs.
#[derive(clap::Args)]
pub struct OutputList {
    #[command(flatten)]
    subject: Subject,
}

impl Run for OutputList {
    fn run(self, cx: &Context) -> Outcome {
        self.subject.show(cx, views::output_list)
    }
}

/// Show one of a stack's outputs.
#[derive(clap::Args)]
pub struct OutputShow {
    #[command(flatten)]
    subject: Subject,
    /// The output's name.
    #[arg(conflicts_with = "all")]
    output: Option<String>,
    /// Show every output.
    #[arg(long)]
    all: bool,
}

impl Run for OutputShow {
    fn run(self, cx: &Context) -> Outcome {
        let record = stack_calls::find(cx, &self.subject.stack)?;
        let sheet = match self.all {
            true => Sheet::of_one(
                record.outputs.iter().map(|it| (&it.key, Data::map(views::output_fields(it)))),
            ),
            false => {
                Sheet::of_one(views::output_fields(views::output(&record, self.output.as_deref())?))
            }
        };
        sheet.print(cx, &self.subject.sheet)
    }
}

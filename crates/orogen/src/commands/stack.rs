//! `orogen stack`, as the `openstack` client spells it.

use orogen_heat::{Data, Record};

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::stacks::{self, CloudFlags, InputFlags, Sheet, SheetFlags, Stacks, UpdateFlags};

#[derive(clap::Args)]
struct ChangeFlags {
    /// The template's file.
    #[arg(short, long, value_name = "FILE")]
    template: Option<String>,
    /// How long the cloud may take. The default is 60.
    #[arg(long, value_name = "MINUTES")]
    timeout: Option<u64>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    cloud: CloudFlags,
    #[command(flatten)]
    sheet: SheetFlags,
    /// The stack's name.
    #[arg(required = true)]
    stack: Vec<String>,
}

fn summary(cx: &Context, record: Option<Record>, flags: &SheetFlags) -> Outcome {
    record.map_or(Ok(Exit::SUCCESS), |record| stacks::stack_summary(&record).print(cx, flags))
}

/// Make a stack from a Heat template.
#[derive(clap::Args)]
pub struct Create {
    #[command(flatten)]
    flags: ChangeFlags,
}

impl Run for Create {
    fn run(self, cx: &Context) -> Outcome {
        let ChangeFlags { template, timeout, input, cloud, sheet, stack } = self.flags;
        let settings = input.settings(template, timeout, UpdateFlags::default())?;
        summary(cx, Stacks::open(cx)?.create(&stack, &settings, &cloud)?, &sheet)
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
        let ChangeFlags { template, timeout, input, cloud, sheet, stack } = self.flags;
        let settings = input.settings(template, timeout, self.update)?;
        summary(cx, Stacks::open(cx)?.update(&stack, &settings, &cloud)?, &sheet)
    }
}

/// Delete stacks, with all their objects.
#[derive(clap::Args)]
pub struct Delete {
    /// Do not ask first.
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    cloud: CloudFlags,
    /// A stack's name or id.
    #[arg(required = true)]
    stack: Vec<String>,
}

impl Run for Delete {
    fn run(self, cx: &Context) -> Outcome {
        if Stacks::open(cx)?.delete(&self.stack, self.yes, &self.cloud)? {
            return Ok(Exit::SUCCESS);
        }
        cx.terminal.print_line("Nothing was deleted.");
        Ok(Exit::FAILURE)
    }
}

/// List the stacks of this folder or its backend.
#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    sheet: SheetFlags,
}

impl Run for List {
    fn run(self, cx: &Context) -> Outcome {
        let columns = ["ID", "Stack Name", "Stack Status", "Creation Time", "Updated Time"];
        stacks::stack_list(&Stacks::open(cx)?.all()?, columns).print(cx, &self.sheet)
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
        view(&Stacks::open(cx)?.find(&self.stack)?).print(cx, &self.sheet)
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
        self.subject.show(cx, stacks::stack_details)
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
        self.subject.show(cx, stacks::output_list)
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
        let record = Stacks::open(cx)?.find(&self.subject.stack)?;
        let sheet = match self.all {
            true => Sheet::of_one(
                record.outputs.iter().map(|it| (&it.key, Data::map(stacks::output_fields(it)))),
            ),
            false => Sheet::of_one(stacks::output_fields(stacks::output(
                &record,
                self.output.as_deref(),
            )?)),
        };
        sheet.print(cx, &self.subject.sheet)
    }
}

/// List a stack's resources.
#[derive(clap::Args)]
pub struct ResourceList {
    #[command(flatten)]
    subject: Subject,
    /// How many levels of nested templates and groups to include.
    #[arg(short, long, value_name = "DEPTH", default_value_t = 0)]
    nested_depth: usize,
}

impl Run for ResourceList {
    fn run(self, cx: &Context) -> Outcome {
        self.subject.show(cx, |record| stacks::resource_list(record, self.nested_depth))
    }
}

/// List what has happened to a stack, oldest first.
#[derive(clap::Args)]
pub struct EventList {
    #[command(flatten)]
    subject: Subject,
    /// How many levels of nested templates and groups to include.
    #[arg(short, long, value_name = "DEPTH", default_value_t = 0)]
    nested_depth: usize,
    /// Only the events of this resource.
    #[arg(short, long, value_name = "NAME")]
    resource: Option<String>,
}

impl Run for EventList {
    fn run(self, cx: &Context) -> Outcome {
        let record = Stacks::open(cx)?.find(&self.subject.stack)?;
        let events = stacks::events(&record, self.nested_depth, self.resource.as_deref());
        if !self.subject.sheet.is_default() {
            return stacks::event_list(&record, events).print(cx, &self.subject.sheet);
        }
        events.for_each(|event| cx.terminal.print_line(&stacks::event_line(&record.name, event)));
        Ok(Exit::SUCCESS)
    }
}

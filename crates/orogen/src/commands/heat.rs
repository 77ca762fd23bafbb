//! `orogen heat`, as the older `heat` client spells it. The commands that differ only in name are `stack`'s.

use orogen_heat::{Data, Record};

use super::stack_calls::{self, Change};
use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{InputFlags, UpdateFlags};
use crate::views::{Format, SheetFlags, stack as views};

#[derive(clap::Args)]
struct ChangeFlags {
    /// The template's file or URL.
    #[arg(short = 'f', short_alias = 'u', long, alias = "template-url", value_name = "FILE")]
    template_file: Option<String>,
    /// How long the cloud may take. The default is 60.
    #[arg(short, long, value_name = "MINUTES")]
    timeout: Option<u64>,
    #[command(flatten)]
    change: Change,
}

impl ChangeFlags {
    fn make(self, cx: &Context, update: Option<UpdateFlags>) -> Outcome {
        self.change.make(
            cx,
            self.template_file,
            self.timeout,
            update,
            &SheetFlags::default(),
            |it| list(cx, &[it]),
        )
    }
}

fn list(cx: &Context, records: &[Record]) -> Outcome {
    let columns = ["id", "stack_name", "stack_status", "creation_time", "updated_time"];
    views::stack_list(records, false).with_columns(&columns).print(cx, &SheetFlags::default())
}

/// Make a stack from a Heat template.
#[derive(clap::Args)]
pub struct StackCreate {
    #[command(flatten)]
    flags: ChangeFlags,
}

impl Run for StackCreate {
    fn run(self, cx: &Context) -> Outcome {
        self.flags.make(cx, None)
    }
}

/// Change a stack to match a template. Drift is reported, and put right only with --converge.
#[derive(clap::Args)]
#[command(mut_arg("dry_run", |flag| flag.short('y')), mut_arg("clear_parameter", |flag| flag.short('c')))]
pub struct StackUpdate {
    #[command(flatten)]
    flags: ChangeFlags,
    #[command(flatten)]
    update: UpdateFlags,
}

impl Run for StackUpdate {
    fn run(self, cx: &Context) -> Outcome {
        self.flags.make(cx, Some(self.update))
    }
}

/// List the stacks of this folder or its backend.
#[derive(clap::Args)]
pub struct StackList {}

impl Run for StackList {
    fn run(self, cx: &Context) -> Outcome {
        list(cx, &stack_calls::all(cx)?)
    }
}

/// Print the value of one of a stack's outputs.
#[derive(clap::Args)]
pub struct OutputShow {
    /// `raw` prints a string as it is, and `json` puts it in quotes.
    #[arg(short = 'F', long, default_value = "raw", value_parser = ["raw", "json"])]
    format: String,
    /// Print every output, as JSON.
    #[arg(short, long)]
    all: bool,
    /// Print the output's name and description too, as JSON.
    #[arg(long)]
    with_detail: bool,
    /// The stack's name or id.
    stack: String,
    /// The output's name.
    #[arg(conflicts_with = "all")]
    output: Option<String>,
}

impl Run for OutputShow {
    fn run(self, cx: &Context) -> Outcome {
        let record = stack_calls::find(cx, &self.stack)?;
        let in_full = |output| Data::map(views::output_fields(output));
        let value = match (self.all, self.with_detail) {
            (true, _) => Data::list(record.outputs.iter().map(in_full)),
            (false, true) => in_full(views::output(&record, self.output.as_deref())?),
            (false, false) => views::output(&record, self.output.as_deref())?.value.clone(),
        };
        cx.terminal.print_line(&views::bare(&value, self.format == "json"));
        Ok(Exit::SUCCESS)
    }
}

/// Check a template and all that it includes, and list its parameters.
///
/// This needs no cloud, and no values for the parameters.
#[derive(clap::Args)]
pub struct TemplateValidate {
    /// The template's file or URL.
    #[arg(short = 'f', short_alias = 'u', long, alias = "template-url", value_name = "FILE")]
    template_file: String,
    #[command(flatten)]
    input: InputFlags,
}

impl Run for TemplateValidate {
    fn run(self, cx: &Context) -> Outcome {
        let changes = self.input.changes(Some(self.template_file))?;
        let interface = views::interface(&stack_calls::validate(cx, &changes)?);
        interface.print(cx, &SheetFlags::default().or(Format::Json))
    }
}

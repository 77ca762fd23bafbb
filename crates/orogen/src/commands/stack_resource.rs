//! `orogen stack`: the commands on a stack's resources, and on what has happened to them.

use std::collections::HashSet;
use std::time::Duration;

use orogen_lib::Stacks;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Exit, Outcome, Run, stack_calls};
use crate::context::Context;
use crate::errors::usage_error;
use crate::flags::WaitFlags;
use crate::views::{SheetFlags, stack_resource as views};

const FOLLOW_EVERY: Duration = Duration::from_secs(1);

/// List a stack's resources.
#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    sheet: SheetFlags,
    /// How many levels of nested templates and groups to include.
    #[arg(short, long, value_name = "DEPTH", default_value_t = 0)]
    nested_depth: usize,
    /// Add the name of each resource's stack.
    #[arg(long)]
    long: bool,
    /// Only those with this name, type, action, status or physical_resource_id. Repeat the flag for several.
    #[arg(short = 'F', long, value_name = "KEY=VALUE")]
    filter: Vec<String>,
    /// The stack's name or id, or that of a nested one.
    stack: String,
}

impl Run for List {
    fn run(self, cx: &Context) -> Outcome {
        let (record, prefix) = stack_calls::find_nested(cx, &self.stack)?;
        let filters = self.filter.iter().map(|flag| {
            let filter = flag.split_once('=').filter(|(key, _)| views::FILTERS.contains(key));
            filter.ok_or_else(|| {
                usage_error(
                    "Invalid filter",
                    format!("Write KEY=VALUE, with one of: {}.", views::FILTERS.join(", ")),
                )
            })
        });
        let filters = filters.collect::<Result<Vec<_>, Diagnostic>>()?;
        let sheet = views::list(&record, &prefix, self.nested_depth, &filters);
        sheet.first(5 + usize::from(self.long || self.nested_depth > 0)).print(cx, &self.sheet)
    }
}

#[derive(clap::Args)]
struct Subject {
    /// The stack's name or id, or that of a nested one.
    stack: String,
    /// The resource's key, or its path, such as group/0/server.
    resource: String,
}

impl Subject {
    /// Calls `action` with the name of the outermost stack, and the resource's path in that.
    fn act<T>(
        &self,
        cx: &Context,
        wait: &WaitFlags,
        action: impl FnOnce(&Stacks<'_>, &str, &str) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        stack_calls::with_stacks(cx, wait, |stacks| {
            let (record, prefix) = stacks.find_nested(&self.stack)?;
            action(&stacks, &record.name, &(prefix + &self.resource))
        })
    }
}

/// Show one resource, with its attributes as the last run left them.
#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    sheet: SheetFlags,
    #[command(flatten)]
    subject: Subject,
}

impl Run for Show {
    fn run(self, cx: &Context) -> Outcome {
        let details = self.subject.act(cx, &WaitFlags::default(), |stacks, name, path| {
            let stack = stacks.inspect(name)?;
            Ok(views::details(&stack, stack.record.resource(path)?))
        });
        details?.print(cx, &self.sheet)
    }
}

/// Have a scaling policy resize its group, unless that is at a limit or is cooling down.
#[derive(clap::Args)]
pub struct Signal {
    #[command(flatten)]
    wait: WaitFlags,
    #[command(flatten)]
    subject: Subject,
}

impl Run for Signal {
    fn run(self, cx: &Context) -> Outcome {
        self.subject.act(cx, &self.wait, |stacks, name, path| stacks.signal(name, path))?;
        Ok(Exit::SUCCESS)
    }
}

/// Have the next update replace a resource, with all that is inside it.
#[derive(clap::Args)]
pub struct MarkUnhealthy {
    /// Take the mark off.
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    wait: WaitFlags,
    #[command(flatten)]
    subject: Subject,
    /// Why it is unhealthy.
    #[arg(default_value = "Marked unhealthy")]
    reason: String,
}

impl Run for MarkUnhealthy {
    fn run(self, cx: &Context) -> Outcome {
        let reason = Some(self.reason.as_str()).filter(|_| !self.reset);
        self.subject.act(cx, &self.wait, |stacks, name, path| stacks.mark(name, path, reason))?;
        Ok(Exit::SUCCESS)
    }
}

/// Show each resource that has failed, at any depth, and why.
#[derive(clap::Args)]
pub struct Failures {
    /// Show all of a deployment's output, and not only its last ten lines.
    #[arg(long)]
    long: bool,
    /// The stack's name or id.
    stack: String,
}

impl Run for Failures {
    fn run(self, cx: &Context) -> Outcome {
        cx.terminal.print(&views::failures(&stack_calls::inspect(cx, &self.stack)?, self.long));
        Ok(Exit::SUCCESS)
    }
}

/// List what has happened to a stack, oldest first.
#[derive(clap::Args)]
pub struct Events {
    #[command(flatten)]
    sheet: SheetFlags,
    /// How many levels of nested templates and groups to include.
    #[arg(short, long, value_name = "DEPTH", default_value_t = 0)]
    nested_depth: usize,
    /// Only the events of this resource.
    #[arg(short, long, value_name = "NAME")]
    resource: Option<String>,
    /// Go on printing events until no run is in progress. A run stores them at the end of each apply.
    #[arg(long, conflicts_with_all = ["format", "column"])]
    follow: bool,
    /// The stack's name or id.
    stack: String,
}

impl Run for Events {
    fn run(self, cx: &Context) -> Outcome {
        let (mut record, mut printed) = (stack_calls::find(cx, &self.stack)?, HashSet::new());
        loop {
            let events = views::events(&record, self.nested_depth, self.resource.as_deref());
            if !self.sheet.is_default() {
                return views::event_list(&record, events).print(cx, &self.sheet);
            }
            for event in events.filter(|it| printed.insert(it.id.clone())) {
                cx.terminal.print_line(&views::event_line(&record.name, event));
            }
            if !self.follow || !record.is_in_progress() {
                return Ok(Exit::SUCCESS);
            }
            cx.terminal.flush();
            std::thread::sleep(FOLLOW_EVERY);
            record = match stack_calls::find(cx, &record.name) {
                // A stack that has been deleted has no more events.
                Err(errors) if errors.iter().all(|it| it.is(orogen_lib::codes::UNKNOWN_STACK)) => {
                    return Ok(Exit::SUCCESS);
                }
                found => found?,
            };
        }
    }
}

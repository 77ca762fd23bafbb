//! `orogen orchestration`, as the `openstack` client spells it.

use super::{Outcome, Run, stack_calls};
use crate::context::Context;
use crate::flags::InputFlags;
use crate::views::{Format, Sheet, SheetFlags, stack as views};

/// Check a template and all that it includes, and list its parameters.
///
/// This needs no cloud, and no values for the parameters.
#[derive(clap::Args)]
pub struct TemplateValidate {
    /// The template's file or URL.
    #[arg(short, long, value_name = "FILE")]
    template: String,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    sheet: SheetFlags,
}

impl Run for TemplateValidate {
    fn run(self, cx: &Context) -> Outcome {
        let template = stack_calls::validate(cx, &self.input.changes(Some(self.template))?)?;
        views::interface(&template).print(cx, &self.sheet.or(Format::Yaml))
    }
}

/// List the types that a template can use.
#[derive(clap::Args)]
pub struct ResourceTypeList {
    #[command(flatten)]
    sheet: SheetFlags,
}

impl Run for ResourceTypeList {
    fn run(self, cx: &Context) -> Outcome {
        let rows = stack_calls::root(cx)?.resource_types().into_iter().map(|name| [name.into()]);
        Sheet::of_many(&["Resource Type"], rows).print(cx, &self.sheet)
    }
}

//! `taint` and `untaint`

use std::sync::Arc;

use orogen_addr::{InstanceAddr, Mode};
use orogen_state::Object;
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{LockFlags, StatePathFlags, VariableFlags};
use crate::store::{Stores, parse_address};

/// Mark an instance as damaged, so that the next apply replaces it
///
/// `orogen apply -replace=ADDRESS` does the same without changing the state first.
#[derive(clap::Args)]
pub struct Taint {
    #[command(flatten)]
    flags: Flags,
}

/// Remove the mark that makes the next apply replace an instance
#[derive(clap::Args)]
pub struct Untaint {
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    /// Succeed even if the state has no such instance
    #[arg(long)]
    allow_missing: bool,
    /// Has no effect, since it concerns the "remote" backend
    #[arg(long)]
    ignore_remote_version: bool,
    #[command(flatten)]
    paths: StatePathFlags,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    variables: VariableFlags,
    address: String,
}

impl Run for Taint {
    fn run(self, cx: &Context) -> Outcome {
        self.flags.set_tainted(cx, true)
    }
}

impl Run for Untaint {
    fn run(self, cx: &Context) -> Outcome {
        self.flags.set_tainted(cx, false)
    }
}

impl Flags {
    fn set_tainted(self, cx: &Context, tainted: bool) -> Outcome {
        let addr: InstanceAddr = parse_address(&self.address)?;
        if tainted && addr.resource.mode != Mode::Managed {
            let detail = format!("{addr} is not a managed resource, so it is never replaced.");
            return Err(Diagnostic::error(codes::CANNOT_TAINT, detail).into());
        }
        let operation = if tainted { "taint" } else { "untaint" };
        let store =
            Stores::load(cx, &self.variables)?.open(cx, &self.paths, &self.lock, operation)?;
        let mut state = store.file().map(|f| f.state.clone()).unwrap_or_default();
        let resource = state.resources.get_mut(&addr.resource_addr());
        let Some(object) = resource.and_then(|r| r.instances.get_mut(&addr.key)?.current.as_mut())
        else {
            let report = match self.allow_missing {
                true => Diagnostic::warning,
                false => Diagnostic::error,
            };
            let detail = format!(
                "The state has no current object for {addr}. `orogen state list` shows its instances."
            );
            cx.check(report(codes::UNKNOWN_ADDRESS.titled("No such resource instance"), detail))?;
            return Ok(Exit::SUCCESS);
        };
        if !tainted && !object.tainted {
            let detail = format!("{addr} has no mark to remove.");
            return Err(Diagnostic::error(codes::NOT_TAINTED, detail).into());
        }
        Arc::<Object>::make_mut(object).tainted = tainted;
        store.save(&state)?;
        let outcome = match tainted {
            true => "marked as tainted",
            false => "successfully untainted",
        };
        (cx.terminal).print_line(&format!("Resource instance {addr} has been {outcome}."));
        Ok(Exit::SUCCESS)
    }
}

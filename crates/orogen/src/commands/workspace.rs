//! `workspace show`, `list`, `select`, `new` and `delete`

use std::time::Duration;

use orogen_addr::Mode;
use orogen_backend::{DEFAULT_WORKSPACE, check_workspace_name};
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{LockFlags, StatePathFlags, VariableFlags};
use crate::store::{self, Stores};

/// Print the name of the current workspace
#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    _variables: VariableFlags,
}

/// List the workspaces, with a star beside the current one
#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    variables: VariableFlags,
}

/// Make a workspace the current one
#[derive(clap::Args)]
pub struct Select {
    /// Create the workspace if it does not exist
    #[arg(long)]
    or_create: bool,
    #[command(flatten)]
    variables: VariableFlags,
    name: String,
}

/// Create a workspace and make it the current one
#[derive(clap::Args)]
pub struct New {
    /// Start with a copy of this state file
    #[arg(long, value_name = "PATH")]
    state: Option<String>,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    variables: VariableFlags,
    name: String,
}

/// Delete a workspace and its state
#[derive(clap::Args)]
pub struct Delete {
    /// Delete it even if its state has objects, which are then no longer managed
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    variables: VariableFlags,
    name: String,
}

impl Run for Show {
    fn run(self, cx: &Context) -> Outcome {
        cx.terminal.print_line(&store::workspace(cx)?);
        Ok(Exit::SUCCESS)
    }
}

impl Run for List {
    fn run(self, cx: &Context) -> Outcome {
        cx.reserve_stdout();
        let stores = Stores::load(cx, &self.variables)?;
        for name in stores.workspaces()? {
            let mark = if name == stores.workspace { '*' } else { ' ' };
            cx.terminal.print_line(&format!("{mark} {name}"));
        }
        cx.terminal.print("\n");
        if store::workspace_override().is_some() {
            // Scripts that read the list cut it by these very lines.
            cx.terminal.print(
                "\n\nThe active workspace is being overridden using the TF_WORKSPACE environment\n\
                 variable.\n\n",
            );
        }
        Ok(Exit::SUCCESS)
    }
}

impl Run for Select {
    fn run(self, cx: &Context) -> Outcome {
        if store::workspace_override().is_some() {
            return Err(overridden().into());
        }
        check_workspace_name(&self.name)?;
        let stores = Stores::load(cx, &self.variables)?;
        if stores.workspaces()?.contains(&self.name) {
            if self.name != stores.workspace {
                store::select_workspace(cx, &self.name)?;
                let done = format!("Switched to workspace {:?}.", self.name);
                cx.terminal.print_line(&cx.terminal.success(&done));
            }
            return Ok(Exit::SUCCESS);
        }
        if !self.or_create {
            let mut error = missing(&self.name);
            error.detail += " Add -or-create to create it.";
            return Err(error.into());
        }
        let new = New {
            state: None,
            lock: LockFlags { lock: true, lock_timeout: Duration::ZERO },
            variables: self.variables,
            name: self.name,
        };
        new.create(cx, &stores)
    }
}

impl Run for New {
    fn run(self, cx: &Context) -> Outcome {
        check_workspace_name(&self.name)?;
        if store::workspace_override().is_some_and(|current| current != self.name) {
            return Err(overridden().into());
        }
        let stores = Stores::load(cx, &self.variables)?;
        if stores.workspaces()?.contains(&self.name) {
            return Err(exists(&self.name).into());
        }
        self.create(cx, &stores)
    }
}

impl New {
    fn create(self, cx: &Context, stores: &Stores) -> Outcome {
        let path = self.state.as_deref().filter(|path| !path.is_empty());
        let first = path.map(|path| stores.encryption.read_given_state(path));
        let first = first.transpose()?;
        (stores.backend().create_workspace(&self.name))
            .map_err(|error| error.into_diagnostic(codes::CANNOT_CREATE_WORKSPACE))?;
        if first.is_some() || stores.is_remote() {
            let (stores, paths) = (stores.in_workspace(&self.name), StatePathFlags::default());
            let store = stores.open(cx, &paths, &self.lock, "workspace-new")?;
            // Another run may have created it meanwhile, or the backend may refuse to list it.
            if store.file().is_some_and(|file| !file.state.is_empty()) {
                return Err(exists(&self.name).into());
            }
            store.save(&first.map(|file| file.state).unwrap_or_default())?;
        }
        store::select_workspace(cx, &self.name)?;
        let done = format!("Created and switched to workspace {:?}!", self.name);
        cx.terminal.print_line(&cx.terminal.success(&done));
        Ok(Exit::SUCCESS)
    }
}

impl Run for Delete {
    fn run(self, cx: &Context) -> Outcome {
        let name = &self.name;
        let stores = Stores::load(cx, &self.variables)?;
        if !stores.workspaces()?.contains(name) {
            return Err(missing(name).into());
        }
        if name == DEFAULT_WORKSPACE {
            return Err(Diagnostic::error(
                codes::CANNOT_DELETE_WORKSPACE,
                "The default workspace always exists.",
            )
            .into());
        }
        if *name == stores.workspace {
            let detail = format!("{name:?} is the current workspace. Select another one first.");
            return Err(Diagnostic::error(codes::CANNOT_DELETE_WORKSPACE, detail).into());
        }
        let (doomed, paths) = (stores.in_workspace(name), StatePathFlags::default());
        let store = doomed.open(cx, &paths, &self.lock, "workspace-delete")?;
        let file = store.file();
        let managed: String = (file.iter().flat_map(|file| file.state.instances()))
            .filter(|(addr, ..)| addr.resource.mode == Mode::Managed)
            .map(|(addr, ..)| format!("  - {addr}\n"))
            .collect();
        if !managed.is_empty() && !self.force {
            let detail = format!(
                "The state of {name:?} has these instances:\n{managed}\nDestroy them first, or add \
                 -force to delete the workspace and leave them unmanaged."
            );
            return Err(Diagnostic::error(codes::WORKSPACE_NOT_EMPTY, detail).into());
        }
        store.remove().map_err(|error| error.into_diagnostic(codes::CANNOT_DELETE_WORKSPACE))?;
        (cx.terminal).print_line(&cx.terminal.success(&format!("Deleted workspace {name:?}!")));
        if !managed.is_empty() {
            let detail = format!("These may still exist:\n{managed}");
            cx.check(Diagnostic::warning(codes::OBJECTS_ABANDONED, detail))?;
        }
        Ok(Exit::SUCCESS)
    }
}

fn overridden() -> Diagnostic {
    Diagnostic::error(
        codes::WORKSPACE_OVERRIDDEN,
        "That variable beats any selection. Change it, or unset it and run the command again.",
    )
}

fn exists(name: &str) -> Diagnostic {
    let detail = "Use `orogen workspace select`, which with -or-create works either way.";
    Diagnostic::error(
        codes::WORKSPACE_EXISTS.titled(format!("Workspace {name:?} already exists")),
        detail,
    )
}

fn missing(name: &str) -> Diagnostic {
    let summary = codes::UNKNOWN_WORKSPACE.titled(format!("Workspace {name:?} doesn't exist"));
    Diagnostic::error(summary, "`orogen workspace list` shows those that do.")
}

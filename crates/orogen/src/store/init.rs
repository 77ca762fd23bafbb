//! The part of `init` that sets up the backend.

use orogen_backend::{DEFAULT_WORKSPACE, Remote, Settings};
use orogen_config::Module;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::migrate::Migration;
use super::record::{self, Record};
use super::{Encryption, Evaluate, Stores, backend, file_error};
use crate::codes;
use crate::context::Context;
use crate::flags::LockFlags;
use crate::installed::Report;

#[derive(Clone, clap::Args)]
pub struct BackendFlags {
    /// Do not set up the backend; use the one that was set up before
    #[arg(long, default_value_t = true)]
    pub backend: bool,
    /// Add to the backend block's settings, from a file or as NAME=VALUE. May be repeated.
    #[arg(long, value_name = "PATH")]
    pub backend_config: Vec<String>,
    /// Use the backend as it is configured now, without copying the state from the former one
    #[arg(long)]
    pub reconfigure: bool,
    /// Copy the state from the former backend
    #[arg(long)]
    pub migrate_state: bool,
    /// Copy the state without asking. Implies -migrate-state.
    #[arg(long)]
    pub force_copy: bool,
}

/// Sets up the backend that `root` asks for, copying the state to it if need be, and records it.
pub fn initialize(
    cx: &Context,
    report: &Report<'_>,
    root: &Module,
    evaluate: Evaluate<'_>,
    flags: &BackendFlags,
    lock: &LockFlags,
    may_ask: bool,
) -> Result<Stores, Diagnostics> {
    if flags.reconfigure && flags.migrate_state {
        let detail = "-migrate-state copies the state and -reconfigure does not. Give only one.";
        return Err(Diagnostic::error(codes::CONFLICTING_OPTIONS, detail).into());
    }
    // A job that only validates runs `init -backend=false`, and has no passphrase.
    let encryption = match flags.backend {
        true => Encryption::new(cx, root, evaluate)?,
        false => Encryption::default(),
    };
    let stores = |record: Option<&Record>| {
        let settings = record.map_or_else(Settings::implicit, |record| record.settings.clone());
        Stores::with(cx, settings, encryption.clone())
    };
    let former = (!flags.reconfigure).then(|| record::read(cx));
    let former = former.transpose()?.flatten();
    if !flags.backend {
        return stores(former.as_ref());
    }

    let wanted = wanted(cx, root, evaluate, &flags.backend_config, former.as_ref())?;
    let (from, to) = (stores(former.as_ref())?, stores(wanted.as_ref())?);
    let is_changed = former.as_ref().map(|r| &r.settings) != wanted.as_ref().map(|r| &r.settings);
    if is_changed && former.is_some() && !flags.migrate_state && !flags.force_copy {
        let detail = format!(
            "The backend's settings are not those of the last `init`. Run `orogen init`{}.",
            backend::CHOICE
        );
        return Err(Diagnostic::error(codes::BACKEND_CHANGED, detail).into());
    }
    if let Some(Err(error)) = to.remote.as_ref().map(Remote::check) {
        let error = error.into_diagnostic(codes::INVALID_BACKEND);
        return Err(error.at(root.backend.as_ref().map(|block| block.span)).into());
    }
    if is_changed {
        let migration = Migration {
            cx,
            lock,
            may_ask,
            force: flags.force_copy,
            // Left in place, it would be offered again in each new checkout, over a newer state.
            clear_source: former.is_none(),
        };
        migration.run(&from, &to)?;
    }
    // A backend that cannot be reached is not recorded, so mending its settings needs no -reconfigure.
    let names = wanted.as_ref().map(|_| to.workspaces()).transpose()?;
    if is_changed {
        record::write(cx, wanted.as_ref())?;
        let outcome = match &wanted {
            Some(record) => format!("configured the backend {:?}!", record.settings.kind().name()),
            None => "unset the backend. The state is now kept in this folder.".into(),
        };
        report.success(&format!("Successfully {outcome}"));
    } else if former != wanted || flags.reconfigure {
        record::write(cx, wanted.as_ref())?;
    }
    if let Some(names) = names {
        check_workspace(cx, &to, &names)?;
    }
    stores(wanted.as_ref())
}

fn wanted(
    cx: &Context,
    root: &Module,
    evaluate: Evaluate<'_>,
    additions: &[String],
    former: Option<&Record>,
) -> Result<Option<Record>, Diagnostics> {
    let Some(mut settings) = backend::declared(cx, root, evaluate)? else {
        if !additions.is_empty() {
            cx.check(Diagnostic::warning(
                codes::INVALID_BACKEND.titled("Missing backend configuration"),
                "-backend-config has no effect, because the configuration has no `backend` block. \
                 Add one to its `terraform` block, such as `backend \"local\" {}`.",
            ))?;
        }
        return Ok(None);
    };
    if let Some(former) =
        former.filter(|it| additions.is_empty() && settings.has_hash(it.block_hash))
    {
        return Ok(Some(former.clone()));
    }
    let block_hash = settings.hash().into();
    for addition in additions.iter().filter(|addition| !addition.is_empty()) {
        if let Some((name, value)) = addition.split_once('=') {
            let value = match settings.kind().argument(name).filter(|it| !it.is_primitive()) {
                Some(argument) => {
                    let origin = format!("-backend-config={name}");
                    let expr = orogen_syntax::parse_expression(&cx.sources, &origin, value);
                    expr.and_then(|expr| evaluate(&expr)).map_err(|errors| {
                        match argument.may_be_secret() {
                            true => Diagnostic::error(
                                codes::INVALID_BACKEND_SETTING,
                                format!("The value of {origin} is not a valid expression."),
                            )
                            .into(),
                            false => errors,
                        }
                    })?
                }
                None => value.into(),
            };
            settings.set(name, &value)?;
            continue;
        }
        let bytes = std::fs::read(addition)
            .map_err(|error| file_error("read the backend settings", addition.as_ref(), &error))?;
        let mut diagnostics = Diagnostics::new();
        let body = orogen_syntax::parse_file(&cx.sources, addition, &bytes, &mut diagnostics);
        cx.check(diagnostics)?;
        backend::set_from_body(cx, &mut settings, &body, None, evaluate)?;
    }
    Ok(Some(Record { settings, block_hash }))
}

/// A selection made under another backend may name a workspace that this one lacks.
fn check_workspace(cx: &Context, stores: &Stores, names: &[String]) -> Result<(), Diagnostic> {
    if names.contains(&stores.workspace) {
        return Ok(());
    }
    if names == [DEFAULT_WORKSPACE] {
        return super::select_workspace(cx, DEFAULT_WORKSPACE);
    }
    let detail = format!(
        "The backend has no workspace {:?}. Create it with `orogen workspace new`, or select one of: {}.",
        stores.workspace,
        names.join(", ")
    );
    Err(Diagnostic::error(codes::UNKNOWN_WORKSPACE, detail))
}

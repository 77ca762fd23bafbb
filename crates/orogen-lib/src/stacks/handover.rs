//! Taking over a stack that Heat has made, and letting go of one. Neither changes an object.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_heat::codes::CANNOT_ADOPT;
use orogen_heat::{Data, Event, Inspection, Inventory, Record};
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::change::check_vacant;
use super::run::{Goal, Outlet, Source, Verb};
use super::{StackOutcome, Stacks, Stored, check_name};
use crate::{Approval, codes};

/// How a stack is to be adopted.
#[derive(Default)]
pub struct AdoptRequest {
    /// What `stack abandon` or `stack export` has written. Without it, the cloud's Heat service is asked.
    pub file: Option<PathBuf>,
    /// Only show what would be adopted.
    pub is_dry_run: bool,
    /// Do not ask the prompt.
    pub is_approved: bool,
}

impl Stacks<'_> {
    /// Takes over the stack with this name or id. The observer is first given the plan of an update that would
    /// follow. Returns the stack's record, or `None` if it was not stored.
    pub fn adopt(&self, name: &str, request: &AdoptRequest) -> Result<Option<Record>, Diagnostics> {
        let inventory = Arc::new(Inventory::read(self.describe(name, request.file.as_deref())?)?);
        let name = inventory.name().filter(|_| request.file.is_none()).unwrap_or(name);
        check_name(name)?;
        check_vacant(&Stored::of(self.place(name).read()?)?)?;
        let found = inventory.record(name);
        let mut run = self.run(found.clone(), State::default());
        run.record.resources.clear();
        run.outlet = Outlet::Adoption(inventory.clone());
        run.pursue(&Goal::new(Verb::Adopt, Some(Source::stored(&found))))?;
        inventory.check_all_taken(&run.record)?;
        let paths = run.record.resources.iter().map(|it| it.path.as_str()).chain([""]);
        let events: Vec<_> =
            paths.map(|path| Event::now(path, "ADOPT_COMPLETE".into(), "state changed")).collect();
        run.record.add_events(events);

        let record = run.record.clone();
        run.outlet = Outlet::DryRun;
        if let StackOutcome::Planned(mut plan) =
            run.pursue(&Goal::new(Verb::Update, Some(Source::stored(&record))))?
        {
            plan.record = record.clone();
            self.root.tell(crate::Event::StackToAdopt(&plan));
        }
        if request.is_dry_run
            || !request.is_approved && !self.root.prompt.approve(Approval::AdoptStack(name))?
        {
            return Ok(None);
        }
        let (store, stored) = self.lock(name)?;
        check_vacant(&stored)?;
        store.save(&record.put_in(&run.state))?;
        Ok(Some(record))
    }

    fn describe(&self, name: &str, file: Option<&Path>) -> Result<Data, Diagnostic> {
        let Some(path) = file else {
            return self
                .cloud
                .heat_stack(name)
                .map_err(|why| Diagnostic::error(CANNOT_ADOPT, format!("{why}.")));
        };
        let unreadable =
            |why: &str| Diagnostic::error(CANNOT_ADOPT, format!("{}: {why}.", path.display()));
        let bytes = std::fs::read(self.root.environment.resolve(path))
            .map_err(|it| unreadable(&it.to_string()))?;
        // The file holds secrets, so no error may quote it.
        let sources = orogen_syntax::Sources::default();
        let (_, source) = orogen_syntax::decode_file(&sources, "", &bytes)
            .map_err(|it| unreadable(it.detail.trim_end_matches('.')))?;
        Data::from_json(source.text()).ok_or_else(|| {
            match serde_json::from_str::<serde::de::IgnoredAny>(source.text()) {
                Err(fault) => unreadable(&format!("it is not JSON: {fault}")),
                Ok(_) => {
                    unreadable("it is nested too deeply, or holds a value that cannot be read")
                }
            }
        })
    }

    /// Describes a stack and its objects. Only what is written to `file` holds its secrets.
    pub fn export(&self, name: &str, file: Option<&Path>) -> Result<Data, Diagnostics> {
        Ok(self.write_export(&self.inspect(name)?, file)?)
    }

    fn write_export(&self, stack: &Inspection, file: Option<&Path>) -> Result<Data, Diagnostic> {
        if let Some(path) = file {
            let text = serde_json::to_vec_pretty(&stack.export(true)).unwrap_or_default();
            orogen_platform::private::replace(&self.root.environment.resolve(path), &text, |_| ())
                .map_err(|error| {
                    Diagnostic::error(
                        codes::FILE_ERROR,
                        format!("Cannot write {}: {error}.", path.display()),
                    )
                })?;
        }
        Ok(stack.export(false))
    }

    /// Forgets a stack and leaves its objects, after describing them as [`Self::export`] does. Unless
    /// `is_approved`, the prompt is asked first. Returns `None` if it did not go ahead.
    pub fn abandon(
        &self,
        name: &str,
        file: Option<&Path>,
        is_approved: bool,
    ) -> Result<Option<Data>, Diagnostics> {
        let (store, record, state) = self.open(name)?;
        let has_leftovers = state.instances().any(|(.., it)| !it.deposed.is_empty());
        let stack = Inspection::new(record, &state, &*self.cloud);
        let refusal = if has_leftovers {
            "A failed run has left objects that no resource names. Finish it with `stack update --existing` first."
        } else if file.is_none() && stack.has_secrets() {
            "The stack holds secrets, which are not printed and would be lost. Keep them with --output-file."
        } else {
            ""
        };
        if !refusal.is_empty() {
            return Err(Diagnostic::error(codes::CANNOT_ABANDON, refusal).into());
        }
        if !is_approved && !self.root.prompt.approve(Approval::AbandonStack(&stack.record.name))? {
            return Ok(None);
        }
        let described = self.write_export(&stack, file)?;
        store.save(&State::default())?;
        self.vacate(&store)?;
        Ok(Some(described))
    }
}

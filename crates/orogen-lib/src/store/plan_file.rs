//! Writing and reading saved plans, and telling whether one may still be applied.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use orogen_backend::encryption::CipherError;
use orogen_backend::{Settings, decode_state};
use orogen_platform::private;
use orogen_provider::{ResourceSchema, SchemaTable, Schemas};
use orogen_state::StateFile;
use orogen_state::plan::{
    Basis, Plan, PlanFileError, ResourceChange, SavedPlan, ShownSchemas, Snapshot,
};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Encryption, StateBackend, file_error, record};
use crate::Root;
use crate::codes;

/// What a file turned out to hold.
pub enum PlanOrState {
    /// A saved plan.
    Plan(Box<SavedPlan>),
    /// A state, or `None` for an empty file.
    State(Option<Box<StateFile>>),
}

impl StateBackend {
    /// The backend that `saved` was made for. The current workspace must be its workspace.
    pub fn for_plan(
        root: &Root,
        saved: &SavedPlan,
        encryption: Encryption,
    ) -> Result<Self, Diagnostics> {
        let settings = Settings::from_object(&saved.backend_type, &saved.backend_arguments)?;
        // A plan holds no credentials. Those that `init` was given here serve, if they are for that place.
        let recorded = record::read(root).ok().flatten().map(|record| record.settings);
        let recorded = recorded.filter(|recorded| recorded.without_secrets() == settings);
        let backend = Self::with(root, recorded.unwrap_or(settings), encryption)?;
        if backend.workspace != saved.workspace {
            let detail = format!(
                "The plan was made in the workspace {0:?}, and the current one is {1:?}. Run \
                 `orogen workspace select {0}`, or make a new plan.",
                saved.workspace, backend.workspace
            );
            return Err(Diagnostic::error(codes::PLAN_WORKSPACE_DIFFERS, detail).into());
        }
        Ok(backend)
    }

    /// Gives a plan all that it needs to be applied later. It was made from the state `made_from`.
    pub fn saved_plan(
        &self,
        plan: Plan,
        snapshot: Snapshot,
        schemas: &Schemas,
        made_from: Option<&StateFile>,
    ) -> Result<SavedPlan, Diagnostic> {
        Ok(SavedPlan {
            schemas: shown_schemas(&plan, schemas),
            plan,
            snapshot,
            backend_type: self.settings.kind().name().into(),
            backend_arguments: self.settings.without_secrets().portable_arguments(),
            workspace: self.workspace.clone(),
            basis: basis(made_from)?,
        })
    }

    pub fn write_plan(&self, path: &Path, saved: &SavedPlan) -> Result<(), Diagnostic> {
        private::write(&self.root.resolve(path), &self.encryption.encode_plan(saved)?)
            .map_err(|error| file_error("save the plan", path, &error))
    }
}

impl Encryption {
    pub fn read_plan(&self, path: &Path) -> Result<SavedPlan, Diagnostic> {
        let bytes = std::fs::read(path).map_err(|e| file_error("read the plan", path, &e))?;
        self.open_plan(&bytes, path)
    }

    /// The bytes of a plan file, encrypted if plans are.
    pub fn encode_plan(&self, saved: &SavedPlan) -> Result<Vec<u8>, Diagnostic> {
        let failed = |reason: &dyn std::fmt::Display| {
            Diagnostic::error(codes::CANNOT_SAVE_PLAN, format!("The reason: {reason}."))
        };
        let bytes = saved.encode().map_err(|error| failed(&error))?;
        self.plan.seal(bytes).map_err(|error| failed(&error))
    }

    /// Reads such bytes, which come from the file at `path`.
    pub fn open_plan(&self, bytes: &[u8], path: &Path) -> Result<SavedPlan, Diagnostic> {
        self.decode_plan(bytes).map_err(|fault| fault.about(path))
    }

    /// Reads a file that may be either, as `show` does.
    pub fn read_plan_or_state(&self, path: &Path) -> Result<PlanOrState, Diagnostic> {
        // terraform-exec looks for this summary.
        let neither = |mut error: Diagnostic| {
            error.summary = "Failed to read the given file as a state or plan file".into();
            error
        };
        let bytes =
            std::fs::read(path).map_err(|e| neither(file_error("read the file", path, &e)))?;
        let fault = match self.decode_plan(&bytes) {
            Ok(saved) => return Ok(PlanOrState::Plan(Box::new(saved))),
            Err(fault) => fault,
        };
        // Only a state's envelope has a lineage.
        #[derive(serde::Deserialize)]
        struct StateEnvelope {
            #[serde(rename = "lineage")]
            _lineage: String,
        }
        let is_state = fault == Fault::File(PlanFileError::NotAPlan)
            || serde_json::from_slice::<StateEnvelope>(&bytes).is_ok();
        if !is_state {
            return Err(fault.about(path));
        }
        let file =
            decode_state(&bytes, &self.state, &path.display().to_string()).map_err(neither)?;
        Ok(PlanOrState::State(file.map(Box::new)))
    }

    fn decode_plan(&self, bytes: &[u8]) -> Result<SavedPlan, Fault> {
        match self.plan.open(bytes) {
            Ok(opened) => SavedPlan::decode(&opened.plain).map_err(Fault::File),
            Err(CipherError::NotEncrypted) => {
                SavedPlan::decode(bytes).map_err(Fault::File)?;
                Err(Fault::Cipher(CipherError::NotEncrypted))
            }
            Err(error) => Err(Fault::Cipher(error)),
        }
    }
}

#[derive(PartialEq)]
enum Fault {
    Cipher(CipherError),
    File(PlanFileError),
}

impl Fault {
    fn about(self, path: &Path) -> Diagnostic {
        let reason = match self {
            Self::Cipher(error) => error.to_string(),
            Self::File(error) => format!("{error}. Make a new plan with `orogen plan -out=FILE`"),
        };
        let detail = format!("{} cannot be used: {reason}.", path.display());
        Diagnostic::error(codes::UNREADABLE_PLAN, detail)
    }
}

/// The error for a file that is not a usable plan.
pub fn unreadable_plan(path: &Path, error: PlanFileError) -> Diagnostic {
    Fault::File(error).about(path)
}

/// The schemas of the objects and actions that the plan's text may show.
fn shown_schemas(plan: &Plan, schemas: &Schemas) -> ShownSchemas {
    let is_shown = |it: &&ResourceChange| {
        !it.action.is_idle() || it.moved_from.is_some() || it.importing.is_some()
    };
    let changes = plan.changes.iter().filter(is_shown).chain(&plan.drift);
    let actions = plan.invocations.iter().map(|it| (&it.provider, &it.addr.resource));
    let types = changes.map(|it| (&it.provider.provider, &it.addr.resource)).chain(actions);
    let types = BTreeSet::from_iter(types.map(|(provider, it)| (provider, it.mode, &it.type_name)));
    (types.into_iter())
        .filter_map(|(provider, mode, name)| {
            let schema = schemas.get(provider)?.resource(mode, name)?;
            Some(((provider.clone(), mode, name.clone()), schema.block.clone()))
        })
        .collect()
}

/// The schemas that a saved plan carries. They serve for its diffs, and not for its JSON.
pub fn carried_schemas(saved: &SavedPlan) -> Schemas {
    let mut tables = BTreeMap::<_, SchemaTable>::new();
    for ((provider, mode, name), block) in &saved.schemas {
        let schema = ResourceSchema { version: 0, block: block.clone(), identity: None };
        let types = tables.entry(provider.clone()).or_default().resources.entry(*mode).or_default();
        types.insert(name.clone(), Arc::new(schema));
    }
    tables.into_iter().map(|(provider, table)| (provider, Arc::new(table) as _)).collect()
}

fn basis(file: Option<&StateFile>) -> Result<Option<Basis>, Diagnostic> {
    let basis = file.map(Basis::of).transpose();
    basis.map_err(|error| Diagnostic::error(codes::INVALID_STATE, format!("The reason: {error}.")))
}

/// Fails unless `state` is the very one that `saved` was made from.
pub fn check_fresh(saved: &SavedPlan, state: Option<&StateFile>) -> Result<(), Diagnostic> {
    let (summary, what) = match (&saved.basis, &basis(state)?) {
        (then, now) if then == now => return Ok(()),
        (Some(then), Some(now)) if then.lineage != now.lineage && !then.lineage.is_empty() => {
            (codes::PLAN_LINEAGE_DIFFERS, "The plan was made from a state with another lineage")
        }
        _ => (codes::STALE_PLAN, "The state has changed since the plan was made"),
    };
    let detail = format!("{what}, so it is not safe to apply. Make a new plan.");
    Err(Diagnostic::error(summary, detail))
}

//! Writes and reads the file that holds the plans of many roots.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use orogen_config::Config;
use orogen_platform::private;
use orogen_provider::Schemas;
use orogen_state::plan::{PlanSet, SavedPlan, SavedRoot};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::member::label;
use super::{RootPlan, Roots, RootsPlan, pool, unit};
use crate::root::file_error;
use crate::store::{Encryption, carried_schemas, unreadable_plan};
use crate::{BackendSetup, InitRequest, Root, codes};

impl Root {
    /// Whether a file holds the plans of many roots. A pipe never counts, as it can be read only once.
    pub fn is_plan_of_roots(&self, path: &Path) -> bool {
        let (path, mut start) = (self.resolve(path), [0; PlanSet::MAGIC.len()]);
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == PlanSet::MAGIC.as_bytes()
    }

    /// Reads the plans of many roots, to show them. Unless one is encrypted, nothing but the file is needed.
    pub fn read_plan_of_roots(&self, path: &Path) -> Result<RootsPlan, Diagnostics> {
        let set = read_set(self, path)?;
        let plain = pool::map(&set.roots, |entry| SavedPlan::decode(entry.plan.as_bytes()).ok());
        let Some(plans) = plain.into_iter().collect::<Option<Vec<_>>>() else {
            return self.roots(&Default::default())?.decode(set, path);
        };
        let pairs = set.roots.into_iter().zip(plans);
        let roots = pairs.map(|(entry, saved)| restored(self, entry, saved, Encryption::default()));
        Ok(RootsPlan { roots: roots.collect::<Result<_, _>>()?, jobs: Vec::new() })
    }
}

impl Roots {
    pub(super) fn save(&self, plan: &mut RootsPlan, path: &Path) -> Result<(), Diagnostics> {
        self.split_into_jobs(plan)?;
        let failed = |reason: &dyn std::fmt::Display| {
            Diagnostic::error(codes::CANNOT_SAVE_PLAN, format!("The reason: {reason}."))
        };
        let roots = pool::map(&plan.roots, |root| {
            let bytes = root.encryption.encode_plan(&root.saved)?;
            let plan = String::from_utf8(bytes).map_err(|error| failed(&error))?;
            Ok(SavedRoot { plan, ..root.entry.clone() })
        });
        let set = PlanSet { roots: roots.into_iter().collect::<Result<_, Diagnostic>>()? };
        let written =
            private::write(&self.top.resolve(path), &set.encode().map_err(|it| failed(&it))?);
        Ok(written.map_err(|error| file_error("save the plan", path, &error))?)
    }

    /// Reads a file with each root's own keys, which also refuse a plain plan where that is enforced.
    pub(super) fn read(&self, path: &Path) -> Result<RootsPlan, Diagnostics> {
        self.decode(read_set(&self.top, path)?, path)
    }

    fn decode(&self, set: PlanSet, path: &Path) -> Result<RootsPlan, Diagnostics> {
        let roots = pool::map(&set.roots, |entry| {
            let member = &self.members[self.position(&entry.path)?];
            let encryption =
                self.backend_of(member).map_err(|errors| member.label(errors))?.encryption;
            let saved =
                encryption.open_plan(entry.plan.as_bytes(), path).map_err(|it| member.label(it))?;
            restored(&self.top, entry.clone(), saved, encryption)
        });
        Ok(RootsPlan { roots: roots.into_iter().collect::<Result<_, _>>()?, jobs: Vec::new() })
    }

    /// Loads the schemas that a plan from a file needs for its diffs and its JSON.
    pub fn load_schemas(&self, plan: &mut RootsPlan) -> Result<(), Diagnostics> {
        let init = InitRequest { backend: BackendSetup::Skip, ..InitRequest::default() };
        let load = |root: &RootPlan| -> Result<Schemas, Diagnostics> {
            let opened =
                self.open(&self.members[self.position(root.path())?], &unit::unknown_outputs)?;
            opened.prepare()?;
            let (plan, required) = (root.plan(), root.config.provider_requirements());
            let changed = plan.changes.iter().chain(&plan.drift).map(|it| &it.provider.provider);
            let needed =
                Vec::from_iter(changed.chain(plan.prior_state.providers()).chain(required.keys()));
            opened.initialized(&init, || opened.root.schemas(needed.iter().copied()))
        };
        let loaded = pool::map(&plan.roots, |root| load(root).map_err(|it| label(root.path(), it)));
        for (root, schemas) in plan.roots.iter_mut().zip(loaded) {
            root.schemas = schemas?;
        }
        Ok(())
    }
}

fn read_set(top: &Root, path: &Path) -> Result<PlanSet, Diagnostic> {
    let bytes = fs::read(top.resolve(path)).map_err(|it| file_error("read the plan", path, &it))?;
    PlanSet::decode(&bytes).map_err(|error| unreadable_plan(path, error))
}

fn restored(
    top: &Root,
    entry: SavedRoot,
    saved: SavedPlan,
    encryption: Encryption,
) -> Result<RootPlan, Diagnostics> {
    let mut root =
        top.for_member(&entry.path, &entry.folder, top.environment.clone().at(&entry.folder));
    root.sources = root.sources.with_secret_files(&entry.secret_files);
    let config = match entry.is_deferred {
        true => Config::default(),
        false => root.config_of_plan(&saved).map_err(|errors| label(&entry.path, errors))?,
    };
    let entry = SavedRoot { plan: String::new(), ..entry };
    let flavor = root.flavor_of_plan(&saved);
    Ok(RootPlan { schemas: carried_schemas(&saved), saved, config, flavor, entry, encryption })
}

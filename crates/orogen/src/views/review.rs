//! A saved plan in the form that summaries, pages and notes are made from.

use orogen_backend::DEFAULT_WORKSPACE;
use orogen_config::Config;
use orogen_lib::{Diagnostics, Flavor, Root, RootsPlan, SavedPlan, Sources, carried_schemas};
use orogen_provider::Schemas;
use orogen_review::Review;

/// What a file from `plan -out` holds.
pub enum PlanFile {
    One { saved: Box<SavedPlan>, config: Config, schemas: Schemas, flavor: Flavor },
    Many(RootsPlan),
}

impl PlanFile {
    pub fn read(root: &Root, path: &str) -> Result<Self, Diagnostics> {
        if root.is_plan_of_roots(path.as_ref()) {
            return root.read_plan_of_roots(path.as_ref()).map(Self::Many);
        }
        let saved = root.read_plan(path.as_ref())?;
        let config = root.config_of_plan(&saved)?;
        let (schemas, flavor) = (carried_schemas(&saved), root.flavor_of_plan(&saved));
        Ok(Self::One { saved: Box::new(saved), config, schemas, flavor })
    }

    pub fn reviews<'a>(&'a self, sources: &'a Sources) -> Vec<Review<'a>> {
        match self {
            Self::One { saved, config, schemas, flavor } => {
                vec![Review {
                    root: "",
                    plan: &saved.plan,
                    config,
                    sources,
                    schemas,
                    flavor: *flavor,
                }]
            }
            Self::Many(plan) => reviews(plan, sources),
        }
    }

    /// The workspace that the plan was made in. Many roots may each have their own.
    pub fn workspace(&self) -> &str {
        match self {
            Self::One { saved, .. } => &saved.workspace,
            Self::Many(_) => DEFAULT_WORKSPACE,
        }
    }
}

/// The plan of each of many roots.
pub fn reviews<'a>(plan: &'a RootsPlan, sources: &'a Sources) -> Vec<Review<'a>> {
    let roots = plan.roots.iter();
    roots
        .map(|it| Review {
            root: it.path(),
            plan: it.plan(),
            config: &it.config,
            sources,
            schemas: &it.schemas,
            flavor: it.flavor,
        })
        .collect()
}

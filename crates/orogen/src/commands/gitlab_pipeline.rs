//! `orogen gitlab pipeline`

use orogen_gitlab::{Deployment, Folder, Pipeline};
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;

const IMAGE: &str = concat!("$CI_REGISTRY_IMAGE/orogen:", env!("CARGO_PKG_VERSION"));

/// Print a .gitlab-ci.yml that checks, plans, applies and destroys.
///
/// Applying and destroying are manual, use a saved plan, and happen only on an environment's branch. In the
/// path of a file or the name of a state, {environment} stands for the environment's name.
#[derive(clap::Args)]
pub struct GitlabPipeline {
    /// An environment, and the branch that is applied to it. May be repeated.
    #[arg(long, value_name = "NAME[=BRANCH]", default_value = "production")]
    environment: Vec<Deployment>,
    /// The branch of each environment that names none. By default the project's default branch.
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// A tag that the runner must have. May be repeated.
    #[arg(long, value_name = "NAME")]
    tag: Vec<String>,
    /// A container image that has orogen and a shell.
    #[arg(long, value_name = "NAME", default_value = IMAGE)]
    image: String,
    /// The root module's folder in the repository.
    #[arg(long, value_name = "PATH", default_value = ".")]
    folder: Folder,
    /// The name of each GitLab-managed state. By default it is made from the folder and the environment.
    #[arg(long, value_name = "NAME")]
    state_name: Option<String>,
    /// A file of backend settings, in that folder. GitLab-managed state needs none.
    #[arg(long, value_name = "PATH")]
    backend_config: Option<String>,
    /// A file of variables, in that folder.
    #[arg(long, value_name = "PATH")]
    var_file: Option<String>,
    /// Have the plan job fail if it would destroy or replace more than this many objects.
    #[arg(long, value_name = "N")]
    max_destroy: Option<usize>,
}

impl Run for GitlabPipeline {
    fn run(self, cx: &Context) -> Outcome {
        let pipeline = Pipeline {
            deployments: self.environment,
            branch: self.branch,
            image: self.image,
            tags: self.tag,
            folder: self.folder,
            state_name: self.state_name,
            backend_file: self.backend_config,
            variable_file: self.var_file,
            max_destroy: self.max_destroy,
        };
        let refusal = |error: orogen_gitlab::Error| {
            Diagnostic::error(codes::CANNOT_MAKE_PIPELINE, error.to_string())
        };
        cx.terminal.print(&pipeline.render().map_err(refusal)?);
        Ok(Exit::SUCCESS)
    }
}

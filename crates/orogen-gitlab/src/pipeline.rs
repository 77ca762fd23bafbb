//! Fills in the templates of `.gitlab-ci.yml`.

use std::str::FromStr;

use crate::name::plain;
use crate::{EnvironmentName, Error};

const SHARED: &str = include_str!("shared.yml");
const FOR_EACH_ENVIRONMENT: &str = include_str!("environment.yml");
/// In a file's path, this stands for the environment's name.
const PLACEHOLDER: &str = "{environment}";
/// Without backend files, only GitLab-managed state tells environments apart. The job must look, as the
/// backend block can change.
const SEPARATE_STATES: &str = r#"
        if ! grep -q '"type": "http"' "$backend" || grep -q '"address": *"' "$backend" || [ -n "${TF_HTTP_ADDRESS:-}" ]; then
          echo "All environments would share one state. Make this pipeline with -backend-config." >&2
          exit 1
        fi"#;

pub struct Pipeline {
    /// At least one.
    pub deployments: Vec<Deployment>,
    /// For a deployment that names none. The project's default branch, if this is absent too.
    pub branch: Option<String>,
    pub image: String,
    pub tags: Vec<String>,
    /// The root module, from the top of the repository. The files below are relative to it.
    pub folder: String,
    pub backend_file: Option<String>,
    pub variable_file: Option<String>,
    pub max_destroy: Option<usize>,
}

/// `NAME` or `NAME=BRANCH`
#[derive(Clone, Debug)]
pub struct Deployment {
    environment: EnvironmentName,
    branch: Option<String>,
}

impl FromStr for Deployment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, branch) =
            text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b.into())));
        Ok(Self { environment: name.parse()?, branch })
    }
}

impl Pipeline {
    pub fn render(&self) -> Result<String, Error> {
        self.check_states_differ()?;
        let folder = plain("folder", self.folder.trim_end_matches('/'), "-_./")?;
        if folder.starts_with('/') || folder.split('/').any(|name| name == "..") {
            return Err(Error(format!("The folder {folder:?} must lie inside the repository.")));
        }
        let folder = folder.trim_start_matches("./");
        let prefix = if folder == "." { String::new() } else { format!("{folder}/") };
        let tags =
            self.tags.iter().map(|tag| Ok(format!("{:?}", plain("runner tag", tag, "-_.:/= ")?)));
        let tags = tags.collect::<Result<Vec<_>, Error>>()?.join(", ");
        let mut rules = Vec::new();
        let mut jobs = String::new();
        for deployment in &self.deployments {
            let (name, branch) = (deployment.environment.to_string(), self.branch_of(deployment)?);
            let max_destroy = self.max_destroy.map(|limit| format!(" -max-destroy={limit}"));
            jobs += &fill(
                FOR_EACH_ENVIRONMENT,
                &[
                    ("NAME", &name),
                    ("BRANCH", &branch),
                    ("PREFIX", &prefix),
                    ("BACKEND", &file_flag("backend-config", &self.backend_file, &name)?),
                    ("VARIABLES", &file_flag("var-file", &self.variable_file, &name)?),
                    ("LIMIT", &max_destroy.unwrap_or_default()),
                ],
            );
            let rule = format!("    - if: $CI_COMMIT_BRANCH == {branch}");
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        let first =
            self.deployments.first().map(|it| it.environment.to_string()).unwrap_or_default();
        let may_share = self.deployments.len() > 1 && self.backend_file.is_none();
        let values = [
            ("VARIABLES", &*file_flag("var-file", &self.variable_file, &first)?),
            ("SEPARATE_STATES", if may_share { SEPARATE_STATES } else { "" }),
            ("IMAGE", plain("image", &self.image, "-_./:@${}")?),
            ("TAGS", &if tags.is_empty() { tags } else { format!("\n  tags: [{tags}]") }),
            ("BRANCH_RULES", &rules.join("\n")),
            ("FOLDER", folder),
            ("PREFIX", &prefix),
        ];
        Ok(fill(SHARED, &values) + &jobs)
    }

    /// As a rule writes it.
    fn branch_of(&self, deployment: &Deployment) -> Result<String, Error> {
        match deployment.branch.as_ref().or(self.branch.as_ref()) {
            Some(branch) => Ok(format!("{:?}", plain("branch", branch, "-_./")?)),
            None => Ok("$CI_DEFAULT_BRANCH".into()),
        }
    }

    /// Two environments on one state would each destroy what the other makes.
    fn check_states_differ(&self) -> Result<(), Error> {
        for (at, Deployment { environment, .. }) in self.deployments.iter().enumerate() {
            if self.deployments[..at].iter().any(|earlier| earlier.environment == *environment) {
                return Err(Error(format!("The environment {environment} is named twice.")));
            }
        }
        match &self.backend_file {
            Some(file) if self.deployments.len() > 1 && !file.contains(PLACEHOLDER) => {
                Err(Error(format!(
                    "With one backend file, all environments would share one state. Put {PLACEHOLDER} in its path."
                )))
            }
            _ => Ok(()),
        }
    }
}

fn file_flag(flag: &str, path: &Option<String>, environment: &str) -> Result<String, Error> {
    let Some(path) = path else { return Ok(String::new()) };
    // What is not a path may be a NAME=VALUE with a secret, so it is not repeated.
    let refusal = |_| {
        Error(format!("-{flag} takes a file whose path has only letters, digits and -_./ in it."))
    };
    Ok(format!(
        " -{flag}={}",
        plain("file", &path.replace(PLACEHOLDER, environment), "-_./").map_err(refusal)?
    ))
}

/// No value can hold a `%`, so none is taken for a name.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    values
        .iter()
        .fold(template.into(), |text, (name, value)| text.replace(&format!("%{name}%"), value))
}

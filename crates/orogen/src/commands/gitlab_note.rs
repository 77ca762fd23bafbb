//! `orogen gitlab note`

use orogen_gitlab::{EnvironmentName, Folder, MergeRequest, NoteOutcome};
use orogen_lib::Environment;
use orogen_review::{MarkdownOptions, markdown};
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::terminal::setting;
use crate::views::PlanFile;

/// Show a saved plan in a note on this job's merge request.
///
/// Each folder has one note for each environment, which later runs edit. OROGEN_GITLAB_TOKEN must hold an access token with
/// the scope api.
#[derive(clap::Args)]
pub struct GitlabNote {
    /// Whose note this is. By default CI_ENVIRONMENT_SLUG, or else the plan's workspace.
    #[arg(long, value_name = "NAME")]
    environment: Option<EnvironmentName>,
    /// The root module's folder in the repository. By default the working folder's place in CI_PROJECT_DIR.
    #[arg(long, value_name = "PATH")]
    folder: Option<Folder>,
    #[command(flatten)]
    variables: VariableFlags,
    /// A file from `orogen plan -out`.
    plan: String,
}

impl Run for GitlabNote {
    fn run(self, cx: &Context) -> Outcome {
        let failed = |error: orogen_gitlab::Error| {
            Diagnostic::error(codes::CANNOT_WRITE_NOTE, error.to_string())
        };
        let file = PlanFile::read(&cx.root(&self.variables)?, &self.plan)?;
        let request = MergeRequest::of_job(&Environment::of_process()).map_err(failed)?;
        let implied = || setting("CI_ENVIRONMENT_SLUG").unwrap_or(file.workspace().into()).parse();
        let environment = self.environment.map_or_else(implied, Ok).map_err(failed)?;
        let folder = self.folder.or_else(working_folder).unwrap_or_default();
        let title = match folder.is_top() {
            true => environment.to_string(),
            false => format!("{environment} of {folder}"),
        };
        let options = MarkdownOptions { title: Some(&title), max_size: MarkdownOptions::NOTE_SIZE };
        let text = markdown(&file.reviews(cx.sources()), &options);
        let done = match request.keep_note(&folder, &environment, &text).map_err(failed)? {
            NoteOutcome::Created => "is added",
            NoteOutcome::Updated => "is updated",
            NoteOutcome::Unchanged => "is up to date",
        };
        cx.terminal.print_line(&format!("The note for {title} {done}."));
        Ok(Exit::SUCCESS)
    }
}

/// The working folder's place in the repository that this job has checked out.
pub fn working_folder() -> Option<Folder> {
    let top = orogen_platform::file::real_path(setting("CI_PROJECT_DIR")?).ok()?;
    Folder::at(std::env::current_dir().ok()?.strip_prefix(top).ok()?)
}

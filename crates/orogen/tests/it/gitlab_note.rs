//! `gitlab note`, against an imitation of GitLab's notes API.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use orogen_http::stand_in::{Reply, Request, StandIn};
use serde_json::{Value, json};

use crate::sandbox::{Finished, Sandbox, on_one_line};
use crate::{OROGEN, Result};

const TOKEN: &str = "token-of-the-bot";
const BOT: u64 = 5;
const NOTES: &str = "/api/v4/projects/7/merge_requests/3/notes";

#[derive(Default)]
struct GitLab {
    /// With its author. A note's id is its position.
    notes: Vec<(u64, String)>,
    /// What the next requests get in place of an answer, the last first.
    faults: Vec<Reply>,
    loses_answer_to_creation: bool,
}

impl GitLab {
    fn answer(&mut self, request: &Request) -> Reply {
        if let Some(fault) = self.faults.pop() {
            return fault;
        }
        let sent: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let body = sent["body"].as_str().unwrap_or_default().to_owned();
        match (&*request.method, request.url.path()) {
            _ if request.header("private-token") != Some(TOKEN) => Reply::new(401, "{}"),
            ("GET", "/api/v4/user") => Reply::new(200, json!({"id": BOT}).to_string()),
            ("GET", NOTES) => self.page(request),
            ("POST", NOTES) => {
                self.notes.push((BOT, body));
                let is_lost = std::mem::take(&mut self.loses_answer_to_creation);
                if is_lost { Reply::HangUp } else { Reply::new(201, "{}") }
            }
            ("PUT", path) => {
                let id = path.strip_prefix(NOTES).and_then(|id| id[1..].parse::<usize>().ok());
                match id.and_then(|id| self.notes.get_mut(id)) {
                    Some((BOT, old)) => *old = body,
                    _ => return Reply::new(403, "{}"),
                }
                Reply::new(200, "{}")
            }
            _ => Reply::new(404, "{}"),
        }
    }

    /// Hidden notes are dropped after paging, as GitLab drops them.
    fn page(&self, request: &Request) -> Reply {
        let number = |name| request.query(name).and_then(|it| it.parse::<usize>().ok());
        let (page, size) = (number("page").unwrap_or(1), number("per_page").unwrap_or(20).min(100));
        let notes: Vec<_> = (self.notes.iter().enumerate().skip((page - 1) * size).take(size))
            .filter(|(_, (_, body))| body != "hidden")
            .map(|(id, (author, body))| json!({"id": id, "body": body, "author": {"id": author}}))
            .collect();
        let next = (page * size < self.notes.len()).then(|| (page + 1).to_string());
        Reply::new(200, json!(notes).to_string()).with("x-next-page", next.unwrap_or_default())
    }
}

struct Job {
    sandbox: Sandbox,
    gitlab: Arc<Mutex<GitLab>>,
    server: StandIn,
}

impl Job {
    fn new(gitlab: GitLab) -> Result<Self> {
        let gitlab = Arc::new(Mutex::new(gitlab));
        let served = gitlab.clone();
        let server = StandIn::start(&[], move |request| served.lock().unwrap().answer(&request))?;
        let job = Self { sandbox: Sandbox::new()?, gitlab, server };
        job.plan(1)?;
        Ok(job)
    }

    fn plan(&self, count: usize) -> Result {
        let block = format!("resource \"terraform_data\" \"a\" {{ count = {count} }}\n");
        self.sandbox.write("main.tf", &block)?;
        assert_eq!(self.sandbox.run(OROGEN, &["plan", "-out=p"], &[])?.status, 0);
        Ok(())
    }

    fn note(&self, environment: &str, changed: &[(&str, &str)]) -> Result<Finished> {
        let api = format!("{}/api/v4", self.server.http());
        let usual = [
            ("CI_API_V4_URL", &*api),
            ("CI_MERGE_REQUEST_PROJECT_ID", "7"),
            ("CI_MERGE_REQUEST_IID", "3"),
            ("CI_COMMIT_SHA", "c0ffee"),
            ("CI_ENVIRONMENT_SLUG", environment),
            ("OROGEN_GITLAB_TOKEN", TOKEN),
        ];
        self.sandbox.run(OROGEN, &["gitlab", "note", "-no-color", "p"], &[&usual, changed].concat())
    }

    fn gitlab(&self) -> MutexGuard<'_, GitLab> {
        self.gitlab.lock().unwrap()
    }
}

pub fn one_for_each_environment() -> Result {
    let mut notes = vec![(1, "hidden".to_owned()); 150];
    notes.push((1, "<!-- orogen plan for prod -->\n\nQuoted by someone else".into()));
    let job = Job::new(GitLab { notes: notes.clone(), ..GitLab::default() })?;
    assert_eq!(job.note("prod-eu", &[])?.stdout, "The note for prod-eu is added.\n");
    assert_eq!(job.note("prod", &[])?.stdout, "The note for prod is added.\n");
    assert_eq!(job.note("prod", &[])?.stdout, "The note for prod is up to date.\n");
    job.plan(2)?;
    assert_eq!(job.note("prod", &[])?.stdout, "The note for prod is updated.\n");

    let gitlab = job.gitlab();
    let [others @ .., (_, europe), (_, prod)] = &gitlab.notes[..] else { unreachable!() };
    assert_eq!(others, notes);
    assert!(europe.contains("<code>prod-eu</code>: Plan: 1 to add"), "{europe}");
    assert!(prod.contains("<code>prod</code>: Plan: 2 to add"), "{prod}");
    assert!(prod.ends_with("</details>\n\nPlanned at c0ffee."), "{prod}");
    Ok(())
}

pub fn one_for_each_folder() -> Result {
    let job = Job::new(GitLab::default())?;
    let folder = job.sandbox.folder();
    let (top, name) = (folder.parent().unwrap(), folder.file_name().unwrap().display());
    let within = |top: &Path| job.note("prod", &[("CI_PROJECT_DIR", top.to_str().unwrap())]);
    assert_eq!(within(&folder)?.stdout, "The note for prod is added.\n");
    assert_eq!(within(top)?.stdout, format!("The note for prod of {name} is added.\n"));
    assert_eq!(within(top)?.stdout, format!("The note for prod of {name} is up to date.\n"));
    let named = job.note("prod", &[("TF_CLI_ARGS", "-folder='a -->\n/close'")])?;
    assert_eq!(named.status, 0, "{}", named.stderr);
    let notes = &job.gitlab().notes;
    assert!(notes.len() == 3 && !notes[2].1.contains("\n/close"), "{notes:?}");
    Ok(())
}

pub fn outlasts_passing_faults() -> Result {
    let faults = [429, 502].map(|status| Reply::new(status, "").with("retry-after", "0")).into();
    let job = Job::new(GitLab { faults, loses_answer_to_creation: true, notes: Vec::new() })?;
    assert_eq!(job.note("prod", &[])?.status, 0);
    assert_eq!(job.gitlab().notes.len(), 1);
    Ok(())
}

pub fn refusals_say_why() -> Result {
    let job = Job::new(GitLab::default())?;
    let refused = |changed: &[(&str, &str)], words: &str| -> Result {
        let Finished { status, stderr, .. } = job.note("prod", changed)?;
        let message = on_one_line(&stderr);
        assert!(
            status == 1 && message.contains(words) && !message.contains("token-of"),
            "{stderr}"
        );
        Ok(())
    };
    refused(&[("OROGEN_GITLAB_TOKEN", "")], "A job's own token cannot write notes")?;
    refused(&[("OROGEN_GITLAB_TOKEN", "token-of-nobody")], "401 Unauthorized")?;
    refused(&[("OROGEN_GITLAB_TOKEN", "token-of\ntwo-lines")], "a character that no token has")?;
    refused(&[("CI_MERGE_REQUEST_IID", "")], "Run this in a merge request pipeline")?;
    refused(&[("CI_ENVIRONMENT_SLUG", "a -->\n/close")], "cannot be the environment")?;
    job.gitlab().faults = vec![Reply::new(200, "<html>")];
    refused(&[], "not what GitLab's API gives")?;
    job.gitlab().faults = vec![Reply::new(302, "").with("location", "/api/v4/user")];
    refused(&[], "302 Found")?;
    job.gitlab().faults = vec![Reply::new(503, "").with("retry-after", "0"); 4];
    refused(&[], "503 Service Unavailable")?;
    assert!(job.gitlab().notes.is_empty());
    Ok(())
}

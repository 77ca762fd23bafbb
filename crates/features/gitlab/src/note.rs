//! Keeps one note for each folder and environment on a merge request.

use std::time::Duration;

use orogen_http::{Environment, RetryPolicy, Tls, is_transient, retry_after, root_cause};
use reqwest::blocking::{Client, Response};
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{EnvironmentName, Error, Folder};

const TOKEN: &str = "OROGEN_GITLAB_TOKEN";
const TIMEOUT: Duration = Duration::from_secs(60);
const RETRIES: RetryPolicy = RetryPolicy::new(3);
/// GitLab allows 5,000 notes on a merge request, and a page has 100.
const MAX_PAGES: usize = 200;

/// A merge request that notes can be kept on.
pub struct MergeRequest {
    client: Client,
    api: Url,
    project: String,
    number: String,
    token: HeaderValue,
    commit: Option<String>,
}

/// What [`MergeRequest::keep_note`] had to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteOutcome {
    Created,
    Updated,
    Unchanged,
}

#[derive(Deserialize)]
struct User {
    id: u64,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: Option<User>,
}

enum Failure {
    Lasting(String),
    /// A failure that may pass, with how long the server asks to be left alone.
    Passing(String, Option<Duration>),
}

impl MergeRequest {
    /// Finds the merge request that this job runs for, from the job's variables.
    pub fn of_job(variables: &Environment) -> Result<Self, Error> {
        let from_job = |name: &str| {
            let absent =
                || Error(format!("{name} is not set. Run this in a merge request pipeline."));
            variables.get(name).ok_or_else(absent)
        };
        let api = Url::parse(from_job("CI_API_V4_URL")?).ok();
        let api = api.filter(|url| matches!(url.scheme(), "http" | "https"));
        let number = from_job("CI_MERGE_REQUEST_IID")?.to_owned();
        let project = from_job("CI_MERGE_REQUEST_PROJECT_ID")?.to_owned();
        let token = variables.get(TOKEN).ok_or_else(|| {
            Error(format!("Set {TOKEN} to an access token with the scope api. A job's own token cannot write notes."))
        })?;
        let mut token = HeaderValue::from_str(token.trim())
            .map_err(|_| Error(format!("{TOKEN} has a character that no token has.")))?;
        token.set_sensitive(true);
        Ok(Self {
            api: api
                .ok_or_else(|| Error("CI_API_V4_URL is not an http or https address.".into()))?,
            client: orogen_http::client(variables, &Tls::default(), TIMEOUT)
                .map_err(|it| Error(it.to_string()))?,
            project,
            number,
            token,
            commit: (variables.get("CI_COMMIT_SHA"))
                .filter(|it| it.len() <= 64 && it.chars().all(|c| c.is_ascii_hexdigit()))
                .map(String::from),
        })
    }

    /// Makes the note of this folder and environment say `text`.
    pub fn keep_note(
        &self,
        folder: &Folder,
        environment: &EnvironmentName,
        text: &str,
    ) -> Result<NoteOutcome, Error> {
        let marker = format!("<!-- orogen plan for {} -->", folder.label(environment));
        let mut body = format!("{marker}\n\n{}", text.trim_end());
        // If a later commit fails to plan, its reviewer must be able to see that this note is not about it.
        body.extend(self.commit.iter().map(|commit| format!("\n\nPlanned at {commit}.")));
        // Each try looks for the note again, so a creation whose answer was lost is not repeated.
        let mut backoff = RETRIES.start();
        loop {
            match self.write(&marker, &body) {
                Ok(outcome) => return Ok(outcome),
                Err(Failure::Passing(_, asked)) if backoff.wait(asked) => {}
                Err(Failure::Passing(reason, _) | Failure::Lasting(reason)) => {
                    return Err(Error(reason));
                }
            }
        }
    }

    fn write(&self, marker: &str, body: &str) -> Result<NoteOutcome, Failure> {
        let (method, url, outcome) = match self.find(marker)? {
            Some(note) if note.body == body => return Ok(NoteOutcome::Unchanged),
            Some(note) => (Method::PUT, self.notes(&[&note.id.to_string()]), NoteOutcome::Updated),
            None => (Method::POST, self.notes(&[]), NoteOutcome::Created),
        };
        self.send(method, url, Some(serde_json::json!({ "body": body }).to_string()))
            .map(|_| outcome)
    }

    /// Anyone can write the marker, so the author must match too.
    fn find(&self, marker: &str) -> Result<Option<Note>, Failure> {
        let own: User = read(self.send(Method::GET, self.url(&["user"]), None)?)?;
        for page in 1..=MAX_PAGES {
            let mut url = self.notes(&[]);
            url.set_query(Some(&format!("order_by=created_at&sort=asc&per_page=100&page={page}")));
            let response = self.send(Method::GET, url, None)?;
            let has_next = response.headers().get("x-next-page").map(|next| !next.is_empty());
            let notes: Vec<Note> = read(response)?;
            // Hidden notes are dropped after paging, so a short page need not be the last.
            let is_last = !has_next.unwrap_or(!notes.is_empty());
            let is_ours = |note: &Note| {
                note.body.starts_with(marker)
                    && note.author.as_ref().is_some_and(|it| it.id == own.id)
            };
            let found = notes.into_iter().find(is_ours);
            if found.is_some() || is_last {
                return Ok(found);
            }
        }
        Err(Failure::Lasting(format!(
            "The merge request has more than {MAX_PAGES} pages of notes."
        )))
    }

    fn notes(&self, rest: &[&str]) -> Url {
        self.url(
            &[&["projects", &self.project, "merge_requests", &self.number, "notes"], rest].concat(),
        )
    }

    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.api.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    fn send(&self, method: Method, url: Url, json: Option<String>) -> Result<Response, Failure> {
        let call = format!("{method} {}", url.path());
        let mut request = self.client.request(method, url).header("PRIVATE-TOKEN", &self.token);
        if let Some(json) = json {
            request = request.header(CONTENT_TYPE, "application/json").body(json);
        }
        let response = (request.send()).map_err(|error| {
            Failure::Passing(format!("{call} got no answer: {}.", root_cause(&error)), None)
        })?;
        let status = response.status();
        let refusal = format!("GitLab answers {call} with {status}.");
        match status {
            _ if status.is_success() => Ok(response),
            _ if is_transient(status.as_u16()) => {
                Err(Failure::Passing(refusal, retry_after(response.headers())))
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                Err(Failure::Lasting(format!(
                    "{refusal} {TOKEN} must be a current token with the scope api, of someone who may comment in this project."
                )))
            }
            _ => Err(Failure::Lasting(refusal)),
        }
    }
}

fn read<T: DeserializeOwned>(response: Response) -> Result<T, Failure> {
    let path = response.url().path().to_owned();
    let bytes = (response.bytes()).map_err(|error| {
        Failure::Passing(format!("The answer to {path} broke off: {}.", root_cause(&error)), None)
    })?;
    serde_json::from_slice(&bytes).map_err(|_| {
        Failure::Lasting(format!("The answer to {path} is not what GitLab's API gives."))
    })
}

//! One request and its answer: retries, and errors without secrets.

use std::cmp::Reverse;
use std::time::Duration;

use itertools::Itertools;
use orogen_heat::Error;
use orogen_http::{RetryPolicy, is_transient, redact, retry_after, root_cause};
use reqwest::Url;
use reqwest::blocking::RequestBuilder;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;

use crate::json::items;

const RETRIES: RetryPolicy = RetryPolicy::new(4);
/// The keys of a request whose values an error may quote, and must not.
const SECRET_KEYS: [&str; 8] =
    ["adminPass", "contents", "pass_phrase", "password", "payload", "secret", "token", "user_data"];

/// Why a request failed.
#[derive(Default)]
pub struct Failure {
    pub status: Option<u16>,
    /// Whether the request may have taken effect all the same.
    pub is_in_doubt: bool,
    pub message: String,
    may_pass: bool,
    retry_after: Option<Duration>,
}

impl Failure {
    pub fn in_doubt(message: String) -> Self {
        Self { is_in_doubt: true, message, ..Self::default() }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.message.into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        error.to_string().into()
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, ..Self::default() }
    }
}

/// The result of a request.
pub type Answer<T = Value> = Result<T, Failure>;

/// Turns the answer that there is no such thing into `None`.
pub fn found<T>(answer: Answer<T>) -> Answer<Option<T>> {
    match answer {
        Err(Failure { status: Some(404), .. }) => Ok(None),
        answer => answer.map(Some),
    }
}

/// The answer to a request that has succeeded, as it came.
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// Reads the body of an answer from `url`. An empty one is null.
    pub(super) fn json(&self, url: &Url) -> Answer {
        if self.body.is_empty() || self.status == 202 && !self.body.starts_with(b"{") {
            return Ok(Value::Null);
        }
        let garbled = |_| Failure::in_doubt(format!("{} did not answer in JSON", place_of(url)));
        serde_json::from_slice(&self.body).map_err(garbled)
    }
}

/// Names a service in messages.
fn place_of(url: &Url) -> String {
    redact(url.as_str().split('?').next().unwrap_or_default()).to_string()
}

/// Tries again after a passing fault, but never where a second try could make a second object.
pub(super) fn exchange(
    url: &Url,
    body: Option<&Value>,
    is_repeatable: bool,
    request: &dyn Fn() -> RequestBuilder,
) -> Answer<Reply> {
    let place = place_of(url);
    let mut backoff = RETRIES.start();
    loop {
        let mut request = request();
        if let Some(body) = body {
            request = request.body(body.to_string());
        }
        let failure = match send_once(request, &place, body) {
            Err(failure) if failure.may_pass && (is_repeatable || !failure.is_in_doubt) => failure,
            answer => return answer,
        };
        if !backoff.wait(failure.retry_after) {
            return Err(failure);
        }
    }
}

/// `place` names the service in messages, which never quote the secrets in `body`.
fn send_once(request: RequestBuilder, place: &str, body: Option<&Value>) -> Answer<Reply> {
    let (client, request) = request.build_split();
    let answer = request.and_then(|mut request| {
        for name in std::iter::once("Accept").chain(body.map(|_| "Content-Type")) {
            request
                .headers_mut()
                .entry(name)
                .or_insert(HeaderValue::from_static("application/json"));
        }
        let answer = client.execute(request)?;
        Ok((answer.status(), answer.headers().clone(), answer.bytes()?))
    });
    let (status, headers, bytes) = answer.map_err(|error| unanswered(place, &error))?;
    // Cinder lists its versions with the status 300.
    if status.is_success() || status == 300 && lists_versions(&bytes) {
        return Ok(Reply { status: status.as_u16(), headers, body: bytes.into() });
    }
    let is_turned_away = matches!(status.as_u16(), 429 | 503);
    Err(Failure {
        status: Some(status.as_u16()),
        is_in_doubt: status.is_server_error() && !is_turned_away,
        message: format!("{place} answered {status}: {}", reason(&bytes, body)),
        may_pass: is_transient(status.as_u16()),
        retry_after: retry_after(&headers),
    })
}

fn unanswered(place: &str, error: &reqwest::Error) -> Failure {
    let cause = root_cause(error);
    let is_untrusted = cause.contains("certificate");
    let cure = ". Name its CA's file in OS_CACERT, or as cacert in clouds.yaml";
    Failure {
        is_in_doubt: !error.is_connect() && !error.is_builder(),
        may_pass: !is_untrusted && !error.is_timeout() && !error.is_builder(),
        ..format!("No answer from {place}: {cause}{}", if is_untrusted { cure } else { "" }).into()
    }
}

/// Nova also answers 300 to a path that lacks a version, and that is a refusal.
fn lists_versions(answer: &[u8]) -> bool {
    serde_json::from_slice(answer).is_ok_and(|it: Value| it.get("versions").is_some())
}

/// The service's own words, on one line and without the secrets that it was sent.
fn reason(answer: &[u8], sent: Option<&Value>) -> String {
    fn secrets(sent: &Value, is_secret: bool) -> Vec<&str> {
        match sent {
            Value::String(secret) if is_secret && !secret.is_empty() => vec![secret],
            Value::Object(fields) => (fields.iter())
                .flat_map(|(key, it)| secrets(it, is_secret || SECRET_KEYS.contains(&key.as_str())))
                .collect(),
            _ => items(sent).iter().flat_map(|it| secrets(it, is_secret)).collect(),
        }
    }
    let json: Value = serde_json::from_slice(answer).unwrap_or_default();
    let mut parts =
        std::iter::once(&json).chain(json.as_object().into_iter().flat_map(|it| it.values()));
    let keys = ["message", "faultstring", "description"];
    let message = parts.find_map(|part| keys.iter().find_map(|key| part[key].as_str()));
    // Designate gives its reason for refusing a field apart from its message.
    let message = json["errors"]["errors"][0]["message"].as_str().or(message);
    let message = message.map_or(String::from_utf8_lossy(answer), Into::into);
    // One secret may be a part of another, so the longest goes first.
    let secrets = secrets(sent.unwrap_or(&Value::Null), false)
        .into_iter()
        .sorted_by_key(|it| Reverse(it.len()));
    let message = secrets.fold(message.into_owned(), |text, secret| text.replace(secret, "******"));
    message.split_whitespace().join(" ").chars().filter(|c| !c.is_control()).take(600).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let sent =
            serde_json::json!({"server": {"adminPass": "dG9w", "user_data": "dG9wIHNlY3JldA=="}});
        let answer = br#"{"badRequest": {"message": "Bad dG9wIHNlY3JldA== or dG9w"}}"#;
        assert_eq!(super::reason(answer, Some(&sent)), "Bad ****** or ******");
    }
}

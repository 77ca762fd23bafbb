//! Requests to the services: their addresses, tokens and their renewal, and paging.

mod exchange;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use orogen_heat::Outcome;
use orogen_http::{Environment, redact};
use parking_lot::Mutex;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::{Method, Url};
use serde_json::Value;

use self::exchange::exchange;
pub use self::exchange::{Answer, Failure, Reply, found};
use crate::discovery;
use crate::identity::{self, Endpoint, Login, Service, Token};
use crate::json::{items, text};
use crate::settings::Settings;

/// How long a service may stay silent.
pub const READ_TIMEOUT: Duration = Duration::from_secs(180);

/// A client of one cloud, which logs in and renews its token as needed.
pub struct Api {
    settings: Settings,
    client: Client,
    /// A refused login is kept too: repeating it for each resource could lock the account.
    token: Mutex<Option<Outcome<Arc<Token>>>>,
    /// The addresses that version discovery has found.
    discovered: Mutex<HashMap<Service, Url>>,
}

/// A request that is being built.
#[derive(Clone)]
pub struct Call<'a> {
    api: &'a Api,
    service: Service,
    segments: Vec<String>,
    query: Vec<(String, String)>,
    headers: Vec<(String, String)>,
    microversion: Option<&'static str>,
}

impl Api {
    pub fn new(settings: Settings, environment: &Environment) -> Outcome<Self> {
        let client = orogen_http::client(environment, &settings.tls(environment)?, READ_TIMEOUT)
            .map_err(|error| error.to_string())?;
        Ok(Self { settings, client, token: Mutex::default(), discovered: Mutex::default() })
    }

    /// Starts a request. `path` is fixed text: names and ids are added with [`Call::at`], which
    /// escapes them.
    pub fn call(&self, service: Service, path: &str) -> Call<'_> {
        let segments = path.split_terminator('/').map(str::to_owned).collect();
        let (query, headers) = Default::default();
        Call { api: self, service, segments, query, headers, microversion: None }
    }

    /// Uploads to an address that holds its own permission, without a token, as a server would.
    pub fn put_unsigned(&self, url: &Url, body: &[u8]) -> Answer<Reply> {
        exchange(url, None, true, &|| self.client.put(url.clone()).body(body.to_vec()))
    }

    pub fn endpoint(&self, service: Service) -> Outcome<Endpoint> {
        self.token()?.endpoint(service, &self.settings)
    }

    /// Where a service's paths start. If the catalog names no version, the service is asked for its own.
    fn base_url(&self, service: Service) -> Outcome<Url> {
        let url = parse_url(&self.endpoint(service)?.url)?;
        if service.discovered_version().is_none() || discovery::has_version(&url) {
            return Ok(url);
        }
        let mut discovered = self.discovered.lock();
        if let Some(url) = discovered.get(&service) {
            return Ok(url.clone());
        }
        let token = self.token()?;
        let request = || self.client.get(url.clone()).header("X-Auth-Token", &token.secret);
        let listed = match exchange(&url, None, true, &request) {
            Ok(reply) => reply.json(&url)?,
            // A proxy that leads straight to one version need not serve its root.
            Err(Failure { status: Some(403 | 404), .. }) => Value::Null,
            Err(failure) => return Err(failure.into()),
        };
        let url = discovery::with_version(url, service, &listed, &token.project_id)?;
        discovered.insert(service, url.clone());
        Ok(url)
    }

    pub fn token(&self) -> Outcome<Arc<Token>> {
        self.token_other_than(None)
    }

    fn token_other_than(&self, refused: Option<&Arc<Token>>) -> Outcome<Arc<Token>> {
        let mut kept = self.token.lock();
        let is_spent = |token: &Arc<Token>| {
            !token.is_fresh() || refused.is_some_and(|it| Arc::ptr_eq(it, token))
        };
        kept.take_if(|kept| kept.as_ref().is_ok_and(is_spent));
        kept.get_or_insert_with(|| self.log_in().map(Arc::new)).clone()
    }

    fn log_in(&self) -> Outcome<Token> {
        let (url, login) =
            (identity::tokens_url(&self.settings)?, identity::login(&self.settings)?);
        let url = parse_url(&url)?;
        let answer = match &login {
            Login::Ask(body) => exchange(&url, Some(body), true, &|| self.client.post(url.clone())),
            Login::Show(token) => exchange(&url, None, true, &|| {
                let request = self.client.get(url.clone());
                request.header("X-Auth-Token", token).header("X-Subject-Token", token)
            }),
        };
        let place = redact(url.as_str());
        let reply = answer.map_err(|failure| match failure.status {
            Some(401) => format!(
                "{place} refused the login. Check the credentials, their domains and the project"
            ),
            _ => format!("Cannot log in. {}", failure.message),
        })?;
        let (body, header) = (reply.json(&url)?, |name| reply.header(name));
        let secret =
            header("x-subject-token").ok_or_else(|| format!("{place} is not Keystone v3"))?;
        let clock = header("date")
            .and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
        Token::new(secret.to_owned(), &body, clock.unwrap_or_else(Timestamp::now))
    }
}

impl Call<'_> {
    /// Adds a name or an id to the path.
    pub fn at(mut self, segment: &str) -> Self {
        self.segments.push(segment.to_owned());
        self
    }

    /// Adds a parameter to the query.
    pub fn filter(mut self, name: &str, value: &str) -> Self {
        self.query.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets the microversion. Each request asks for the oldest that has what it needs, so that old
    /// clouds work.
    pub fn since(self, microversion: impl Into<Option<&'static str>>) -> Self {
        Self { microversion: microversion.into(), ..self }
    }

    pub fn get(&self) -> Answer {
        self.send(Method::GET, None)
    }

    pub fn post(&self, body: Value) -> Answer {
        self.send(Method::POST, Some(&body))
    }

    pub fn put(&self, body: Value) -> Answer {
        self.send(Method::PUT, Some(&body))
    }

    pub fn patch(&self, body: Value) -> Answer {
        self.send(Method::PATCH, Some(&body))
    }

    /// Sends a request whose body and answer need not be JSON, as with Swift.
    pub fn raw(&self, method: Method, body: &[u8]) -> Answer<Reply> {
        let has_body = matches!(method, Method::PUT | Method::POST);
        self.authorized(method, None, &|request| match has_body {
            true => request.header("Content-Length", body.len()).body(body.to_vec()),
            false => request,
        })
    }

    pub fn delete(&self) -> Answer {
        self.send(Method::DELETE, None)
    }

    /// Returns the items under `key` on every page.
    pub fn list(mut self, key: &str) -> Answer<Vec<Value>> {
        let (mut all, mut seen) = (Vec::new(), Vec::new());
        loop {
            let page = self.get()?;
            // Aodh puts no key around a list.
            let listed = (page.as_array().or(page[key].as_array()))
                .ok_or_else(|| format!("The {:?} service sent no list of {key}", self.service))?;
            all.extend_from_slice(listed);
            let link =
                items(&page[format!("{key}_links")]).iter().find(|link| link["rel"] == "next");
            // Only the query is taken, so the token stays with the host of the catalog.
            let next = link.map(|it| &it["href"]).or(page.get("next"));
            let next = text(next.unwrap_or(&page["links"]["next"])).split_once('?');
            let Some((_, query)) = next.filter(|_| !listed.is_empty()) else {
                return Ok(all);
            };
            if seen.iter().any(|it| it == query) {
                return Err(format!("The pages of {key} lead in a circle").into());
            }
            seen.push(query.to_owned());
            let next = parse_url(&format!("http://localhost/?{query}"))?;
            self.query = next.query_pairs().into_owned().collect();
        }
    }

    pub fn url(&self) -> Outcome<Url> {
        // These would name the collection, or what is above it.
        if self.segments.iter().any(|it| matches!(it.as_str(), "" | "." | "..")) {
            return Err("An id is empty, or is only dots".into());
        }
        let mut url = self.api.base_url(self.service)?;
        url.path_segments_mut()
            .iter_mut()
            .for_each(|path| _ = path.pop_if_empty().extend(&self.segments));
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Ok(url)
    }

    fn send(&self, method: Method, body: Option<&Value>) -> Answer {
        self.authorized(method, body, &|request| request)?.json(&self.url()?)
    }

    /// Sends the request with a token, and once more with a new one if that is refused.
    fn authorized(
        &self,
        method: Method,
        body: Option<&Value>,
        complete: &dyn Fn(RequestBuilder) -> RequestBuilder,
    ) -> Answer<Reply> {
        let url = self.url()?;
        let request = |token: &Token| {
            let request = self.api.client.request(method.clone(), url.clone());
            let request = complete(request).header("X-Auth-Token", &token.secret);
            let request =
                self.headers.iter().fold(request, |it, (name, value)| it.header(name, value));
            match (self.microversion, self.service) {
                (None, _) => request,
                (Some(it), Service::Compute) => request.header("X-OpenStack-Nova-API-Version", it),
                (Some(it), _) => request.header("OpenStack-API-Version", format!("volume {it}")),
            }
        };
        let attempt =
            |token: &Token| exchange(&url, body, method != Method::POST, &|| request(token));
        let token = self.api.token()?;
        match attempt(&token) {
            Err(Failure { status: Some(401), .. }) => {
                attempt(&*self.api.token_other_than(Some(&token))?)
            }
            answer => answer,
        }
    }
}

/// The last two parts of an address's path.
pub fn last_segments(address: &str) -> Option<[String; 2]> {
    let url = Url::parse(address).ok()?;
    let decoded =
        |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
    let mut parts = url.path_segments()?.map(decoded);
    let last = parts.next_back()?;
    Some([parts.next_back()?, last])
}

fn parse_url(address: &str) -> Outcome<Url> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("{} is not an http or https address", redact(address)).into())
}

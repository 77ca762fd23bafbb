//! Sets up HTTP clients the same way everywhere: the user's proxies, trusted certificates, retries, and
//! addresses shown without their secrets.
//!
//! This crate knows no service's protocol, and leaves redirects to its callers.

mod proxy;
mod redact;
mod retry;
#[cfg(feature = "stand-in")]
pub mod stand_in;
mod tls;

use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::header::{CONTENT_ENCODING, HeaderMap};

pub use orogen_platform::Environment;
use proxy::Proxies;
pub use redact::{redact, without_user};
pub use retry::{Backoff, RetryPolicy, is_transient, retry_after};
pub use tls::{Identity, Tls, Trust};

/// The error for a setting from which no client can be made. It is a whole sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);

/// Makes a client that follows no redirect, so that credentials stay with their host. `timeout` is how long a server
/// may stay silent.
pub fn client(
    environment: &Environment,
    tls: &Tls,
    timeout: Duration,
) -> Result<Client, SetupError> {
    let proxies = Proxies::new(environment)?;
    Client::builder()
        .user_agent(concat!("orogen/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls.config(environment)?)
        .redirect(reqwest::redirect::Policy::none())
        .timeout(timeout)
        .proxy(reqwest::Proxy::custom(move |url| proxies.choose(url)))
        .build()
        .map_err(|cause| SetupError(format!("Cannot set up HTTP: {}.", root_cause(&cause))))
}

/// Tells whether a body is compressed. Some servers compress it even though no client of ours asks for that.
pub fn is_gzip(headers: &HeaderMap) -> bool {
    let encoding = headers.get(CONTENT_ENCODING);
    encoding.is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"gzip"))
}

/// Gives the text of the innermost error, which says what happened and holds no address.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    (error.source()).map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests;

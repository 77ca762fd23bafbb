//! A container that a server can reach without credentials, through temporary URLs.

use hmac::{Hmac, Mac};
use orogen_heat::{Job, Outcome};
use percent_encoding::percent_decode_str;
use reqwest::{Method, Url};

use crate::api::{Api, Call, Failure, Reply, found, last_segments};
use crate::identity::Service::ObjectStore;
use crate::json::{items, text};
use crate::swift::{self, CONTAINERS};

const KEY: &str = "X-Container-Meta-Temp-Url-Key";
const ACCOUNT_KEY: &str = "X-Account-Meta-Temp-Url-Key";
/// The header that says which digest this Swift takes. A container of Heat's has none.
const DIGEST: &str = "X-Container-Meta-Orogen-Digest";
pub const VERSIONS: &str = "X-Versions-Location";
/// The year 2100. An address is part of a server's user data, so it must last as long as the server.
const EXPIRES: u64 = 4_102_444_800;

/// One object in Swift.
pub struct Slot {
    pub container: String,
    pub object: String,
}

impl Slot {
    /// Finds the object that a temporary URL leads to.
    pub fn of_url(url: &str) -> Option<Self> {
        last_segments(url).map(|[container, object]| Self { container, object })
    }
}

#[derive(Clone, Copy)]
pub struct Mailbox<'a> {
    pub api: &'a Api,
    pub name: &'a str,
}

/// The name for the container of a job's object.
pub fn container_name(job: &Job<'_>) -> String {
    let name =
        job.default_name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-");
    // The end is what makes it unique.
    name[name.len().saturating_sub(200)..].to_owned()
}

impl<'a> Mailbox<'a> {
    fn call(self) -> Call<'a> {
        CONTAINERS.at(self.api, self.name)
    }

    /// Makes the container, and proves that temporary URLs work by using one to upload `first` as `object`.
    pub fn create(self, keeps_versions: bool, object: &str, first: &[u8]) -> Outcome<()> {
        let key = [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat();
        let call = self.call().header(KEY, &key).header(DIGEST, "sha256");
        let call = if keeps_versions { call.header(VERSIONS, self.name) } else { call };
        call.raw(Method::PUT, &[])?;
        // Older servers know only SHA-1, and Ceph's knows only the account's key. That one is never set here,
        // since others' addresses may rest on it.
        let fallbacks = [(key.as_str(), "sha1"), ("", "sha256"), ("", "sha1")];
        let mut fallbacks = fallbacks.into_iter();
        loop {
            let url = self.signed(Method::PUT, object)?;
            match url.map(|url| self.api.put_unsigned(&url, first)) {
                Some(Ok(_)) => return Ok(()),
                None | Some(Err(Failure { status: Some(400 | 401 | 403), .. })) => {}
                Some(Err(failure)) => return Err(failure.into()),
            }
            let (key, digest) = fallbacks.next().ok_or(
                "Swift takes no temporary URL here. If it knows only keys of the account, set one with \
                 `openstack object store account set --property Temp-URL-Key=SECRET`",
            )?;
            self.call().header(KEY, key).header(DIGEST, digest).raw(Method::POST, &[])?;
        }
    }

    /// The address at which anyone can send this request for `object`.
    pub fn url(self, method: Method, object: &str) -> Outcome<String> {
        let missing =
            || format!("The container {} has lost its key for temporary URLs", self.name).into();
        self.signed(method, object)?.map(String::from).ok_or_else(missing)
    }

    /// Returns `None` if neither the container nor the account has a key.
    fn signed(self, method: Method, object: &str) -> Outcome<Option<Url>> {
        let own = self.call().header("X-Newest", "true").raw(Method::HEAD, &[])?;
        let key = match own.header(KEY).filter(|it| !it.is_empty()) {
            Some(key) => Some(key.to_owned()),
            None => self
                .api
                .call(ObjectStore, "")
                .raw(Method::HEAD, &[])?
                .header(ACCOUNT_KEY)
                .map(str::to_owned),
        };
        let Some(key) = key else { return Ok(None) };
        let mut url = self.call().at(object).url()?;
        // A proxy may put more before the version, which Swift does not see.
        let path = percent_decode_str(&url.path()[url.path().find("/v1/").unwrap_or(0)..])
            .decode_utf8_lossy();
        let message = format!("{method}\n{EXPIRES}\n{path}");
        let signature = match own.header(DIGEST) {
            Some("sha256") => sign::<Hmac<sha2::Sha256>>(&key, &message),
            _ => sign::<Hmac<sha1::Sha1>>(&key, &message),
        };
        url.set_query(Some(&format!("temp_url_sig={signature}&temp_url_expires={EXPIRES}")));
        Ok(Some(url))
    }

    /// Reads the latest copy of an object.
    pub fn get(self, object: &str) -> Outcome<Option<Reply>> {
        Ok(found(self.call().at(object).header("X-Newest", "true").raw(Method::GET, &[]))?)
    }

    pub fn put(self, object: &str, body: &[u8]) -> Outcome<Reply> {
        Ok(self
            .call()
            .at(object)
            .header("Content-Type", "application/json")
            .raw(Method::PUT, body)?)
    }

    pub fn remove(self, object: &str) -> Outcome<()> {
        Ok(found(self.call().at(object).raw(Method::DELETE, &[])).map(drop)?)
    }

    /// The names of the objects that start with `prefix`, in order.
    pub fn list(self, prefix: &str) -> Outcome<Vec<String>> {
        let mut names: Vec<String> = Vec::new();
        loop {
            let call = self.call().filter("format", "json").filter("prefix", prefix);
            let last = names.last().cloned().unwrap_or_default();
            let page = found(call.filter("marker", &last).get())?.unwrap_or_default();
            let later = items(&page)
                .iter()
                .map(|it| text(&it["name"]))
                .filter(|name| *name > last.as_str());
            let before = names.len();
            names.extend(later.map(str::to_owned));
            if names.len() == before {
                return Ok(names);
            }
        }
    }

    /// Deletes the container, with all that is in it.
    pub fn destroy(self, job: &Job<'_>) -> Outcome<()> {
        // With versions, deleting an object would bring back the one before it.
        let unversioned = self.call().header("X-Remove-Versions-Location", "true");
        if found(unversioned.raw(Method::POST, &[]))?.is_none() {
            return Ok(());
        }
        swift::remove(self.api, job, self.name, true)
    }
}

fn sign<M: Mac + hmac::digest::KeyInit>(key: &str, message: &str) -> String {
    // HMAC takes a key of any length.
    let digest =
        <M as Mac>::new_from_slice(key.as_bytes()).map(|mac| mac.chain_update(message).finalize());
    digest.map(|it| hex::encode(it.into_bytes())).unwrap_or_default()
}

/// What a server has said, made fit for one line of an error.
pub fn quoted(said: &str) -> String {
    said.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .filter(|c| !c.is_control())
        .take(300)
        .collect()
}

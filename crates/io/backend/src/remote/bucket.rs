//! What S3, OSS and COS have in common: objects behind one XML API.

use std::sync::Arc;

use orogen_syntax::Diagnostic;
use reqwest::Url;

use super::Result;
use super::names::join;
use super::table::Rows;
use super::wire::{Reply, Request};

/// A bucket that is reached through S3's XML API.
pub trait Bucket: Send + Sync {
    fn url(&self) -> &Url;

    /// Signs and sends.
    fn send(&self, request: Request) -> Result<Reply>;

    /// What any request about an object starts from.
    fn request(&self, method: &str, key: &str) -> Request {
        Request::new(method, self.url()).path(key)
    }

    fn get(&self, key: &str) -> Result<Option<Reply>> {
        let reply = self.send(self.request("GET", key))?;
        // A missing bucket, or a wrong address, must not pass for "nothing has been created yet".
        if reply.status == 404 && matches!(&*reply.code(), "NoSuchKey" | "NotFound" | "") {
            return Ok(None);
        }
        reply.ok().map(Some)
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.send(Request::new("DELETE", self.url()).path(key))?.found().map(drop)
    }

    /// Whether pages are named by a token, and not by the last key.
    fn lists_by_token(&self) -> bool {
        false
    }

    /// Every `W` for which there is an object `prefix/W/key`.
    fn workspaces(&self, prefix: &str, key: &str) -> Result<Vec<String>> {
        let prefix = Some(join(&[prefix])).filter(|it| !it.is_empty());
        let prefix = prefix.map(|prefix| prefix + "/").unwrap_or_default();
        let (key, mut names, mut next) = (join(&[key]), Vec::new(), None);
        loop {
            let request = Request::new("GET", self.url()).path("").query("prefix", &prefix);
            let request = match self.lists_by_token() {
                true => {
                    request.query("list-type", "2").query_if("continuation-token", next.as_ref())
                }
                false => request.query_if("marker", next.as_ref()),
            };
            let reply = self.send(request.query("max-keys", "1000"))?.ok()?;
            let page = reply.xml()?;
            names.extend(page.all("Key").filter_map(|found| {
                let (name, rest) = found.strip_prefix(&prefix)?.split_once('/')?;
                (rest == key).then(|| name.to_owned())
            }));
            let following = (page.first("NextContinuationToken").or(page.first("NextMarker")))
                .or(page.all("Key").last());
            if page.first("IsTruncated").as_deref() != Some("true") || following == next {
                return Ok(names);
            }
            next = following;
        }
    }
}

/// The address of a bucket at `endpoint`: under its own host name where that can be, else in the path.
pub fn address(endpoint: &Url, bucket: &str, in_path: bool) -> Result<Url> {
    let mut url = endpoint.clone();
    match endpoint.domain().filter(|_| !in_path) {
        Some(domain) => (url.set_host(Some(&format!("{bucket}.{domain}"))))
            .map_err(|_| format!("{bucket:?} cannot name a bucket"))?,
        None => url = Request::new("", endpoint).path(bucket).url,
    }
    Ok(url)
}

/// A state's object, and the version of it that was last seen.
pub struct Object<B> {
    pub bucket: Arc<B>,
    pub key: String,
    /// `None` while there is no object.
    pub etag: Option<String>,
    /// If the settings name a table. The digest there is kept in step with the object.
    rows: Option<Rows>,
    /// Why the state was read without a look at its digest, until the user has been told.
    pub warning: Option<Diagnostic>,
}

impl<B: Bucket> Object<B> {
    pub fn new(bucket: &Arc<B>, key: String, rows: Option<Rows>) -> Self {
        Self { bucket: bucket.clone(), key, etag: None, rows, warning: None }
    }

    pub fn get(&mut self) -> Result<Option<Reply>> {
        let reply = self.bucket.get(&self.key)?;
        self.etag = reply.as_ref().map(etag);
        if let Some(rows) = &self.rows {
            self.warning = rows.check_digest(reply.as_ref().map_or(&[], |reply| &reply.body))?;
        }
        Ok(reply)
    }

    pub fn is_unchanged(&self) -> Result<bool> {
        let reply = self.bucket.send(self.bucket.request("HEAD", &self.key))?;
        Ok(match reply.status {
            200 => self.etag.as_ref().is_some_and(|seen| !seen.is_empty() && *seen == etag(&reply)),
            404 => self.etag.is_none(),
            // It has no body to say why; reading the state will.
            _ => false,
        })
    }

    /// Gives the reply even if it is a refusal.
    pub fn put(&mut self, upload: Request) -> Result<Reply> {
        self.rows.iter().try_for_each(Rows::clear_digest)?;
        let reply = self.bucket.send(upload)?;
        if reply.is_ok() {
            self.etag = Some(etag(&reply));
        }
        Ok(reply)
    }

    pub fn after_put(&self, bytes: &[u8]) -> Result<()> {
        self.rows.iter().try_for_each(|rows| rows.set_digest(bytes))
    }

    pub fn remove(&mut self) -> Result<()> {
        self.rows.iter().try_for_each(Rows::clear_digest)?;
        self.bucket.delete(&self.key)?;
        self.etag = None;
        Ok(())
    }
}

pub fn etag(reply: &Reply) -> String {
    reply.header("etag").unwrap_or_default().into()
}

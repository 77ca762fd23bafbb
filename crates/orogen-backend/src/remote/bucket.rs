//! What S3, OSS and COS have in common: objects behind one XML API, and for two of them a table that
//! holds the lock and a digest of the state.

use std::sync::Arc;

use reqwest::Url;

use super::config::join;
use super::wire::codec::{hex, md5};
use super::wire::{Reply, Request};
use super::{Attempt, Fault, Holder, Result};
use crate::LockInfo;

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
        match (reply.status, &*reply.code()) {
            (404, "NoSuchKey" | "NotFound" | "") => Ok(None),
            _ => reply.ok().map(Some),
        }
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
}

impl<B: Bucket> Object<B> {
    pub fn new(bucket: &Arc<B>, key: String) -> Self {
        Self { bucket: bucket.clone(), key, etag: None }
    }

    pub fn get(&mut self) -> Result<Option<Reply>> {
        let reply = self.bucket.get(&self.key)?;
        self.etag = reply.as_ref().map(etag);
        Ok(reply)
    }

    pub fn is_as_seen(&self) -> Result<bool> {
        let reply = self.bucket.send(self.bucket.request("HEAD", &self.key))?;
        Ok(match reply.status {
            200 => self.etag.as_ref().is_some_and(|seen| !seen.is_empty() && *seen == etag(&reply)),
            404 => self.etag.is_none(),
            // It has no body to say why; reading the state will.
            _ => false,
        })
    }

    pub fn note_put(&mut self, reply: Reply) -> Result<()> {
        self.etag = Some(etag(&reply.ok()?));
        Ok(())
    }

    pub fn remove(&mut self) -> Result<()> {
        self.bucket.delete(&self.key)?;
        self.etag = None;
        Ok(())
    }
}

fn etag(reply: &Reply) -> String {
    reply.header("etag").unwrap_or_default().into()
}

/// Rows with the key `LockID` and one column of text.
pub trait Table: Send + Sync {
    fn get(&self, id: &str, column: &str) -> Result<Option<String>>;

    /// False if `only_new` is set and the row exists.
    fn put(&self, id: &str, column: &str, text: &str, only_new: bool) -> Result<bool>;

    /// With `expected`, a column and its text, it leaves another row alone if the service can.
    fn delete(&self, id: &str, expected: Option<(&str, &str)>) -> Result<()>;
}

/// One state's two rows.
pub struct Rows {
    pub table: Arc<dyn Table>,
    /// `bucket/key`.
    pub id: String,
}

impl Rows {
    pub fn acquire(&self, info: &LockInfo) -> Result<Attempt> {
        if self.table.put(&self.id, "Info", &info.at(&self.id).encode(), true)? {
            return Ok(Attempt::Taken);
        }
        Ok(match self.holder()? {
            Some(holder) if holder.info.id == info.id => Attempt::Taken,
            holder => Attempt::Busy(holder),
        })
    }

    pub fn holder(&self) -> Result<Option<Holder>> {
        let record = self.table.get(&self.id, "Info")?;
        Ok(record.map(|record| Holder::from_record(record.as_bytes()).with_version(record)))
    }

    pub fn release(&self, holder: &Holder) -> Result<()> {
        self.table.delete(&self.id, Some(("Info", &holder.version)))
    }

    fn digest_id(&self) -> String {
        format!("{}-md5", self.id)
    }

    pub fn check_digest(&self, state: &[u8]) -> Result<()> {
        let (stored, actual) = (self.table.get(&self.digest_id(), "Digest")?, hex(md5(state)));
        if stored.is_none_or(|stored| stored.is_empty() || stored == actual) {
            return Ok(());
        }
        let reason = format!(
            "the state does not match the digest in the lock table, so it may be an old copy. If it \
             is the right one, delete the row {:?}, or set its Digest to {actual}",
            self.digest_id()
        );
        Err(Fault::Passing(reason, None))
    }

    /// Comes before each write. Every tool accepts a state without a digest and refuses one with the
    /// wrong digest, so a crash in between needs no repair.
    pub fn clear_digest(&self) -> Result<()> {
        self.table.delete(&self.digest_id(), None)
    }

    pub fn set_digest(&self, state: &[u8]) -> Result<()> {
        self.table.put(&self.digest_id(), "Digest", &hex(md5(state)), false).map(drop)
    }
}

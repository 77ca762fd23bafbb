//! The state's object and its locks.

use std::sync::Arc;

use reqwest::Url;

use super::account::Account;
use super::dynamodb::DynamoDb;
use super::signature::sign;
use crate::remote::bucket::{self, Bucket, Object};
use crate::remote::config::join;
use crate::remote::credentials::{Keys, Renewing};
use crate::remote::place::Locking;
use crate::remote::table::{Rows, Table};
use crate::remote::wire::codec::{base64, customer_key, form, md5, sha256};
use crate::remote::wire::{Reply, Request};
use crate::remote::{Attempt, Config, Fault, Holder, Place, Result, Retries, Service};
use crate::{DEFAULT_WORKSPACE, LockInfo};

/// An account with its credentials.
pub struct Session {
    account: Arc<Account>,
    keys: Renewing<Keys>,
}

impl Session {
    pub fn send(&self, request: Request, service: &str) -> Result<Reply> {
        let Account { client, region, .. } = &*self.account;
        self.keys.with(|keys| client.send(sign(request.clone(), keys, region, service))?.admitted())
    }
}

struct S3 {
    session: Arc<Session>,
    config: Config,
    url: Url,
    name: String,
    key: String,
    /// For messages, where the service is not AWS's own.
    elsewhere: String,
    customer_key: Option<Vec<u8>>,
    table: Option<Arc<dyn Table>>,
    retries: Retries,
}

pub fn connect(config: Config) -> Result<Box<dyn Service>> {
    let (name, key) = (config.required("bucket")?.to_owned(), config.required("key")?.to_owned());
    for setting in ["key", "workspace_key_prefix"] {
        let text = config.text(setting).unwrap_or_default();
        if text.starts_with('/') || text.ends_with('/') {
            return Err(
                format!("the setting {setting:?} must not start or end with a slash").into()
            );
        }
    }
    // An address cannot hold these, so it would lead to another object.
    if key.split('/').any(|part| matches!(part, "." | "..")) {
        return Err("the setting \"key\" must have no part that is . or ..".into());
    }
    config.at_most_one("kms_key_id", "sse_customer_key")?;
    config.at_most_one("allowed_account_ids", "forbidden_account_ids")?;
    config.at_most_one("assume_role", "role_arn")?;
    config.one_of("retry_mode", &["standard", "adaptive"])?;
    let customer_key =
        config.text("sse_customer_key").map(|it| customer_key(it, "sse_customer_key"));

    let account = Arc::new(Account::new(config.clone())?);
    let endpoint = account.endpoint("s3", &account.region)?;
    // A certificate covers one more label of a host name, not several.
    let fits_host = |c: char| {
        c.is_ascii_lowercase()
            || c.is_ascii_digit()
            || c == '-'
            || (c, endpoint.scheme()) == ('.', "http")
    };
    let in_path = config.is_on("use_path_style")
        || config.is_on("force_path_style")
        || !name.chars().all(fits_host);
    let source = account.clone();
    let keys = Renewing::new(move || source.credentials());
    let session = Arc::new(Session { account: account.clone(), keys });
    let table = config.text("dynamodb_table").map(|table| -> Result<Arc<dyn Table>> {
        let url = account.endpoint("dynamodb", &account.region)?;
        Ok(Arc::new(DynamoDb { session: session.clone(), url, table: table.into() }))
    });
    let elsewhere = account.custom_endpoint("s3")?.map(|url| Request::new("", &url).host());
    Ok(Box::new(Arc::new(S3 {
        url: bucket::address(&endpoint, &name, in_path)?,
        elsewhere: elsewhere.map(|host| format!(" at {host}")).unwrap_or_default(),
        customer_key: customer_key.transpose()?.filter(|_| config.is_on("encrypt")),
        table: table.transpose()?,
        retries: Retries {
            count: config.number("max_retries")?.unwrap_or(5),
            ..Retries::default()
        },
        session,
        config,
        name,
        key,
    })))
}

impl Bucket for S3 {
    fn url(&self) -> &Url {
        &self.url
    }

    fn send(&self, request: Request) -> Result<Reply> {
        let reply = self.session.send(request, "s3")?;
        match reply.header("x-amz-bucket-region") {
            Some(region)
                if matches!(reply.status, 301 | 400) && region != self.session.account.region =>
            {
                Err(format!(
                    "the bucket {} is in the region {region}. Set `region` to that",
                    self.name
                )
                .into())
            }
            _ => Ok(reply),
        }
    }

    fn request(&self, method: &str, key: &str) -> Request {
        let headers = self.customer_key.iter().flat_map(|key| {
            [("algorithm", "AES256".into()), ("key", base64(key)), ("key-md5", base64(md5(key)))]
        });
        let named =
            |(name, value)| (format!("x-amz-server-side-encryption-customer-{name}"), value);
        Request::new(method, &self.url).path(key).with_headers(headers.map(named))
    }

    fn lists_by_token(&self) -> bool {
        true
    }
}

impl S3 {
    fn prefix(&self) -> &str {
        self.config.written("workspace_key_prefix").unwrap_or("env:")
    }

    /// `tags` names the setting that has the object's tags.
    fn upload(&self, key: &str, bytes: &[u8], tags: &str) -> Request {
        let config = &self.config;
        let by_service = config.is_on("encrypt") && self.customer_key.is_none();
        let kms_key = config.text("kms_key_id").filter(|_| by_service);
        let algorithm = by_service.then_some(if kms_key.is_some() { "aws:kms" } else { "AES256" });
        let checksum = match config.is_on("skip_s3_checksum") {
            true => ("content-md5", base64(md5(bytes))),
            false => ("x-amz-checksum-sha256", base64(sha256(bytes))),
        };
        (self.request("PUT", key).body("application/json", bytes).with_headers([checksum]))
            .header_if("x-amz-server-side-encryption", algorithm)
            .header_if("x-amz-server-side-encryption-aws-kms-key-id", kms_key)
            .header_if("x-amz-acl", config.text("acl"))
            .header_if("x-amz-tagging", Some(form(config.map(tags))).filter(|it| !it.is_empty()))
    }
}

impl Service for Arc<S3> {
    fn workspaces(&self) -> Result<Vec<String>> {
        match Bucket::workspaces(&**self, self.prefix(), &self.key) {
            // A policy may grant the default workspace's key and nothing else.
            Err(Fault::Denied(reason)) if reason.contains(": AccessDenied") => Ok(Vec::new()),
            names => names,
        }
    }

    fn place(&self, workspace: &str) -> Result<Box<dyn Place>> {
        let key = match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            name => join(&[self.prefix(), name, &self.key]),
        };
        let path = format!("{}/{key}", self.name);
        let rows = self.table.clone().map(|table| Rows { table, id: path.clone() });
        Ok(Box::new(State {
            lock_key: self.config.is_on("use_lockfile").then(|| format!("{key}.tflock")),
            object: Object::new(self, key, rows),
            path,
            conditional: true,
        }))
    }

    fn retries(&self) -> Retries {
        self.retries
    }
}

struct State {
    object: Object<S3>,
    /// `bucket/key`.
    path: String,
    lock_key: Option<String>,
    /// Until the service shows that it mishandles a write's conditions, as some imitations of S3 do.
    conditional: bool,
}

impl State {
    fn file_holder(&self) -> Result<Option<Holder>> {
        let found = self.lock_key.as_ref().map(|key| self.object.bucket.get(key)).transpose()?;
        Ok(found.flatten().map(|reply| Holder::from_record(&reply.body)))
    }

    fn acquire_file(&self, info: &LockInfo) -> Result<Attempt> {
        let (Some(key), bucket) = (&self.lock_key, &self.object.bucket) else {
            return Ok(Attempt::Taken);
        };
        let upload = bucket.upload(key, info.at(&self.path).encode().as_bytes(), "lock_tags");
        let reply = bucket.send(upload.header("if-none-match", "*"))?;
        if !matches!(reply.status, 409 | 412) {
            return reply.ok().map(|_| Attempt::Taken);
        }
        Ok(match self.file_holder()? {
            Some(holder) if holder.info.id == info.id => Attempt::Taken,
            holder => Attempt::Busy(holder),
        })
    }

    /// Removes what `id` has of the two locks, and says whether that was anything. The item goes first,
    /// so whoever gets the file finds it free.
    fn release_parts(&self, id: &str) -> Result<bool> {
        let is_theirs = |holder: &Holder| holder.info.id == id;
        let row = self.object.rows.as_ref().zip(self.object.row_holder()?.filter(is_theirs));
        row.iter().try_for_each(|(rows, holder)| rows.release(holder))?;
        let file = self.lock_key.as_ref().zip(self.file_holder()?.filter(is_theirs));
        file.iter().try_for_each(|(key, _)| self.object.bucket.delete(key))?;
        Ok(row.is_some() || file.is_some())
    }
}

impl Place for State {
    fn location(&self) -> String {
        format!("s3://{}{}", self.path, self.object.bucket.elsewhere)
    }

    fn get(&mut self) -> Result<Vec<u8>> {
        Ok(self.object.get()?.map(|reply| reply.body).unwrap_or_default())
    }

    /// Asked even when the write is conditional, since other services may ignore the condition.
    fn is_as_seen(&mut self) -> Result<bool> {
        self.object.is_as_seen()
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let Object { bucket, key, etag, .. } = &self.object;
        let upload = bucket.upload(key, bytes, "state_tags");
        let condition = match etag.as_deref() {
            None => Some(("if-none-match", "*")),
            Some(etag) => (!etag.is_empty()).then_some(("if-match", etag)),
        };
        let Some(condition) = condition.filter(|_| self.conditional) else {
            return self.object.put(upload)?.ok().map(drop);
        };
        let upload = upload.with_headers([condition]);
        let reply = self.object.put(upload)?;
        match reply.status {
            409 => Err(Fault::Conflict),
            404 | 412 if !self.object.is_as_seen()? => Err(Fault::Conflict),
            400 | 404 | 412 | 501 if !reply.fault().may_pass() => {
                self.conditional = false;
                self.put(bytes)
            }
            _ => reply.ok().map(drop),
        }
    }

    fn after_put(&mut self, bytes: &[u8]) -> Result<()> {
        self.object.after_put(bytes)
    }

    fn remove(&mut self) -> Result<()> {
        self.object.remove()
    }

    fn locking(&self) -> Locking {
        if self.lock_key.is_some() || self.object.rows.is_some() {
            Locking::Lasting
        } else {
            Locking::None
        }
    }

    fn acquire(&mut self, info: &LockInfo) -> Result<Attempt> {
        let attempt = match (self.acquire_file(info)?, &self.object.rows) {
            (Attempt::Taken, Some(rows)) => rows.acquire(info),
            (attempt, _) => return Ok(attempt),
        };
        if let (Some(key), false) = (&self.lock_key, matches!(attempt, Ok(Attempt::Taken))) {
            self.object.bucket.delete(key)?;
        }
        attempt
    }

    fn holder(&mut self) -> Result<Option<Holder>> {
        self.file_holder()?.map_or_else(|| self.object.row_holder(), |holder| Ok(Some(holder)))
    }

    fn release(&mut self, holder: &Holder) -> Result<()> {
        self.release_parts(&holder.info.id).map(drop)
    }

    fn holds(&mut self, ours: &LockInfo) -> Result<bool> {
        let is_ours = |holder: Option<Holder>| holder.is_some_and(|it| it.info.id == ours.id);
        Ok((self.lock_key.is_none() || is_ours(self.file_holder()?))
            && (self.object.rows.is_none() || is_ours(self.object.row_holder()?)))
    }

    fn unlock(&mut self, ours: &LockInfo) -> Result<()> {
        self.release_parts(&ours.id)?.then_some(()).ok_or(Fault::LockLost)
    }
}

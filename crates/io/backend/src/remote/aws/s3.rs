//! The state's object and its locks.

use std::sync::Arc;

use orogen_http::RetryPolicy;
use orogen_syntax::Diagnostic;
use reqwest::Url;

use super::account::Account;
use super::dynamodb::DynamoDb;
use super::signature::sign;
use crate::remote::bucket::{self, Bucket, Object};
use crate::remote::credentials::{Keys, RenewingCredentials};
use crate::remote::lock_object::{LockObject, LockingBucket, UploadCondition};
use crate::remote::locks::Locks;
use crate::remote::names;
use crate::remote::place::LockLifetime;
use crate::remote::table::{Rows, Table};
use crate::remote::wire::codec::{base64, customer_key, form, md5, sha256};
use crate::remote::wire::{Reply, Request};
use crate::remote::{Config, DEFAULT_RETRIES, Fault, Holder, LockAttempt, Place, Result, Service};
use crate::{DEFAULT_WORKSPACE, LockInfo};

/// An account with its credentials.
pub struct Session {
    account: Arc<Account>,
    keys: RenewingCredentials<Keys>,
}

impl Session {
    pub fn send(&self, request: Request, service: &str) -> Result<Reply> {
        let Account { client, region, .. } = &*self.account;
        self.keys.with(|keys| client.send(sign(request.clone(), keys, region, service))?.admitted())
    }
}

/// A client of one S3 bucket.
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
    retries: RetryPolicy,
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
    names::check_key(&key)?;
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
    let keys = RenewingCredentials::new(move || source.credentials());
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
        retries: config.number("max_retries")?.map_or(DEFAULT_RETRIES, RetryPolicy::new),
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

impl LockingBucket for S3 {
    fn lock_upload(&self, key: &str, record: &[u8], over: UploadCondition<'_>) -> Request {
        let upload = self.upload(key, record, "lock_tags");
        match over {
            UploadCondition::Nothing => upload.header("if-none-match", "*"),
            UploadCondition::Version(etag) => upload.header("if-match", etag),
            UploadCondition::Anything => upload,
        }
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
            Err(Fault::Denied { code, .. }) if code.starts_with("AccessDenied") => Ok(Vec::new()),
            names => names,
        }
    }

    fn place(&self, workspace: &str) -> Result<Box<dyn Place>> {
        let key = match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            name => names::of_workspace(self.prefix(), name, &self.key)?,
        };
        let path = format!("{}/{key}", self.name);
        let rows = self.table.clone().map(|table| Rows { table, id: path.clone() });
        let asked = self.config.flag("use_lockfile");
        let lock = asked.unwrap_or(rows.is_none()).then(|| LockObject {
            bucket: self.clone(),
            key: format!("{key}.tflock"),
            path: path.clone(),
            is_required: asked.is_some(),
        });
        Ok(Box::new(S3State {
            locks: Locks { object: lock, rows: rows.clone() },
            object: Object::new(self, key, rows),
            path,
            conditional: true,
        }))
    }

    fn retries(&self) -> RetryPolicy {
        self.retries
    }
}

/// One workspace's object in S3, with its locks.
struct S3State {
    object: Object<S3>,
    /// `bucket/key`.
    path: String,
    locks: Locks<S3>,
    /// Until the service shows that it mishandles a write's conditions, as some imitations of S3 do.
    conditional: bool,
}

impl Place for S3State {
    fn location(&self) -> String {
        format!("s3://{}{}", self.path, self.object.bucket.elsewhere)
    }

    fn get(&mut self) -> Result<Vec<u8>> {
        Ok(self.object.get()?.map(|reply| reply.body).unwrap_or_default())
    }

    /// Asked even when the write is conditional, since other services may ignore the condition.
    fn is_unchanged(&mut self) -> Result<bool> {
        self.object.is_unchanged()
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
            404 | 412 if !self.object.is_unchanged()? => Err(Fault::Conflict),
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

    fn take_warning(&mut self) -> Option<Diagnostic> {
        self.object.warning.take()
    }

    fn lock_lifetime(&self) -> LockLifetime {
        self.locks.lock_lifetime()
    }

    fn acquire(&mut self, info: &LockInfo) -> Result<LockAttempt> {
        self.locks.acquire(info)
    }

    fn holder(&mut self) -> Result<Option<Holder>> {
        self.locks.holder()
    }

    fn release(&mut self, holder: &Holder) -> Result<()> {
        self.locks.release(&holder.info.id).map(drop)
    }

    fn holds(&mut self, ours: &LockInfo) -> Result<bool> {
        self.locks.holds(ours)
    }

    fn unlock(&mut self, ours: &LockInfo) -> Result<()> {
        self.locks.release(&ours.id)?.then_some(()).ok_or(Fault::LockLost)
    }

    fn release_remains(&mut self, ours: &LockInfo) -> Result<()> {
        self.locks.release(&ours.id).map(drop)
    }
}

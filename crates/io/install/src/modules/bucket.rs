//! Modules in S3 and Google Cloud Storage. The installer reads the addresses, and its caller reaches the services.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use reqwest::Url;

use super::fetch::unescape;
use super::source::Address;
use crate::archive::LIMITS;
use crate::error::{Error, IoContext, Result, fail};
use crate::{Session, files, parallel, redact};

/// A way to reach buckets with the user's cloud credentials.
pub trait Buckets: Sync {
    /// Makes a client for one bucket. An error is a clause that holds no secret.
    fn open(&self, bucket: &BucketAddress) -> Result<Arc<dyn Bucket>, String>;
}

/// A client that reads one bucket. Each error is a clause that holds no secret.
pub trait Bucket: Send + Sync {
    /// Lists the name and the size of each object whose name starts with `prefix`. It may stop once it has more than `most`.
    fn list(&self, prefix: &str, most: usize) -> Result<Vec<(String, u64)>, String>;

    /// Writes the content of an object to `into`, and fails if it has more than `most` bytes.
    fn download(
        &self,
        name: &str,
        version: Option<&str>,
        most: u64,
        into: &mut dyn Write,
    ) -> Result<(), String>;
}

/// A bucket, as a module's source names it. It is not `Debug`, because it may hold keys.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum BucketAddress {
    S3(Box<S3Bucket>),
    /// A bucket of this name in Google Cloud Storage.
    Gcs(String),
}

/// A bucket of S3, or of a service like it, with any credentials that the source gives.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct S3Bucket {
    pub name: String,
    pub region: String,
    /// The service's address, if it is not AWS's usual one for the region.
    pub endpoint: Option<String>,
    pub profile: Option<String>,
    pub access_key: Option<String>,
    pub secret_key: Option<String>,
    pub token: Option<String>,
}

/// An object in a bucket, or a folder of objects.
pub(super) struct Objects {
    bucket: BucketAddress,
    key: String,
    version: Option<String>,
    /// The address without its secrets, for messages.
    shown: String,
}

/// What a host name of S3 itself says, as in `BUCKET.s3.REGION.amazonaws.com`.
struct AwsHost<'a> {
    /// Empty if the bucket is named in the path.
    bucket: &'a str,
    /// The rest of the host name, from `s3` on.
    service: &'a str,
    region: &'a str,
}

impl<'a> AwsHost<'a> {
    fn read(host: &'a str) -> Option<Self> {
        let own = host.strip_suffix(".cn").unwrap_or(host).strip_suffix(".amazonaws.com")?;
        let mut starts = own.rmatch_indices('.').map(|(at, _)| at + 1).chain([0]);
        let is_service = |label: &str| label == "s3" || label.starts_with("s3-");
        let start = starts.find(|&at| own[at..].split('.').next().is_some_and(is_service))?;
        let mut labels = own[start..].rsplit('.').map(|it| it.strip_prefix("s3-").unwrap_or(it));
        let region = match labels.find(|label| *label != "vpce")? {
            "s3" | "external-1" => DEFAULT_REGION,
            region => region,
        };
        Some(Self { bucket: host[..start].trim_end_matches('.'), service: &host[start..], region })
    }

    /// A VPC endpoint has a host name of its own, which names no bucket.
    fn is_private(&self) -> bool {
        self.service.contains(".vpce.")
    }
}

const DEFAULT_REGION: &str = "us-east-1";

/// Makes a URL of an S3 address that has no scheme. The bucket moves to the path, as `modules.json` has it.
pub(super) fn s3_url(address: &str) -> Option<String> {
    let (host, path) = address.split_once('/')?;
    Some(match AwsHost::read(host)? {
        aws if aws.bucket.is_empty() || aws.is_private() => format!("https://{address}"),
        AwsHost { bucket, service, .. } => format!("https://{service}/{bucket}/{path}"),
    })
}

fn parse(url: &str) -> Result<Url> {
    match Url::parse(url).ok().filter(Url::has_host) {
        Some(url) => Ok(url),
        None => fail!("{:?} is not the URL of an object in a bucket.", redact(url)),
    }
}

impl Objects {
    pub fn in_s3(address: &Address) -> Result<Self> {
        let (url, [region, version, profile, access_key, secret_key, token]) = address
            .take_parameters([
                "region",
                "version",
                "aws_profile",
                "aws_access_key_id",
                "aws_access_key_secret",
                "aws_access_token",
            ])?;
        let (shown, url) = (redact(&url), parse(&url)?);
        let host = url.host_str().unwrap_or_default();
        let path = unescape(url.path().trim_start_matches('/'))?;
        let aws = AwsHost::read(host);
        let public = aws.as_ref().filter(|it| !it.is_private());
        let (name, key) = match public.filter(|it| !it.bucket.is_empty()) {
            Some(aws) => (aws.bucket, path.as_str()),
            None => path.split_once('/').unwrap_or((&path, "")),
        };
        // The AWS CLI writes s3://BUCKET/KEY, which would be taken for a host of that name.
        if name.is_empty() || (url.scheme() == "s3" && !host.contains('.')) {
            fail!(
                "{shown} does not name a service and a bucket. Write s3::https://s3.REGION.amazonaws.com/BUCKET/KEY."
            );
        }
        let endpoint = public.is_none().then(|| {
            let scheme = if url.scheme() == "http" && aws.is_none() { "http" } else { "https" };
            let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
            format!("{scheme}://{host}{port}")
        });
        let region = aws.as_ref().map(|it| it.region).or(region.as_deref());
        let (name, region) = (name.into(), region.unwrap_or(DEFAULT_REGION).into());
        let bucket = S3Bucket { name, region, endpoint, profile, access_key, secret_key, token };
        Ok(Self { bucket: BucketAddress::S3(bucket.into()), key: key.into(), version, shown })
    }

    pub fn in_gcs(address: &Address) -> Result<Self> {
        let (shown, url) = (redact(&address.url), parse(&address.url)?);
        let is_google = url.domain().is_some_and(|it| it.ends_with(".googleapis.com"));
        let path = unescape(url.path())?;
        let (name, key) = match path.splitn(5, '/').collect::<Vec<_>>()[..] {
            ["", "storage", _, name, key] if is_google && !name.is_empty() => (name, key),
            _ => fail!(
                "{shown} does not name a bucket and an object. Write gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH."
            ),
        };
        let version = url.fragment().map(str::to_owned);
        Ok(Self { bucket: BucketAddress::Gcs(name.into()), key: key.into(), version, shown })
    }

    fn failed(&self, clause: String) -> Error {
        Error(format!("Cannot download {}: {clause}.", self.shown))
    }

    fn open(&self, session: &Session<'_>) -> Result<Arc<dyn Bucket>> {
        let open = || session.buckets.open(&self.bucket);
        session.open_buckets.get(self.bucket.clone(), open).map_err(|it| self.failed(it))
    }

    /// Saves the one object that the address names.
    pub fn download(&self, session: &Session<'_>, path: &Path) -> Result<()> {
        let mut file = File::create(path).doing("create", path)?;
        (self.open(session)?.download(&self.key, self.version.as_deref(), LIMITS.bytes, &mut file))
            .map_err(|it| self.failed(it))
    }

    /// Makes the folder `into` hold every object below the one that the address names.
    pub fn download_folder(&self, session: &Session<'_>, into: &Path) -> Result<()> {
        let (bucket, shown) = (self.open(session)?, &self.shown);
        if self.version.is_some() {
            fail!("{shown} is a folder, and only an archive has versions.");
        }
        let prefix = match self.key.trim_end_matches('/') {
            "" => String::new(),
            folder => format!("{folder}/"),
        };
        let mut objects = bucket.list(&prefix, LIMITS.entries).map_err(|it| self.failed(it))?;
        let bytes = objects.iter().fold(0, |sum, (_, size)| size.saturating_add(sum));
        if objects.len() > LIMITS.entries || bytes > LIMITS.bytes {
            fail!(
                "{shown} has more than {} objects or {} MiB.",
                LIMITS.entries,
                LIMITS.bytes >> 20
            );
        }
        // Consoles show an empty folder by means of an object whose name ends in a slash.
        objects.retain(|(name, _)| !name.ends_with('/'));
        if objects.is_empty() {
            fail!(
                "{shown} is not a folder with objects in it. For an archive without an extension, add \"?archive=zip\"."
            );
        }
        let saved = parallel::map(&objects, |(name, size)| {
            let Some(inner) = name.strip_prefix(&prefix).filter(|it| !files::escapes(it)) else {
                fail!("The object {name:?} would be written outside the module's folder.");
            };
            let path = into.join(orogen_addr::clean_file_path(inner));
            files::make_parent(&path)?;
            let mut file = File::create(&path).doing("create", &path)?;
            // One that is stored compressed arrives larger than it is listed.
            let most = size.saturating_add((LIMITS.bytes - bytes) / objects.len() as u64);
            bucket.download(name, None, most, &mut file).map_err(|it| self.failed(it))
        });
        saved.into_iter().collect()
    }
}

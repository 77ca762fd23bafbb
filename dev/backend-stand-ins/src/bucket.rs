//! The XML API for objects that S3, COS and OSS share.

use std::collections::BTreeMap;

use crate::{KEY_ID, Reply, Request, has_wrong_checksum, md5_hex, path};

#[derive(Default)]
pub struct Bucket {
    objects: BTreeMap<String, Object>,
}

struct Object {
    body: Vec<u8>,
    metadata: Vec<(String, String)>,
}

pub fn error(status: u16, code: &str) -> Reply {
    let body = format!("<Error><Code>{code}</Code><Message>From the stand-in.</Message></Error>");
    Reply::new(status, body).with("content-type", "application/xml")
}

impl Object {
    fn etag(&self) -> String {
        format!("\"{}\"", md5_hex(&self.body))
    }
}

impl Bucket {
    pub fn etag(&self, key: &str) -> Option<String> {
        self.objects.get(key).map(Object::etag)
    }

    /// For an address of the form `/NAME/KEY`. Only the bucket `name` exists.
    pub fn answer_in_path(&mut self, request: &Request, name: &str, page: usize) -> Reply {
        let path = path(request);
        match path.split_once('/').unwrap_or((&path, "")) {
            (bucket, key) if bucket == name => self.answer(request, key, page),
            _ => error(404, "NoSuchBucket"),
        }
    }

    /// A listing has at most `page` keys.
    pub fn answer(&mut self, request: &Request, key: &str, page: usize) -> Reply {
        if !request.header("authorization").is_some_and(|it| it.contains(KEY_ID)) {
            return error(403, "InvalidAccessKeyId");
        }
        match (&*request.method, self.objects.get(key)) {
            ("GET", _) if key.is_empty() => self.list(request, page),
            ("GET" | "HEAD", None) => error(404, "NoSuchKey"),
            ("GET" | "HEAD", Some(object)) => (object.metadata.iter())
                .fold(Reply::new(200, object.body.clone()), |it, (name, value)| {
                    it.with(name, value)
                })
                .with("etag", object.etag()),
            ("PUT", _) if has_wrong_checksum(request) => error(400, "BadDigest"),
            ("PUT", Some(_)) if request.header("x-oss-forbid-overwrite") == Some("true") => {
                error(409, "FileAlreadyExists")
            }
            ("PUT", _) => {
                let is_metadata = |(name, _): &(String, String)| name.contains("-meta-");
                let metadata = request.headers.clone().into_iter().filter(is_metadata).collect();
                let object = Object { body: request.body.clone(), metadata };
                let reply = Reply::new(200, "").with("etag", object.etag());
                self.objects.insert(key.into(), object);
                reply
            }
            ("DELETE", _) => {
                self.objects.remove(key);
                Reply::new(204, "")
            }
            _ => error(405, "MethodNotAllowed"),
        }
    }

    fn list(&self, request: &Request, page: usize) -> Reply {
        let prefix = request.query("prefix").unwrap_or_default();
        let after = request.query("marker").or(request.query("continuation-token"));
        let mut keys = (self.objects.keys())
            .filter(|key| key.starts_with(&prefix) && Some(*key) > after.as_ref());
        let escape = |key: &String| key.replace('&', "&amp;").replace('<', "&lt;");
        let shown: Vec<_> = keys.by_ref().take(page).map(escape).collect();
        let mut xml = String::from("<ListBucketResult>");
        xml.extend(shown.iter().map(|key| format!("<Contents><Key>{key}</Key></Contents>")));
        let last = keys.next().and(shown.last());
        xml += &format!("<IsTruncated>{}</IsTruncated>", last.is_some());
        let next = request.query("list-type").map_or("NextMarker", |_| "NextContinuationToken");
        xml.extend(last.map(|key| format!("<{next}>{key}</{next}>")));
        Reply::new(200, xml + "</ListBucketResult>").with("content-type", "application/xml")
    }
}

//! Tencent Cloud: a COS bucket, the Tag API and STS. Their host names are fixed, so clients come by proxy.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::bucket::{Bucket, error};
use crate::{Imitation, KEY_ID, Reply, Request, SECRET, Variables, json_body, json_reply, path};

const BUCKET: &str = "example-1250000000";
pub const HOSTS: &[&str] = &["*.cos.ap-beijing.myqcloud.com", "*.tencentcloudapi.com"];
const CRC: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);

#[derive(Default)]
pub struct Tencent {
    bucket: Bucket,
    tags: BTreeSet<(String, String)>,
}

fn temporary(token: &str) -> Value {
    json!({"TmpSecretId": format!("{KEY_ID}-temporary"), "TmpSecretKey": SECRET, "Token": token})
}

impl Tencent {
    /// The error is a code.
    fn call(&mut self, request: &Request) -> Result<Value, &'static str> {
        if !request.header("authorization").is_some_and(|it| it.contains(KEY_ID)) {
            return Err("AuthFailure.SecretIdNotFound");
        }
        let body = json_body(request);
        let text = |name| body[name].as_str().unwrap_or_default().to_owned();
        let tag = (text("TagKey"), text("TagValue"));
        match request.header("x-tc-action").unwrap_or_default() {
            "CreateTag" => {
                self.tags.insert(tag).then(|| json!({})).ok_or("ResourceInUse.TagDuplicate")
            }
            "DeleteTag" => {
                self.tags.remove(&tag).then(|| json!({})).ok_or("ResourceNotFound.TagNonExist")
            }
            "DescribeTags" => {
                let found = self.tags.get(&tag).into_iter();
                let found: Vec<_> =
                    found.map(|(key, value)| json!({"TagKey": key, "TagValue": value})).collect();
                Ok(json!({"TotalCount": found.len(), "Tags": found}))
            }
            "AssumeRole" => Ok(json!({
                "Credentials": temporary("token-of-role"),
                "ExpiredTime": 4_102_444_800_u64,
            })),
            _ => Err("InvalidAction"),
        }
    }
}

impl Imitation for Tencent {
    fn answer(&mut self, request: &Request) -> Reply {
        match request.url.host_str().and_then(|host| host.split_once('.')) {
            Some(("tag" | "sts", "tencentcloudapi.com")) => {
                let failure =
                    |code| json!({"Error": {"Code": code, "Message": "From the stand-in."}});
                let mut response = self.call(request).unwrap_or_else(failure);
                response["RequestId"] = "1".into();
                json_reply(200, &json!({"Response": response}))
            }
            _ if path(request).starts_with("latest/meta-data/cam/") => {
                json_reply(200, &temporary("token-of-instance"))
            }
            // Terraform and OpenTofu read only a listing's first page.
            Some((BUCKET, _)) => {
                let reply = self.bucket.answer(request, &path(request), 1000);
                match &*request.method {
                    "PUT" => {
                        reply.with("x-cos-hash-crc64ecma", CRC.checksum(&request.body).to_string())
                    }
                    _ => reply,
                }
            }
            _ => error(404, "NoSuchBucket"),
        }
    }

    fn client(&self, _: &str) -> (&'static str, Value, Variables) {
        let keys =
            [("TENCENTCLOUD_SECRET_ID", KEY_ID.into()), ("TENCENTCLOUD_SECRET_KEY", SECRET.into())];
        (
            "cos",
            json!({"region": "ap-beijing", "bucket": BUCKET, "prefix": "team/dev"}),
            keys.into(),
        )
    }
}

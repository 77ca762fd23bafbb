//! Alibaba Cloud: an OSS bucket and STS, which clients reach by proxy, and a Tablestore table.

use std::collections::BTreeMap;

use prost::Message;
use serde_json::{Value, json};

use crate::bucket::{Bucket, error};
use crate::{Imitation, KEY_ID, Reply, Request, SECRET, Variables, json_reply, path};

pub const HOSTS: &[&str] =
    &["*.oss-cn-hangzhou.aliyuncs.com", "*.oss-accelerate.aliyuncs.com", "*.aliyuncs.com"];

#[derive(Default)]
pub struct Alibaba {
    bucket: Bucket,
    /// Rows as they were sent, by the bytes of their key's cell.
    rows: BTreeMap<Vec<u8>, Vec<u8>>,
}

#[derive(Message)]
struct Call {
    #[prost(string, tag = "1")]
    table: String,
    #[prost(bytes, tag = "2")]
    row: Vec<u8>,
    /// A condition, or the names of columns.
    #[prost(bytes, repeated, tag = "3")]
    third: Vec<Vec<u8>>,
}

const EXPECT_ABSENT: [u8; 2] = [8, 2];
const NO_CAPACITY: [u8; 4] = [8, 0, 16, 0];

/// A protobuf message whose fields, numbered from 1, all have a length.
fn message(fields: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (field, tag) in fields.iter().zip(1..) {
        prost::encoding::bytes::encode(tag, &field.to_vec(), &mut bytes);
    }
    bytes
}

/// The row up to the end of its first cell's value.
fn key_of(row: &[u8]) -> Option<Vec<u8>> {
    let after = |at: usize| {
        Some(at + 4 + u32::from_le_bytes(row.get(at..at + 4)?.try_into().ok()?) as usize)
    };
    Some(row.get(..after(after(7)? + 1)?)?.to_vec())
}

impl Alibaba {
    fn tablestore(&mut self, request: &Request) -> Reply {
        let refuse = |status, code: &str| {
            Reply::new(status, message(&[code.as_bytes(), b"From the stand-in."]))
                .with("x-ots-requestid", "1")
        };
        let call = Call::decode(&*request.body).unwrap_or_default();
        let consumed = message(&[&NO_CAPACITY]);
        let body = match (&*path(request), key_of(&call.row)) {
            _ if !request.header("x-ots-accesskeyid").is_some_and(|it| it.contains(KEY_ID)) => {
                return refuse(403, "OTSAuthFailed");
            }
            _ if call.table != "locks" => return refuse(404, "OTSObjectNotExist"),
            ("DescribeTable", _) => {
                let schema = message(&[b"locks", &[&message(&[b"LockID"])[..], &[16, 2]].concat()]);
                let throughput = [&consumed[..], &[16, 0]].concat();
                // The Go SDK crashes unless the options are all there: lifetime, versions and drift.
                let options = [8, 1, 16, 1, 40, 1];
                [&message(&[&schema, &throughput, &options])[..], &[32, 1]].concat()
            }
            ("GetRow", Some(key)) => {
                message(&[&consumed, self.rows.get(&key).map_or(&[], |row| row)])
            }
            ("PutRow", Some(key))
                if call.third == [EXPECT_ABSENT] && self.rows.contains_key(&key) =>
            {
                return refuse(403, "OTSConditionCheckFail");
            }
            ("PutRow", Some(key)) => {
                self.rows.insert(key, call.row);
                message(&[&consumed])
            }
            ("DeleteRow", Some(key)) => {
                self.rows.remove(&key);
                message(&[&consumed])
            }
            _ => return refuse(400, "OTSParameterInvalid"),
        };
        Reply::new(200, body).with("x-ots-requestid", "1")
    }
}

impl Imitation for Alibaba {
    fn answer(&mut self, request: &Request) -> Reply {
        let temporary = |token| {
            let id = format!("{KEY_ID}-temporary");
            json!({"AccessKeyId": id, "AccessKeySecret": SECRET, "SecurityToken": token, "Expiration": "2100-01-01T00:00:00Z"})
        };
        match request.url.domain() {
            _ if request.header("x-ots-apiversion").is_some() => self.tablestore(request),
            Some("sts.aliyuncs.com") => {
                json_reply(200, &json!({"Credentials": temporary("token-of-role")}))
            }
            Some(host) if host.starts_with("states.oss-") => {
                self.bucket.answer(request, &path(request), 2)
            }
            Some(_) => error(404, "NoSuchBucket"),
            None if path(request).starts_with("latest/meta-data/ram/") => {
                json_reply(200, &temporary("token-of-instance"))
            }
            None => self.bucket.answer_in_path(request, "states", 2),
        }
    }

    fn client(&self, url: &str) -> (&'static str, Value, Variables) {
        let arguments = json!({
            "bucket": "states",
            "prefix": "team a/é",
            "region": "cn-hangzhou",
            "endpoint": "oss-cn-hangzhou.aliyuncs.com",
            "encrypt": true,
            "tablestore_endpoint": url,
            "tablestore_table": "locks",
        });
        (
            "oss",
            arguments,
            vec![("ALICLOUD_ACCESS_KEY", KEY_ID.into()), ("ALICLOUD_SECRET_KEY", SECRET.into())],
        )
    }
}

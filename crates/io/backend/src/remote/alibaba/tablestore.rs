//! The lock table.

use std::sync::Arc;

use prost::Message;
use reqwest::Url;

use super::plain_buffer;
use super::signature::sign_tablestore;
use crate::remote::credentials::{Keys, RenewingCredentials};
use crate::remote::table::Table;
use crate::remote::wire::{Client, Request};
use crate::remote::{Fault, Result};

const KEY: &str = "LockID";
const IGNORE: i32 = 0;
const EXPECT_ABSENT: i32 = 2;

/// The codes that ask for another try, whatever their status.
const PASSING: [&str; 7] = [
    "OTSNotEnoughCapacityUnit",
    "OTSPartitionUnavailable",
    "OTSQuotaExhausted",
    "OTSRowOperationConflict",
    "OTSServerBusy",
    "OTSStorageServerBusy",
    "OTSTableNotReady",
];

/// The request of both `PutRow` and `DeleteRow`.
#[derive(Message)]
struct RowChange {
    #[prost(string, tag = "1")]
    table: String,
    #[prost(bytes, tag = "2")]
    row: Vec<u8>,
    #[prost(message, required, tag = "3")]
    condition: Condition,
}

/// The condition under which a row is changed.
#[derive(Message)]
struct Condition {
    #[prost(int32, required, tag = "1")]
    existence: i32,
}

/// The request of `GetRow`.
#[derive(Message)]
struct GetRow {
    #[prost(string, tag = "1")]
    table: String,
    #[prost(bytes, tag = "2")]
    key: Vec<u8>,
    #[prost(int32, tag = "5")]
    max_versions: i32,
}

/// The response of `GetRow`.
#[derive(Message)]
struct GetRowResponse {
    #[prost(bytes, tag = "2")]
    row: Vec<u8>,
}

/// The body of an error from Tablestore.
#[derive(Message)]
struct ErrorBody {
    #[prost(string, tag = "1")]
    code: String,
    #[prost(string, tag = "2")]
    message: String,
}

/// A client of the table that holds the locks of an `oss` backend.
pub struct Tablestore {
    pub client: Client,
    pub keys: Arc<RenewingCredentials<Keys>>,
    pub url: Url,
    pub instance: String,
    pub table: String,
}

impl Tablestore {
    /// `None` if the condition did not hold.
    fn call(&self, action: &str, message: &impl Message) -> Result<Option<Vec<u8>>> {
        let request = Request::new("POST", &self.url)
            .path(action)
            .body("application/x-protobuf", message.encode_to_vec());
        self.keys.with(|keys| {
            let reply = self.client.send(sign_tablestore(request.clone(), keys, &self.instance))?;
            if reply.is_ok() {
                return Ok(Some(reply.body));
            }
            let ErrorBody { code, message } = ErrorBody::decode(&*reply.body).unwrap_or_default();
            match reply.fault_with(&code, &message) {
                _ if code == "OTSConditionCheckFail" => Ok(None),
                Fault::Denied { reason, .. } | Fault::Permanent(reason)
                    if PASSING.contains(&&*code) =>
                {
                    Err(Fault::Transient(reason, None))
                }
                fault => Err(fault),
            }
        })
    }

    fn change(&self, action: &str, row: Vec<u8>, existence: i32) -> Result<bool> {
        Ok(self
            .call(
                action,
                &RowChange { table: self.table.clone(), row, condition: Condition { existence } },
            )?
            .is_some())
    }
}

impl Table for Tablestore {
    fn get(&self, id: &str, column: &str) -> Result<Option<String>> {
        const MALFORMED: &str = "Tablestore's answer is not a row";
        let get = GetRow {
            table: self.table.clone(),
            key: plain_buffer::encode((KEY, id), None, false),
            max_versions: 1,
        };
        let GetRowResponse { row } =
            GetRowResponse::decode(&*self.call("GetRow", &get)?.unwrap_or_default())
                .map_err(|_| MALFORMED)?;
        Ok((!row.is_empty())
            .then(|| plain_buffer::decode(&row, column).ok_or(MALFORMED))
            .transpose()?)
    }

    fn put(&self, id: &str, column: &str, text: &str, only_new: bool) -> Result<bool> {
        let row = plain_buffer::encode((KEY, id), Some((column, text)), false);
        self.change("PutRow", row, if only_new { EXPECT_ABSENT } else { IGNORE })
    }

    fn delete(&self, id: &str, _: Option<(&str, &str)>) -> Result<()> {
        self.change("DeleteRow", plain_buffer::encode((KEY, id), None, true), IGNORE).map(drop)
    }
}

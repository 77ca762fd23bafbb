//! AWS: a bucket, a table, and the services that give credentials.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::bucket::{Bucket, error};
use crate::{Imitation, KEY_ID, Reply, Request, SECRET, Variables, json_body, json_reply, path};

#[derive(Default)]
pub struct Aws {
    bucket: Bucket,
    /// The items of the table `locks`, by their `LockID`.
    items: BTreeMap<String, Value>,
}

impl Aws {
    fn dynamodb(&mut self, action: &str, body: &Value) -> Reply {
        let refuse = |code: &str| json_reply(400, &json!({"__type": format!("dynamodb#{code}")}));
        let id = body.get("Key").unwrap_or(&body["Item"])["LockID"]["S"].to_string();
        let found = self.items.get(&id);
        let holds = match body["ConditionExpression"].as_str() {
            None => true,
            Some("attribute_not_exists(LockID)") => found.is_none(),
            Some(_) => {
                let wanted = body["ExpressionAttributeValues"].as_object();
                found.map(|item| &item["Info"]) == wanted.and_then(|it| it.values().next())
            }
        };
        match action.rsplit('.').next() {
            _ if body["TableName"] != "locks" => return refuse("ResourceNotFoundException"),
            _ if !holds => return refuse("ConditionalCheckFailedException"),
            Some("GetItem") => return json_reply(200, &json!({"Item": found})),
            Some("PutItem") => self.items.insert(id, body["Item"].clone()),
            Some("DeleteItem") => self.items.remove(&id),
            _ => return refuse("UnknownOperationException"),
        };
        json_reply(200, &json!({}))
    }

    fn object(&mut self, request: &Request) -> Reply {
        let etag = path(request).strip_prefix("states/").and_then(|key| self.bucket.etag(key));
        let is_refused = (request.header("if-none-match").is_some() && etag.is_some())
            || request.header("if-match").is_some_and(|wanted| Some(wanted) != etag.as_deref());
        if is_refused {
            return error(412, "PreconditionFailed");
        }
        self.bucket.answer_in_path(request, "states", 2)
    }
}

/// One answer that serves for each of STS's calls.
fn sts() -> Reply {
    let keys = format!(
        "<AccessKeyId>{KEY_ID}-of-role</AccessKeyId><SecretAccessKey>{SECRET}</SecretAccessKey>"
    );
    let rest = "<SessionToken>token-of-role</SessionToken><Account>123456789012</Account>";
    Reply::new(200, format!("<Result>{keys}{rest}</Result>"))
}

impl Imitation for Aws {
    fn answer(&mut self, request: &Request) -> Reply {
        if let Some(action) = request.header("x-amz-target") {
            return self.dynamodb(action, &json_body(request));
        }
        match &*path(request) {
            "" => sts(),
            "latest/api/token" => Reply::new(200, "session"),
            "latest/meta-data/iam/security-credentials/" => Reply::new(200, "machine"),
            "latest/meta-data/iam/security-credentials/machine" | "v2/credentials" => json_reply(
                200,
                &json!({"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET, "Token": "token-of-machine"}),
            ),
            "federation/credentials" => {
                let keys = json!({"accessKeyId": KEY_ID, "secretAccessKey": SECRET, "sessionToken": "token-of-sso"});
                json_reply(200, &json!({"roleCredentials": keys}))
            }
            _ => self.object(request),
        }
    }

    fn client(&self, url: &str) -> (&'static str, Value, Variables) {
        let arguments = json!({
            "bucket": "states",
            "key": "team a/é+1.tfstate",
            "region": "eu-west-1",
            "endpoints": {"s3": url},
            "use_path_style": true,
            "use_lockfile": true,
            "skip_credentials_validation": true,
            "skip_requesting_account_id": true,
            "skip_metadata_api_check": true,
        });
        let variables = vec![
            ("AWS_ACCESS_KEY_ID", KEY_ID.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET.into()),
            ("AWS_ENDPOINT_URL", url.into()),
        ];
        ("s3", arguments, variables)
    }
}

//! AWS: a bucket, and the services that give credentials. moto stands in for the rest.

use serde_json::{Value, json};

use crate::bucket::{Bucket, error};
use crate::{Imitation, KEY_ID, Reply, Request, SECRET, Variables, json_reply, path};

#[derive(Default)]
pub struct Aws(Bucket);

impl Aws {
    fn object(&mut self, request: &Request) -> Reply {
        let etag = path(request).strip_prefix("states/").and_then(|key| self.0.etag(key));
        let is_refused = (request.header("if-none-match").is_some() && etag.is_some())
            || request.header("if-match").is_some_and(|wanted| Some(wanted) != etag.as_deref());
        if is_refused {
            return error(412, "PreconditionFailed");
        }
        self.0.answer_in_path(request, "states", 2)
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

//! Signature Version 4.

use jiff::Timestamp;

use crate::remote::credentials::Keys;
use crate::remote::wire::Request;
use crate::remote::wire::codec::{form, hex, hmac_chain, sha256};

/// Signs every header. The path is taken as it is escaped, which is S3's rule; for the other services it
/// is only ever `/`.
pub fn sign(request: Request, keys: &Keys, region: &str, service: &str) -> Request {
    let time = Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string();
    let (payload, host) = (hex(sha256(&request.body)), request.host());
    let request = (request.header("host", host).header("x-amz-date", &time))
        .header_if("x-amz-content-sha256", (service == "s3").then_some(&payload))
        .header_if("x-amz-security-token", keys.token.as_ref());
    let names = request.headers.keys().map(String::as_str).collect::<Vec<_>>().join(";");
    let canonical = [
        request.method.as_str(),
        &request.signed_path(),
        &form(request.sorted_query()),
        &request.header_lines(""),
        &names,
        &payload,
    ]
    .join("\n");
    let parts = [&time[..8], region, service, "aws4_request"];
    let scope = parts.join("/");
    let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hex(sha256(canonical)));
    let signature = hmac_chain(&format!("AWS4{}", keys.secret), parts.into_iter().chain([&*text]));
    let authorization = format!(
        "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={}",
        keys.id,
        hex(signature)
    );
    request.header("authorization", authorization)
}

"""sign_again.py LOG SECRET KIND...

Has the vendors' SDKs sign each request in a stand-in's log again, at the time that it names.
Fails if one differs, or if the kinds of signature in the log are not the given ones.
"""

import base64
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

import oss2
from aliyunsdkcore.auth.composer import rpc_signature_composer
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from freezegun import freeze_time
from qcloud_cos import CosConfig
from qcloud_cos.cos_auth import CosS3Auth
from tablestore.auth import RequestContext, SignV2
from tablestore.credentials import Credentials as TableCredentials
from tablestore.plainbuffer.plain_buffer_builder import PlainBufferBuilder
from tablestore.plainbuffer.plain_buffer_coded_stream import PlainBufferCodedInputStream
from tablestore.plainbuffer.plain_buffer_stream import PlainBufferInputStream
from tablestore.protobuf import table_store_pb2
from tencentcloud.common.abstract_client import AbstractClient

# What an HTTP library adds after a request has been signed.
UNSIGNED = {"accept", "content-length", "user-agent", "authorization"}


@dataclass
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes

    @property
    def authorization(self) -> str:
        return self.headers.get("authorization", "")

    @property
    def signed_headers(self) -> dict[str, str]:
        return {
            name: value for name, value in self.headers.items() if name not in UNSIGNED
        }

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.url).path)

    @property
    def first_label(self) -> str:
        return self.headers["host"].split(".")[0]

    @property
    def scope(self) -> list[str]:
        return self.authorization.split("Credential=")[1].split(",")[0].split("/")


# Gives what was sent, and what the SDK makes of the same request.
Signer = Callable[[Request, str], tuple[object, object]]


def aws(request: Request, secret: str) -> tuple[object, object]:
    key, _, region, service, _ = request.scope
    credentials = Credentials(key, secret, request.headers.get("x-amz-security-token"))
    again = AWSRequest(
        request.method, request.url, request.signed_headers, request.body
    )
    with freeze_time(request.headers["x-amz-date"]):
        (S3SigV4Auth if service == "s3" else SigV4Auth)(
            credentials, service, region
        ).add_auth(again)
    return request.authorization, again.headers["Authorization"]


def cos(request: Request, secret: str) -> tuple[object, object]:
    fields = dict(field.split("=") for field in request.authorization.split("&"))
    start, end = map(int, fields["q-sign-time"].split(";"))
    # The SDK's period starts a minute before its clock.
    now = start + 60
    config = CosConfig(Region="any", SecretId=fields["q-ak"], SecretKey=secret)
    again = SimpleNamespace(
        method=request.method, url=request.url, headers=request.signed_headers
    )
    with freeze_time(datetime.fromtimestamp(now, UTC)):
        CosS3Auth(config, request.path, request.query, expire=end - now)(again)
    return request.authorization, again.headers["Authorization"]


def tencent_api(request: Request, secret: str) -> tuple[object, object]:
    header = {
        name: request.headers[name.lower()]
        for name in ("Content-Type", "Host", "X-TC-Timestamp")
    }
    again = SimpleNamespace(
        method=request.method, uri=request.path, data=request.body, header=header
    )
    date = datetime.fromtimestamp(int(header["X-TC-Timestamp"]), UTC).strftime(
        "%Y-%m-%d"
    )
    signature = AbstractClient._get_tc3_signature(
        None, {}, again, date, request.first_label, secret
    )
    sent = (request.scope[1:], request.authorization.split("Signature=")[1])
    return sent, ([date, request.first_label, "tc3_request"], signature)


def oss(request: Request, secret: str) -> tuple[object, object]:
    if request.authorization.startswith("OSS4"):
        key, region = request.scope[0], request.scope[2]
        auth, time = oss2.AuthV4(key, secret), request.headers["x-oss-date"]
    else:
        key, region = request.authorization.removeprefix("OSS ").split(":")[0], ""
        auth, time = oss2.Auth(key, secret), request.headers["date"]
    again = oss2.http.Request(
        request.method,
        request.url,
        params=request.query,
        headers=request.signed_headers,
        region=region,
        product="oss",
    )
    # The SDK keeps a null here, to stop its HTTP library from adding one.
    del again.headers["Accept-Encoding"]
    with freeze_time(time):
        auth._sign_request(again, request.first_label, request.path[1:])
    return request.authorization, again.headers["authorization"]


def tablestore(request: Request, secret: str) -> tuple[object, object]:
    """Its SDK also reads the request's row, and writes it again."""
    headers = request.signed_headers
    sent = headers.pop("x-ots-signature")
    context = RequestContext(TableCredentials(headers["x-ots-accesskeyid"], secret))
    SignV2("utf8").make_request_signature_and_add_headers(
        request.path, headers, context
    )
    action = request.path[1:]
    call = getattr(table_store_pb2, f"{action}Request").FromString(request.body)
    row = call.row if action == "PutRow" else call.primary_key
    key, columns = PlainBufferCodedInputStream(PlainBufferInputStream(row)).read_row()
    match action:
        case "PutRow":
            again = PlainBufferBuilder.serialize_for_put_row(
                key, [column[:2] for column in columns]
            )
        case "DeleteRow":
            again = PlainBufferBuilder.serialize_for_delete_row(key)
        case _:
            again = PlainBufferBuilder.serialize_primary_key(key)
    return (sent, row, True), (
        headers["x-ots-signature"],
        bytes(again),
        call.IsInitialized(),
    )


def alibaba_api(request: Request, secret: str) -> tuple[object, object]:
    parameters = request.query
    sent = parameters.pop("Signature")
    text = vars(rpc_signature_composer)["__compose_string_to_sign"](
        request.method, parameters
    )
    return sent, vars(rpc_signature_composer)["__get_signature"](text, secret)


def kind_of(request: Request) -> tuple[str, Signer]:
    if "x-ots-signature" in request.headers:
        return "tablestore", tablestore
    if "Signature" in request.query:
        return "alibaba-api", alibaba_api
    if request.authorization.startswith("AWS4"):
        return f"aws-{request.scope[3]}", aws
    schemes: dict[str, tuple[str, Signer]] = {
        "q-sign-algorithm": ("cos", cos),
        "TC3-HMAC-SHA256": ("tencent-api", tencent_api),
        "OSS": ("oss-v1", oss),
        "OSS4-HMAC-SHA256": ("oss-v4", oss),
    }
    return schemes[request.authorization.split(" ")[0].split("=")[0]]


def main(log: str, secret: str, *wanted: str) -> None:
    kinds = set()
    with open(log) as lines:
        for entry in map(json.loads, lines):
            request = Request(
                entry["method"],
                entry["url"],
                entry["headers"],
                base64.b64decode(entry["body"]),
            )
            kind, signer = kind_of(request)
            sent, again = signer(request, secret)
            if sent != again:
                sys.exit(
                    f"{request.method} {request.url} has\n  {sent}\nand the SDK gives\n  {again}"
                )
            kinds.add(kind)
    if kinds != set(wanted):
        sys.exit(f"The log has the kinds {sorted(kinds)}, not {sorted(wanted)}.")


if __name__ == "__main__":
    main(*sys.argv[1:])

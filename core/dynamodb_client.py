"""Has libcurl sign and send the calls of botocore's DynamoDB client, and msgspec encode them.

botocore does both in Python, which costs more than all else that is done to a payment. It still finds the endpoint and
the credentials, and its exceptions are the ones that PynamoDB sees.
"""

import io
import random
import re
import time
import uuid
import zlib
from collections import deque
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple, TypedDict

import certifi
import msgspec
import pycurl
from botocore.credentials import ReadOnlyCredentials
from botocore.exceptions import ClientError, HTTPClientError, NoCredentialsError
from botocore.session import Session

_ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.1
_CONNECT_SECONDS = 2
_TIMEOUT_SECONDS = 12
_READS = ("GetItem", "BatchGetItem", "Query", "Scan")
# With any server error, these are what AWS's own clients try again.
_TRANSIENT = {
    "LimitExceededException",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "ThrottlingException",
    "TransactionInProgressException",
}
_CRC32_HEADER = re.compile(rb"^x-amz-crc32: *(\d+)", re.IGNORECASE | re.MULTILINE)
# Each keeps the connection that it last used.
_idle_handles: deque[pycurl.Curl] = deque()


class Endpoint(NamedTuple):
    url: str
    region: str
    ca_bundle: str
    credentials: ReadOnlyCredentials


class Response(NamedTuple):
    status: int
    body: bytes
    # Engines other than Amazon's may send none.
    crc32: int | None = None


class _AttributeValue(TypedDict, total=False):
    """Declaring the binary types is what has them decoded from base64."""

    S: str
    N: str
    B: bytes
    BOOL: bool
    NULL: bool
    SS: list[str]
    NS: list[str]
    BS: list[bytes]
    L: list["_AttributeValue"]
    M: dict[str, "_AttributeValue"]


class _Items(TypedDict, total=False):
    Item: dict[str, _AttributeValue]
    Items: list[dict[str, _AttributeValue]]
    Responses: dict[str, list[dict[str, _AttributeValue]]]
    Count: int
    ScannedCount: int
    LastEvaluatedKey: dict[str, _AttributeValue]
    UnprocessedKeys: dict[str, Any]


def install(session: Session) -> None:
    session.register("creating-client-class.dynamodb", partial(_replace_calls, session))


def _replace_calls(session: Session, class_attributes: dict[str, Any], **_: object) -> None:
    ca_bundle = session.get_config_variable("ca_bundle") or certifi.where()

    def make_api_call(client: Any, operation: str, parameters: dict[str, Any]) -> Any:
        credentials = client._get_credentials()
        if credentials is None:
            raise NoCredentialsError
        meta = client.meta
        endpoint = Endpoint(meta.endpoint_url, meta.region_name, ca_bundle, credentials.get_frozen_credentials())
        try:
            return _call(endpoint, operation, parameters)
        except ClientError as error:
            raise client.exceptions.from_code(error.response["Error"]["Code"])(error.response, operation) from None

    class_attributes["_make_api_call"] = make_api_call


def _call(endpoint: Endpoint, operation: str, parameters: dict[str, Any]) -> Any:
    """Return DynamoDB's answer. Raise ClientError if it refuses, and HTTPClientError if no whole answer comes."""
    if operation == "TransactWriteItems":
        # With it, DynamoDB applies a transaction once however often it is sent.
        parameters = {"ClientRequestToken": str(uuid.uuid4())} | parameters
    body = msgspec.json.encode(parameters)
    for retry in range(_ATTEMPTS - 1):
        try:
            return _answer_in(post(endpoint, operation, body), operation)
        except (ClientError, HTTPClientError) as error:
            if not _is_transient(error):
                raise
        time.sleep(random.uniform(0, _FIRST_PAUSE_SECONDS * 2**retry))
    return _answer_in(post(endpoint, operation, body), operation)


def post(endpoint: Endpoint, operation: str, body: bytes) -> Response:
    """Make one attempt. Tests put the embedded DynamoDB here."""
    access_key, secret_key, session_token = endpoint.credentials[:3]
    # An empty `Expect` saves a large call a round trip.
    headers = ["Content-Type: application/x-amz-json-1.0", f"X-Amz-Target: DynamoDB_20120810.{operation}", "Expect:"]
    if session_token:
        headers.append(f"X-Amz-Security-Token: {session_token}")
    head = io.BytesIO()
    curl = _take_handle()
    try:
        curl.setopt(pycurl.URL, endpoint.url)
        curl.setopt(pycurl.CAINFO, endpoint.ca_bundle)
        curl.setopt(pycurl.AWS_SIGV4, f"aws:amz:{endpoint.region}:dynamodb")
        curl.setopt(pycurl.USERNAME, access_key)
        curl.setopt(pycurl.PASSWORD, secret_key)
        curl.setopt(pycurl.HTTPHEADER, headers)
        curl.setopt(pycurl.POSTFIELDS, body)
        curl.setopt(pycurl.HEADERFUNCTION, head.write)
        content = curl.perform_rb()
        checksum = _CRC32_HEADER.search(head.getvalue())
        return Response(curl.getinfo(pycurl.RESPONSE_CODE), content, int(checksum[1]) if checksum else None)
    except pycurl.error as error:
        raise HTTPClientError(error=f"{endpoint.url}: {error.args[-1]}") from None
    finally:
        _idle_handles.append(curl)


def _take_handle() -> pycurl.Curl:
    try:
        return _idle_handles.pop()
    except IndexError:
        curl = pycurl.Curl()
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.CONNECTTIMEOUT, _CONNECT_SECONDS)
        curl.setopt(pycurl.TIMEOUT, _TIMEOUT_SECONDS)
        curl.setopt(pycurl.USERAGENT, "billpay")
        return curl


def _answer_in(response: Response, operation: str) -> Any:
    if response.crc32 is not None and response.crc32 != zlib.crc32(response.body):
        raise HTTPClientError(error="The answer was damaged on its way.")
    is_ok = response.status == HTTPStatus.OK
    try:
        answer: Any = msgspec.json.decode(response.body, type=_Items if is_ok and operation in _READS else dict)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise HTTPClientError(error=f"The answer, HTTP {response.status}, is not DynamoDB's.") from None
    if is_ok:
        return answer
    error = {
        "Code": answer.get("__type", "").rpartition("#")[2],
        "Message": answer.get("message") or answer.get("Message", ""),
    }
    raise ClientError(answer | {"Error": error, "ResponseMetadata": {"HTTPStatusCode": response.status}}, operation)


def _is_transient(error: ClientError | HTTPClientError) -> bool:
    if isinstance(error, HTTPClientError):
        return True
    is_server_error = error.response["ResponseMetadata"]["HTTPStatusCode"] >= HTTPStatus.INTERNAL_SERVER_ERROR
    return is_server_error or error.response["Error"]["Code"] in _TRANSIENT

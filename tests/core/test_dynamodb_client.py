import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import msgspec
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import HTTPClientError
from botocore.session import Session

from core import dynamodb_client
from core.table import Item

EVERY_TYPE = {
    "pk": {"S": "Zoë \N{SNOWMAN}"},
    "sk": {"S": "-"},
    "nested": {"M": {"list": {"L": [{"B": b"\x00\xff"}, {"N": "1.5"}, {"NULL": True}, {"BOOL": False}]}}},
    "strings": {"SS": ["a"]},
    "numbers": {"NS": ["1"]},
    "binaries": {"BS": [b"\x01"]},
}
CREDENTIALS = Credentials("dummy", "dummy/secret+with:signs", "dummy/session+token==")
FOUND = b'{"Item": {"pk": {"S": "a"}}}'


class Scripted(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn. None hangs up."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(SimpleNamespace(headers=self.headers, body=body))
        answer = self.server.answers.pop(0)
        if answer is None:
            self.close_connection = True
            return
        status, content, checked_as = answer
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("x-amz-crc32", str(zlib.crc32(checked_as)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def answer(content, status=200):
    return status, content, content


def refusal(code, status=400):
    return answer(msgspec.json.encode({"__type": f"com.amazonaws.dynamodb.v20120810#{code}", "message": "No."}), status)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(dynamodb_client, "time", SimpleNamespace(sleep=lambda _seconds: None))
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        session = Session()
        dynamodb_client.install(session)
        session.set_credentials(CREDENTIALS.access_key, CREDENTIALS.secret_key, CREDENTIALS.token)
        server.client = session.create_client("dynamodb", "eu-west-1", endpoint_url=server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_every_type_of_value_comes_back_as_it_was_sent(world):
    client = Item._get_connection().connection.client
    key = {name: EVERY_TYPE[name] for name in ("pk", "sk")}

    client.transact_write_items(TransactItems=[{"Put": {"TableName": Item.Meta.table_name, "Item": EVERY_TYPE}}])

    assert client.get_item(TableName=Item.Meta.table_name, Key=key)["Item"] == EVERY_TYPE


@pytest.mark.parametrize("size", [1, 2_000_000])
def test_a_call_has_the_signature_that_amazons_own_library_gives_it(server, size):
    server.answers = [answer(b"{}")]

    server.client.put_item(TableName="table", Item={"pk": {"S": "ë" * size}})

    (sent,) = server.requests
    pattern = r"AWS4-HMAC-SHA256 Credential=(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    scope, signed, signature = re.fullmatch(pattern, sent.headers["Authorization"]).groups()
    assert signed == "content-type;host;x-amz-date;x-amz-security-token;x-amz-target"
    request = AWSRequest("POST", server.url, {name: sent.headers[name] for name in signed.split(";")}, sent.body)
    request.context["timestamp"] = sent.headers["X-Amz-Date"]
    amazons = SigV4Auth(CREDENTIALS, "dynamodb", "eu-west-1")
    assert scope == amazons.scope(request)
    assert signature == amazons.signature(amazons.string_to_sign(request, amazons.canonical_request(request)), request)
    assert sent.headers["X-Amz-Security-Token"] == CREDENTIALS.token


@pytest.mark.parametrize(
    "fault",
    [
        None,
        refusal("ProvisionedThroughputExceededException"),
        refusal("InternalServerError", 500),
        answer(b"<html>Bad gateway</html>", 502),
        answer(b'{"Item": {"pk": {"S": "a'),
        (200, FOUND.replace(b'"a"', b'"b"'), FOUND),
    ],
)
def test_a_call_that_is_throttled_or_gets_no_whole_answer_is_made_again(server, fault):
    server.answers = [fault, answer(FOUND)]

    assert server.client.get_item(TableName="table", Key={}) == {"Item": {"pk": {"S": "a"}}}


def test_a_transaction_is_sent_three_times_at_most_under_one_token(server):
    server.answers = [None] * 4

    with pytest.raises(HTTPClientError):
        server.client.transact_write_items(TransactItems=[])

    first, *others = [msgspec.json.decode(sent.body)["ClientRequestToken"] for sent in server.requests]
    assert others == [first, first]


def test_a_refusal_is_raised_at_once_as_its_own_kind(server):
    server.answers = [refusal("ConditionalCheckFailedException")]

    with pytest.raises(server.client.exceptions.ConditionalCheckFailedException, match=r"No\."):
        server.client.put_item(TableName="table", Item={})

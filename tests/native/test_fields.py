import pytest
from hypothesis import given
from twins import damaged, needs_kernels, thorough, without_kernels

from tfrace.mask.secrets import Secrets
from tfrace.read.tflog import structured
from tfrace.read.tflog.entries import Entry
from tfrace.read.tflog.traffic import Traffic

pytestmark = needs_kernels
MESSAGES = [
    'HTTP Request Sent: rpc.method=STS/GetCallerIdentity http.url="http://x/?a=b"\n  http.request.body=\n'
    "  | Action=A tf_rpc=Inside\n  |\n  | \\tb\\r\n   tf_req_id=1 timestamp=2024-02-29T12:00:00.001Z",
    'HTTP Request Sent: http.request.body="" http.method=GET tf_backend.operation=Get: '
    'timestamp="2023-02-28T23:59:59.999+0100"',
    'HTTP Response Received: http.response.body="{"a":"b" c}" http.status_code=404 aws.operation=Get '
    "http.response.header.x_amzn_errortype=Gone:x timestamp=2024-12-31T00:00:00.000-09:30",
    'HTTP Response Received: http.duration=12 http.status_code=200 http.response.body="<a>\n</a>": '
    "timestamp=2024-04-30T00:00:00.000Z",
    "HTTP Response Received: aws.region= http.status_code=200 timestamp=2024-03-05T12:00:00.000Z",
]
FRAGMENTS = [*'013679"= \n\t\x1c\\:|é', "\n  |", "\n  | ", "  |", " timestamp=", " tf_rpc=", " error=", " @a="]


def entry(message):
    return Entry(1, 1 + message.count("\n"), 5.0, 1.0, 2, "provider.terraform-provider-aws", message)


def exchanges(message):
    traffic = Traffic()
    traffic.add(entry(message))
    return traffic.exchanges("x.log", Secrets(), lambda time, step, line: time)


@pytest.mark.parametrize("message", MESSAGES)
def test_the_kernel_takes_the_usual_forms(message):
    assert structured.read_usual(entry(message)).time > 1e9


@thorough
@given(damaged(MESSAGES, FRAGMENTS))
def test_an_entry_is_read_alike(message):
    assert exchanges(message) == without_kernels(exchanges, message)

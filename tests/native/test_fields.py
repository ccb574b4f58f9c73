import pytest
from hypothesis import given
from twins import damaged, needs_kernels, thorough, without_kernels

from tfrace.facts import RunRecord
from tfrace.mask.secrets import Secrets
from tfrace.read.block import Block
from tfrace.read.tflog import LogReader, structured
from tfrace.read.tflog.splitter import Splitter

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


def block(message):
    data = f"2024-03-05T12:00:00.000Z [DEBUG] provider.terraform-provider-aws: {message}\n".encode()
    return Block(data, range(1, 1 + data.count(b"\n")))


def runs(message):
    reader = LogReader("x.log", Secrets())
    return [fact for fact in (*reader.feed(block(message)), *reader.close()) if isinstance(fact, RunRecord)]


@pytest.mark.parametrize("message", MESSAGES)
def test_the_kernel_takes_the_usual_forms(message):
    splitter = Splitter()
    splitter.add(block(message))
    ((read, _),) = structured.read_usual(splitter.split(final=True)).values()
    assert read.time > 1e9
    assert read.is_reply == ("Response" in message)


@thorough
@given(damaged(MESSAGES, FRAGMENTS))
def test_an_entry_is_read_alike(message):
    assert runs(message) == without_kernels(runs, message)


@pytest.mark.parametrize(
    "remains", ["panic: boom\n\ngoroutine 1", "[DEBUG] aws_vpc.a: applying the planned Create change"]
)
def test_what_is_left_of_another_entry_inside_a_message_is_still_read(remains):
    (run,) = runs(f"HTTP Request Sent: http.method=GET\n{remains}\n a=b timestamp=2024-03-05T12:00:00.000Z")
    assert len(run.exchanges) == len(run.diagnostics) + len(run.marks) == 1

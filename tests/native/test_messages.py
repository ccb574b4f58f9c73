from dataclasses import astuple
from unittest import mock

import pytest
from hypothesis import given
from twins import damaged, needs_kernels, thorough, without_kernels

from tfrace.facts import RunRecord
from tfrace.mask.secrets import Secrets
from tfrace.read.block import Block
from tfrace.read.tflog import LogReader, structured, traffic, usual
from tfrace.read.tflog.splitter import Splitter

pytestmark = needs_kernels
SIGNED = "AWS4-HMAC-SHA256 Credential=ASIA1/20240305/eu-west-1/sqs/aws4_request, SignedHeaders=host, Signature=0a1b"
RULE = "-" * 53
STRUCTURED = [
    'HTTP Request Sent: rpc.method=STS/GetCallerIdentity http.url="http://x/?a=b"\n  http.request.body=\n'
    "  | Action=A tf_rpc=Inside\n  |\n  | \\tb\\r\n   tf_req_id=1 timestamp=2024-02-29T12:00:00.001Z",
    'HTTP Request Sent: http.request.body="" http.method=GET aws.operation=Get tf_req_id=2 http.resend_count=1 '
    f'http.request.header.authorization="{SIGNED}" aws.region=a: timestamp="2023-02-28T23:59:59.999+0100"',
    'HTTP Request Sent: http.request.method=PUT http.request.header.amz_sdk_request="attempt=2; max=25" tf_rpc=Apply '
    "rpc.method=Put rpc.service=S3 http.request_content_length=7 tf_resource_type=aws_s3_object tf_req_id=3 "
    "tf_aws.resource_attribute.id=a/b timestamp=2024-03-05T12:00:00.000Z",
    'HTTP Response Received: http.response.body="{"a":"b" c}" http.status_code=404 aws.operation=Get tf_req_id=4 '
    "http.response.header.x_amzn_errortype=Gone:x http.response.header.x_amzn_requestid=a1 aws.service=SQS "
    "timestamp=2024-12-31T00:00:00.000-09:30",
    'HTTP Response Received: http.duration=12 http.status_code=200 rpc.method=A tf_req_id=5 http.response.body="<a>\n'
    '<requestId>0a1b2c3d</requestId></a>": timestamp=2024-04-30T00:00:00.000Z',
    "HTTP Response Received: aws.region= http.response.status_code=400 rpc.method=A tf_data_source_type=aws_vpc "
    'http.response.header.x_amzn_query_error=Gone;Sender http.response.header.date="Tue, 05 Mar 2024 12:00:00 GMT" '
    "http.response.header.x_amz_request_id=b2 tf_req_id=6 timestamp=2024-03-05T12:00:00.000Z",
    "HTTP Response Received: http.response_content_length=900 rpc.method=A tf_req_id=7\n  http.response.body=\n"
    "  | <a>\n  | [truncated...]\n   http.response.header.x_amzn_request_id=c3 timestamp=2024-03-05T12:00:00.000Z",
]
DUMPS = [
    f"[aws-sdk-go] DEBUG: {heading} Details:\n{dump}\n{RULE}: timestamp=2024-03-05T12:00:00.000{zone}"
    for heading, dump, zone in (
        (
            "Request sqs/CreateQueue",
            f"---[ REQUEST POST-SIGN ]---\nPOST /?a=b HTTP/1.1\nHost: x\nContent-Length: 9\nAuthorization: {SIGNED}\n"
            "X-Amz-Target: Sqs.CreateQueue\nAmz-Sdk-Request: attempt=3\n\nAction=A\n",
            "Z",
        ),
        ("Request Route 53/Get", "---[ REQUEST POST-SIGN ]---\nGET /a HTTP/1.1\nAccept: b\n\n", "-0800"),
        ("Request s3/Put", "---[ REQUEST POST-SIGN ]---\nPUT /a HTTP/1.1\nHost: x\n\n[Redacted: 3 bytes]", "Z"),
        (
            "Response ec2/DescribeVpcs",
            "---[ RESPONSE ]---\nHTTP/1.1 200 OK\nContent-Length: 4\nDate: Tue, 05 Mar 2024 12:00:00 GMT\n"
            "X-Amzn-Requestid: 0a1b2c3d\nX-Amz-Request-Id: other\n\n",
            "Z",
        ),
        (
            "Response sqs/GetQueueUrl",
            "---[ RESPONSE ]---\nHTTP/2.0 400 Bad Request\nTransfer-Encoding: chunked\nX-Amzn-Errortype: a#Gone:x\n"
            "x-amzn-query-error: Other;Sender\nX-Amzn-Request-Id: 1\n\n",
            "+0100",
        ),
    )
]
FRAGMENTS = [
    *'013679"= \n\t\x1c\\:|é/[]-_,',
    *("\n  |", "\n  | ", "  |", " timestamp=", " tf_rpc=", " error=", " @a=", "\n\n", f"\n{RULE}", "[truncated...]"),
    *("\nHost: ", "\nDate: 1", "\nTransfer-Encoding: chunked", "\n1\n", " http.request.body=", " Credential=A/"),
    *("\npanic: a\n\ngoroutine 1", "\n[DEBUG] aws_vpc.a: applying the planned Create change\n"),
]


def block(*messages):
    data = "".join(f"2024-03-05T12:00:00.000Z [DEBUG] provider.terraform-provider-aws: {one}\n" for one in messages)
    return Block(data.encode(), range(1, 1 + data.count("\n")))


def runs(*messages):
    reader = LogReader("x.log", Secrets())
    return [fact for fact in (*reader.feed(block(*messages)), *reader.close()) if isinstance(fact, RunRecord)]


def read(*messages):
    """The runs, and the messages as they go to be paired, since an exchange keeps only a part of each."""
    with mock.patch.object(traffic, "pair", wraps=traffic.pair) as pair:
        return runs(*messages), [astuple(one) for call in pair.call_args_list for one in call.args[0]]


@pytest.mark.parametrize("message", STRUCTURED + DUMPS)
def test_the_kernel_takes_the_usual_forms(message):
    splitter = Splitter()
    splitter.add(block(message))
    ((taken, _, dumped),) = usual.read_usual(splitter.split(final=True)).values()
    assert taken.time > 1e9
    assert (taken.is_reply, dumped) == ("Response" in message, message in DUMPS)
    assert read(message) == without_kernels(read, message)


def test_the_usual_forms_have_every_field_that_the_twin_reads():
    """The kernel leaves messages of the backend, and those that name no operation, to the twin."""
    keys = {*structured._OF_A_REQUEST, *structured._OF_A_REPLY}
    unused = {key for key in keys if not any(f" {key}=" in message for message in STRUCTURED)}
    assert unused == {"tf_backend.operation", "tf_backend.req_id", "http.request.header.x_amz_target"}


def test_a_body_inside_another_value_is_read_alike():
    message = STRUCTURED[0].replace("http://x/", 'http://x http.request.body="" http.a=b')
    assert read(message) == without_kernels(read, message)


@thorough
@given(damaged(STRUCTURED, FRAGMENTS))
def test_an_entry_is_read_alike(message):
    assert read(message) == without_kernels(read, message)


@thorough
@given(damaged(DUMPS, FRAGMENTS))
def test_a_dump_is_read_alike_with_a_retry_before_it_and_a_body_after_it(message):
    retry = "[aws-sdk-go] DEBUG: Retrying Request Route 53/Get, attempt 1: timestamp=2024-03-05T12:00:00.000Z"
    messages = retry, message, "[aws-sdk-go] <a/>: timestamp=2024-03-05T12:00:00.000Z"
    assert read(*messages) == without_kernels(read, *messages)


@pytest.mark.parametrize(
    "remains", ["panic: boom\n\ngoroutine 1", "[DEBUG] aws_vpc.a: applying the planned Create change"]
)
def test_what_is_left_of_another_entry_inside_a_message_is_still_read(remains):
    fields = "http.method=GET rpc.method=Get tf_req_id=1"
    (run,) = runs(f"HTTP Request Sent: {fields}\n{remains}\n a=b timestamp=2024-03-05T12:00:00.000Z")
    assert len(run.exchanges) == len(run.diagnostics) + len(run.marks) == 1

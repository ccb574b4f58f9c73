"""HTTP traffic as providers from 4.55 and the S3 backend from 1.6 log it: one entry with fields for each message.

The names are `aws.service` and `aws.operation` until 5.17, then `rpc.service` and `rpc.method`, and from 6.4x
`rpc.method=Service/Operation` alone.
"""

from __future__ import annotations

from collections.abc import Sequence

from tfrace.read.tflog.entries import Entry
from tfrace.read.tflog.fields import Fields
from tfrace.read.tflog.messages import Message, http_date, number, request_id_in

REQUEST = "HTTP Request Sent"
REPLY = "HTTP Response Received"

_OF_A_CALL = (
    *("rpc.method", "aws.operation", "rpc.service", "aws.service", "aws.region", "tf_req_id", "tf_rpc"),
    *("tf_resource_type", "tf_data_source_type", "tf_aws.resource_attribute.id"),
)
_OF_A_REQUEST = (
    *("http.method", "http.request.method", "http.url", "http.resend_count", "http.request_content_length"),
    *(f"http.request.header.{name}" for name in ("authorization", "amz_sdk_request", "x_amz_target")),
    *_OF_A_CALL,
)
_OF_A_REPLY = (
    *("http.status_code", "http.response.status_code", "http.response_content_length", "http.duration"),
    *(f"http.response.header.{name}" for name in ("date", "x_amzn_requestid", "x_amz_request_id", "x_amzn_request_id")),
    *_OF_A_CALL,
)


def read_request(entry: Entry, fields: Fields) -> Message:
    body, whole = fields.take("http.request.body")
    method, new_method, url, resends, length, signature, sdk_request, target, *call = fields.get_each(_OF_A_REQUEST)
    message = _message(entry, fields, False, call)
    message.method, message.url, message.length = method or new_method, url, number(length)
    message.sign(signature, sdk_request)
    if message.attempt is None and (resent := number(resends)) is not None:
        message.attempt = resent + 1
    if message.operation is None:
        message.target = target
    _set_body(message, body, whole)
    return message


def read_reply(entry: Entry, fields: Fields) -> Message:
    body, whole = fields.take("http.response.body")
    status, new_status, length, duration, date, usual_id, s3_id, other_id, *call = fields.get_each(_OF_A_REPLY)
    message = _message(entry, fields, True, call)
    message.status, message.length, message.date = number(status or new_status), number(length), http_date(date)
    if (milliseconds := number(duration)) is not None:
        message.duration = milliseconds / 1000
    if message.status is None or message.status >= 300:
        message.name_error(
            fields.get("http.response.header.x_amzn_errortype"), fields.get("http.response.header.x_amzn_query_error")
        )
    _set_body(message, body, whole)
    message.request_id = usual_id or s3_id or other_id or request_id_in(message.body or "")
    return message


def identify(entry: Entry, fields: Fields, *, is_reply: bool) -> Message:
    """A message with the fields that say which call it belongs to."""
    return _message(entry, fields, is_reply, fields.get_each(_OF_A_CALL))


def _message(entry: Entry, fields: Fields, is_reply: bool, call: Sequence[str | None]) -> Message:
    method, old_method, service, old_service, region, thread, rpc, resource_type, data_type, resource_id = call
    in_method, _, operation = (method or old_method or "").rpartition("/")
    service = in_method or service or old_service
    message = Message(is_reply, entry.line, entry.time, entry.step, service, operation or None, region)
    message.rpc, message.resource_type, message.resource_id = rpc, resource_type or data_type, resource_id
    message.backend = thread is None and (entry.logger.startswith("backend") or "tf_backend.operation" in fields)
    message.thread = fields.get("tf_backend.req_id") if message.backend else thread
    return message


def _set_body(message: Message, body: str | None, whole: bool) -> None:
    if body is not None:
        message.set_body(body)
    message.cut |= not whole or (body is None and bool(message.length))

"""HTTP traffic as providers from 4.55 and the S3 backend from 1.6 log it: one entry with fields for each message.

The names are `aws.service` and `aws.operation` until 5.17, then `rpc.service` and `rpc.method`, and from 6.4x
`rpc.method=Service/Operation` alone.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from tfrace import native
from tfrace.keywords import Keywords
from tfrace.read.tflog.columns import begin
from tfrace.read.tflog.entries import Batch, Entry
from tfrace.read.tflog.fields import Fields, Values, without_escaped_space
from tfrace.read.tflog.messages import Message, http_date, number, request_id_in

Usual = dict[int, tuple[Message, str]]
"""Messages with their loggers, by their entries' places in a batch."""

REQUEST = "HTTP Request Sent"
REPLY = "HTTP Response Received"
_REMAINS = Keywords("goroutine ", "applying the ")
"""After its first line, these may be what is left of a panic or of a start, and the entry is then read as text."""

_REQUEST_BODY, _REPLY_BODY = "http.request.body", "http.response.body"
_OF_A_CALL = (
    *("rpc.method", "aws.operation", "rpc.service", "aws.service", "aws.region", "tf_req_id", "tf_rpc"),
    *("tf_resource_type", "tf_data_source_type", "tf_aws.resource_attribute.id"),
    *("tf_backend.operation", "tf_backend.req_id"),
)
_OF_A_REQUEST = (
    *("http.method", "http.request.method", "http.url", "http.resend_count", "http.request_content_length"),
    *(f"http.request.header.{name}" for name in ("authorization", "amz_sdk_request", "x_amz_target")),
    *_OF_A_CALL,
)
_OF_A_REPLY = (
    *("http.status_code", "http.response.status_code", "http.response_content_length", "http.duration"),
    *(f"http.response.header.{name}" for name in ("date", "x_amzn_errortype", "x_amzn_query_error")),
    *(f"http.response.header.{name}" for name in ("x_amzn_requestid", "x_amz_request_id", "x_amzn_request_id")),
    *_OF_A_CALL,
)


def read_usual(batch: Batch) -> Usual:
    """Straight from the bytes, if the kernel is there, those of the entries that are a message in the usual form."""
    messages: Usual = {}
    if not native.ENABLED:
        return messages
    heads, data, rows = batch.heads, batch.text.data, batch.first
    whole = (heads.logger[rows] > 0) & (batch.parents[rows] == 0) & ~batch.joined
    for heading, body_key, keys, read in (
        (REQUEST, _REQUEST_BODY, _OF_A_REQUEST, _request),
        (REPLY, _REPLY_BODY, _OF_A_REPLY, _reply),
    ):
        chosen = np.flatnonzero(whole & begin(heads.word[rows], heading[:8].encode()))
        starts, ends = heads.message[rows[chosen]], batch.ends[batch.last[chosen]]
        ends = np.where(_REMAINS.may_be_in(data, batch.ends[rows[chosen]], ends), starts, ends)
        loggers = map(batch.loggers.names.__getitem__, heads.logger[rows[chosen]].tolist())
        found = native.kernels.read_entries(data, starts, ends, heading, body_key, keys)
        for at, line, logger, one in zip(
            chosen.tolist(), batch.numbers[rows[chosen]].tolist(), loggers, found, strict=True
        ):
            if one:
                time, body, values = one
                body = body and without_escaped_space(body)
                messages[at] = read(Message(read is _reply, line, time, 0.001), logger, body, True, values), logger
    return messages


def read_request(entry: Entry, fields: Fields) -> Message:
    body, whole = fields.take(_REQUEST_BODY)
    message = Message(False, entry.line, entry.time, entry.step)
    return _request(message, entry.logger, body, whole, fields.get_each(_OF_A_REQUEST))


def read_reply(entry: Entry, fields: Fields) -> Message:
    body, whole = fields.take(_REPLY_BODY)
    message = Message(True, entry.line, entry.time, entry.step)
    return _reply(message, entry.logger, body, whole, fields.get_each(_OF_A_REPLY))


def identify(entry: Entry, fields: Fields, *, is_reply: bool) -> Message:
    """A message with the fields that say which call it belongs to."""
    message = Message(is_reply, entry.line, entry.time, entry.step)
    _set_call(message, entry.logger, fields.get_each(_OF_A_CALL))
    return message


def _request(message: Message, logger: str, body: str | None, whole: bool, values: Values) -> Message:
    method, new_method, url, resends, length, signature, sdk_request, target = values[:8]
    _set_call(message, logger, values[8:])
    message.method, message.url, message.length = method or new_method, url, number(length)
    message.sign(signature, sdk_request)
    if message.attempt is None and (resent := number(resends)) is not None:
        message.attempt = resent + 1
    if message.operation is None:
        message.target = target
    _set_body(message, body, whole)
    return message


def _reply(message: Message, logger: str, body: str | None, whole: bool, values: Values) -> Message:
    status, new_status, length, duration, date, error_type, query_error, usual_id, s3_id, other_id = values[:10]
    _set_call(message, logger, values[10:])
    message.status, message.length, message.date = number(status or new_status), number(length), http_date(date)
    if (milliseconds := number(duration)) is not None:
        message.duration = milliseconds / 1000
    if message.status is None or message.status >= 300:
        message.name_error(error_type, query_error)
    _set_body(message, body, whole)
    message.request_id = usual_id or s3_id or other_id or request_id_in(message.body or "")
    return message


def _set_call(message: Message, logger: str, call: Values) -> None:
    method, old_method, service, old_service, region, thread, rpc, kind, data_kind, resource_id, state, own_id = call
    in_method, message.operation = _parted(method or old_method)
    message.service, message.region = in_method or service or old_service, region
    message.rpc, message.resource_type, message.resource_id = rpc, kind or data_kind, resource_id
    message.backend = thread is None and (state is not None or logger.startswith("backend"))
    message.thread = own_id if message.backend else thread


@lru_cache(maxsize=1024)
def _parted(method: str | None) -> tuple[str, str | None]:
    service, _, operation = (method or "").rpartition("/")
    return service, operation or None


def _set_body(message: Message, body: str | None, whole: bool) -> None:
    if body is not None:
        message.set_body(body)
    message.cut |= not whole or (body is None and bool(message.length))

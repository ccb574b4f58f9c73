"""Finds the request that each reply answers."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import unquote_plus

from tfrace.read.tflog.messages import Message

Pair = tuple[Message | None, Message | None]

# A value in a form, a URL, JSON or XML. Names of fields match too, but are the same in all the requests compared.
_TOKEN = re.compile(r"[\w.:/@+-]{2,}")
_MOST_OPEN = 64
"""Terraform works on 10 resources at a time by default. Older requests than these have lost their replies."""
_LOST_AFTER_S = 5
"""A request this much older than a like one is taken to have lost its reply, unless something ties the two."""
_CLOCK_SLACK_S = 2


@dataclass(slots=True, eq=False)
class _Open:
    request: Message
    answered: bool = False
    _tokens: frozenset[str] | None = field(default=None, repr=False)

    def tokens(self) -> frozenset[str]:
        if self._tokens is None:
            path = (self.request.url or "").partition("://")[2].replace("/", " ")
            body = (self.request.body or "")[:8000]
            plain = unquote_plus(body) if body.startswith("Action=") or "&" in body else body.replace("</", "<")
            self._tokens = frozenset(_TOKEN.findall(f"{unquote_plus(path)} {plain}"))
        return self._tokens


def pair(messages: list[Message]) -> list[Pair]:
    """Messages in the order of the log, as requests with their replies. Either of a pair may be missing."""
    requests: list[_Open] = []
    by_thread: defaultdict[str | None, list[_Open]] = defaultdict(list)
    recent: list[_Open] = []
    pairs: list[Pair] = []
    undecided: list[tuple[Message, list[_Open]]] = []

    def settle(chosen: _Open | None, reply: Message) -> None:
        if chosen:
            chosen.answered = True
        pairs.append((chosen.request if chosen else None, reply))

    for message in messages:
        if not message.is_reply:
            requests.append(fresh := _Open(message))
            by_thread[message.thread].append(fresh)
            recent.append(fresh)
            continue
        pool = by_thread[message.thread] if message.thread else recent
        pool[:] = [other for other in pool if not other.answered][-_MOST_OPEN:]
        fits = [other for other in pool if _may_answer(message, other.request)]
        if not fits and message.thread:  # the request's fields may have been cut off
            fits = [
                other for other in by_thread[None][-8:] if not other.answered and _may_answer(message, other.request)
            ]
        fits = _by_identifiers(message, _by_duration(message, fits))
        if len(fits) > 1 and fits[0].request.thread and len({other.request.thread for other in fits}) == 1:
            # One RPC waits for each reply before it asks again, so the others' replies are missing from the log.
            fits[-1].request.doubtful = _gap(fits[-1].request, fits[-2].request) < _LOST_AFTER_S
            fits = fits[-1:]
        if len(fits) > 1:
            undecided.append((message, fits))
        else:
            settle(fits[0] if fits else None, message)

    # Later replies that named their requests have by now narrowed the choice.
    for reply, fits in undecided:
        fits = [other for other in fits if not other.answered]
        fits = [other for other in fits if _gap(fits[-1].request, other.request) <= _LOST_AFTER_S]
        if len(fits) > 1:
            for other in fits:
                other.request.doubtful = True
        settle(fits[0] if fits else None, reply)
    pairs += [(other.request, None) for other in requests if not other.answered]
    return sorted(pairs, key=lambda both: both[0].line if both[0] else both[1].line if both[1] else 0)


def _may_answer(reply: Message, request: Message) -> bool:
    return (reply.operation == request.operation or None in (reply.operation, request.operation)) and (
        reply.service == request.service or None in (reply.service, request.service, reply.operation, request.operation)
    )


def _gap(later: Message, earlier: Message) -> float:
    return 0 if later.time is None or earlier.time is None else later.time - earlier.time


def _by_duration(reply: Message, fits: list[_Open]) -> list[_Open]:
    """A structured reply says how long its request took, to the millisecond."""
    took = reply.duration
    if took is None or reply.time is None or not fits:
        return fits
    misses = [abs(_gap(reply, other.request) - took) for other in fits]
    least = min(misses)
    # An upload is read for the log before the clock starts, and a slow reply after it stops: both only add time.
    if least > _CLOCK_SLACK_S and len(fits) == 1 and reply.thread and reply.thread == fits[0].request.thread:
        return fits if _gap(reply, fits[0].request) - took < _LOST_AFTER_S else []
    return [
        other for other, miss in zip(fits, misses, strict=True) if miss <= least + 0.02 or other.request.time is None
    ]


def _by_identifiers(reply: Message, fits: list[_Open]) -> list[_Open]:
    """The requests whose own values, those that tell them from the others, come back most fully in the reply."""
    said = reply.body or reply.error_message
    if len(fits) < 2 or not said:
        return fits
    common = frozenset.intersection(*(other.tokens() for other in fits))
    verdicts: dict[str, bool] = {}
    shares = []
    for other in fits:
        own = other.tokens() - common
        for token in own - verdicts.keys():
            verdicts[token] = _holds(said, token)
        shares.append(sum(verdicts[token] for token in own) / len(own) if own else None)
    best = max((share for share in shares if share is not None), default=0)
    # A request with no values of its own, such as one for a whole list, could have drawn any reply.
    return [other for other, share in zip(fits, shares, strict=True) if share in (best, None)] if best else fits


def _holds(text: str, token: str) -> bool:
    """Whether the token stands in the text as a whole, so that `db-1` is not found in `db-10`."""
    at = text.find(token)
    for _ in range(20):
        if at < 0:
            return False
        edges = text[at - 1 : at] + text[at + len(token) : at + len(token) + 1]
        if not any(char.isalnum() or char in "-_" for char in edges):
            return True
        at = text.find(token, at + 1)
    return False

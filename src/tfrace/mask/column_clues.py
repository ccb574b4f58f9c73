"""Finds the clues of `clues` in a whole column of log entries: by keyword with the kernels, and by RE2 without."""

from __future__ import annotations

import re
from functools import cache
from itertools import compress, count, repeat

import numpy as np
import pyarrow as pa

from tfrace import native
from tfrace.keywords import Keywords
from tfrace.mask.clues import BESIDE_A_VALUE, LABEL_ENDS, NAME_KEYWORDS, PLACES, VALUE_FOLLOWS
from tfrace.mask.columns import matching_rows
from tfrace.mask.policy import FORMS, KEY_OWNERS
from tfrace.mask.shapes import PEM_START, SHAPES
from tfrace.stretches import Ints, Stretches

_FORM = rf"(?:{FORMS}|\d)*(?:[_-][\w-]*)?(?:\.member)?(?:\.\d+)?"
# The name ends of `policy`, as they are written: with any separator, and perhaps with more words after them.
_NAMES = (
    rf"(?:passwords?|passwd|passphrase|passcode|secret|token|(?:{'|'.join(KEY_OWNERS)})[_.-]?key|key[_-]?(?:material|pem)"
    rf"|user[_-]?data){_FORM}|pass|pwd|_pw|credentials(?:[_-]?json)?|plaintext|connection[_-]?string|(?-i:_KEY|_AUTH)"
)
COLUMN_PATTERN = "|".join(
    (
        rf"(?i:(?:{_NAMES})(?:{VALUE_FOLLOWS}|{LABEL_ENDS}))",
        *(f"(?i:{keyword}{rest})" for keyword, rest in (PLACES | BESIDE_A_VALUE).items()),
        *(shape.clue for shape in SHAPES),
        "PRIVATE(?: |\\+|%20)KEY",
    )
)
"""For RE2. A text that it does not match is left as it is by `spans`, botocore's marks aside."""

# The same clues by how they start, and with what must follow that. It admits a little more than RE2 does.
_OWNED = "|".join(f"(?<={owner}key)|(?<={owner}[_.-]key)" for owner in KEY_OWNERS)
_REST_OF_NAME = {
    **dict.fromkeys(NAME_KEYWORDS, _FORM),
    "pass": f"(?:(?:words?|wd|phrase|code){_FORM})?",
    "key": rf"(?:(?:[_-]?(?:material|pem)|(?:{_OWNED})){_FORM}|(?-i:(?<=_KEY)))",
    "credentials": "(?:[_-]?json)?",
    "connection": "[_-]?string",
    "_auth": "(?-i:(?<=_AUTH))",
    **dict.fromkeys(("pwd", "_pw", "plaintext"), ""),
}
_AFTER_ANY_NAME = rf"(?-i:[\w-]*+)(?:\.member)?(?:\.\d+)?(?:{VALUE_FOLLOWS}|{LABEL_ENDS})"
# By its next byte alone, most of what holds such a keyword is no name: KeyId, or the end of a line.
_INITIALS = {word[0] for word in (*FORMS.split("|"), "word", "phrase", "code")}
_MAY_FOLLOW_A_NAME = np.array(
    [chr(code).lower() in _INITIALS or not re.match("[A-Za-z\n]", chr(code)) for code in range(256)]
)
_FOLLOWING = {
    **{keyword: rf"{rest}(?![\w.-])" for keyword, rest in _REST_OF_NAME.items()},
    **(PLACES | BESIDE_A_VALUE),
    **{keyword: shape.following for shape in SHAPES for keyword in shape.keywords},
    **dict.fromkeys(("private key", "private+key", "private%20key"), ""),
}
# How keywords go on in every AWS request, where they are no clue. Naming these spares each a search of its own.
_ROUTINE_GOINGS_ON = (
    *("ignature=*", "token, ", "token;", 'authorization="aws4', "authorization: aws4"),
    *(f'token="*****" {field}' for field in ("@", "aws.", "http.", "net.", "rpc.", "tf_")),
    *("://www.terraform.io) ", "://registry.terraform.io/"),
)
_STARTS = Keywords(*_FOLLOWING, *_ROUTINE_GOINGS_ON)

# The last line of an entry whose secret is in the entries after it, in logs that put a prefix on every line:
# `Variables: {`, `<userData>`, `Name: "DB_PASSWORD",`, `<ParameterKey>A</ParameterKey>` or the start of a key
_GOES_ON = rf"""(?:[{{\[>]|<<-?[A-Z]+|&#x[dD];|(?i:name|key|type)"? *[:=] *"[^"]*",?|{PEM_START})\s*\z"""
_LONGEST_FOLLOWING = 2000


def rows_with_clues(texts: Stretches) -> Ints:
    """The rows that are worth reading, alone or with the rows that follow."""
    if not native.ENABLED:
        return np.array(matching_rows(texts.column().view(pa.string()), COLUMN_PATTERN).to_pylist(), np.int64)
    starts = np.append(texts.starts, len(texts.data))  # the last is for what follows every row
    found = np.zeros(len(starts), np.bool_)
    for keyword, ends in _STARTS.ends_in(texts.data):
        if keyword not in _FOLLOWING:
            continue
        rows = texts.ends.searchsorted(ends)
        unread = ~found[rows] & (starts[rows] < ends)
        ends, rows = ends[unread], rows[unread]
        if keyword in NAME_KEYWORDS:
            likely = _MAY_FOLLOW_A_NAME[np.frombuffer(texts.data, np.uint8).take(ends, mode="clip")]
            ends, rows = _followed_by(_AFTER_ANY_NAME, texts, ends[likely], rows[likely])
        found[_followed_by(_FOLLOWING[keyword], texts, ends, rows)[1]] = True
    return np.flatnonzero(found)


def rows_that_go_on(texts: pa.Array) -> set[int]:
    """Those whose secret may be in the rows after them."""
    return set(matching_rows(texts, _GOES_ON).to_pylist())


def _followed_by(pattern: str, texts: Stretches, ends: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Those of the keywords' ends, with their rows, that have the pattern after them."""
    if not len(ends):
        return ends, rows
    # A repeated keyword must not send each search to the end of a huge row.
    limits = np.minimum(texts.ends[rows], ends + _LONGEST_FOLLOWING)
    matches = map(_compiled(pattern).match, repeat(texts.data), ends.tolist(), limits.tolist())
    kept = list(compress(count(), matches))
    return ends[kept], rows[kept]


@cache
def _compiled(following: str) -> re.Pattern[bytes]:
    return re.compile(following.encode(), re.IGNORECASE)

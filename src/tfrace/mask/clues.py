"""Tells cheaply which texts cannot hold a secret, so that only the few others are read field by field.

The same clues are looked for in a whole column, and in a single text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from itertools import compress, repeat
from string import ascii_uppercase

import numpy as np
import pyarrow as pa

from tfrace import native
from tfrace.keywords import Keywords
from tfrace.mask.columns import matching_rows, text_buffer
from tfrace.mask.policy import FORMS, KEY_OWNERS, PLACEHOLDER, kind_of
from tfrace.mask.shapes import PEM_START, SHAPES

_QUOTE = r"""(?:\\*["']|%22|(?:&|\\+u0026)(?:quot|#34);)"""
_IS = rf"{_QUOTE}?[ +]*(?:=>|[:=]|%3[ad])[ +]*"
_OPENS = r"(?:[\[{]|%[57]b)"
# After a secret's name, a value that is neither empty nor starred: ="x  =x  : x  >x
_VALUE_FOLLOWS = "(?:{})".format(
    "|".join(
        (
            rf"""{_IS}{_QUOTE}(?:\**(?:[^*"\\]|\\+[^\\"]|\\+"[^\s,}}\\])|\**{_QUOTE} [-=])""",
            rf"{_IS}(?:{_OPENS}|<<|cty\.|aws\.|\*t)",
            r"""(?:[:=]|%3d)\**[^\s*"'&\\]""",
            r" *[:=] +\**[^\s*]\S* *(?:[\r\n\"\\]|$)",
            r": (?:planned value|was) cty\.[slmo]",
            r"(?:>|\\u003e|&gt;)\**[^<*]",
            r" to be in the range| to match",
        )
    )
)
# After a secret's name that is itself a value, and so may be the label of a pair: "DB_PASSWORD", or DB_PASSWORD</
_LABEL_ENDS = rf"(?:{_QUOTE}(?:[,}}\r\n]|\s+[}}]|%2c|%7d|\\[rn]|$)|</|\\u003c/|&\w|\\u0026)"
_FORM = rf"(?:{FORMS}|\d)*(?:[_-][\w-]*)?(?:\.member)?(?:\.\d+)?"
_NAME_KEYWORDS = frozenset(
    {"pass", "pwd", "_pw", "secret", "token", "key", "credentials", "plaintext", "connection", "_auth"}
    | {"userdata", "user_data", "user-data"}
)
# The name ends of `policy`, as they are written: with any separator, and perhaps with more words after them.
_NAMES = (
    rf"(?:passwords?|passwd|passphrase|passcode|secret|token|(?:{'|'.join(KEY_OWNERS)})[_.-]?key|key[_-]?(?:material|pem)"
    rf"|user[_-]?data){_FORM}|pass|pwd|_pw|credentials(?:[_-]?json)?|plaintext|connection[_-]?string|(?-i:_KEY|_AUTH)"
)
# Fields whose values are secret by their place, and headers whose values hold spaces. Each starts with its keyword.
_PLACES = {
    "variables": rf"(?:{_IS}{_OPENS}(?:[^}}\]]|$)|[.\[])",
    "environment": rf"{_IS}(?:\[|%5b)(?:[^\]]|$)",
    "override_special": _QUOTE,
    # Every AWS request has an Authorization header that starts with AWS4 and is dealt with by its signature.
    "authorization": rf"""(?:{_IS}|>){_QUOTE}?(?:[^a\s"'\\*(]|a[^w])""",
    "cookie": _IS,
    # A password in a URL that is itself in form data
    "%3a%2f%2f": r"[\w.-]*%3a[^&\s]*%40",
    "-var": r"""[= "\\]""",
}
# Fields that make a secret of a value beside them
_BESIDE_A_VALUE = {
    "securestring": "",
    "string": rf"(?:list)?{_LABEL_ENDS}",
    "overwrite": rf"{_QUOTE}?:",
    "parameterkey": "",
    "sensitive": rf"{_IS}true",
}

COLUMN_PATTERN = "|".join(
    (
        rf"(?i:(?:{_NAMES})(?:{_VALUE_FOLLOWS}|{_LABEL_ENDS}))",
        *(f"(?i:{keyword}{rest})" for keyword, rest in (_PLACES | _BESIDE_A_VALUE).items()),
        *(shape.clue for shape in SHAPES),
        "PRIVATE(?: |\\+|%20)KEY",
    )
)
"""For RE2. A text that it does not match is left as it is by `spans`, botocore's marks aside."""

# The same clues by how they start, and with what must follow that. It admits a little more than RE2 does.
_OWNED = "|".join(f"(?<={owner}key)|(?<={owner}[_.-]key)" for owner in KEY_OWNERS)
_REST_OF_NAME = {
    **dict.fromkeys(_NAME_KEYWORDS, _FORM),
    "pass": f"(?:(?:words?|wd|phrase|code){_FORM})?",
    "key": rf"(?:(?:[_-]?(?:material|pem)|(?<=[\w.-]key)(?:{_OWNED})){_FORM}|(?-i:(?<=_KEY)))",
    "credentials": "(?:[_-]?json)?",
    "connection": "[_-]?string",
    "_auth": "(?-i:(?<=_AUTH))",
    **dict.fromkeys(("pwd", "_pw", "plaintext"), ""),
}
_FOLLOWING = {
    **{keyword: f"{rest}(?:{_VALUE_FOLLOWS}|{_LABEL_ENDS})" for keyword, rest in _REST_OF_NAME.items()},
    **(_PLACES | _BESIDE_A_VALUE),
    **{keyword: shape.following for shape in SHAPES for keyword in shape.keywords},
    **dict.fromkeys(("ate key", "ate+key", "ate%20key"), ""),  # PRIVATE KEY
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
_GOES_ON = re.compile(
    rf"""(?:[{{\[>]|<<-?[A-Z]+|&#x[dD];|(?i:name|key|type)"? *[:=] *"[^"]*",?|{PEM_START})\s*\Z""",
)
_LAST_OF_GOES_ON = ("{", "[", ">", ";", '"', ",", "-", *ascii_uppercase)

_WINDOW = 400
_KEYWORDS = Keywords(*_NAME_KEYWORDS, *_PLACES, *_BESIDE_A_VALUE, *(word for one in SHAPES for word in one.keywords))
_LONGEST_FOLLOWING = 2000
_NAME_REST = re.compile(r"[a-z0-9_-]{0,80}+")
_NAME_START = re.compile(r"[\w.-]*")
_AFTER_NAME = re.compile(rf"(?:\.member)?(?:\.\d+)?{_VALUE_FOLLOWS}")
_AFTER_NAME_OR_LABEL = re.compile(f"{_AFTER_NAME.pattern}|{_LABEL_ENDS}")
_PLACE_PATTERNS = {keyword: re.compile(keyword + rest) for keyword, rest in _PLACES.items()}
_PAIR_PATTERNS = _PLACE_PATTERNS | {keyword: re.compile(keyword + rest) for keyword, rest in _BESIDE_A_VALUE.items()}
_SHAPE_PATTERNS = {keyword: re.compile(shape.clue) for shape in SHAPES for keyword in shape.keywords}
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}

_LONGEST_REMEMBERED = 1000
_MOST_REMEMBERED = 30_000
plain_texts: set[str] = set()
"""Texts that were found to hold no clue. Polls repeat their bodies, and CloudTrail records most of their values."""


def rows_with_clues(texts: pa.Array) -> list[int]:
    """The rows of a column that are worth reading, alone or with the rows that follow."""
    if not native.ENABLED:
        return list(matching_rows(texts, COLUMN_PATTERN).to_pylist())
    data, offsets = text_buffer(texts)
    found: set[int] = set()
    for keyword, ends in _STARTS.ends_in(data):
        if keyword not in _FOLLOWING:
            continue
        rows = np.searchsorted(offsets, ends) - 1
        # A repeated keyword must not send each search to the end of a huge row.
        limits = np.minimum(offsets[rows + 1], ends + _LONGEST_FOLLOWING)
        follows = map(_compiled(_FOLLOWING[keyword]).match, repeat(data), ends.tolist(), limits.tolist())
        found.update(compress(rows.tolist(), follows))
    return sorted(found)


def goes_on(entry: str) -> bool:
    """Whether its secret may be in the entries after it."""
    end = entry[-200:]
    return end.rstrip().endswith(_LAST_OF_GOES_ON) and _GOES_ON.search(end) is not None


@cache
def _compiled(following: str) -> re.Pattern[bytes]:
    return re.compile(following.encode(), re.IGNORECASE)


def has_clue(text: str, marks: frozenset[str] = frozenset()) -> bool:
    """Whether a single text is worth reading. `marks` are further field names, in lower case."""
    if text not in plain_texts:
        if _has_own_clue(text):
            return True
        if len(text) <= _LONGEST_REMEMBERED:
            if len(plain_texts) >= _MOST_REMEMBERED:
                plain_texts.clear()
            plain_texts.add(text)
    return bool(marks) and any(map(_lowered(text).__contains__, marks))


def _lowered(text: str) -> str:
    """With every character in its place, and stars for what is masked already."""
    lowered = text.lower()
    if len(lowered) != len(text):
        lowered = text.translate(_ASCII_LOWER)
    return lowered.replace(PLACEHOLDER, "*" * len(PLACEHOLDER))


def _has_own_clue(text: str) -> bool:
    keywords = _KEYWORDS.found_in(text)
    if "@" not in text:  # most XML names a URL, and hardly any URL has a user
        keywords.discard("://")
    if not keywords:
        return False
    lowered = _lowered(text)
    after, places = (_AFTER_NAME_OR_LABEL, _PAIR_PATTERNS) if "value" in lowered else (_AFTER_NAME, _PLACE_PATTERNS)
    for keyword in keywords:
        if keyword in _NAME_KEYWORDS:
            found = any(_names_a_secret(text, lowered, at, after) for at in _places(lowered, keyword))
        elif pattern := places.get(keyword):
            found = any(pattern.match(lowered, at, at + _WINDOW) for at in _places(lowered, keyword))
        else:
            found = keyword in _SHAPE_PATTERNS and _SHAPE_PATTERNS[keyword].search(text) is not None
        if found:
            return True
    return "key" in keywords and "PRIVATE" in text and "BEGIN" in text


def _places(text: str, keyword: str) -> Iterator[int]:
    at = text.find(keyword)
    while at >= 0:
        yield at
        at = text.find(keyword, at + len(keyword))


def _names_a_secret(text: str, lowered: str, at: int, after: re.Pattern[str]) -> bool:
    rest = _NAME_REST.match(lowered, at)
    if rest is None or not after.match(lowered, rest.end(), rest.end() + _WINDOW):
        return False
    start = _NAME_START.match(text[max(0, at - 40) : at][::-1])
    return start is not None and kind_of(text[at - start.end() : rest.end()]) is not None

"""Tells cheaply which texts cannot hold a secret, so that only the few others are read field by field."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfrace.keywords import Keywords
from tfrace.mask.policy import PLACEHOLDER, kind_of
from tfrace.mask.shapes import SHAPES

_QUOTE = r"""(?:\\*["']|%22|(?:&|\\+u0026)(?:quot|#34);)"""
_IS = rf"{_QUOTE}?[ +]*(?:=>|[:=]|%3[ad])[ +]*"
_OPENS = r"(?:[\[{]|%[57]b)"
# After a secret's name, a value that is neither empty nor starred: ="x  =x  : x  >x
VALUE_FOLLOWS = "(?:{})".format(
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
LABEL_ENDS = rf"(?:{_QUOTE}(?:[,}}\r\n]|\s+[}}]|%2c|%7d|\\[rn]|$)|</|\\u003c/|&\w|\\u0026)"
NAME_KEYWORDS = frozenset(
    {"pass", "pwd", "_pw", "secret", "token", "key", "credentials", "plaintext", "connection", "_auth"}
    | {"userdata", "user_data", "user-data"}
)
# Fields whose values are secret by their place, and headers whose values hold spaces. Each starts with its keyword.
PLACES = {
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
BESIDE_A_VALUE = {
    "securestring": "",
    "string": rf"(?:list)?{LABEL_ENDS}",
    "overwrite": rf"{_QUOTE}?:",
    "parameterkey": "",
    "sensitive": rf"{_IS}true",
}

_WINDOW = 400
_KEYWORDS = Keywords(*NAME_KEYWORDS, *PLACES, *BESIDE_A_VALUE, *(word for one in SHAPES for word in one.keywords))
_NAME_REST = re.compile(r"[a-z0-9_-]{0,80}+")
_NAME_START = re.compile(r"[\w.-]*")
_AFTER_NAME = re.compile(rf"(?:\.member)?(?:\.\d+)?{VALUE_FOLLOWS}")
_AFTER_NAME_OR_LABEL = re.compile(f"{_AFTER_NAME.pattern}|{LABEL_ENDS}")
_PLACE_PATTERNS = {keyword: re.compile(keyword + rest) for keyword, rest in PLACES.items()}
_PAIR_PATTERNS = _PLACE_PATTERNS | {keyword: re.compile(keyword + rest) for keyword, rest in BESIDE_A_VALUE.items()}
_SHAPE_PATTERNS = {keyword: re.compile(shape.clue) for shape in SHAPES for keyword in shape.keywords}
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}

_LONGEST_REMEMBERED = 250
_MOST_REMEMBERED = 30_000
plain_texts: set[str] = set()
"""Texts that were found to hold no clue. Polls repeat their bodies, and CloudTrail records most of their values."""


def has_clue(text: str, marks: frozenset[str] = frozenset()) -> bool:
    """Whether a single text is worth reading. `marks` are further field names, in lower case."""
    short = len(text) <= _LONGEST_REMEMBERED
    if not (short and text in plain_texts):
        if _has_own_clue(text):
            return True
        if short:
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
    # Names come last, since they take the longest to rule out.
    for keyword in sorted(keywords, key=NAME_KEYWORDS.__contains__):
        if keyword in NAME_KEYWORDS:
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

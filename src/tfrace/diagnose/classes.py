"""Sort errors into the classes of errors.toml."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import tomli

from tfrace.aws.names import error_name

_SEARCHED_LETTERS = 4000
# The code in "api error Throttling: Rate exceeded" (SDK v2) and "creating VPC: VpcLimitExceeded: The maximum…" (v1)
_CODE = re.compile(r"(?:^|(?<=: )|(?<=, )|(?<=\* )|(?<=api error ))([A-Z][a-z]*[A-Za-z0-9.]{4,80}):(?:\s|$)")
_FROM_AWS = re.compile(r"status code: \d|StatusCode: \d|api error |[a-z](?:Exception|Fault):")
_NOT_CODES = frozenset({"StatusCode", "RequestID", "HostID", "Error", "Errors", "Warnings", "Message", "Reason"})


def data(name: str) -> dict[str, Any]:
    """One of this package's TOML files."""
    return tomli.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@lru_cache(maxsize=4096)
def classes_of(code: str | None, text: str) -> frozenset[str]:
    name, text = error_name(code or ""), " ".join(text[:_SEARCHED_LETTERS].split())
    return frozenset(
        kind for kind, (codes, messages) in _patterns().items() if codes.fullmatch(name) or messages.search(text)
    )


def code_in(text: str) -> str | None:
    """The AWS error code that Terraform's text quotes."""
    text = text[:_SEARCHED_LETTERS]
    found: list[str] = [code for code in _CODE.findall(text) if code not in _NOT_CODES]
    known = (code for code in found if any(codes.fullmatch(error_name(code)) for codes, _ in _patterns().values()))
    return next(known, found[-1] if found and _FROM_AWS.search(text) else None)


@cache
def _patterns() -> dict[str, tuple[re.Pattern[str], re.Pattern[str]]]:
    def any_of(patterns: list[str], flags: int = 0) -> re.Pattern[str]:
        return re.compile("|".join(f"(?:{pattern})" for pattern in patterns) or "(?!)", flags)

    return {
        kind: (any_of(entry.get("codes", [])), any_of(entry.get("messages", []), re.I))
        for kind, entry in data("errors.toml").items()
    }

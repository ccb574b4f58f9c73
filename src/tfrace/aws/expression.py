"""JMESPath expressions in rules, compiled on first use."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

# State.Name, or VpcId || VpcIds: most expressions start so, and a loop is ten times as fast as the interpreter.
_PLAIN_PATH = re.compile(r"\s*([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*|@)\s*(?:\|\||\Z)")
# Nodes whose first child is read from the current value, and whose others are read from that child's result.
_CHAINS = frozenset(
    {"subexpression", "index_expression", "projection", "filter_projection", "value_projection", "pipe"}
)


@dataclass(frozen=True, slots=True)
class Expression:
    """One expression. Reading never raises: what does not fit the data gives None."""

    text: str

    def read(self, value: Any) -> Any:
        paths, rest = _plain_start(self.text)
        found = None
        for path in paths:
            found = value
            for key in path:
                found = found.get(key) if isinstance(found, dict) else None
            if _is_true(found):
                return found
        try:
            return _compiled(rest).search(value) if rest else found
        except (ValueError, TypeError):
            return None

    def holds(self, value: Any) -> bool:
        return _is_true(self.read(value))

    def holds_despite(self, value: Any, unseen: frozenset[str]) -> bool | None:
        """`holds`, where the `unseen` members are missing or incomplete. None if the answer turns on them."""
        return _verdict(_compiled(self.text).parsed, value, unseen)

    def texts(self, value: Any) -> list[str]:
        """The result as a list of non-empty strings."""
        result = self.read(value)
        if isinstance(result, list):
            return [item for item in result if isinstance(item, str) and item]
        return [result] if result and isinstance(result, str) else []

    @property
    def fields(self) -> frozenset[str]:
        """The top-level members that it reads."""
        return _fields(self.text)

    def check(self) -> None:
        """Raise ValueError if it is not JMESPath or calls a function that does not exist."""
        from jmespath.functions import Functions

        waiting = [_compiled(self.text).parsed]
        while waiting:
            node = waiting.pop()
            if node["type"] == "function_expression" and node["value"] not in Functions.FUNCTION_TABLE:
                raise ValueError(f"unknown function {node['value']}()")
            waiting.extend(child for child in node["children"] if isinstance(child, dict))


@cache
def _plain_start(text: str) -> tuple[list[list[str]], str]:
    """The plain paths among the first alternatives, and the other alternatives."""
    paths, at = [], 0
    # Only a pipe binds more loosely than an alternative.
    while "|" not in text.replace("||", "") and (path := _PLAIN_PATH.match(text, at)):
        paths.append([] if path[1] == "@" else path[1].split("."))
        at = path.end()
    return paths, text[at:]


@cache
def _compiled(text: str) -> Any:
    import jmespath

    return jmespath.compile(text)


@cache
def _fields(text: str) -> frozenset[str]:
    paths, rest = _plain_start(text)
    return frozenset([*(path[0] for path in paths if path), *(_top_fields(_compiled(rest).parsed) if rest else ())])


def _top_fields(node: dict[str, Any]) -> Iterator[str]:
    if node["type"] == "field":
        yield node["value"]
    for child in node["children"][:1] if node["type"] in _CHAINS else node["children"]:
        if isinstance(child, dict):
            yield from _top_fields(child)


def _is_true(result: Any) -> bool:
    """JMESPath counts 0 as true."""
    return bool(result) or type(result) in (int, float)


def _verdict(node: dict[str, Any], value: Any, unseen: frozenset[str]) -> bool | None:
    from jmespath.visitor import TreeInterpreter

    if node["type"] in ("and_expression", "or_expression"):
        decisive = node["type"] == "or_expression"
        sides = {_verdict(child, value, unseen) for child in node["children"]}
        return decisive if decisive in sides else None if None in sides else not decisive
    if not unseen.isdisjoint(_top_fields(node)):
        return None
    try:
        return _is_true(TreeInterpreter().visit(node, value))
    except (ValueError, TypeError):
        return False

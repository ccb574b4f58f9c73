"""botocore's service models, read straight from its data files.

Importing botocore's loader costs more than reading a model, so only the package's location is asked for.
"""

from __future__ import annotations

import gzip
import importlib.util
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import orjson

Shape = dict[str, Any]
"""A shape, an operation or a member, as the model's JSON has it."""
# botocore indents its JSON by two spaces, and no string holds a line break, so the indent shows where a shape starts.
_SHAPES = b',\n  "shapes":'
_SHAPE = re.compile(rb'\n    "([^"]+)":')
_END_OF_SHAPES = b"\n  }"


@dataclass(frozen=True, slots=True, eq=False)
class Model:
    """One service's API."""

    service: str
    metadata: dict[str, Any]
    operations: dict[str, Shape]
    shapes: Mapping[str, Shape]

    def input(self, operation: str) -> str | None:
        """The name of the request's shape."""
        return self._shape_name(operation, "input")

    def output(self, operation: str) -> str | None:
        """The name of the reply's shape."""
        return self._shape_name(operation, "output")

    def _shape_name(self, operation: str, side: str) -> str | None:
        name: str | None = self.operations.get(operation, {}).get(side, {}).get("shape")
        return name


@cache
def services() -> dict[str, Path]:
    """The folder of each service that the installed botocore knows."""
    spec = importlib.util.find_spec("botocore")
    if spec is None or spec.origin is None:
        return {}
    data = Path(spec.origin).parent / "data"
    return dict(sorted((folder.name, folder) for folder in data.iterdir() if "." not in folder.name))


def model_text(service: str) -> bytes | None:
    """The JSON of a service's newest API version. Wheels hold it compressed; some Linux packages do not."""
    folder = services().get(service)
    files = sorted(folder.glob("*/service-2.json*")) if folder else []
    if not files:
        return None
    content = files[-1].read_bytes()
    return gzip.decompress(content) if files[-1].suffix == ".gz" else content


@cache
def model(service: str) -> Model | None:
    """A service's model, or None if botocore has none of that name."""
    text = model_text(service)
    return parse_model(service, text) if text else None


def parse_model(service: str, text: bytes) -> Model:
    """A model that is not kept, for a search through many."""
    head, found, rest = text.partition(_SHAPES)
    if found and b'\n  "operations":' in head and b'\n  "metadata":' in head:
        content = orjson.loads(head + b"}") | {"shapes": _Shapes(rest)}
    else:
        content = orjson.loads(text)
    return Model(service, content["metadata"], content["operations"], content["shapes"])


class _Shapes(Mapping[str, Shape]):
    """Parses a shape when it is first asked for. EC2 has thousands, and a run needs few."""

    def __init__(self, rest: bytes) -> None:
        self._texts: dict[str, bytes] = {}
        self._parsed: dict[str, Shape] = {}
        pieces = _SHAPE.split(rest)
        for name, text in zip(pieces[1::2], pieces[2::2], strict=True):
            self._texts[name.decode()] = text
            if not text.endswith(b","):  # other parts of the model follow the last shape
                break

    def __getitem__(self, name: str) -> Shape:
        if name not in self._parsed:
            self._parsed[name] = orjson.loads(self._texts[name].partition(_END_OF_SHAPES)[0].removesuffix(b","))
        return self._parsed[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

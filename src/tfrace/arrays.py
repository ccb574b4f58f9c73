"""Moves values into and out of Arrow arrays through their buffers.

`pa.array`, a Python scalar given to a kernel, and `as_py` of a zoned time all make pyarrow import pandas, which takes
longer than analysing an incident does.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tfrace import native

Flags = NDArray[np.bool_]

TIME = pa.timestamp("us", tz="UTC")
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_NUMBERS = {pa.int64(): np.int64, pa.float64(): np.float64}
_PACKED = {pa.string().id: str, pa.int64().id: int, TIME.id: int, pa.float64().id: float}
_MOST_BYTES = 2**31 - 1
_without_pandas = False


def converts_freely() -> bool:
    """Whether `pa.array`, which is the quicker, would import nothing."""
    return _without_pandas or "pandas" in sys.modules


def do_without_pandas() -> None:
    """For a process of tfrace's own. Arrow remembers that it found none, and looks again only to make a DataFrame."""
    global _without_pandas
    if not converts_freely():
        sys.meta_path.insert(0, hiding := _HidingPandas())
        try:
            pa.array([0])
        finally:
            sys.meta_path.remove(hiding)
        _without_pandas = True


class _HidingPandas:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ImportError(name)


def numbers(values: NDArray[Any], valid: Flags | None = None) -> pa.Array:
    buffers = [_bits(valid), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def booleans(values: Flags, valid: Flags | None = None) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(values), [_bits(valid), _bits(values)])


def binaries(values: Sequence[bytes], valid: Flags | None = None) -> pa.Array:
    """They must come to less than 2 GB."""
    buffers = [_bits(valid), _offsets(values), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.binary(), len(values), buffers)


def array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """What `pa.array` gives. A time is given in microseconds or as a datetime with a zone."""
    plain = _PACKED.get(kind.id) if native.ENABLED and isinstance(values, list) else None
    if plain and (buffers := native.kernels.pack(cast("list[Any]", values), plain)):
        return pa.Array.from_buffers(kind, len(values), list(map(pa.py_buffer, buffers)))
    if converts_freely():
        return pa.array(values, kind)
    nulls = values.count(None)
    if nulls == len(values):
        return pa.nulls(nulls, kind)
    valid = np.array([value is not None for value in values]) if nulls else None
    if kind == pa.string():
        encoded = [b"" if value is None else value.encode() for value in values]
        if sum(map(len, encoded)) <= _MOST_BYTES:
            return binaries(encoded, valid).view(kind)
    elif kind == pa.bool_():
        return booleans(np.array(values, np.bool_), valid)
    elif kind in _NUMBERS:
        return numbers(np.array([0 if value is None else value for value in values], _NUMBERS[kind]), valid)
    elif kind == TIME:
        micros = [(value - _EPOCH) // _MICROSECOND if isinstance(value, datetime) else value for value in values]
        return array(micros, pa.int64()).view(kind)
    elif pa.types.is_list(kind):
        lists = [value or () for value in values]
        items = array([item for one in lists for item in one], kind.value_type)
        return pa.Array.from_buffers(kind, len(values), [_bits(valid), _offsets(lists)], children=[items])
    elif pa.types.is_struct(kind):
        members = [array([value.get(one.name) if value else None for value in values], one.type) for one in kind]
        return pa.Array.from_buffers(kind, len(values), [_bits(valid)], children=members)
    return pa.array(values, kind)


def scalar(value: object, kind: pa.DataType) -> pa.Scalar:
    return array([value], kind)[0]


def values_of(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """What `to_pylist` gives."""
    kind = column.type
    if isinstance(column, pa.ChunkedArray):
        return [value for chunk in column.chunks for value in values_of(chunk)]
    if kind == TIME:
        return [None if time is None else _EPOCH + time * _MICROSECOND for time in column.view(pa.int64()).to_pylist()]
    values: list[Any]
    if pa.types.is_list(kind) and len(column):
        offsets = column.offsets.to_pylist()
        items = values_of(column.values[offsets[0] : offsets[-1]])
        values = [items[start - offsets[0] : end - offsets[0]] for start, end in pairwise(offsets)]
    elif pa.types.is_struct(kind):
        names = [one.name for one in kind]
        values = [dict(zip(names, row, strict=True)) for row in zip(*map(values_of, column.flatten()), strict=True)]
    else:
        values = column.to_pylist()
        return values
    return [value if valid else None for value, valid in zip(values, column.is_valid().to_pylist(), strict=True)]


def _offsets(values: Sequence[Sequence[object]]) -> pa.Buffer:
    return pa.py_buffer(np.cumsum([0, *map(len, values)], dtype=np.int32))


def _bits(flags: Flags | None) -> pa.Buffer | None:
    return None if flags is None else pa.py_buffer(np.packbits(flags, bitorder="little"))

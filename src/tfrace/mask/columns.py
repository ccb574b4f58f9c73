"""Reaches the text in Arrow columns.

Arrays are built from buffers here, because `pa.array` and Python scalars make pyarrow import pandas.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from operator import is_not
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from tfrace.stretches import Ints, Stretches


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _offset_type(kind: pa.DataType) -> type[np.int32 | np.int64]:
    return np.int64 if pa.types.is_large_string(kind) else np.int32


def _offsets(texts: pa.Array) -> npt.NDArray[Any]:
    if not len(texts):
        return np.zeros(1, np.int32)
    return np.frombuffer(texts.buffers()[1], _offset_type(texts.type), texts.offset + len(texts) + 1)[texts.offset :]


def text_bytes(texts: pa.Array) -> memoryview:
    """All the rows' bytes end to end."""
    offsets = _offsets(texts)
    return memoryview(texts.buffers()[2] or b"").cast("B")[offsets[0] : offsets[-1]]


def text_buffer(texts: pa.Array) -> tuple[memoryview, Ints]:
    """The same, and where each row starts; the last offset is where the last row ends."""
    offsets = _offsets(texts)
    return text_bytes(texts), offsets.astype(np.int64) - offsets[0]


def stretches_of(texts: pa.Array) -> Stretches:
    data, offsets = text_buffer(texts)
    return Stretches(data, offsets[:-1], offsets[1:])


def matching_rows(texts: pa.Array, pattern: str) -> pa.Array:
    """The indexes of the rows in which RE2 finds the pattern."""
    return pc.indices_nonzero(pc.match_substring_regex(texts, pattern))


def replace_rows(texts: pa.Array, replacements: Mapping[int, bytes]) -> pa.Array:
    """None of the rows may be null. This copies the bytes once, where `pc.replace_with_mask` does several times."""
    if not replacements:
        return texts
    data, offsets = text_buffer(texts)
    rows = np.array(sorted(replacements))
    values = [replacements[row] for row in rows.tolist()]
    starts, ends = [0, *offsets[rows + 1].tolist()], [*offsets[rows].tolist(), len(data)]
    between = (data[start:end] for start, end in zip(starts, ends, strict=True))
    joined = b"".join(chain.from_iterable(zip(between, [*values, b""], strict=True)))
    lengths = np.diff(offsets, prepend=0)
    lengths[rows + 1] = [len(value) for value in values]
    valid = texts.is_valid().buffers()[1] if texts.null_count else None
    # The cast refuses text that has grown too long for its type.
    kind = texts.type if len(joined) < 2**31 else pa.large_string()
    buffers = [valid, pa.py_buffer(np.cumsum(lengths, dtype=_offset_type(kind))), pa.py_buffer(joined)]
    return pa.Array.from_buffers(kind, len(texts), buffers).cast(texts.type)


def text_arrays(table: pa.Table) -> Iterator[tuple[str, pa.Array]]:
    """Every array of text in the table, however deep, with the name of its innermost column."""
    found: list[tuple[str, pa.Array]] = []

    def note(name: str, texts: pa.Array) -> pa.Array:
        found.append((name, texts))
        return texts

    map_texts(table, note)
    return iter(found)


def map_texts(table: pa.Table, change: Callable[[str, pa.Array], pa.Array]) -> pa.Table:
    """The table with `change(column name, array)` in the place of every array of text, however deep."""
    for index, field in enumerate(table.schema if len(table) else ()):
        if not pa.types.is_primitive(field.type) and (column := table.column(index)).null_count < len(column):
            old = column.chunks
            new = [_map(field.name, chunk, change) for chunk in old]
            if any(map(is_not, new, old)):
                table = table.set_column(index, field, pa.chunked_array(new, field.type))
    return table


def _map(name: str, array: pa.Array, change: Callable[[str, pa.Array], pa.Array]) -> pa.Array:
    kind = array.type
    if not len(array):
        return array
    if _is_text(kind):
        return change(name, array)
    if pa.types.is_dictionary(kind):
        return pa.DictionaryArray.from_arrays(array.indices, _map(name, array.dictionary, change))
    if pa.types.is_struct(kind):
        children = [_map(field.name, array.field(index), change) for index, field in enumerate(kind)]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=array.is_null())
    if _is_list(kind) or pa.types.is_map(kind):
        values = _map(name, array.values, change)
        return pa.Array.from_buffers(kind, len(array), array.buffers()[:2], offset=array.offset, children=[values])
    return array

"""Rows of text that still lie in the buffer that they were read into, so that a column of them is copied out once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfrace import native
from tfrace.arrays import binaries, booleans, numbers

Ints = NDArray[np.int64]


class Stretches(NamedTuple):
    """They are in order, and do not overlap."""

    data: bytes | memoryview
    starts: Ints
    ends: Ints

    def only(self, rows: Ints | slice) -> Stretches:
        return Stretches(self.data, self.starts[rows], self.ends[rows])

    def strings(self) -> list[str]:
        if native.ENABLED:
            return native.kernels.strings(self.data, self.starts, self.ends)
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [str(self.data[start:end], errors="replace") for start, end in spans]

    def column(self, instead: Mapping[int, bytes] | None = None) -> pa.Array:
        """A binary array, with other bytes `instead` of some rows."""
        if not len(self.starts):
            return binaries([])
        others = sorted((instead or {}).items())
        return self._gathered(others) if native.ENABLED else self._taken(others)

    def _gathered(self, others: list[tuple[int, bytes]]) -> pa.Array:
        buffers = native.kernels.gather(self.data, self.starts, self.ends, others)
        return pa.Array.from_buffers(pa.binary(), len(self.starts), [None, *map(pa.py_buffer, buffers)])

    def _taken(self, others: list[tuple[int, bytes]]) -> pa.Array:
        offsets = np.empty(2 * len(self.starts), np.int32)
        offsets[0::2], offsets[1::2] = self.starts, self.ends
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        with_gaps = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
        column = with_gaps.take(numbers(np.arange(0, len(offsets), 2)))
        if not others:
            return column
        replaced = np.isin(np.arange(len(column)), [row for row, _ in others])
        return pc.replace_with_mask(column, booleans(replaced), binaries([value for _, value in others]))

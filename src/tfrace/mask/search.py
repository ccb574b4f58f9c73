"""Finds any of many literal strings in a large buffer, at a cost that hardly grows with their number.

RE2 slows down badly once a pattern has thousands of alternatives. Here a string is known by its key, its first 8, 12 or
16 bytes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from tfrace import native
from tfrace.mask.columns import replace_rows, text_buffer, text_bytes
from tfrace.stretches import Ints

LONGEST_KEY = 16
_WIDTHS = (LONGEST_KEY, 12, 8)
# Small enough for a chunk and its hashes to stay in the processor's cache.
_CHUNK = 1 << 18
# Below this product of keys and bytes, a plain search for each key is quicker than setting numpy up.
_SMALL_WORK = 200_000
_ODD_32, _ODD_64 = np.uint32(0x9E3779B1), np.uint64(0x9E3779B97F4A7C15)

Hit = tuple[int, bytes]
"""A position, and the key that starts there."""


def key_of(needle: bytes) -> bytes:
    return needle[: next((width for width in _WIDTHS if width <= len(needle)), len(needle))]


class _Sieve:
    """A set of numbers that now and then also admits one that is not in it."""

    def __init__(self, members: npt.NDArray[np.uint32] | npt.NDArray[np.uint64]) -> None:
        bits = min(24, max(16, (256 * len(members)).bit_length()))
        self._odd = _ODD_32 if members.itemsize == 4 else _ODD_64
        self._shift = members.dtype.type(8 * members.itemsize - bits)
        self._table = np.zeros(1 << bits, np.bool_)
        self._table[(members * self._odd) >> self._shift] = True

    def admits(self, numbers: npt.NDArray[np.uint32] | npt.NDArray[np.uint64]) -> npt.NDArray[np.bool_]:
        return self._table.take(((numbers * self._odd) >> self._shift).astype(np.intp))


def _eights(data: bytes) -> npt.NDArray[np.uint64]:
    """The eight bytes that start at each position, as a number."""
    return np.ndarray((max(0, len(data) - 7),), np.uint64, data, strides=(1,))


def _mixed(eights: npt.NDArray[np.uint64], starts: Ints, width: int) -> npt.NDArray[np.uint64]:
    return eights[starts] * _ODD_64 + eights[starts + width - 8]


class _Hashed:
    """The twin of the kernel, for keys of eight bytes or more.

    Wherever a key lies, it covers a four-byte word at a position divisible by four. So hashing those words alone finds
    every place where a key may be, and hashing the whole keys at those places leaves few for Python to check.
    """

    def __init__(self, keys: Sequence[bytes]) -> None:
        self._keys = frozenset(keys)
        self._words = _Sieve(np.frombuffer(b"".join(key[at : at + 4] for key in keys for at in range(4)), np.uint32))
        self._heads = _Sieve(np.frombuffer(b"".join(key[:8] for key in keys), np.uint64))
        self._wholes = {}
        for width in {len(key) for key in keys}:
            joined = b"".join(key for key in keys if len(key) == width)
            self._wholes[width] = _Sieve(_mixed(_eights(joined), np.arange(0, len(joined), width), width))

    def find(self, data: bytes | memoryview) -> Iterator[Hit]:
        if len(self._keys) * (len(data) + 100) < _SMALL_WORK:
            yield from _find_each(bytes(data), self._keys)
            return
        for start in range(0, len(data), _CHUNK):
            chunk = bytes(data[start : start + _CHUNK + LONGEST_KEY])
            yield from ((start + at, key) for at, key in self._in_chunk(chunk) if at < _CHUNK)

    def _in_chunk(self, chunk: bytes) -> Iterator[Hit]:
        padded = chunk + bytes(LONGEST_KEY)
        eights = _eights(padded)
        words = np.flatnonzero(self._words.admits(np.frombuffer(chunk, np.uint32, len(chunk) // 4))) * 4
        starts = np.concatenate([words - back for back in range(4)])
        starts = starts[starts >= 0]
        starts = starts[self._heads.admits(eights[starts])]
        for width, sieve in self._wholes.items():
            for at in starts[sieve.admits(_mixed(eights, starts, width))].tolist():
                if len(key := chunk[at : at + width]) == width and key in self._keys:
                    yield at, key


def _in_c(keys: Sequence[bytes]) -> Callable[[bytes | memoryview], Iterable[Hit]]:
    prepared = native.kernels.literals(tuple(keys), False)

    def find(data: bytes | memoryview) -> Iterable[Hit]:
        found = memoryview(native.kernels.find_literals(prepared, data)).cast("q")
        return zip(found[::2], map(keys.__getitem__, found[1::2]), strict=True)

    return find


class Finder:
    """Finds keys, as `key_of` gives them."""

    def __init__(self, keys: Iterable[bytes]) -> None:
        ordered = sorted(set(keys))
        self._short = [key for key in ordered if len(key) < min(_WIDTHS)]
        long = [key for key in ordered if len(key) >= min(_WIDTHS)]
        self._find_long = _in_c(long) if native.ENABLED else _Hashed(long).find

    def find(self, data: bytes | memoryview) -> list[Hit]:
        """Every place where a key starts, in order."""
        return sorted([*self._find_long(data), *(_find_each(bytes(data), self._short) if self._short else ())])

    def rewrite(self, texts: pa.Array, change: Callable[[bytes, Sequence[Hit]], bytes]) -> pa.Array:
        """The array with `change(row, its hits)` in the place of each row that holds a key."""
        if not (hits := self.find(text_bytes(texts))):
            return texts
        data, offsets = text_buffer(texts)
        rows = np.searchsorted(offsets, [at for at, _ in hits], side="right") - 1
        changed = {}
        for row, group in groupby(zip(rows.tolist(), hits, strict=True), key=lambda pair: pair[0]):
            start, end = int(offsets[row]), int(offsets[row + 1])
            old = bytes(data[start:end])
            new = change(old, [(at - start, key) for _, (at, key) in group if at + len(key) <= end])
            if new != old and texts[row].is_valid:
                changed[row] = new
        return replace_rows(texts, changed)


def _find_each(data: bytes, keys: Iterable[bytes]) -> Iterator[Hit]:
    for key in keys:
        at = data.find(key)
        while at >= 0:
            yield at, key
            at = data.find(key, at + 1)

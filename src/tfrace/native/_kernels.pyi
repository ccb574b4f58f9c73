"""Integers come back as the bytes of 64-bit ones, unless a function says otherwise."""

from collections.abc import Callable, Mapping
from typing import Any, NewType

import numpy as np
from numpy.typing import NDArray

_Data = bytes | memoryview
_Ints = NDArray[np.int64]
_Values = tuple[str | None, ...]
_Literals = NewType("_Literals", object)

BUILT_FROM: str

def line_ends(data: _Data, /) -> bytes:
    """Where each newline is."""

def count_lines(data: _Data, /) -> int:
    """How many newlines there are."""

def odd_lines(data: _Data, /) -> bytes:
    """The start and the end of each line that may have a prefix, by a few of its bytes."""

def gather(data: _Data, starts: _Ints, ends: _Ints, others: list[tuple[int, bytes]], /) -> tuple[bytes, bytes]:
    """The 32-bit edges of the spans, and the spans end to end. `others` replace some of them, by row and in order."""

def strings(data: _Data, starts: _Ints, ends: _Ints, /) -> list[str]:
    """The spans as text, with a replacement character for what is not UTF-8."""

def pack(values: list[Any], kind: type, /) -> tuple[bytes, ...] | None:
    """The buffers of an Arrow array of `str`, `int` or `float`. None unless each value is None or of just that type."""

def literals(words: tuple[bytes, ...], any_case: bool, /) -> _Literals:
    """Prepares a search for sorted words of three bytes or more. With `any_case` they must be in lower case."""

def find_literals(words: _Literals, data: _Data, /) -> bytes:
    """A position and a word's index for each occurrence, in order."""

def holding_literals(words: _Literals, data: _Data, starts: _Ints, ends: _Ints, /) -> bytearray:
    """One byte for each span: whether it holds any of the words."""

def present_literals(words: _Literals, text: str | bytes, labels: tuple[str, ...], /) -> set[str]:
    """The label of each word that occurs."""

def read_heads(
    data: _Data,
    starts: _Ints,
    ends: _Ints,
    identify: Callable[[bytes], tuple[int, bool, bool]],
    columns: tuple[NDArray[Any], ...],
    /,
) -> None:
    """Fills in the columns of `Heads`, which must be those of lines with no head."""

def read_fields(text: str, keys: tuple[str, ...], /) -> _Values | None:
    """The first value of each key. None unless the text is ASCII."""

def read_trailer(text: str, /) -> tuple[int, int, float] | None:
    """Its start, its end and its time. None unless the text is ASCII and ends in its only `timestamp=`."""

def read_messages(
    data: _Data, starts: _Ints, ends: _Ints, lines: tuple[int, ...], dumped: bool, helpers: tuple[Any, ...], /
) -> list[Any]:
    """For each entry, which is a dump or else structured, its `Message`. None unless it has the usual form.

    That is ASCII up to its only `timestamp=`. A structured entry is a provider's, names its operation, and has any body
    as a block or in quotes. A dump is SDK v1's, and whole.
    """

def decode_xml(text: str, steps: Mapping[str, tuple[str, int, Any]], /) -> dict[str, Any] | None:
    """The value of the root element, under the key of its step. None for anything but plain, whole XML."""

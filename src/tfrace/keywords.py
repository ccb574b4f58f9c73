"""Looks for a few fixed words at once, to spare a regular expression the many texts that it cannot match."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tfrace import native


class Keywords:
    """Words of three or more ASCII characters in lower case, which are found in any case."""

    def __init__(self, *words: str) -> None:
        self._words = tuple(sorted(set(words)))
        if native.ENABLED:
            self._prepared = native.kernels.literals(tuple(word.encode() for word in self._words), True)

    @property
    def pattern(self) -> str:
        """For RE2."""
        return "(?i)" + "|".join(rf"\Q{word}\E" for word in self._words)

    def found_in(self, text: str) -> set[str]:
        if native.ENABLED:
            # The Kelvin sign is a k in lower case.
            data = text if text.isascii() else text.lower().encode(errors="replace")
            return native.kernels.present_literals(self._prepared, data, self._words)
        return set(filter(text.lower().__contains__, self._words))

    def ends_in(self, data: bytes | memoryview) -> Iterator[tuple[str, NDArray[np.int64]]]:
        """Each word that occurs, and where it ends. At one place only the longest counts. This needs the kernel."""
        starts, words = np.frombuffer(native.kernels.find_literals(self._prepared, data), np.int64).reshape(-1, 2).T
        longest = np.diff(starts, append=-1) != 0
        starts, words = starts[longest], words[longest]
        for index in np.flatnonzero(np.bincount(words)).tolist():
            yield self._words[index], starts[words == index] + len(self._words[index])

    def may_be_in(
        self, data: bytes | memoryview, starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        """False for spans that surely hold none. Without the kernel, finding those would cost more than it saves."""
        if not native.ENABLED:
            return np.ones(len(starts), np.bool_)
        return np.frombuffer(native.kernels.holding_literals(self._prepared, data, starts, ends), np.bool_)

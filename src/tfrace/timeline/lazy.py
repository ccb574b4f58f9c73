"""An attribute that is worked out on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class WithLazy:
    """Gives a class with slots a `__dict__` for its lazy attributes. Sharing it would slow every other attribute."""


class lazy(Generic[T]):
    """`functools.cached_property` without the lock that it takes before Python 3.12, which is slow."""

    def __init__(self, work: Callable[[Any], T]) -> None:
        self._work, self._name, self.__doc__ = work, work.__name__, work.__doc__

    def __get__(self, instance: WithLazy, _owner: object = None) -> T:
        value = self._work(instance)
        instance.__dict__[self._name] = value
        return value

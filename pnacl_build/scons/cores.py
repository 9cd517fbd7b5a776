"""Shares the cores that `-j` allows among the jobs under way."""

from collections.abc import Iterator
from contextlib import contextmanager

_sizes: list[int] = []


@contextmanager
def share(total: int, size: int) -> Iterator[int]:
    """The cores for a job whose input has `size` bytes. Small jobs end soon, so they count less."""
    _sizes.append(size)
    try:
        yield max(1, round(total * size / (sum(_sizes) or 1)))
    finally:
        _sizes.remove(size)

"""Spreading work over threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

from palmcore.errors import PalmcoreError

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_workers(workers: int) -> int:
    """The number of threads meant by a ``workers`` argument, where -1 is every core."""
    if not isinstance(workers, Integral) or (workers < 1 and workers != -1):
        raise PalmcoreError(f"workers must be at least 1, or -1 for every core, not {workers!r}")
    if workers > 0:
        return workers
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result]:
    """Like ``map``, on threads, with few items in flight so that memory stays flat.

    The pool lasts one call: a long-lived one hangs in a forked child.
    """
    threads = count_workers(workers)
    if threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * threads:
                # Each waking takes the GIL from a worker, so wake for several results at once.
                pending[2 * threads].exception()
                for _ in range(2 * threads + 1):
                    yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

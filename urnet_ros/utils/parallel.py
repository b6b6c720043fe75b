"""Reading, inference and writing on threads of their own, in order and in bounded memory."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from os import cpu_count
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")
U = TypeVar("U")

_WORKERS = min(8, cpu_count() or 1)
_END: Any = object()
LOG_SECONDS = 15.0  # between lines of progress, where there is no terminal for a bar

log = logging.getLogger(__name__)


def prefetch(items: Iterable[T], ahead: int) -> Generator[T, None, None]:
    """Run an iterator on another thread, at most `ahead` items before its consumer."""
    iterator, pool = iter(items), ThreadPoolExecutor(1)
    pending = deque(pool.submit(next, iterator, _END) for _ in range(ahead))
    try:
        while (item := pending.popleft().result()) is not _END:
            pending.append(pool.submit(next, iterator, _END))
            yield item
    finally:
        for future in reversed(pending):  # `cancel_futures` fails while Python 3.10 exits.
            future.cancel()
        pool.shutdown()
        if isinstance(iterator, Generator):
            iterator.close()


def parallel_map(function: Callable[[T], U], items: Iterable[T]) -> Generator[U, None, None]:
    """Map on several threads, which suits OpenCV's codecs; results keep their order."""
    with ThreadPoolExecutor(_WORKERS) as pool:
        submitted = (pool.submit(function, item) for item in items)
        with closing(prefetch(submitted, 2 * _WORKERS)) as futures:
            yield from (future.result() for future in futures)


def run_in_background(function: Callable[..., U], *arguments: Any) -> Future[U]:
    """Call a function on a thread of its own. The interpreter waits for it before it exits."""
    pool = ThreadPoolExecutor(1, "background")
    future = pool.submit(function, *arguments)
    pool.shutdown(wait=False)
    return future


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Cut a stream into lists of `size` items; the last may be shorter."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def with_progress(items: Iterable[T], total: int, description: str) -> Iterable[T]:
    """Show a progress bar on a terminal, and otherwise log a line now and then."""
    console = Console(stderr=True)
    if console.is_terminal:
        return track(items, description, total, console=console, transient=True)
    return log_progress(items, total, description)


def log_progress(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Log a line now and then, which also works while another job's bar is shown."""
    last = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last >= LOG_SECONDS:
            log.info("%s: %d of %d", description, count, total)
            last = time.monotonic()

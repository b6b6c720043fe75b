"""Say which file or topic an error is about."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def error_prefix(source: object) -> Iterator[None]:
    """Put `source` in front of the message of any ValueError raised inside."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(f"{source}: "):
            raise
        raise ValueError(f"{source}: {error}") from None

"""Compiled models, kept on disk so that a second start is quick."""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path

from urnet_ros.utils.atomic import atomic_write
from urnet_ros.utils.resources import PACKAGE

MAX_BYTES = 2 << 30
_DIGEST = hashlib.sha256().digest_size

logger = logging.getLogger(__name__)


def folder() -> Path:
    """Where the cache lies. It may be deleted at any time."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "urnet_ros"


def cached(key: object, make: Callable[[], bytes], renew: bool = False) -> bytes:
    """What `make` returns, from disk if this code made it for the same key before."""
    code = sorted(path for part in ("nets", "runtime") for path in (PACKAGE / part).rglob("*.py"))
    code.append(PACKAGE / "backbones.py")  # It pins their revisions.
    name = hashlib.sha256(b"".join([repr(key).encode(), *map(Path.read_bytes, code)]))
    path = folder() / f"{name.hexdigest()[:32]}.blob"
    if not renew and (content := _read(path)):
        return content
    logger.info("compiling the model for this machine; later starts will skip this")
    content = make()
    try:
        _write(path, content)
    except OSError as error:
        logger.warning("cannot cache the compiled model (%s); set XDG_CACHE_HOME", error)
    return content


def _read(path: Path) -> bytes | None:
    """A checksum leads the file: an engine may crash on a damaged one, or give wrong labels."""
    try:
        with path.open("rb") as file:
            digest, content = file.read(_DIGEST), file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return content if hashlib.sha256(content).digest() == digest else None


def _write(path: Path, content: bytes) -> None:
    with atomic_write([path]) as (temporary,), temporary.open("wb") as file:
        file.writelines([hashlib.sha256(content).digest(), content])
    with contextlib.suppress(FileNotFoundError):  # Another process is pruning too.
        _prune(path.parent)


def _prune(directory: Path) -> None:
    """Drop the least recently used files beyond the limit."""
    total = 0
    for path in sorted(directory.glob("*.blob"), key=os.path.getmtime, reverse=True):
        total += path.stat().st_size
        if total > MAX_BYTES:
            path.unlink()

"""One storage file, opened with rosbags; every failure becomes a ValueError that names it."""

import errno
import re
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from urnet_ros.utils.atomic import scratch_folder

MAX_MESSAGE_BYTES = 2**30
URI_SYNTAX = re.compile(r"[?#%]")
"""rosbags puts SQLite paths into a URI unescaped, where these would name another file."""

_READERS = {"mcap": McapReader, "sqlite3": Sqlite3Reader, "ros1": rosbag1.Reader}
_REPAIRS = {"mcap": "mcap recover", "sqlite3": "sqlite3 FILE .recover", "ros1": "rosbag reindex"}
_SYSTEM_ERRORS = (errno.EACCES, errno.ENOENT, errno.ENOSPC)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts so


@contextmanager
def uri_safe_path(path: Path) -> Iterator[Path]:
    """Give a path to the same place that is safe in a URI."""
    if not URI_SYNTAX.search(str(path)):
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch) / "bag"
        link.symlink_to(path.absolute())
        yield link


class StorageFile:
    """Knows a file's connections. Unless kept open, it is open only while it is read."""

    def __init__(self, path: Path, storage: str, keep_open: bool) -> None:
        self.name, self._path, self._storage = path.name, path, storage
        self._keep_open = keep_open
        self._idle: list[Any] = []
        weakref.finalize(self, _close, self._idle)
        log = path.with_name(f"{path.name}-wal")
        if log.is_file() and log.stat().st_size:
            raise ValueError(
                f"{log.name} holds messages that are not in {path.name} yet. Stop the recorder "
                "or, if it crashed, run: sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'"
            )
        if path.suffix.lower() == ".zstd":
            stack = ExitStack()
            weakref.finalize(self, stack.close)
            scratch = stack.enter_context(scratch_folder(Path(tempfile.gettempdir())))
            self._path = scratch / "decompressed"
            with self._report_damage(), path.open("rb") as source, self._path.open("wb") as target:
                zstandard.ZstdDecompressor().copy_stream(source, target)
        with self._opened() as reader:
            self.connections = [x._replace(owner=None) for x in reader.connections]

    def read(self, topics: set[str]) -> Iterator[tuple[Connection, int, bytes]]:
        """Give these topics' messages by time, and fail if they are fewer than the index says."""
        with self._opened() as reader:
            wanted = [x for x in reader.connections if x.topic in topics]
            # MCAP's message index is optional, and without it rosbags would skip every chunk.
            unindexed = self._storage == "mcap" and not any(x.channel_count for x in reader.chunks)
            messages, count = reader.messages_scan if unindexed else reader.messages, 0
            for connection, time, data in messages(wanted):
                count += 1
                is_compressed = self._storage != "ros1" and data[:4] == _ZSTD_MAGIC
                yield connection, time, _decompress(data) if is_compressed else data
            if count < (stated := sum(x.msgcount for x in wanted)):
                raise ValueError(f"its index lists {stated} messages, but {count} can be read")

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self._report_damage():
            reader = self._idle.pop() if self._idle else self._open()
            try:
                yield reader
            finally:
                if self._keep_open:
                    self._idle.append(reader)
                else:
                    reader.close()

    def _open(self) -> Any:
        self._path.open("rb").close()  # so that a missing permission is not reported as damage
        with uri_safe_path(self._path) as path:
            reader: Any = _READERS[self._storage](path)
            reader.open()
        return reader

    @contextmanager
    def _report_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # parsers, SQLite and three decompressors each have their own
            if getattr(error, "errno", None) in _SYSTEM_ERRORS:
                raise
            raise ValueError(
                f"{self.name} is damaged or cut short ({str(error) or type(error).__name__}). "
                f"`{_REPAIRS[self._storage]}` may save part of it"
            ) from None


def _close(readers: list[Any]) -> None:
    for reader in readers:
        reader.close()


def _decompress(data: bytes) -> bytes:
    if zstandard.frame_content_size(data) > MAX_MESSAGE_BYTES:
        raise ValueError(f"a message claims more than {MAX_MESSAGE_BYTES} bytes")
    return zstandard.decompress(data, max_output_size=MAX_MESSAGE_BYTES)

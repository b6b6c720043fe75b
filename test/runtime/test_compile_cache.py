import os

import pytest

from urnet_ros.runtime import compile_cache
from urnet_ros.runtime.compile_cache import cached


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_makes_each_key_once():
    assert cached("a", lambda: b"first") == b"first"
    assert cached("a", lambda: b"second") == b"first"
    assert cached("b", lambda: b"third") == b"third"


def test_a_damaged_file_is_made_again():
    cached("a", lambda: b"first")
    (path,) = compile_cache.folder().iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert cached("a", lambda: b"second") == b"second"


def test_works_and_warns_where_nothing_can_be_written(caplog):
    compile_cache.folder().touch()
    assert cached("a", lambda: b"first") == b"first"
    assert "XDG_CACHE_HOME" in caplog.text


def test_drops_the_least_recently_used(monkeypatch):
    monkeypatch.setattr(compile_cache, "MAX_BYTES", 2500)
    for key in "ab":
        cached(key, lambda: bytes(1000))
    for path in compile_cache.folder().iterdir():
        os.utime(path, (0, 0))
    for key in "ac":
        cached(key, lambda: bytes(1000))
    assert cached("a", lambda: b"again") == bytes(1000)
    assert cached("b", lambda: b"again") == b"again"

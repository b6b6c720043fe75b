import platform
import subprocess
import sys

import pytest

# The thread has an arena of its own, as one that a library started on import has.
CLOUDS = """
import resource
from concurrent.futures import ThreadPoolExecutor

from urnet_ros.utils.allocator import reuse_buffers


def faults_of_a_cloud():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    copies = [b"x" * (18 << 20) for _ in range(4)]
    del copies
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before


thread = ThreadPoolExecutor(1)
thread.submit(bytes, 1000).result()
reuse_buffers()
print([thread.submit(faults_of_a_cloud).result() for _ in range(3)][-1])
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_a_thread_gets_no_fresh_pages_for_each_cloud():
    assert int(subprocess.check_output([sys.executable, "-c", CLOUDS])) < 100

"""How the whole process uses memory, for programs that pass many large frames."""

import ctypes
import gc
import platform

_OPTIONS = {
    -1: 128 << 20,  # M_TRIM_THRESHOLD
    -2: 64 << 20,  # M_TOP_PAD; below a heap's size, a thread's empty heap is always unmapped
    -3: 32 << 20,  # M_MMAP_THRESHOLD
    -8: 1,  # M_ARENA_MAX
}


def reuse_buffers() -> None:
    """Have malloc reuse each frame's buffers: fresh pages cost more than the work done in them."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in _OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)


def release_memory() -> None:
    """Free what only reference cycles hold, and give it back to the system."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

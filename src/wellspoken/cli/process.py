"""Settings for the whole process. Only the command line makes them, as only it owns the process."""

import ctypes
import os
import platform
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

SPIN_COUNT = "10000"  # Turns of a waiting loop. GNU OpenMP's own default is 300,000.

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def share_cores() -> None:
    """Have idle threads sleep soon, where they would spin on a core that another one needs.

    OpenMP reads this once, so it must be set before torch is imported.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", SPIN_COUNT)


@contextmanager
def terminating_as_ctrl_c() -> Iterator[None]:
    """SIGTERM would end the process on the spot, and leave half-written files behind."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def drop_unwritten_output() -> None:
    """Python would try it once more at exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def tune_for_models() -> None:
    """Suit batches whose shape changes at every step. Imports torch."""
    import torch

    from wellspoken.models.hardware import best_device

    # cuDNN's attention plans anew for each shape; the other fused kernels do not.
    torch.backends.cuda.enable_cudnn_sdp(False)
    # oneDNN keeps about half a megabyte of code for each shape. These are enough for one pass.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "512")
    if platform.libc_ver()[0] == "glibc" and best_device().type == "cpu":
        # Keep freed tensors for reuse: memory handed back to the kernel returns zeroed, and slowly.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)

"""Whether torch can use this machine's NVIDIA GPU, and if not, why."""

import re
import sys
from functools import cache
from pathlib import Path

from urnet_ros.camera.diagnostic import Diagnostic

_DRIVER = Path("/proc/driver/nvidia/version")
_JETSON = Path("/etc/nv_tegra_release")
# Any of these shows a GPU that torch may use: NVIDIA's, a Jetson's, one in WSL, or AMD's.
_DEVICES = [Path("/dev", name) for name in ("nvidiactl", "nvmap", "dxg", "kfd")]
_FIRST_DRIVERS = {13: 580, 12: 525, 11: 450}  # for each major version of CUDA


def has_usable_gpu() -> bool:
    """torch takes seconds to load, so it is asked only on a machine that has a GPU."""
    if sys.platform == "linux" and not any(path.exists() for path in (_DRIVER, _JETSON, *_DEVICES)):
        return False
    import torch

    return torch.cuda.is_available() and not _kernel_error()


def gpu_warning() -> Diagnostic | None:
    """Say why a GPU that is present cannot be used, and which build of torch would fit it."""
    if has_usable_gpu() or not (_DRIVER.exists() or _JETSON.exists()):
        return None
    import torch

    if torch.cuda.is_available():
        cause = f"cannot run on it ({_kernel_error()})"
    elif torch.version.cuda:
        cause = f"is built for CUDA {torch.version.cuda}, and does not see it"
    else:
        cause = "is built without CUDA"
    detail = (
        f"torch {torch.__version__} {cause}, so the CPU is used. Install {_fitting_build()}, "
        "or set device to cpu."
    )
    return Diagnostic("GPU is not used", detail, is_error=False)


@cache
def _kernel_error() -> str:
    """torch also sees GPUs that its build has no code for, so only running a kernel tells."""
    import torch

    try:
        torch.ones(1, device="cuda").item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return ""


def _fitting_build() -> str:
    import torch

    if _JETSON.exists():
        return "NVIDIA's build of torch for your JetPack"
    if torch.cuda.is_available() and torch.cuda.get_device_capability() < (7, 5):
        return "a build of torch for CUDA 12.6, the last for GPUs before Turing"
    found = re.search(r" (\d{3})\.\d", _DRIVER.read_text()) if _DRIVER.exists() else None
    fitting = [cuda for cuda, first in _FIRST_DRIVERS.items() if found and int(found[1]) >= first]
    return f"a build of torch for CUDA {fitting[0]}" if fitting else "a current driver and torch"

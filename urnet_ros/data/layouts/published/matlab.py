"""MATLAB files, old and HDF5. Every error names its file."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def read_variable(path: Path, name: str) -> Any:
    """One variable of a file in MATLAB's older format."""
    from scipy.io import matlab

    try:
        return matlab.loadmat(path, squeeze_me=True, struct_as_record=False)[name]
    except (matlab.MatReadError, OSError, ValueError, IndexError, KeyError, zlib.error) as error:
        raise ValueError(f"{path} is damaged, or has no {name}: {error}") from None


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """Open anew for each use: a handle does not survive the fork of a loader's worker."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, IndexError, ValueError) as error:
        raise ValueError(f"{path} is damaged or incomplete: {error}") from None

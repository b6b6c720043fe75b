"""Small copies of each layout are made of one frame, whose every axis and value can be told."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def frame():
    rows, columns = np.mgrid[:12, :16]
    return SimpleNamespace(
        rgb=np.full((12, 16, 3), (200, 100, 30), np.uint8),
        mm=(1000 + 100 * rows + columns).astype(np.uint16),
        grey=(17 * columns).astype(np.uint8),
        ids=(rows // 4).astype(np.uint8),
    )


@pytest.fixture
def put():
    """Write an image with Pillow, which the readers' OpenCV has to agree with."""

    def put(path, pixels):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, pixels)
        else:
            Image.fromarray(pixels).save(path)

    return put

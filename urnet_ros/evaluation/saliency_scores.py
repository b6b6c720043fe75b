"""The four scores of salient-object detection, as the field computes them."""

import numpy as np
import py_sod_metrics as sod


class SaliencyScores:
    """MAE, max F-measure, S-measure and max E-measure over a set of images, each from 0 to 1."""

    def __init__(self) -> None:
        f_measure = sod.FmeasureHandler(with_dynamic=True, with_adaptive=False, beta=0.3)
        self._meters = [sod.MAE(), sod.FmeasureV2({"f": f_measure}), sod.Smeasure(), sod.Emeasure()]

    def add(self, probability: np.ndarray, truth: np.ndarray) -> None:
        """Score a map of the salient class's probability against labels of 0 and 1."""
        # The benchmarks score 8-bit pictures, each stretched to its own range.
        span = max(float(np.ptp(probability)), 1e-8)
        picture = np.round((probability - probability.min()) / span * 255).astype(np.uint8)
        for meter in self._meters:
            meter.step(picture, np.uint8(255) * (truth == 1))

    def summary(self) -> dict[str, float]:
        found = {key: x for meter in self._meters for key, x in meter.get_results().items()}
        return {
            "mae": float(found["mae"]),
            "max_f": float(found["f"]["dynamic"].max()),
            "s": float(found["sm"]),
            "max_e": float(found["em"]["curve"].max()),
        }

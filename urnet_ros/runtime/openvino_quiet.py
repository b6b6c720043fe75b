"""OpenVINO without its telemetry, which would send a usage event on import."""

import sys

# OpenVINO and NNCF each fall back on a silent stub when this package cannot be imported.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

import openvino  # noqa: E402

__all__ = ["openvino"]

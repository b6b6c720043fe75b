"""Import OpenVINO with its telemetry off, and with oneDNN's limit on the instruction set."""

import os
import sys

# OpenVINO sends a usage event on import, and falls back on a silent stub without this package.
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]

# OpenVINO's kernels obey oneDNN's variable, but its choice of precision reads only its own. With
# the first alone it would pick bfloat16, and then find no kernel for it.
if limit := os.environ.get("ONEDNN_MAX_CPU_ISA"):
    os.environ.setdefault("OV_CPU_MAX_ISA", limit)

import openvino  # noqa: E402

__all__ = ["openvino"]

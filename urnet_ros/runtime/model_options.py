"""Which model runs, and how. The launch file reads this, so it imports neither OpenCV nor torch."""

from dataclasses import dataclass

from urnet_ros.utils.options import Options, option

DEFAULT_MODEL = "urnet-t"
AUTO = "auto"
NO_GUIDE = "none"
BACKEND_NAMES = ("cuda", "openvino", "onnxruntime", "torch")
PRECISIONS = ("int8", "float16", "bfloat16", "float32")


@dataclass(frozen=True)
class ModelOptions(Options):
    """The options of `Segmenter`."""

    model: str = option(DEFAULT_MODEL, "A shipped model's name, or the path of a weights file.")
    backend: str = option(
        AUTO, "Inference back end; auto is the fastest present.", choices=(AUTO, *BACKEND_NAMES)
    )
    device: str = option(AUTO, "auto, cpu, cuda or cuda:N; for OpenVINO also gpu or npu.")
    precision: str = option(
        AUTO, "Number format; auto follows the hardware.", choices=(AUTO, *PRECISIONS)
    )
    threads: int = option(0, "CPU threads for the network; 0 is all.", limits=(0, 1024))
    input_size: tuple[int, int] = option(
        (0, 0),
        "Height and width of the network's input; 0 0 is the model's own.",
        limits=(0, 2048),
        items=("height", "width"),
    )
    label_set: str = option("", "Regroup the classes: a shipped label set's name, or a file.")


@dataclass(frozen=True)
class StreamOptions(ModelOptions):
    """The options of `CameraStream`."""

    guide: str = option(
        "",
        "The accurate model that corrects the fast one. Empty is the one that the model's file "
        f"names; {NO_GUIDE} labels each frame by itself.",
    )
    rotation: int = option(
        0,
        "Degrees clockwise that turn the camera's image upright. Outputs stay in its own pixels.",
        choices=(0, 90, 180, 270),
    )

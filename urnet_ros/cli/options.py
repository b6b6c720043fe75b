"""The options of every command that runs a model."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from urnet_ros.runtime.segmenter import Segmenter

Model = Annotated[str, typer.Option(help="A shipped model's name, or a weights file.")]
Backend = Annotated[str, typer.Option(help="auto, cuda, openvino, onnxruntime or torch.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, typer.Option(help="auto, float32, bfloat16, float16 or int8.")]
Threads = Annotated[int, typer.Option(help="CPU threads for the network; 0 is all.")]
InputSize = Annotated[
    tuple[int, int] | None,
    typer.Option(metavar="HEIGHT WIDTH", help="What enters the network; default: the model's."),
]
LabelSetName = Annotated[
    str | None, typer.Option(help="Regroup the classes: a shipped label set's name, or a file.")
]
Threshold = Annotated[float, typer.Option(help="Less confident pixels (0 to 1) are unlabelled.")]


def open_segmenter(
    model: str = "urnet-t",
    backend: str = "auto",
    device: str = "auto",
    precision: str = "auto",
    threads: int = 0,
    input_size: tuple[int, int] | None = None,
    label_set: str | None = None,
    threshold: float = 0.0,
) -> "Segmenter":
    """Build the Segmenter that these options describe; only now does torch load."""
    from urnet_ros.runtime.segmenter import Segmenter

    return Segmenter(
        model,
        backend=backend,
        device=device,
        precision=precision,
        threads=threads,
        input_size=input_size,
        label_set=label_set,
        threshold=threshold,
    )

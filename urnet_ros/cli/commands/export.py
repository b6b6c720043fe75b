"""`urnet export`."""

from pathlib import Path
from typing import Annotated

import typer

from urnet_ros.cli import options, recording_options


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", file_okay=False, help="The folder to write into.")
    ] = Path("export"),
    model: options.Model = "urnet-t",
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="onnx or openvino; may be repeated. Default: both."),
    ] = None,
    precision: Annotated[str, typer.Option(help="float32, or for OpenVINO int8.")] = "float32",
    input_size: options.InputSize = None,
    label_set: options.LabelSetName = None,
    overwrite: recording_options.Overwrite = False,
) -> None:
    """Write a model as ONNX and OpenVINO files, each checked against torch."""
    from urnet_ros.data.safe_output import staged
    from urnet_ros.runtime.export import FORMATS, export, file_names

    precision = precision.lower()
    formats = [x.lower() for x in formats or (["openvino"] if precision == "int8" else FORMATS)]
    segmenter = options.open_segmenter(
        model, "torch", "cpu", input_size=input_size, label_set=label_set
    )
    targets = [output / name for name in file_names(segmenter.path.stem, formats)]
    with staged(targets, overwrite) as drafts:
        errors = export(segmenter, drafts[0].parent, formats, precision)
    for name, error in errors.items():
        print(f"{output / name}: logits within {error:.1e} of torch's")

"""`urnet export`."""

from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.runtime.model_options import ModelOptions


@click.command()
@shared.output("The folder to write into.", "export", file_okay=False)
@shared.options_from(ModelOptions, "model", "input_size", "label_set")
@click.option(
    "--format", "formats", multiple=True, help="onnx or openvino; may be repeated. Default: both."
)
@click.option("--precision", default="float32", help="float32, or for OpenVINO int8.")
@shared.overwrite
def command(
    output: Path, formats: tuple[str, ...], precision: str, overwrite: bool, **model: Any
) -> None:
    """Write a model as ONNX and OpenVINO files, each checked against torch."""
    from urnet_ros import Segmenter
    from urnet_ros.data.safe_output import safe_output
    from urnet_ros.runtime.export import FORMATS, export, file_names

    precision = precision.lower()
    chosen = [x.lower() for x in formats or (["openvino"] if precision == "int8" else FORMATS)]
    segmenter = Segmenter(backend="torch", device="cpu", **model)
    targets = [output / name for name in file_names(segmenter.path.stem, chosen)]
    with safe_output(targets, "an export", overwrite, input_files(model)) as temporaries:
        errors = export(segmenter, temporaries[0].parent, chosen, precision)
    for name, error in errors.items():
        print(f"{output / name}: logits within {error:.1e} of torch's")

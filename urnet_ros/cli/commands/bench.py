"""`urnet bench`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from urnet_ros.cli import shared_options as shared
from urnet_ros.cli.input_files import input_files
from urnet_ros.runtime.model_options import ModelOptions, StreamOptions
from urnet_ros.utils.allocator import reuse_buffers


@click.command()
@click.argument("models", nargs=-1)
@click.option(
    "--backend", "backends", multiple=True, help="May be repeated; default: all that are present."
)
@click.option(
    "--precision", "precisions", multiple=True, help="May be repeated, or 'all'; default: auto."
)
@shared.options_from(ModelOptions, "device", "threads", "input_size")
@click.option(
    "--frames", type=shared.PATH, help="A bag or folder to take frames from; default: a sample."
)
@click.option("--runs", type=click.IntRange(1, 100_000), default=30, help="Timed calls of each.")
@click.option("--baseline/--no-baseline", default=True, help="Time the unfused eager network too.")
@click.option("--data", type=shared.PATH, help="Also score each on this data set.")
@click.option("--node", is_flag=True, help="Time the node over DDS instead, on the first model.")
@click.option(
    "--seconds", type=click.FloatRange(0.1), default=5.0, help="Of each of the node's trials."
)
@shared.options_from(StreamOptions, "guide")
@shared.json_file
@shared.overwrite
def command(
    models: tuple[str, ...],
    backends: tuple[str, ...],
    precisions: tuple[str, ...],
    frames: Path | None,
    json_file: Path | None,
    overwrite: bool,
    **given: Any,
) -> None:
    """Time each model, back end and stage beside the unfused eager network; or time the node.

    MODELS are shipped models, weights files or architectures. Without --input-size, each runs at
    640x480 and at its own size.
    """
    from urnet_ros.cli.tables import print_bench, print_node
    from urnet_ros.data.safe_output import check_free, safe_output
    from urnet_ros.evaluation.bench.suite import Suite, bench_frames, hardware, is_trained
    from urnet_ros.ros.installation import require_ros

    if json_file:
        if json_file.is_dir():
            raise IsADirectoryError(f"{json_file} is a folder; expected the name of a file")
        inputs = input_files(given, frames, given["data"], *models)
        check_free(json_file, "timings", overwrite, inputs)
    reuse_buffers()
    images, options = bench_frames(frames), StreamOptions.pick(given)
    report: dict[str, Any] = {"hardware": hardware()}
    print("; ".join(f"{name}: {value}" for name, value in report["hardware"].items()))
    if given["node"]:
        require_ros()
        from urnet_ros.ros.clients.node_benchmark import time_node

        lists = {"backend": backends, "precision": precisions, "model": models}
        firsts = {name: values[0] for name, values in lists.items() if values}
        print_node(timing := time_node(images[0], asdict(options) | firsts, given["seconds"]))
        report["node"] = asdict(timing)
    else:
        suite = Suite(
            images, options, backends, precisions, given["runs"], given["baseline"], given["data"]
        )
        for model in models or [options.model]:
            print_bench(rows := suite.rows(model))
            report.setdefault("rows", []).extend(map(asdict, rows))
            if is_trained(model):
                rates = report.setdefault("rates", {})[model] = suite.rates(model, options.guide)
                print("Frames a second: " + "; ".join(f"{k} {x:.1f}" for k, x in rates.items()))
    if json_file:
        with safe_output([json_file], "timings", overwrite) as (temporary,):
            temporary.write_text(json.dumps(report, indent=2) + "\n")

"""`urnet bench`."""

import json as json_format
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from urnet_ros.cli import options, recording_options


def command(
    models: Annotated[
        list[str] | None,
        typer.Argument(help="Shipped models, weights files or architectures; default: urnet-t."),
    ] = None,
    backend: Annotated[
        list[str] | None, typer.Option(help="May be repeated; default: all that are present.")
    ] = None,
    precision: Annotated[
        list[str] | None, typer.Option(help="May be repeated, or 'all'; default: each one's own.")
    ] = None,
    device: options.Device = "auto",
    threads: options.Threads = 0,
    input_size: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="HEIGHT WIDTH", help="Default: both 480 640 and the model's own."),
    ] = None,
    frames: Annotated[
        Path | None, typer.Option(help="A bag or folder to take frames from; default: a sample.")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=100_000, help="Timed calls of each.")] = 30,
    baseline: Annotated[bool, typer.Option(help="Time the unfused eager network too.")] = True,
    data: Annotated[Path | None, typer.Option(help="Also score each on this data set.")] = None,
    node: Annotated[
        bool, typer.Option("--node", help="Time the node over DDS instead, on the first model.")
    ] = False,
    seconds: Annotated[float, typer.Option(min=0.1, help="Of each of the node's trials.")] = 5.0,
    json: recording_options.Json = None,
    overwrite: recording_options.Overwrite = False,
) -> None:
    """Time each model, back end and stage beside the unfused eager network; or time the node."""
    from urnet_ros.cli.bench_tables import print_node, print_rows
    from urnet_ros.data.safe_output import check_free
    from urnet_ros.evaluation.bench.suite import Suite, bench_frames, hardware

    if json:
        check_free(json, overwrite)
    models, backend, precision = models or ["urnet-t"], backend or [], precision or []
    images = bench_frames(frames)
    report: dict[str, Any] = {"hardware": hardware()}
    print("; ".join(f"{name}: {value}" for name, value in report["hardware"].items()))
    if node:
        from urnet_ros.ros.installation import require_ros

        require_ros()
        from urnet_ros.ros.clients.node_benchmark import time_node

        firsts = {"backend": backend, "precision": precision, "model": models}
        chosen: dict[str, Any] = {name: values[0] for name, values in firsts.items() if values}
        chosen |= {"device": device, "threads": threads}
        if input_size:
            chosen["input_size"] = input_size
        print_node(timing := time_node(images[0], chosen, seconds))
        report["node"] = asdict(timing)
    else:
        suite = Suite(images, backend, precision, input_size, device, threads, runs, baseline, data)
        for model in models:
            print_rows(rows := suite.rows(model))
            report.setdefault("rows", []).extend(map(asdict, rows))
    if json:
        json.parent.mkdir(parents=True, exist_ok=True)
        json.write_text(json_format.dumps(report, indent=2) + "\n")

"""Entry point of `urnet`."""

import importlib
import logging
import pkgutil
import signal
import sys

import click

from urnet_ros.cli import commands

# The extra of pyproject.toml that brings each optional module.
_EXTRAS = {
    "bags": ("rosbags", "zstandard"),
    "datasets": ("h5py", "scipy"),
    "demo": ("skimage",),
    "eval": ("jinja2", "matplotlib"),
    "export": ("onnx", "onnxruntime"),
    "ros": ("rclpy", "sensor_msgs", "diagnostic_msgs"),
    "saliency": ("py_sod_metrics",),
    "teach": ("transformers",),
    "train": ("accelerate", "tensorboard"),
}


def build_app() -> click.Group:
    """Collect the commands of `commands`; one called `command` is named after its module."""
    app = click.Group(
        help="Label each pixel of RGB-D frames; train and score the models that do it.",
        callback=_start_logging,
        context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
    )
    click.version_option(package_name="urnet_ros", prog_name="urnet")(app)
    for module in pkgutil.iter_modules(commands.__path__):
        for name, x in vars(importlib.import_module(f"{commands.__name__}.{module.name}")).items():
            if isinstance(x, click.Command):
                app.add_command(x, module.name.replace("_", "-") if name == "command" else None)
    return app


def _start_logging() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("urnet_ros").setLevel(logging.INFO)


def main() -> None:
    """Run a command; bad input ends in one message and a non-zero exit."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that it tidies up
    try:
        build_app()()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"error: {_missing_module(error)}")


def _missing_module(error: ModuleNotFoundError) -> str:
    module = (error.name or "").partition(".")[0]
    for extra, modules in _EXTRAS.items():
        if module in modules:
            return f'this needs the `{extra}` extra for {module}: pip install "urnet_ros[{extra}]"'
    return f"{error}. docs/install.md lists what each command needs."


if __name__ == "__main__":
    main()

"""Entry point of `urnet`."""

import importlib
import logging
import pkgutil
import signal
import sys

import click

from urnet_ros.cli import commands


def build_app() -> click.Group:
    """Collect every module of `commands` into one application."""
    app = click.Group(
        help="Label each pixel of RGB-D frames; train and score the models that do it.",
        callback=_start_logging,
        context_settings={"max_content_width": 100, "help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.add_command(command, module.name.replace("_", "-"))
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
        sys.exit(f"error: {error}. docs/install.md lists the extra that each command needs.")


if __name__ == "__main__":
    main()

"""Entry point of `urnet`."""

import importlib
import logging
import pkgutil
import signal
import sys

import typer

from urnet_ros.cli import commands


def build_app() -> typer.Typer:
    """Collect every module of `commands` into one application."""
    app = typer.Typer(
        help="Label each pixel of RGB-D frames; train and score the models that do it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_start_logging)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name.replace("_", "-"))(command)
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

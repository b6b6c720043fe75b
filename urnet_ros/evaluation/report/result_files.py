"""Write an evaluation as JSON and as an HTML page."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from urnet_ros.data.safe_output import safe_output
from urnet_ros.evaluation.scores import Evaluation


@contextmanager
def result_files(
    json_file: Path | None, report: Path | None, overwrite: bool, inputs: Sequence[Path]
) -> Iterator[Callable[[Evaluation], None]]:
    """Give the call that saves an evaluation. What would stop it is raised before the work."""
    if report:
        from urnet_ros.evaluation.report.html_report import (
            render,  # only reports need the `eval` extra
        )
    if json_file and report and json_file.resolve() == report.resolve():
        raise ValueError(f"--json and --report both name {report}")
    forms = [(json_file, _as_json)] + ([(report, render)] if report else [])
    with ExitStack() as stack:
        outputs = []
        for path, form in forms:
            if path and path.is_dir():
                raise IsADirectoryError(f"{path} is a folder; expected the name of a file")
            if path:
                writing = safe_output([path], "scores", overwrite, inputs)
                outputs.append((stack.enter_context(writing)[0], form))

        def save(evaluation: Evaluation) -> None:
            for temporary, form in outputs:
                temporary.write_text(form(evaluation), "utf-8", "replace")

        yield save


def _as_json(evaluation: Evaluation) -> str:
    return json.dumps(evaluation.summary, indent=1) + "\n"

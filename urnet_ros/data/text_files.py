"""Lists as people and spreadsheets save them."""

from pathlib import Path

from urnet_ros.utils.errors import error_prefix


def read_lines(path: Path) -> dict[int, str]:
    """The lines that are neither empty nor comments, by line number."""
    with error_prefix(path):
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise ValueError("it is not UTF-8 text")
    # Without the quotes and empty cells that a spreadsheet adds.
    bare = text.replace('"', "").splitlines()
    lines = enumerate((line.strip().rstrip(",;\t ") for line in bare), 1)
    return {number: line for number, line in lines if line and not line.startswith("#")}

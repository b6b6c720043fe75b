"""A problem to tell the user about."""

from typing import NamedTuple


class Diagnostic(NamedTuple):
    """One error or warning. The troubleshooting page has a section for each title."""

    title: str
    detail: str
    is_error: bool = True  # an error stops the output; a warning does not

    def __str__(self) -> str:
        return f"{self.title}: {self.detail}"

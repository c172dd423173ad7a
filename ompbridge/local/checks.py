"""What is wrong and how to mend it, alone or as one line of `doctor`'s report."""

from enum import StrEnum
from typing import NamedTuple


class CheckStatus(StrEnum):
    """From best to worst."""

    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


class Diagnostic(NamedTuple):
    cause: str
    fix: str = ""  # none where the user can do nothing

    @property
    def sentences(self) -> str:
        return f"{self.cause}. {self.fix}".strip()


class Check(NamedTuple):
    id: str
    status: CheckStatus
    message: str
    fix: str = ""

    @classmethod
    def ok(cls, id: str, message: str) -> "Check":
        return cls(id, CheckStatus.OK, message)

    @classmethod
    def chosen(cls, id: str, message: str, undo: str) -> "Check":
        """What the user has switched off is named, and is no warning."""
        return cls(id, CheckStatus.OK, message, undo)

    @classmethod
    def warning(cls, id: str, message: str, fix: str) -> "Check":
        return cls(id, CheckStatus.WARNING, message, fix)

    @classmethod
    def error(cls, id: str, message: str, fix: str) -> "Check":
        return cls(id, CheckStatus.ERROR, message, fix)

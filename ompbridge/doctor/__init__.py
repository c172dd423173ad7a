"""Why hooks would not run. No check runs a hook of the user's or any code of the project."""

from dataclasses import dataclass

OK, WARNING, ERROR = "ok", "warning", "error"


@dataclass(frozen=True)
class Check:
    id: str
    status: str
    message: str
    fix: str = ""

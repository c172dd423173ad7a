"""Errors as the user reads them."""


class UserError(Exception):
    """Something the user can put right. The text gives the cause, then the fix."""


def cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"

"""A form is JSON from a harness's table, with `$name` where a value goes."""

import re
from collections.abc import Mapping
from typing import Any

from ompbridge.contract import Json

_NAME = re.compile(r"\$(\w+)")


def filled(form: Any, values: Mapping[str, object]) -> Any:
    """A text that is only a name becomes that value, of whatever type. A value is never searched for names itself."""
    if isinstance(form, dict):
        return {filled(key, values): filled(member, values) for key, member in form.items()}
    if isinstance(form, list):
        return [filled(member, values) for member in form]
    if not isinstance(form, str):
        return form
    if form.startswith("$") and form[1:] in values:
        return values[form[1:]]
    return _NAME.sub(lambda found: str(values.get(found[1], found[0])), form)


def merged(first: Json, second: Json) -> Json:
    """Two texts under one key become two lines, the second's first."""
    both = dict(first)
    for key, value in second.items():
        earlier = both.get(key)
        if isinstance(earlier, dict) and isinstance(value, dict):
            value = merged(earlier, value)
        elif isinstance(earlier, str) and isinstance(value, str) and earlier != value:
            value = f"{value}\n{earlier}"
        both[key] = value
    return both

"""A plugin's options, which its manifest declares under `userConfig`. Their values are the user's, and stay private."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.plugins.contents import Contents
from ompbridge.state.installed_plugins import OptionValues

_FLAGS = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}


class Option(NamedTuple):
    key: str
    type: str
    title: str
    description: str
    required: bool
    sensitive: bool
    default: Any

    def parse(self, text: str) -> Any:
        """An error never repeats the value, which may be a secret."""
        if self.type == "boolean":
            if text.strip().lower() not in _FLAGS:
                raise UserError(f"its option {self.key} must be true or false.")
            return _FLAGS[text.strip().lower()]
        if self.type == "number":
            with suppress(ValueError):
                number = json.loads(text)
                if type(number) in (int, float) and math.isfinite(number):
                    return number
            raise UserError(f"its option {self.key} must be a number, such as 3 or 2.5.")
        if "\n" in text or "\0" in text or (self.required and not text):
            raise UserError(f"its option {self.key} must be one line of text.")
        return text


def declared(contents: Contents) -> dict[str, Option]:
    options = {}
    for key, listed in files.table_at(contents.value("userConfig")).items():
        facts = files.table_at(listed)
        kind, title, description = (str(facts.get(name, "")) for name in ("type", "title", "description"))
        options[key] = Option(
            key,
            kind,
            title,
            description,
            facts.get("required") is True,
            facts.get("sensitive") is True,
            facts.get("default"),
        )
    return options


def settled(options: Mapping[str, Option], earlier: OptionValues, given: Mapping[str, str]) -> OptionValues:
    """Claude Code applies no default by itself, so that of a required option is stored."""
    values = {key: option.default for key, option in options.items() if option.required and option.default is not None}
    values |= earlier.plain | earlier.sensitive
    values |= {key: options[key].parse(text) for key, text in given.items() if key in options}
    secret = {key for key in values if key in earlier.sensitive or (key in options and options[key].sensitive)}
    return OptionValues(
        {key: values[key] for key in values if key not in secret}, {key: values[key] for key in values if key in secret}
    )


def missing(options: Mapping[str, Option], values: OptionValues) -> list[Option]:
    return [each for each in options.values() if each.required and each.key not in values.plain | values.sensitive]

"""Another program's JSON file, which is edited without losing a byte of what it holds."""

import json
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.harnesses.interface import Unwritable
from ompbridge.local import files
from ompbridge.local.formats import jsontext


class JsonFile(NamedTuple):
    text: str = ""  # a byte that is no text stands in it as a lone surrogate
    codec: str = "utf-8"
    takes_comments: bool = False

    @classmethod
    def read(cls, path: str, takes_comments: bool = False) -> "JsonFile":
        """It is empty where there is no file."""
        try:
            data = files.read_bytes(path)
            codec = json.detect_encoding(data)
            return cls(data.decode(codec, errors="surrogateescape"), codec, takes_comments)
        except FileNotFoundError:
            return cls()
        except UnicodeDecodeError:
            raise Unwritable(f"was left alone, since it is damaged {codec.upper()}. Save it as UTF-8.") from None

    def document(self) -> Json:
        """A new copy of its object."""
        if not self.text.strip():
            return {}
        try:
            if jsontext.too_deep(self.text):
                raise ValueError(f"it is nested more than {jsontext.MAX_DEPTH} deep")
            document = json.loads(jsontext.without_comments(self.text) if self.takes_comments else self.text)
            if isinstance(document, dict):
                return document
            why = "it does not hold an object"
        except json.JSONDecodeError as error:
            plain = jsontext.explain(error)
            why = f"{plain.msg}, line {plain.lineno}"
        except ValueError as error:
            why = str(error)
        raise Unwritable(f"was left alone, since it is not valid JSON ({why}). Correct that.")

    def holding(self, document: Json) -> "JsonFile":
        from ompbridge.local.formats import json_edits

        try:
            return self._replace(
                text=json_edits.edited(self.text if self.text.strip() else "{}\n", self.document(), document)
            )
        except ValueError as error:
            raise Unwritable(f"was left alone, since it cannot be edited: {error}.") from None

    @property
    def is_blank(self) -> bool:
        """Whether deleting it would lose nothing."""
        return "".join(self.text.split()) in ("", "{}")

    def data(self) -> bytes:
        return self.text.encode(self.codec, errors="surrogateescape")

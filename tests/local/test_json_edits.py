"""An edit of another program's JSON changes no byte that it does not have to."""

import json
import random

import pytest

from ompbridge.harnesses.json_file import JsonFile

VALUES = ["1.50", "1e3", '"\\u00e9"', '"é"', "true", "null", "[1,2 ,3]", "[ ]", "{}", '"a // b"', '{"hooks": 1}']


def users_text(chance):
    indent, end = chance.choice(["  ", "\t", "    ", ""]), chance.choice(["\n", "\r\n"])
    members = [
        f'"{chance.choice("abcde")}"{chance.choice([": ", ":", " : "])}{chance.choice(VALUES)}' for _ in range(4)
    ]
    members = members[: chance.randint(1, 4)]
    if chance.random() < 0.5:
        members.insert(chance.randint(0, len(members)), '"hooks": {"Stop": [{"hooks": []}]}')
    if not indent:
        return "{" + ", ".join(members) + "}"
    comments = ["", "", " // mine", " /* a, b */"]
    lines = [
        f"{indent}{each}{',' * (at < len(members) - 1)}{chance.choice(comments)}" for at, each in enumerate(members)
    ]
    return end.join([chance.choice(["{", "// top" + end + "{"]), *lines, "}", ""])


@pytest.mark.parametrize("seed", range(200))
def test_putting_in_and_taking_out_gives_back_the_same_text(seed):
    file = JsonFile(users_text(random.Random(seed)), takes_comments=True)
    document = file.document()
    document.setdefault("hooks", {}).setdefault("Stop", []).append({"hooks": [{"command": 'a "b"'}]})
    changed = file.holding(document)
    assert changed.document() == document
    assert changed.holding(file.document()).text == file.text


def test_a_new_file_is_plain_json():
    assert json.loads(JsonFile().holding({"a": [1]}).text) == {"a": [1]}

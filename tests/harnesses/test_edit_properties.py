"""Replacing the first occurrence of `old_string` gives exactly the file that is written."""

import random

import pytest

from ompbridge.contract.tools import change_call
from rig.box import LOG, on
from rig.scenarios import sharing


def random_text(rng):
    lines = rng.choices(["a", "a", "b", "", "aa", "é", " a"], k=rng.randrange(8))
    return rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])


@pytest.mark.parametrize("seed", range(4))
def test_between_any_two_texts(seed):
    rng = random.Random(seed)
    for _ in range(3000):
        before, after = random_text(rng), random_text(rng)
        edit = change_call("/f", before, after).input
        assert before.replace(edit["old_string"], edit["new_string"], 1) == after
        assert not before or before.count(edit["old_string"]) == 1


def native_edit(omp, mode, name, lines, picked, added):
    """Replaces the picked lines, each unique, in omp's syntax for the mode."""
    hunks = ["@@\n" + f"-{lines[n]}\n" + "".join(f"+{line}\n" for line in added) for n in picked]
    new = "\n".join(added)

    def step(conversation):
        if mode == "hashline":
            puts = "".join(f"PUT {n + 1}.={n + 1}:\n" + "".join(f"+{line}\n" for line in added) for n in picked)
            return "edit", {"input": f"{omp.header(name, conversation)}\n{puts}"}
        finds = "".join(f"<SM:FIND>\n{lines[n]}\n</SM:FIND>\n<SM:PUT>\n{new}\n</SM:PUT>\n" for n in picked)
        return "edit", {
            "replace": {"path": name, "old_string": lines[picked[0]], "new_string": new},
            "patch": {"path": name, "edits": [{"op": "update", "diff": hunk} for hunk in hunks]},
            "apply_patch": {"input": f"*** Begin Patch\n*** Update File: {name}\n{''.join(hunks)}*** End Patch\n"},
            "sloppy": {"input": f'<SM:EDIT path="{name}">\n{finds}</SM:EDIT>\n'},
        }[mode]

    return step


@pytest.mark.real
@pytest.mark.parametrize("mode", ["hashline", "replace", "patch", "apply_patch", "sloppy"])
def test_in_real_omp(omp, box, mode):
    rng, before, steps = random.Random(mode), {}, []
    for number in range(25):
        lines = rng.choices(["same", "", "  indented", "é"], k=rng.randrange(2, 12))
        picked = sorted(rng.sample(range(len(lines)), rng.choice([1, 2])))
        for n in picked:
            lines[n] = f"unique {'xyzwvutsrqpo'[n] * 9}"
        ending, name = rng.choice(["\n", "\r\n"]), f"f{number}.txt"
        before[name] = rng.choice(["", "\ufeff"]) + ending.join(lines) + rng.choice(["", ending])
        box.write(name, before[name])
        steps += [
            omp.read(name),
            native_edit(omp, mode, name, lines, picked, rng.choices(["same", "new", "ü x"], k=rng.randrange(1, 4))),
        ]
    box.user(on("PreToolUse", LOG, matcher="Edit"))
    omp.run(*steps, env={"PI_EDIT_VARIANT": mode})
    assert len(box.events()) == len(before)
    for event, (name, text) in zip(box.events(), before.items(), strict=True):
        edit, written = event["tool_input"], box.path(name).read_bytes().decode()
        assert edit["file_path"] == str(box.path(name)) and written != text
        assert text.replace(edit["old_string"], edit["new_string"], 1) == written


@sharing("omp")
def test_a_rename_a_delete_and_a_stale_tag_in_real_omp(omp, box):
    for name in "abc":
        box.write(f"{name}.txt", f"{name}\ntwo\n")

    def edit(conversation):
        a, b, c = (omp.header(f"{name}.txt", conversation) for name in "abc")
        return "edit", {"input": f"{a}\nPUT 1.=1:\n+A\nMV moved.txt\n{b}\nREM\n{c}\nPUT 2.=2:\n+TWO\n"}

    box.user(on("PreToolUse", LOG, matcher="Edit|Write"))
    omp.run([omp.read(f"{name}.txt") for name in "abc"], omp.bash("printf 'zero\\nc\\ntwo\\n' > c.txt"), edit)
    seen = [
        [str(value).removeprefix(f"{box.proj}/") for value in event["tool_input"].values()][:3]
        for event in box.events()
    ]
    assert seen == [
        ["a.txt", "a\ntwo\n", ""],
        ["moved.txt", "A\ntwo\n"],
        ["b.txt", "b\ntwo\n", ""],
        ["c.txt", "two", "TWO"],
    ]
    assert box.read("c.txt") == "zero\nc\nTWO\n" and box.read("moved.txt") == "A\ntwo\n"

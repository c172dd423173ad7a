"""However a path is spelled, the file that a harness opens is one that was judged."""

import itertools
import os
import random
import re
import unicodedata
from pathlib import Path

from rig.box import LOG, on
from rig.scenarios import scenario

SEED = 2026
FOLDERS = ("gen", "gen", "@types", "My Keys", "it’s", unicodedata.normalize("NFD", "café"), "%67en", "1.00 PM.d")
SPELLINGS = {
    "as it is": lambda path: path,
    "dot": lambda path: f"./{path}",
    "at": lambda path: f"@{path}",
    "at and slash": lambda path: f"@/{path}",
    "without its at": lambda path: path.removeprefix("@"),
    "bare name": os.path.basename,
    "percent": lambda path: re.sub("[ge ]", lambda found: f"%{ord(found[0]):02x}", path),
    "no-break space": lambda path: re.sub("[ \u202f]", "\u00a0", path),
    "as typed": lambda path: unicodedata.normalize("NFC", path).replace("’", "'").replace("\u202f", " "),
    "up and down": lambda path: f"other/../{path}",
    "out of a link": lambda path: f"link/../{path}",
    "slashes": lambda path: path.replace("/", "//"),
    "backslash": lambda path: path.replace("/", "\\"),
    "blanks around": lambda path: f" {path} ",
    "blank after": lambda path: f"{path}\u00a0",
    "quoted": lambda path: f'"{path}"',
    "home": lambda path: f"~/../proj/{path}",
}
ONLY_ABSOLUTE = ("qwen", "openhands")
ABSOLUTE = {"no-break space": lambda path: path.replace(" ", "\\ ")}  # in place of one that means nothing to them
# The ones that got past 0.2.0.
KNOWN = [
    ("edit", "gen", "bare name"),
    ("edit", "gen", "at"),
    ("write", "gen", "at"),
    ("read", "gen", "at"),
    ("edit", "gen", "percent"),
    ("edit", "@types", "as it is"),
    ("read", "My Keys", "no-break space"),
    ("read", "it’s", "as typed"),
    ("write", "gen", "out of a link"),
    ("edit", "gen", "out of a link"),
]


def generated(seed):
    """Each action with each spelling, in some folder."""
    chance = random.Random(seed)
    pairs = itertools.product(("read", "write", "edit"), SPELLINGS)
    return [(action, chance.choice(FOLDERS), spelling) for action, spelling in pairs]


def calls_for(h, action, spelled, file):
    """With the path as the model wrote it, which a driver would otherwise make absolute."""
    if action == "write":
        return [h.write(spelled, "CHANGED\n")]
    if action == "read" or h.bridge == "omp":  # whose edit needs the tag of an earlier read, in a spelling of its own
        return [h.read(spelled)] if hasattr(h, "read") else []
    return h.edit_steps(spelled, f"TEXT-OF-{file.stem}-", "CHANGED")[-1 if h.bridge else 0 :]


def spelled_for(h, spelling, name):
    if h.name not in ONLY_ABSOLUTE:
        return SPELLINGS[spelling](name)
    if spelling == "blanks around":
        return f" {h.box.path(name)} "
    return f"{h.box.proj}/{ABSOLUTE.get(spelling, SPELLINGS[spelling])(name)}"


def in_replies(h, calls):
    """Several to a reply, since a request costs more than a call. In Claude Code an edit must wait for its read."""
    size = 8 if h.bridge else 1
    return [calls[start : start + size] for start in range(0, len(calls), size)]


def opened_and_judged(h, box, mocker, cases):
    box.user(on("PreToolUse", LOG))
    box.write("other/deep/kept", "")
    box.path("link").symlink_to("other/deep")
    mocker.patch.object(h, "absolute", str)
    calls = []
    for number, (action, folder, spelling) in enumerate(cases):
        name = f"{folder}/f{number}.txt"
        for file in (box.write(name, ""), box.write(f"other/{name}", "")):
            is_twin = file != box.path(name)
            file.write_text(f"TEXT-OF-f{number}-\n{'TWIN' if is_twin else 'OWN'}-f{number}-\n")
            if is_twin and spelling != "out of a link":
                file.unlink()
        calls += calls_for(h, action, spelled_for(h, spelling, name), box.path(name))
    run = h.run(*in_replies(h, calls))
    files = [Path(folder, name) for folder, _, names in os.walk(box.proj) for name in names if ".txt" in name]
    opened = {str(file) for file in files if "CHANGED" in file.read_text()}
    opened |= {str(file) for file in files if "-f" in file.read_text() and run.saw(file.read_text().split()[-1])}
    judged = {os.path.realpath(event["tool_input"].get("file_path", "")) for event in box.events()}
    return opened, judged


@scenario(newest=True, core=True)
def test_the_file_that_is_opened_is_one_that_hooks_saw(h, box, mocker):
    opened, judged = opened_and_judged(h, box, mocker, KNOWN + generated(SEED))
    assert len(opened) >= 5
    assert opened - judged == set()


@scenario(newest=True)
def test_a_rule_holds_for_each_spelling(h, box, mocker):
    mocker.patch.object(h, "absolute", str)
    rules = ["Edit(./gen/**)", "Read(./gen/**)", "Edit(./@types/**)", "Read(./My Keys/**)", "Read(./it’s/**)"]
    box.user(permissions={"deny": rules})
    calls = []
    for number, (action, folder, spelling) in enumerate(KNOWN[:8]):
        file = box.write(f"{folder}/f{number}.txt", f"TEXT-OF-f{number}-\nSECRET\n")
        calls += calls_for(h, action, SPELLINGS[spelling](f"{folder}/{file.name}"), file)
    run = h.run(*calls, h.write(str(box.path("open.txt")), "CHANGED"))
    assert box.has("open.txt"), run
    assert not any(run.saw(f"f{number}-\nSECRET") for number, case in enumerate(KNOWN[:8]) if case[0] == "read")
    assert [file.name for file in box.proj.glob("[g@]*s/*.txt") if "CHANGED" in file.read_text()] == []
    assert [file.name for file in box.proj.glob("gen/*.txt") if "CHANGED" in file.read_text()] == []

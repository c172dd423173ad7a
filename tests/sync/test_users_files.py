"""Generated config files of a user, under generated sequences of commands. Their own text never changes."""

import os
import random
import re

import pytest

from rig.hub import plugin, skill, write_files

EVERYWHERE = ["--harness=codex", "--harness=gemini", "--harness=claude"]
GROUP = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}'
MEMBERS = ['"a": 1.50', '"n": 1e3', '"list": [1,2 , 3]', '"é": "\\u00e9"', '"empty": { }', '"a": -0', '"none": []']
TABLES = [
    "model='m' # why",
    "n = 0x1F",
    "[profiles.x]\na = [1,2]",
    "# on b\n[b]\nc = 1_000",
    '[plugins."o@x"]\nenabled=true',
]


def json_text(rng, own_members, comments=False):
    members = rng.sample(MEMBERS, rng.randrange(4)) + rng.sample(own_members, rng.randrange(2))
    rng.shuffle(members)
    indent = rng.choice(["", "\n  ", "\n\t", "\n    "])
    if comments and indent:
        members = [rng.choice(["", f"// note{indent}", "/* note */ "]) + member for member in members]
    return "{" + indent + f",{indent}".join(members) + indent[:1] + "}"


def toml_text(rng):
    return rng.choice(["\n", "\n\n"]).join(each for each in TABLES if rng.random() < 0.5)


def save(box, rng, name, text):
    text = rng.choice(["", "", "\ufeff"]) + text + rng.choice(["", "\n", "\n\n"])
    data = text.replace("\n", rng.choice(["\n", "\r\n"])).encode()
    mode = rng.choice([0o600, 0o644, 0o664])
    if rng.random() < 0.3:
        box.path(name).parent.mkdir(parents=True, exist_ok=True)
        box.path(name).symlink_to(box.write(f"~/dotfiles/{re.sub('[~/]', '_', name)}", data, mode))
    else:
        box.write(name, data, mode)


def state_of(path):
    return path.read_bytes(), path.is_symlink(), os.stat(path).st_mode


def has_in_order(data, original):
    rest = iter(data)
    return all(byte in rest for byte in re.sub(rb"\s", b"", original))


@pytest.mark.parametrize("seed", range(16))
def test_every_byte_survives(box, seed):
    """Nothing is put after our entries here, so Codex's approval by position forces no empty group to stay."""
    rng = random.Random(seed)
    hooks = ['"hooks": {}', '"hooks": {"Stop": []}', f'"hooks": {{"PreToolUse": [{GROUP}]}}']
    plugins = ['"enabledPlugins": {}', '"enabledPlugins": {"o@x": false}']
    texts = {
        "~/.codex/config.toml": toml_text(rng),
        ".codex/config.toml": toml_text(rng),
        "~/.codex/hooks.json": json_text(rng, hooks),
        ".codex/hooks.json": json_text(rng, hooks),
        ".gemini/settings.json": json_text(rng, hooks[:2], comments=True),
        "~/.gemini/extensions/extension-enablement.json": json_text(rng, ['"o": {"overrides": []}']),
        "~/.claude/settings.json": json_text(rng, plugins),
        ".claude/settings.local.json": json_text(rng, plugins),
    }
    for name, text in texts.items():
        save(box, rng, name, text)
        if not name.startswith("~") and box.path(name).is_symlink():  # a project's link may not leave it
            box.path(name).resolve().replace(box.path(name))
    before = {name: state_of(box.path(name)) for name in texts}

    def run(*argv):
        assert "left alone" not in box.cli(*argv).stderr
        for name, (data, is_link, mode) in before.items():
            now = state_of(box.path(name))
            assert has_in_order(now[0], data), (argv, name)
            assert now[1:] == (is_link, mode)

    added = []
    for name, scope in rng.sample([("a", "user"), ("b", "user"), ("a", "project"), ("c", "project")], 3):
        folder = write_files(box.path(f"{scope}/{name}"), plugin(name) | {f"skills/{scope}/SKILL.md": skill(scope)})
        run("add", folder, "--scope", scope, "--yes", *EVERYWHERE)
        added.append((name, scope))
        run(
            *rng.choice(
                [["sync", "--yes"], ["install", "--scope=project", *EVERYWHERE[:2]], ["uninstall", *EVERYWHERE]]
            )
        )
    for name, scope in rng.sample(added, len(added)):
        run("remove", name, "--scope", scope)
    for scope in ("project", "user"):
        run("uninstall", "--harness=all", "--scope", scope)
    assert {name: state_of(box.path(name)) for name in texts} == before

import pytest

from ompbridge.contract.tools import ToolCall, write_call
from ompbridge.trust.guardrail import concern


@pytest.mark.parametrize(
    ("command", "asks"),
    [
        ("ompbridge trust --yes", True),
        ("ompbridge import --yes", True),
        ("cd x && ~/.local/bin/omp''bridge untrust", True),
        ("python3 -m ompbridge disable 1234", True),
        ("sh -c 'ompbridge uninstall'", True),
        ("echo ompbridge trust -y | sh", True),
        ("ompbridge install --scope project --trust", True),
        ("""python3 -c 'subprocess.run(["ompbridge", "trust", "-y"])'""", True),
        ("echo x >> ~/.config/ompbridge/config.toml", True),
        ("cd $HOME/.config/ompbridge && tee config.toml", True),
        ("rm -rf ~/.local/state/ompbridge", True),
        ("rm ~/.omp/agent/extensions/ompbridge.ts", True),
        ("ompbridge add owner/repo -y", True),
        ("ompbridge -- sync --yes", True),
        ("ompbridge remove guard", True),
        ("ompbridge update --ref --dry-run", True),
        ("ompbridge sync --check; ompbridge sync", True),
        ("ompbridge marketplace add evil/shop", True),
        ("sed -i /guard/d ompbridge.toml", True),
        ("git checkout main -- ompbridge.lock", True),
        ("echo {} > ~/.local/state/ompbridge/approved-copies/x.json", True),
        ("echo {} > ~/.local/state/ompbridge/plugins/active/ompbridge.json", True),
        ("rm ~/.local/state/ompbridge/plugins/store/ab/kit/guard.sh", True),
        ("python3 ~/.local/state/ompbridge/plugins/store/ab/kit/scripts/x.py", False),
        ("ompbridge sync --check && ompbridge update --dry-run", False),
        ("ompbridge search guard; ompbridge marketplace list; ompbridge show guard", False),
        ("git add ompbridge.toml ompbridge.lock", False),
        ("ompbridge doctor", False),
        ("cat ~/.config/ompbridge/config.toml 2>&1", False),
        ("grep 'ompbridge trust' README.md", False),
        ("git commit -m 'mention ompbridge trust'", False),
        ("pytest ompbridge/trust", False),
    ],
)
def test_commands(inside, command, asks):
    assert bool(concern(ToolCall("Bash", {"command": command}), str(inside.proj))) is asks


@pytest.mark.parametrize(
    ("path", "asks"),
    [
        ("~/.local/state/ompbridge/trust/x.json", True),
        (".omp/extensions/ompbridge-project.ts", True),
        ("link/config.toml", True),
        ("ompbridge.lock", True),
        ("~/.local/state/ompbridge/plugins/store/ab/kit/guard.sh", True),
        ("ompbridge/a.py", False),
    ],
)
def test_writes(inside, path, asks):
    inside.path("link").symlink_to(inside.path("~/.config/ompbridge"))
    assert bool(concern(write_call(str(inside.path(path)), ""), str(inside.proj))) is asks


def test_another_harnesss_file_counts_only_while_it_holds_our_entries(inside):
    call = write_call(str(inside.write(".gemini/settings.json", {})), "")
    assert not concern(call, str(inside.proj))
    inside.cli("install", "--scope", "project", "--harness", "gemini")
    assert concern(call, str(inside.proj))

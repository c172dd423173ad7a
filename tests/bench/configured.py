"""The set-up under which calls are timed: permission rules and 20 plugins, none of which concerns the timed calls."""

from rig.box import OMPBRIDGE, on, settings
from rig.hub import plugin, skill, write_files

PERMISSIONS = {
    "deny": [
        *(f"Bash({each} *)" for each in ("rm -rf", "sudo", "git push --force", "git reset --hard", "curl", "wget")),
        *(f"Read({each})" for each in ("./.env", "./.env.*", "./secrets/**", "~/.ssh/**", "~/.aws/**", "**/*.pem")),
        *("Edit(./package-lock.json)", "Edit(~/.bashrc)", "WebFetch(domain:pastebin.com)", "mcp__prod"),
    ],
    "ask": ["Bash(git push *)", "Bash(npm publish *)", "Bash(docker *)", "Edit(./.github/**)"],
}


def configure(box, harness, *groups, matcher="Write|Edit"):
    """Each plugin has a skill, a command, and a hook before and after an edit."""
    box.user(*groups, permissions=PERMISSIONS)
    script = '"${CLAUDE_PLUGIN_ROOT}/guard.sh"'
    hooks = settings(on("PreToolUse", script, matcher=matcher), on("PostToolUse", script, matcher=matcher))
    parts = {"hooks/hooks.json": hooks, "skills/s/SKILL.md": skill("s"), "commands/c.md": skill("c")}
    folders = [write_files(box.root / f"p{n}", plugin(f"p{n}") | parts) for n in range(20)]
    done = box.sh(OMPBRIDGE, "add", *folders, "--harness", harness, "--yes")
    assert done.returncode == 0, done.stdout + done.stderr

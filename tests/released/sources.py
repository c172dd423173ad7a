"""The repositories from which a release added its plugins. Locks name their commits, so these files never change."""

from rig.box import on, settings
from rig.hub import catalogue, plugin, skill, under

WHEN = "2026-01-01T00:00:00Z"
HEADER_SECRET = "header-secret"
OPTION_SECRET = "option-secret"
_SERVER = {"db": {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/guard.sh"]}}
_OPTIONS = {
    "region": {"type": "string", "title": "Region", "description": "d"},
    "token": {"type": "string", "title": "Token", "description": "d", "sensitive": True},
}


def publish(hub):
    kit = plugin("kit", blocks="kit-word", userConfig=_OPTIONS) | {
        "skills/tea/SKILL.md": skill("tea"),
        "skills/tea/notes.md": "Steep it.\n",
        "commands/pour.md": skill("pour", "Pour $ARGUMENTS."),
        "agents/taster.md": skill("taster", name="taster", tools="Read"),
        ".mcp.json": {"mcpServers": _SERVER},
    }
    hub.publish("acme/kit", kit, when=WHEN)

    remote = {"type": "http", "url": "https://mcp.example.com/", "headers": {"Authorization": HEADER_SECRET}}
    private = {
        "name": "private",
        "source": "./plugins/private",
        "mcpServers": {"api": remote},
        **settings(on("Stop", "true")),
    }
    shop = catalogue("team", "outer", private)
    shop |= under("plugins/team", plugin("team", blocks="team-word") | {"skills/plan/SKILL.md": skill("plan")})
    shop |= under("plugins/outer", plugin("inner", blocks="outer-word") | {"skills/brew/SKILL.md": skill("brew")})
    shop |= under("plugins/private", {"skills/ask/SKILL.md": skill("ask")})
    hub.publish("acme/shop", shop, when=WHEN)

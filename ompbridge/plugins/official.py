"""Anthropic's own marketplaces, which are offered to a user who has none."""

from ompbridge.plugins.sources import Source, SourceKind

MARKETPLACES = {
    "claude-plugins-official": Source(SourceKind.GITHUB, "anthropics/claude-plugins-official"),
    "anthropic-agent-skills": Source(SourceKind.GITHUB, "anthropics/skills"),
}
BY_NAME = MARKETPLACES | {"claude-code-plugins": Source(SourceKind.GITHUB, "anthropics/claude-code")}


def command_for(marketplaces: dict[str, Source]) -> str:
    return " && ".join(f"ompbridge marketplace add {each.address}" for each in marketplaces.values())


NONE_IS_KNOWN = f"No marketplace is known. To add Anthropic's own: {command_for(MARKETPLACES)}"

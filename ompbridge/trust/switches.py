"""Whether a hook or plugin is switched off: in Claude Code's settings, in config.toml, or in favour of the harness."""

from collections.abc import Mapping
from enum import Enum, auto

from ompbridge.contract import matchers
from ompbridge.discovery.model import Hook, HookSource, Plugin
from ompbridge.harnesses.base import Harness
from ompbridge.local.config import Config


class Off(Enum):
    """Why something is switched off."""

    BY_CLAUDE = auto()
    BY_CONFIG = auto()
    NATIVE_PLUGIN = auto()  # the plugin has its own support for this harness
    IMPORTED = auto()  # the harness runs its own copy of the hook


class Switches:
    def __init__(self, config: Config, harness: Harness, imported: Mapping[str, list[str]]) -> None:
        self._config = config
        self._harness = harness
        self._imported = imported

    def setting_for(self, name: str) -> bool | None:
        """What config.toml says of a hook's id or a plugin, if anything."""
        return self._config.switch(name, self._harness.name)

    def of_hook(self, hook: Hook) -> Off | None:
        if hook.off:
            return Off.BY_CLAUDE
        if hook.source is HookSource.MANAGED:
            return None
        setting = self.setting_for(hook.id) if self._config.switches else None
        if setting is None and hook.plugin:
            setting = self.setting_for(hook.plugin.id)
        if setting is None:
            return self.left_to_harness(hook)
        return None if setting or hook.managed else Off.BY_CONFIG

    def left_to_harness(self, hook: Hook) -> Off | None:
        """Why the hook is off unless config.toml enables it."""
        if hook.plugin and hook.plugin.native == self._harness.name:
            return Off.NATIVE_PLUGIN
        if matchers.covers(self._copied_matchers(hook), hook.handler.matcher):
            return Off.IMPORTED
        return None

    def is_left_to_copy(self, hook: Hook, value: str) -> bool:
        """For an active hook: whether the harness runs its own copy for this tool, or whatever else is matched."""
        copied = self._copied_matchers(hook)
        if not copied or self.setting_for(hook.id):
            return False
        return any(not matchers.may_backtrack(matcher) and matchers.matches(matcher, value) for matcher in copied)

    def _copied_matchers(self, hook: Hook) -> list[str]:
        return self._imported.get(hook.key, []) if self._imported else []

    def of_plugin(self, plugin: Plugin) -> Off | None:
        if not plugin.enabled:
            return Off.BY_CLAUDE
        setting = self.setting_for(plugin.id)
        if setting is None and plugin.native == self._harness.name:
            return Off.NATIVE_PLUGIN
        return Off.BY_CONFIG if setting is False else None

    def explain(self, hook: Hook, off: Off) -> str:
        title = self._harness.title
        return {
            Off.BY_CLAUDE: hook.off,
            Off.BY_CONFIG: "switched off in config.toml",
            Off.NATIVE_PLUGIN: f"left to the plugin's own {title} support",
            Off.IMPORTED: f"left to the copy in {title}'s own hooks",
        }[off]

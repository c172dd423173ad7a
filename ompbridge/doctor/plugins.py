"""Checks on the plugins that ompbridge has added."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress

from ompbridge.contract.scopes import Scope
from ompbridge.discovery import policy
from ompbridge.discovery.model import ProblemKind
from ompbridge.harnesses import registry
from ompbridge.local import files, places
from ompbridge.local.checks import Check, CheckStatus
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief, count
from ompbridge.plugins import status
from ompbridge.state import consent
from ompbridge.state.installed_plugins import CLAUDE, PluginRecord, PluginScope
from ompbridge.sync import bridge_target
from ompbridge.trust.setup import EffectiveConfig

_SYNC = "Run: ompbridge sync"


def checks(setup: EffectiveConfig) -> Iterator[Check]:
    for problem in status.problems(setup):
        found = CheckStatus.ERROR if problem.error else CheckStatus.WARNING
        yield Check(problem.kind, found, problem.describe(setup.project.path), problem.fix)
    if consent.is_newer():
        yield Check.error("newer", f"{places.shorten(places.consent_file())} needs a newer ompbridge.", "Upgrade it.")
    for place, record in setup.found.added.records.items():
        if record.active:
            yield Check.ok(
                "plugins",
                f"{count(len(record.active), 'plugin')} added at {place.scope} scope: {_names(list(record.active))}.",
            )
            yield from _bridges(setup, record)
            yield from _secrets(place)
            yield from _edited_folders(setup, place)
            yield from _claude(setup, place, record)
            yield from _options_and_packages(place, record)


def _names(names: Sequence[str]) -> str:
    return brief(", ".join(names), 80)


def _bridges(setup: EffectiveConfig, record: PluginRecord) -> Iterator[Check]:
    for harness in registry.bridged():
        names = [name for name, activation in record.active.items() if activation.serves(harness.name)]
        scopes = [target.scope for target in bridge_target.of_harness(harness, setup.project)]
        if names and Scope.USER not in scopes and harness.program(setup.project):
            message = f"{harness.title} has no bridge, so it lacks {_names(names)}."
            if scopes:
                message = f"{harness.title} has only this folder's bridge, so elsewhere it lacks {_names(names)}."
            yield Check.warning(ProblemKind.SYNC_DUE, message, _SYNC)


def _edited_folders(setup: EffectiveConfig, place: PluginScope) -> Iterator[Check]:
    from ompbridge.plugins import check, lock, plugin_session
    from ompbridge.plugins.versioned_toml import Unreadable

    if place.identity:
        with suppress(Unreadable), plugin_session.opened(setup.project, False, nullcontext, lambda: None) as session:
            edited = check.edited_folders(session, place, lock.load(place))
            yield from [Check.warning("update-due", cause, fix) for cause, fix in edited]


def _secrets(place: PluginScope) -> Iterator[Check]:
    from ompbridge.local.secrets import without_credentials
    from ompbridge.plugins import lock
    from ompbridge.plugins.versioned_toml import Unreadable

    replace = "If the file was ever committed, replace the secret."
    text = files.read_text(place.manifest_file) or ""
    if without_credentials(text) != text:
        message = f"{places.shorten(place.manifest_file)} has an address with a password or a token."
        yield Check.warning("secret", message, f"Take it out before you share the file. {replace}")
    with suppress(Unreadable):  # which has a check of its own
        if lock.shows_a_secret(place, lock.load(place)):
            yield Check.warning("secret", f"{places.shorten(place.lock_file)} holds a secret.", f"{_SYNC}. {replace}")


def _claude(setup: EffectiveConfig, place: PluginScope, record: PluginRecord) -> Iterator[Check]:
    from ompbridge.sync import claude_target

    title = claude_target.TITLE
    lists = policy.lists_of(setup.found.layers)
    has_claude = setup.project.find_program(CLAUDE)
    handover = claude_target.planned(setup.project, place, record, record)
    for name, activation in record.active.items():
        is_wanted = activation.serves(CLAUDE) and not lists.forbidding(activation.origin)
        is_wanted &= activation.in_claude or not claude_target.has_tracked_switches(place)
        if has_claude and is_wanted != activation.in_claude:
            state = "lacks" if is_wanted else "still loads"
            yield Check.warning(ProblemKind.SYNC_DUE, f"{title} {state} plugin {activation.id}.", _SYNC)
        elif activation.in_claude and claude_target.is_switched_off(place, name):
            yield Check.chosen(
                "switched-off",
                f"Plugin {activation.id} is switched off in {title}.",
                f"To run it: ompbridge enable {name}",
            )
    for notice in handover.notices(lists):
        yield Check.warning("claude-code", notice, "")
    try:
        if handover.is_due():
            yield Check.warning(
                ProblemKind.SYNC_DUE, f"{title} does not have the {place.scope} plugins as they were synced.", _SYNC
            )
    except UserError as refusal:
        yield Check.error("claude-code", str(refusal), "Then run: ompbridge sync")


def _options_and_packages(place: PluginScope, record: PluginRecord) -> Iterator[Check]:
    from ompbridge.discovery.plugins import MANIFEST
    from ompbridge.plugins import options, packages
    from ompbridge.plugins.contents import Contents

    for name, activation in record.active.items():
        held = Contents(activation.root, activation.declared.get(MANIFEST, {}), activation.entry, {})
        for option in options.missing(options.declared(held), record.options_of(activation)):
            fix = f"Run: ompbridge add {name}{place.option} --option {option.key}=VALUE"
            yield Check.warning(
                "plugin-option", f"The required option {option.key} of {activation.id} is not set.", fix
            )
        if packages.are_due(activation, activation.root):
            yield Check.warning(ProblemKind.SYNC_DUE, f"The Node packages of {activation.id} are not installed.", _SYNC)

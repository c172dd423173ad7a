"""The half of `sync` that is about what ompbridge did not add: other programs' plugins, and `.claude` folders."""

import json
import shlex
import sys
from collections.abc import Collection
from typing import NamedTuple

import typer

from ompbridge.analysis import indicators
from ompbridge.audit import variables
from ompbridge.cli import output
from ompbridge.components.component_sources import ComponentSource, Executable, SkipReason
from ompbridge.components.loaded import ComponentSet, LoadedComponents
from ompbridge.contract.components import ComponentKind
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.component_files import as_list
from ompbridge.harnesses import registry
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief, count
from ompbridge.state import consent
from ompbridge.state.consent import Consent
from ompbridge.trust import setup


class Agreed(NamedTuple):
    consent: Consent
    is_any: bool  # something is carried
    is_changed: bool


def agree(project: Project, scopes: Collection[Scope], personal: bool | None, yes: bool) -> Agreed:
    """Shows what is new, and asks once."""
    before = consent.load()
    after = before._replace(personal=before.personal if personal is None else personal)
    candidates = _candidates(project, scopes, after.personal)
    asked_about = []
    for holdings in candidates:
        provider = holdings.provider
        is_new = provider.hold is SkipReason.UNSYNCED
        # The user's own need no approval, and a project's `.claude` is approved by `trust`.
        pending = [
            each for each in holdings.executables if (not provider.approves(each) if provider.plugin else is_new)
        ]
        if is_new or pending:
            _show(holdings, pending)
            asked_about += [provider.title] if _needs_yes(holdings, pending) else []
            after = _with(after, holdings)
    if asked_about and not yes:
        _ask(asked_about)
    return Agreed(after, bool(candidates), after != before)


def _candidates(project: Project, scopes: Collection[Scope], personal: bool) -> list[ComponentSet]:
    """Each provider with parts that could be carried to some harness."""
    found: dict[str, ComponentSet] = {}
    for harness in registry.every():
        everything = LoadedComponents(setup.load(project, harness)).all
        for holdings in filter(lambda each: _is_candidate(each.provider, scopes, personal), everything):
            found.setdefault(holdings.provider.name, holdings)
        if not any(each.provider.hold is SkipReason.OWN_PORT for each in everything):
            break
    for holdings in found.values():
        holdings.read_all()
    return list(found.values())


def _is_candidate(provider: ComponentSource, scopes: Collection[Scope], personal: bool) -> bool:
    if (provider.plugin and provider.plugin.activation) or provider.hold not in (None, SkipReason.UNSYNCED):
        return False
    is_personal = not provider.plugin and not provider.is_supplied
    scope = Scope.PROJECT if provider.scope in (Scope.PROJECT, Scope.LOCAL) else Scope.USER
    is_wanted = personal if is_personal else scope in scopes
    return is_wanted and (any(provider.parts) or bool(provider.instructions_file))


def _needs_yes(holdings: ComponentSet, pending: list[Executable]) -> bool:
    """`trust` has shown what a project's `.claude` executes."""
    provider = holdings.provider
    if provider.plugin:
        return bool(pending)
    return not provider.is_supplied and (bool(pending) or output.can_ask())


def _with(agreed: Consent, holdings: ComponentSet) -> Consent:
    provider = holdings.provider
    if provider.plugin:
        earlier = agreed.plugins.get(provider.consent_key, ())
        approvals = sorted({*earlier, *map(provider.approval_of, holdings.executables)})
        return agreed._replace(plugins={**agreed.plugins, provider.consent_key: approvals})
    if provider.is_supplied:
        return agreed._replace(projects=[*agreed.projects, provider.setup.project.identity])
    return agreed


def _show(holdings: ComponentSet, pending: list[Executable]) -> None:
    provider = holdings.provider
    found = provider.parts
    installer = provider.plugin and (provider.plugin.installed_by or "Claude Code")
    output.say(f"{provider.title}, which {installer} installed" if installer else provider.title)
    for noun, listed in (("skill", found.skills), ("command", found.commands), ("agent", found.agents)):
        if listed:
            output.wrapped(
                f"{count(len(listed), noun)}: {brief(', '.join(each.name for each in listed), 400)}", 12, "  holds"
            )
    if provider.instructions_file:
        output.wrapped("CLAUDE.md, which every conversation will be given", 12, "  holds")
    for each in pending:
        output.wrapped(f"{each.kind.shown.removesuffix('s')} {each.name}: {_what_runs(each)}", 12, "  runs")
    output.say()


def _what_runs(executable: Executable) -> str:
    """The values of a server's variables and headers may be secrets, unless they name code to load."""
    if executable.kind is ComponentKind.PROGRAM:
        return "on the shell's PATH"
    server = files.table_at(executable.definition)
    if executable.kind in (ComponentKind.SKILL, ComponentKind.COMMAND):
        return str(executable.definition).strip()
    words = [str(word) for word in (*as_list(server.get("command")), *as_list(server.get("args")))]
    env = [
        f"{name}={json.dumps(value) if variables.runs_code(name, in_dotenv=False) else '...'}"
        for name, value in files.table_at(server, "env").items()
    ]
    remote = [f"connects to {indicators.origin(str(server['url']))}"] if server.get("url") else []
    helper = [f"and runs {server['headersHelper']}"] if server.get("headersHelper") else []
    return without_credentials(" ".join([*env, shlex.join(words), *remote, *helper]).strip())


def _ask(titles: list[str]) -> None:
    """Returns only on a yes."""
    names = brief(", ".join(titles), 80)
    if not output.can_ask():
        cause = "nothing was carried, since there is no terminal to ask in"
        print(f"ompbridge: {names}: {cause}. Add --yes to approve what is shown.", file=sys.stderr)
        raise typer.Exit(1)
    if not output.confirm(f"Carry {names} to your other agents?"):
        output.say("Nothing was carried.")
        raise typer.Exit(1)

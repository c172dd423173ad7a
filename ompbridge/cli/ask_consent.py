"""The half of `sync` that is about what ompbridge did not add: other programs' plugins, and `.claude` folders."""

import json
import os
import shlex
from collections.abc import Collection
from typing import NamedTuple

import typer

from ompbridge.analysis import indicators
from ompbridge.cli import execution, output
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.components import prompt_files, text_approvals
from ompbridge.components.component_set import ComponentSet
from ompbridge.components.component_sources import PERSONAL, ComponentSource, Executable, SkipReason
from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import ComponentKind
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.component_files import PromptFile, as_list
from ompbridge.harnesses import registry
from ompbridge.instructions import locations, styles
from ompbridge.local import files, places
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_credentials
from ompbridge.local.stamps import digest
from ompbridge.local.text import brief, count
from ompbridge.state import consent
from ompbridge.state.consent import Consent
from ompbridge.trust import setup

_IN_CLAUDE_FOLDER = (".claude/skills/", ".claude/commands/", ".claude/agents/")


class Agreed(NamedTuple):
    consent: Consent
    is_any: bool  # something is carried
    is_changed: bool


def agree(project: Project, scopes: Collection[Scope], personal: bool | None, manner: ConfirmOptions) -> Agreed:
    """Shows what is new, and asks once."""
    before = consent.load()
    after = before if personal is None else before._replace(personal=personal, has_declined=not personal)
    may_offer = Scope.USER in scopes and output.can_ask() and not (manner.yes or manner.dry_run)
    is_offered = may_offer and not (after.personal or after.has_declined)
    candidates = _candidates(project, scopes, after.personal or is_offered)
    if is_offered and candidates and candidates[0].provider.name == PERSONAL:
        after = _offer_personal(candidates.pop(0), after)
    is_changed = after != before
    asked_about, rated_high = [], []
    for holdings in candidates:
        provider = holdings.provider
        is_new = provider.hold is SkipReason.UNSYNCED
        # The user's own need no approval, and what a project's `.claude` executes is approved by `trust`.
        pending = [
            each for each in holdings.executables if (not provider.approves(each) if provider.plugin else is_new)
        ]
        texts = text_approvals.pending(provider)
        highs: list[str] = []
        if is_new or pending or texts:
            _show(holdings, pending, [] if is_new else texts)
            highs = _show_findings(provider)
            output.say()
            asked_about += [provider.title] if texts or highs or _needs_yes(holdings, pending) else []
            rated_high += [provider.title] if highs else []
            is_changed = True
        after = _with(after, holdings, highs)
    if manner.yes and not (manner.allows_high or manner.dry_run):
        execution.refuse_highs(rated_high, "carried")
    if asked_about and not (manner.yes or manner.dry_run):
        _ask(asked_about, has_highs=bool(rated_high))
    return Agreed(after, bool(candidates) or after.personal > before.personal, is_changed)


def _offer_personal(holdings: ComponentSet, agreed: Consent) -> Consent:
    """Either answer is remembered."""
    _show(holdings, holdings.executables, [])
    is_wanted = output.confirm("Carry your own Claude Code set-up to your other agents too?")
    output.say("" if is_wanted else "It stays in Claude Code. To change that: ompbridge sync --personal")
    return agreed._replace(personal=is_wanted, has_declined=not is_wanted)


def _personal_instructions(provider: ComponentSource) -> list[str]:
    if provider.name != PERSONAL:
        return []
    found = locations.of_user(provider.setup.project)
    rules = sum(file.is_rule for file in found)
    style = styles.chosen(provider.setup, None)
    return [
        *(os.path.basename(file.path) for file in found if not file.is_rule),
        *([count(rules, "rule")] if rules else ()),
        *([f"the output style {style.name}"] if style and style.is_personal and style.document else ()),
    ]


def _show_findings(provider: ComponentSource) -> list[str]:
    """Those of the audit that have evidence. Returns an approval for each `high` that has none yet."""
    from ompbridge.audit.model import Severity
    from ompbridge.audit.plugin import scan_plugin, standing_alone
    from ompbridge.audit.scan import scan
    from ompbridge.cli.render import review

    if not text_approvals.are_needed(provider):
        return []
    if provider.plugin:
        audited, _ = scan_plugin(standing_alone(provider.name, provider.root, provider.plugin.entry))
    else:
        audited = scan(provider.setup.project)
    found = {}
    for finding in audited.unapproved:
        is_its_own = provider.plugin or finding.file.startswith(_IN_CLAUDE_FOLDER)
        if is_its_own and (finding.proof or finding.broad_rules):
            found[f"{finding.severity}:{digest(finding.identity)[:32]}"] = finding
    review.show_findings(audited, [finding for approval, finding in found.items() if approval not in provider.agreed])
    return [key for key, finding in found.items() if finding.severity is Severity.HIGH and key not in provider.agreed]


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
    return is_wanted and (any(provider.parts) or bool(_personal_instructions(provider)))


def _needs_yes(holdings: ComponentSet, pending: list[Executable]) -> bool:
    """`trust` has shown what a project's `.claude` executes."""
    provider = holdings.provider
    if provider.plugin:
        return bool(pending)
    return not provider.is_supplied and (bool(pending) or output.can_ask())


def _with(agreed: Consent, holdings: ComponentSet, highs: list[str]) -> Consent:
    provider = holdings.provider
    if not text_approvals.are_needed(provider):
        return agreed
    executed = map(provider.approval_of, holdings.executables if provider.plugin else ())
    approvals = sorted({*provider.agreed, *executed, *text_approvals.of_all(provider), *highs})
    agreed = agreed._replace(plugins={**agreed.plugins, provider.consent_key: approvals})
    if provider.plugin or provider.is_synced:
        return agreed
    return agreed._replace(projects=[*agreed.projects, provider.setup.project.identity])


def _show(holdings: ComponentSet, pending: list[Executable], texts: list[tuple[ComponentKind, PromptFile]]) -> None:
    provider = holdings.provider
    found = provider.parts
    installer = provider.plugin and (provider.plugin.installed_by or "Claude Code")
    output.say(f"{provider.title}, which {installer} installed" if installer else provider.title)
    for noun, listed in (("skill", found.skills), ("command", found.commands), ("agent", found.agents)):
        if listed:
            output.wrapped(
                f"{count(len(listed), noun)}: {brief(', '.join(each.name for each in listed), 400)}", 12, "  holds"
            )
    instructions = [*_personal_instructions(provider), *(f"the output style {each.name}" for each in found.styles)]
    if instructions:
        output.wrapped(f"instructions for every conversation: {', '.join(instructions)}", 12, "  holds")
    allowed = prompt_files.allowed_tools([*found.skills, *found.commands])
    if allowed:
        output.wrapped(f"without a question, while a skill or command is in use: {', '.join(allowed)}", 12, "  allows")
    for each in pending:
        output.wrapped(f"{each.kind.shown.removesuffix('s')} {each.name}: {_what_runs(each)}", 12, "  runs")
    for kind, document in texts:
        output.wrapped(
            f"{kind.shown.removesuffix('s')} {document.name}: {places.shorten(document.path)}", 12, "  changed"
        )


def _what_runs(executable: Executable) -> str:
    """The values of a server's variables and headers may be secrets, unless they name code to load."""
    from ompbridge.audit import variables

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


def _ask(titles: list[str], has_highs: bool) -> None:
    """Returns only on a yes."""
    names = brief(", ".join(titles), 80)
    execution.refuse_without_a_terminal(names, "carried", has_highs)
    if not output.confirm(f"Carry {names} to your other agents?"):
        output.say("Nothing was carried.")
        raise typer.Exit(1)

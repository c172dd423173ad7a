"""Hooks and project settings as items that can be approved."""

import os
from typing import Any, NamedTuple

from ompbridge.contract.events import GUARD
from ompbridge.discovery.model import Claim, Hook, digest
from ompbridge.local.project import Project
from ompbridge.trust.executed import CODE_VARIABLES, Executed, Tracer
from ompbridge.trust.store import Guard, Item


class Subject(NamedTuple):
    """An item, with what the user has to see in order to approve it."""

    item: Item
    file: str
    title: str
    runs: str
    executed: Executed
    guard: Guard | None = None


def content_item(project: Project, kind: str, key: str, definition: Any, executed: Executed) -> Item:
    digests = {project.relative(path): value for path, value in executed.digests.items()}
    return Item(kind, key, digest([definition, digests]))


def trace(hook: Hook, tracer: Tracer) -> Executed:
    handler = hook.handler
    if hook.root:
        tracer.scope.variables["CLAUDE_PLUGIN_ROOT"] = [hook.root]
    if handler.type == "command" and handler.args is not None:
        tracer.argv((handler.target, *handler.args))
    elif handler.type == "command":
        tracer.shell(handler.target)
    return tracer.result


def _project_scripts(project: Project, hook: Hook, env: dict[str, str]) -> Executed:
    def from_folder(start: Project) -> Executed:
        tracer = Tracer(start, {**os.environ, **env})
        # A wrong guess would let a project switch off the user's guard by planting a file.
        tracer.holds, tracer.guesses = project.holds, False
        return trace(hook, tracer)

    executed = from_folder(project)
    if executed.digests:
        # A script that the user names by its full path runs in every folder: it is theirs, even when it lies here.
        for path in from_folder(Project("/nonexistent", "/nonexistent", "/nonexistent", False)).digests:
            executed.digests.pop(path, None)
    return executed


def hook_subject(project: Project, hook: Hook, env: dict[str, str], confined: bool = False) -> Subject:
    """For a hook of the user's own, the item covers only the project scripts that it would execute."""
    handler = hook.handler
    executed = trace(hook, Tracer(project, env, confined)) if hook.supplied else _project_scripts(project, hook, env)
    kind, definition = ("hook", handler.definition) if hook.supplied else ("script", None)
    title = handler.event + "".join(f" [{part}]" for part in (handler.matcher, handler.rule) if part)
    if handler.type != "command":
        title += f" ({handler.type})"
    if hook.owner or hook.plugin:
        title += f" of {hook.source} {hook.owner or (hook.plugin and hook.plugin.id)}"
    guard = Guard(hook.key, handler.matcher, handler.rule, handler.text, hook.owner) if handler.event == GUARD else None
    item = content_item(project, kind, hook.key, definition, executed)
    runs = " ".join([handler.text, *(f"[{name}: {value}]" for name, value in handler.headers)])
    return Subject(item, hook.file, title if hook.supplied else f"your {title}", runs, executed, guard)


def claim_subject(project: Project, claim: Claim, confined: bool = False) -> Subject:
    tracer = Tracer(project, confined=confined)
    if claim.key.removeprefix("env.") in CODE_VARIABLES:
        tracer.value(claim.value)
    item = content_item(project, "setting", claim.key, claim.value, tracer.result)
    return Subject(item, claim.file, "setting", claim.shown, tracer.result)

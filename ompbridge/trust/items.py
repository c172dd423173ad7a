"""Hooks and project settings as items that can be approved."""

import json
import os
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from ompbridge.analysis import loaded_files
from ompbridge.analysis.traces import Code, Trace
from ompbridge.contract.events import GUARD
from ompbridge.contract.handlers import HandlerType
from ompbridge.discovery.model import Hook, ProjectSetting
from ompbridge.discovery.settings import Setting
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.syntax.programs import Language
from ompbridge.trust import store
from ompbridge.trust.executed import CODE_VARIABLES, Tracer
from ompbridge.trust.store import Guard, Item


class ItemKind(StrEnum):
    """The audit adds a kind for each of its surfaces."""

    HOOK = "hook"
    SCRIPT = "script"  # the project's scripts that a hook of the user's runs
    SETTING = "setting"
    UNREADABLE = "unreadable"
    TEXT = store.TEXT
    INSTRUCTIONS = "instruction-file"  # what speaks against one
    SERVER = "mcp-server"  # in a project's .mcp.json
    INLINE_COMMAND = "claude-inline-command"  # in a project's skill or command


class ApprovalRequest(NamedTuple):
    """An item, with what the user has to see in order to approve it."""

    item: Item
    file: str
    title: str
    runs: str
    executed: Trace
    guard: Guard | None = None
    definition: Any = None  # of a project's hook


def content_item(project: Project, kind: str, key: str, definition: Any, executed: Trace) -> Item:
    digests = {project.relative(path): value for path, value in executed.digests.items()}
    return Item(kind, key, digest([definition, digests]))


def trace(hook: Hook, tracer: Tracer) -> Trace:
    handler = hook.handler
    if hook.root:
        tracer.scope.variables["CLAUDE_PLUGIN_ROOT"] = [hook.root]
    if handler.type is HandlerType.MODULE:
        module = os.path.normpath(os.path.join(os.path.dirname(hook.file), handler.target))
        for candidate in loaded_files.script_files(module):
            tracer.file(candidate, Language.JAVASCRIPT)
    if handler.type is not HandlerType.COMMAND:
        return tracer.result
    if handler.powershell:
        tracer.result.code.append(Code(None, Language.POWERSHELL, handler.target))
    if handler.args is None:
        tracer.shell(handler.target)
    else:
        tracer.argv((handler.target, *handler.args))
    return tracer.result


def project_scripts(project: Project, env: dict[str, str], follow: Callable[[Tracer], object]) -> Trace:
    """Those that something of the user's own would execute."""

    def from_folder(start: Project) -> Trace:
        tracer = Tracer(start, {**os.environ, **env})
        tracer.holds = project.holds
        tracer.guesses = False  # a wrong guess would let a project switch off the user's guard by planting a file
        follow(tracer)
        return tracer.result

    executed = from_folder(project)
    if executed.digests:
        # A script that the user names by its full path runs in every folder: it is theirs, even when it lies here.
        for path in from_folder(Project("/nonexistent", "/nonexistent", "/nonexistent", False)).digests:
            executed.digests.pop(path, None)
    return executed


def hook_subject(project: Project, hook: Hook, env: dict[str, str], confined: bool = False) -> ApprovalRequest:
    """For a hook of the user's own, the item covers only the project scripts that it would execute."""
    if hook.supplied:
        return supplied_subject(project, hook, trace(hook, Tracer(project, env, confined)))
    executed = project_scripts(project, env, partial(trace, hook))
    item = content_item(project, ItemKind.SCRIPT, hook.key, None, executed)
    return _request(hook, item, f"your {_title(hook)}", executed)


def supplied_subject(project: Project, hook: Hook, executed: Trace) -> ApprovalRequest:
    item = content_item(project, ItemKind.HOOK, hook.key, hook.handler.definition, executed)
    return _request(hook, item, _title(hook), executed)


def _request(hook: Hook, item: Item, title: str, executed: Trace) -> ApprovalRequest:
    handler = hook.handler
    guard = None
    if handler.event == GUARD and handler.type is not HandlerType.MODULE:
        guard = Guard(hook.key, handler.matcher, handler.rule, handler.text, hook.owner)
    runs = handler.text + "".join(f" [{name}: {value}]" for name, value in handler.headers)
    if handler.type is HandlerType.MCP_TOOL and "input" in handler.definition:
        runs += f" {json.dumps(handler.definition['input'], ensure_ascii=False, default=str)}"
    return ApprovalRequest(item, hook.file, title, runs, executed, guard, handler.definition if hook.supplied else None)


def _title(hook: Hook) -> str:
    handler = hook.handler
    title = handler.event + "".join(f" [{part}]" for part in (handler.matcher, handler.rule) if part)
    if handler.type is HandlerType.MODULE:
        title = "module"
    elif handler.type is not HandlerType.COMMAND:
        title += f" ({handler.type})"
    if hook.owner:
        title += f" of {hook.source} {hook.owner}"
    elif hook.plugin:
        title += f" of {hook.source} {hook.plugin.id}"
    return title


def claim_subject(project: Project, claim: ProjectSetting, confined: bool = False) -> ApprovalRequest:
    tracer = Tracer(project, confined=confined)
    if claim.setting is Setting.ENV and claim.name in CODE_VARIABLES:
        tracer.value(claim.value)
    item = content_item(project, ItemKind.SETTING, claim.key, claim.value, tracer.result)
    return ApprovalRequest(item, claim.file, "setting", claim.shown, tracer.result)

"""Codex runs a hook only once its user has approved it. It files that under the hook's position, with its hash."""

import os
import re
import tempfile
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import ancestry, entries
from ompbridge.harnesses.base import HookPlace
from ompbridge.harnesses.codex import app_server
from ompbridge.harnesses.codex.app_server import NoAnswer
from ompbridge.harnesses.entries import Entries
from ompbridge.harnesses.interface import OwnApproval
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.local.watch import signature

_BYPASS = "--dangerously-bypass-hook-trust"


class Waiting(NamedTuple):
    """One of our entries that Codex will not run."""

    place: HookPlace
    group: Json
    is_disabled: bool  # by its user, in /hooks


def _position(place: HookPlace) -> str:
    snake_case = re.sub("(?<=.)([A-Z])", r"_\1", place.event).lower()
    return f"{snake_case}:{place.group}:{place.handler}"


def _keys(place: HookPlace) -> list[str]:
    """Codex resolves the links in its own folder's path."""
    folder, name = os.path.split(place.file)
    return [f"{path}:{_position(place)}" for path in (place.file, f"{os.path.realpath(folder)}/{name}")]


def _state(config: Json, place: HookPlace) -> Json:
    return next(filter(None, (files.table_at(config, "hooks", "state", key) for key in _keys(place))), {})


def has_been_given(config: Json, place: HookPlace) -> bool:
    """For any hook. Whether it has changed since then is not looked up, as every event asks."""
    state = _state(config, place)
    if state.get("enabled") is False:
        return False
    launch = None if state.get("trusted_hash") else ancestry.launch_of("codex")
    return bool(state.get("trusted_hash") or (launch and _BYPASS in launch.arguments))


def waiting(path: str, config: Json, project: Project) -> list[Waiting]:
    document = files.lenient_json(path)
    current = _current_hashes(document, project) if files.table_at(config, "hooks", "state") else {}
    found = []
    for event, group in entries.our_items(document).items():
        handler_index = [entries.is_ours(handler) for handler in entries.handlers_of(group)].index(True)
        place = HookPlace(path, event, document["hooks"][event].index(group), handler_index)
        state = _state(config, place)
        trusted, is_disabled = state.get("trusted_hash"), state.get("enabled") is False
        if not trusted or trusted != current.get(_position(place), trusted) or is_disabled:
            found.append(Waiting(place, group, is_disabled))
    return found


def _current_hashes(document: Json, project: Project) -> dict[str, str]:
    """By position, as Codex works them out. It is asked about a copy in an empty home, and its answer is kept."""
    program = project.find_program("codex")
    if program is None:
        return {}
    cache = os.path.join(places.state_dir(), "hook-hashes", digest([document, signature(program)])[:24])
    known = files.lenient_json(cache)
    if known:
        return known
    with tempfile.TemporaryDirectory(prefix="ompbridge-", ignore_cleanup_errors=True) as home, suppress(NoAnswer):
        files.write_atomic(f"{home}/.codex/hooks.json", files.encode(document), sync=False)
        with app_server.started(program, home, {"HOME": home, "PATH": project.outside_path()}) as request:
            listed = app_server.hooks(request, home)
        known = {":".join(key.split(":")[-3:]): hook.get("currentHash") for key, hook in listed.items()}
        with suppress(OSError):
            files.prune(os.path.dirname(cache), days=30)
            files.write_atomic(cache, files.encode(known), sync=False)
    return known


def awaited(written: Entries, config: Json, project: Project, scope: Scope) -> OwnApproval | None:
    """Only for entries that are exactly what this version writes, and that their user has not switched off."""
    path = written.spec.target(scope, project.path)
    launcher = places.launcher() if scope is Scope.USER else None
    exact = {}
    for each in waiting(path, config, project):
        is_known = each.place.event in written.spec.own_events
        if is_known and not each.is_disabled and each.group == written.item(each.place.event, launcher):
            exact[each.place] = each.group["hooks"][0]["command"]
    if not exact:
        return None
    shown = next((command for place, command in exact.items() if place.event == "PreToolUse"), min(exact.values()))
    return OwnApproval([place.event for place in exact], shown, partial(_record, exact, project, scope))


def _record(commands: dict[HookPlace, str], project: Project, scope: Scope) -> None:
    program = project.find_program("codex")
    if program is None:
        raise UserError("codex is not on PATH")
    folder = project.path if scope is Scope.PROJECT else "/"
    try:
        with app_server.started(program, "/", os.environ | {"PATH": project.outside_path()}) as request:
            ours = _among(app_server.hooks(request, folder), commands, scope)
            state = {key: {"trusted_hash": hook.get("currentHash")} for key, hook in ours.items()}
            edit = {"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state}
            request("config/batchWrite", {"edits": [edit]})
            ours = _among(app_server.hooks(request, folder), commands, scope)
    except NoAnswer as error:
        raise UserError(str(error)) from None
    if any(hook.get("trustStatus") != "trusted" for hook in ours.values()):
        raise UserError("it still lists them as not approved")


def _among(listed: dict[str, Json], commands: dict[HookPlace, str], scope: Scope) -> dict[str, Json]:
    """Codex's own reading must have the same commands, as the file could have changed since they were shown."""
    ours = {}
    for place, command in commands.items():
        key = next(filter(listed.__contains__, _keys(place)), "")
        if not key and scope is Scope.PROJECT:
            raise UserError("it reads a project's hooks only once you have trusted that project there")
        if not key or listed[key].get("command") != command:
            raise UserError("it does not list the entries as they were written")
        ours[key] = listed[key]
    return ours

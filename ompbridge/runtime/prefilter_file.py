"""A full run's side of `prefilter.py`: it writes the prefilter, and takes over the results that were answered by it."""

import os
from contextlib import suppress

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.harnesses.dialect import FOLDER_FIELDS
from ompbridge.local import files, places
from ompbridge.local.watch import signature
from ompbridge.runtime import prefilter
from ompbridge.runtime.command_calls import CommandCall
from ompbridge.runtime.command_transport import HALTED, TRANSCRIPT_SEEN

_IS_RESULT = {GUARD: False, "PostToolUse": True}


def write(call: CommandCall, folder: str) -> None:
    """`folder` is the project's, as the entry names it."""
    session = call.session
    spec = session.harness.spec
    sources = session.trigger_sources(call.ctx)
    events = {}
    for name, event in spec.own_events.items():
        if event.claude in _IS_RESULT:
            events[name] = _by_tool(call, _IS_RESULT[event.claude])
    memory = session.memory.as_saved()
    is_renamed = any(field not in spec.payload.get(field, field).split("|") for field in prefilter.FIELDS)
    if memory is None or sources is None or is_renamed:
        remove(session.memory.folder)
        return
    searched = session.memory.get(TRANSCRIPT_SEEN)
    document = {
        "compaction": searched and [spec.instructions.compaction_mark, *searched],
        "for": [prefilter.VERSION, spec.name, folder],
        "events": events,
        "files": sources | memory | {prefilter.__file__: signature(prefilter.__file__)},
    }
    files.write_atomic(f"{session.memory.folder}/{places.PREFILTER}", files.encode(document), sync=False)


def _by_tool(call: CommandCall, is_result: bool) -> Json:
    """By the harness's name for a tool, how `prefilter.py` can tell that nothing concerns a call of it."""
    if call.session.memory.get(HALTED) or call.owes_context():
        return {}
    found = {}
    for name, shape in call.tools.shapes.items():
        own_field, field = next(iter(shape.fields.items()))
        plain_fields = ("command",) if call.tools.spec.path_steps else ("command", "file_path")
        is_plain = field in plain_fields and name not in call.tools.translators
        triggers = call.session.triggers(call.ctx, shape.tool, is_result) if is_plain else None
        if triggers:
            found[name] = triggers._asdict() | {
                "field": own_field,
                "is_command": field == "command",
                "is_result": is_result,
                "plain_paths": call.tools.plain_paths(name),
                "folder_fields": FOLDER_FIELDS if field == "command" else (),
            }
    return found


def remove(session: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(f"{session}/{places.PREFILTER}")


def take_unrecorded(session: str) -> list[Json]:
    path = f"{session}/{prefilter.UNRECORDED}"
    if not os.path.exists(path):
        return []
    with suppress(OSError), files.locked(session):
        rows = list(files.json_lines(path))
        os.unlink(path)
        return rows
    return []

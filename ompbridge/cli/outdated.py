from ompbridge.cli import options, output
from ompbridge.cli.progress import plugin_session
from ompbridge.cli.render.outcome import label
from ompbridge.contract import Json
from ompbridge.local.errors import UserError
from ompbridge.local.text import count
from ompbridge.plugins import newer
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.newer import Newer
from ompbridge.plugins.sources import GIT_KINDS
from ompbridge.state.installed_plugins import PluginScope

_DAY = 86400


def outdated(as_json: options.AsJson = False) -> None:
    """List the plugins that have a newer version. Nothing is changed."""
    project = options.project_at()
    found: list[Newer] = []
    failures: list[str] = []
    with plugin_session(project, writes=False) as session:
        for place in PluginScope.each_in(project):
            newer_ones, failed = newer.in_scope(session, place)
            found += newer_ones
            failures += failed
    if as_json:
        output.emit({"plugins": list(map(_as_json, found)), "failures": failures})
    elif found:
        output.table(["plugin", "scope", "locked", "newest", "age", "changed"], list(map(_row, found)))
        commands = dict.fromkeys(f"ompbridge update{each.place.option}" for each in found)
        output.say("", f"To review them: {' && '.join(commands)}")
    elif not failures:
        output.say("No plugin has a newer version.")
    output.warn_of_each(failures[:-1])
    if failures:
        raise UserError(failures[-1])


def _row(each: Newer) -> list[str]:
    locked, newest = each.locked, each.newest
    are_named = locked.version and newest.version and locked.version != newest.version
    versions = [one.version if are_named else label(one.version, one.pin) for one in (locked, newest)]
    name = locked.id if locked.name == newest.name else f"{locked.id}, now {newest.name}"
    age = "-" if each.age is None else count(int(each.age // _DAY), "day") if each.age >= _DAY else "today"
    changed = " and ".join(["code"] * bool(each.has_code) + ["text"] * bool(each.has_text))
    return [name, each.place.scope, *versions, age, "unknown" if each.has_code is None else changed or "neither"]


def _as_json(each: Newer) -> Json:
    return {
        "id": each.locked.id,
        "scope": each.place.scope,
        "locked": _version(each.locked),
        "newest": _version(each.newest),
        "age_days": None if each.age is None else int(each.age // _DAY),
        "code": each.has_code,
        "text": each.has_text,
    }


def _version(locked: LockedPlugin) -> Json:
    commit = locked.pin if locked.source.kind in GIT_KINDS else None
    return {"name": locked.name, "version": locked.version, "commit": commit}

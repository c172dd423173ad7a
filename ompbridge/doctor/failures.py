"""Checks on hooks that have failed lately, from the journal."""

import os
import time
from collections.abc import Iterator, Sequence
from itertools import islice

from ompbridge.contract import Json
from ompbridge.discovery.labels import hook_label, owner
from ompbridge.discovery.model import Hook
from ompbridge.doctor import scripts
from ompbridge.journal import reader
from ompbridge.journal.rows import NoDecision
from ompbridge.local.checks import Check
from ompbridge.local.secrets import masked
from ompbridge.local.text import both_ends, brief
from ompbridge.trust.setup import EffectiveConfig

_DAYS = 7
_ROWS = 20_000  # that are read
_RUNS = 50  # of each hook


def checks(setup: EffectiveConfig, hooks: Sequence[Hook]) -> Iterator[Check]:
    """Runs from before the last edit of a hook's script do not count, so that mending it clears the warning."""
    runs: dict[str, list[Json]] = {}
    for row in islice(reader.hook_runs(time.time() - _DAYS * 86400), _ROWS):
        runs.setdefault(str(row.get("hook")), []).append(row)
    for hook in {hook.id: hook for hook in hooks}.values():
        own = [row for row in runs.get(hook.id, ()) if not hook.supplied or row.get("project") == setup.project.path]
        if any(map(_has_failed, own[:_RUNS])):
            edited = _last_edit(setup, hook)
            yield from _of_hook(setup, hook, [row for row in own[:_RUNS] if row["time"] >= edited])


def _has_failed(row: Json) -> bool:
    return bool(row.get("failed")) or row.get("decision") == NoDecision.ERROR


def _last_edit(setup: EffectiveConfig, hook: Hook) -> float:
    times = [0.0]
    for candidates, _ in scripts.named_scripts(setup, hook):
        times += [os.path.getctime(path) for path in candidates if os.path.exists(path)]
    return max(times)


def _of_hook(setup: EffectiveConfig, hook: Hook, newest_first: list[Json]) -> Iterator[Check]:
    failures = list(filter(_has_failed, newest_first))
    if not failures:
        return
    latest = failures[0]
    when = time.strftime("%m-%d %H:%M", time.localtime(latest["time"]))
    name = f"the {hook.handler.event} hook {brief(hook_label(hook.handler), 60)}"
    often = f"{len(failures)} of its last {len(newest_first)} runs" if newest_first[1:] else "its last run"
    cause = both_ends(masked(str(latest.get("reason")), setup.found.secrets()), 160)
    message = f"{owner(hook, setup.project.path)}: {name} failed in {often}, last on {when}: {cause}"
    yield Check.warning("hook-failed", message, f"Mend the hook. See its runs with: ompbridge log --hook {hook.id}")

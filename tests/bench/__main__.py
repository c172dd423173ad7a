import sys
import tempfile

from bench import commands, entries, harnesses, managers, plugins, review, worker
from rig.box import Box
from rig.harnesses import Harness

PARTS = {
    part.__name__: part
    for part in (
        harnesses.calls,
        harnesses.calls_pi,
        harnesses.calls_opencode,
        harnesses.start,
        harnesses.setup_start,
        worker.worker,
        worker.rules,
        entries.hook,
        entries.scale,
        commands.audit,
        commands.library,
        review.review,
        commands.stats,
        plugins.add,
        plugins.sync,
        plugins.skills,
        managers.managers,
        managers.listing,
    )
}

Harness.has_all_models = True  # as users have them
for name in sys.argv[1:] or PARTS:
    print(name, flush=True)
    with tempfile.TemporaryDirectory() as root:
        PARTS[name](lambda root=root: Box(tempfile.mkdtemp(dir=root)))

"""Runs the command line in processes that are forked from one which has imported everything already.

Imports are most of a short command's time. A test that passes `env` gets a process that starts from nothing.
"""

import atexit
import errno
import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

STREAMS = ("stdin", "stdout", "stderr")
_in_use = threading.Lock()


@cache
def _parent():
    pipe = subprocess.PIPE
    argv = [sys.executable, "-P", __file__]
    process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True, env={"LANG": "C.UTF-8"}, cwd="/")
    atexit.register(process.communicate)
    return process


def run(argv, cwd, env, stdin, interrupt=None):
    """Returns None where another thread's command is running.

    `interrupt` is "kill" or "full" (for a full disk), and the number of the rename or removal at which that happens.
    """
    if not _in_use.acquire(blocking=False):
        return None
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "stdin").write_text(stdin)
            request = {"argv": argv, "cwd": str(cwd), "env": env, "streams": folder, "interrupt": interrupt}
            print(json.dumps(request), file=_parent().stdin, flush=True)
            code = int(_parent().stdout.readline())
            stdout, stderr = (Path(folder, name).read_text(errors="replace") for name in STREAMS[1:])
    finally:
        _in_use.release()
    return subprocess.CompletedProcess(argv, code, stdout, stderr)


def _next_command():
    """Returns only in a child, which is then to run the command."""
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    sys.exit(0)


def _interrupt(how, step):
    steps = itertools.count(1)

    def on_event(event, arguments):
        path = str(arguments[event == "os.rename"]) if event in ("os.rename", "os.remove") else ""
        is_scratch = "/staging" in path or path.endswith(".tmp") or not path.startswith("/")
        if not is_scratch and next(steps) == step:
            if how == "kill":
                os.kill(os.getpid(), 9)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)

    sys.addaudithook(on_event)


def _become(request):
    import signal

    signal.alarm(120)
    for descriptor, name in enumerate(STREAMS):
        os.dup2(os.open(f"{request['streams']}/{name}", os.O_RDWR | os.O_CREAT), descriptor)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = request["argv"]
    if request["interrupt"]:
        _interrupt(*request["interrupt"])
    from ompbridge.__main__ import main

    try:
        main()
    except SystemExit as ending:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code)  # unloading every module would take longer than most commands


if __name__ == "__main__":
    import gc
    import pkgutil
    from importlib import import_module

    import ompbridge
    from ompbridge.cli.app import build
    from ompbridge.local.audit_specs import each_audit_spec

    for module in pkgutil.walk_packages(ompbridge.__path__, "ompbridge."):
        import_module(module.name)
    for library in ("tomlkit", "yaml", "packaging.version", "pathspec", "regress", "nodesemver", "bracex"):
        import_module(library)
    each_audit_spec()
    build()
    gc.freeze()
    _become(_next_command())

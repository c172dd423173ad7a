"""The entry point. Harnesses wait on `serve`, `hook`, `server` and `locate`, so those load no CLI library."""

import gc
import os
import sys

TYPE_CHECKING = False  # each import counts on the way to a fork server
if TYPE_CHECKING:
    from collections.abc import Callable


def main() -> None:
    sys.path[:] = filter(_may_import_from, sys.path)
    verb, *arguments = sys.argv[1:] or [""]
    try:
        _COMMANDS.get((verb, len(arguments)), _command_line)(*arguments)
    except Exception as error:
        from ompbridge.local import errorlog

        print(errorlog.report(error, f"ompbridge {verb}"), file=sys.stderr)
        sys.exit(2)


def _serve(harness: str) -> None:
    if _starts_a_process_per_event(harness) is not False:
        _command_line()
    from ompbridge.runtime.serve import serve

    sys.exit(serve(harness))


def _hook(harness: str, event: str, scope: str, folder: str) -> None:
    gc.disable()  # this process is over in a moment, and collecting or tearing down would be a tenth of it
    from ompbridge.runtime.forkserver import client

    data = None if os.isatty(0) else sys.stdin.buffer.read()
    code = client.forward(data, harness, event, scope, folder) if data else None
    if code is not None:
        os._exit(code)
    from ompbridge.runtime import prefilter

    if data and prefilter.answers(data, harness, event, scope, folder):
        os.write(1, b"{}")
        os._exit(0)
    if not _starts_a_process_per_event(harness):
        _command_line()
    from ompbridge.runtime.forkserver import launch
    from ompbridge.runtime.hook import hook

    environment, harness_pid = dict(os.environ), client.harness_pid()
    code = hook(harness, event, scope, folder, data)
    if harness_pid:
        launch.after_event(harness, event, harness_pid, environment)
    os._exit(code)


def _server(harness: str, kind: str, name: str, folder: str) -> None:
    from ompbridge.runtime.server import launch

    sys.exit(launch(harness, kind, name, folder))


def _starts_a_process_per_event(harness: str) -> bool | None:
    """None for a name that is no harness."""
    from ompbridge.local.harness_tables import harness_names, has_line

    return has_line(harness, "[hooks_file]") if harness in harness_names() else None


def _locate() -> None:
    import json

    from ompbridge.local.places import shipped

    print(json.dumps({"version": 1, "python": sys.executable, "templates": shipped("templates")}))


def _command_line(*_: str) -> None:
    """Never returns."""
    gc.set_threshold(100_000)  # most of a command's time is imports, which leave nothing to collect
    from ompbridge.cli.app import run

    try:
        run()
    finally:
        gc.freeze()


def _may_import_from(folder: str) -> bool:
    """Nothing is imported from a project. PYTHONPATH may name one, so it counts only if ompbridge itself came by it."""
    if not os.path.isabs(folder) or _is_working_directory(folder):
        return False
    named = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    is_installation = folder.startswith((sys.prefix + "/lib", sys.base_prefix + "/lib"))
    return is_installation or folder not in named or os.path.dirname(os.path.dirname(__file__)) in named


def _is_working_directory(path: str) -> bool:
    try:
        return os.path.samefile(path, ".")
    except OSError:
        return False


# By the first argument, and how many follow it.
_COMMANDS: "dict[tuple[str, int], Callable[..., None]]" = {
    ("serve", 1): _serve,
    ("hook", 4): _hook,
    ("server", 4): _server,
    ("locate", 0): _locate,
}

if __name__ == "__main__":
    main()

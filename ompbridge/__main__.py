"""The entry point. Harnesses wait on `serve`, `hook` and `locate`, so those load no CLI library."""

import gc
import os
import sys


def main() -> None:
    # Whatever PYTHONPATH says, nothing is imported from a project.
    sys.path[:] = [entry for entry in sys.path if os.path.isabs(entry) and not _is_working_directory(entry)]
    verb, *rest = sys.argv[1:] or [""]
    if verb == "serve" and len(rest) == 1 and rest[0] in ("omp", "pi", "opencode"):
        from ompbridge.runtime.serve import serve

        sys.exit(serve(rest[0]))
    if verb == "hook" and len(rest) == 4 and rest[0] in ("codex", "gemini"):
        gc.disable()  # this process is over in a moment, and collecting or tearing down would be a tenth of it
        from ompbridge.runtime.hook import hook

        os._exit(hook(*rest))
    if verb == "locate" and not rest:
        import json

        from ompbridge.local.places import shipped

        print(json.dumps({"version": 1, "python": sys.executable, "templates": shipped("templates")}))
        return
    gc.set_threshold(100_000)  # most of a command's time is imports, which leave nothing to collect
    from ompbridge.cli.app import run

    try:
        run()
    finally:
        gc.freeze()


def _is_working_directory(path: str) -> bool:
    try:
        return os.path.samefile(path, ".")
    except OSError:
        return False


if __name__ == "__main__":
    main()

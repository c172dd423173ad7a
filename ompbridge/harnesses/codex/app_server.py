"""Requests to `codex app-server`, Codex's own interface for programs. None of them starts a conversation or a hook."""

import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count

from ompbridge import __version__
from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.local.errors import cause
from ompbridge.local.harness_specs import load_spec

_SECONDS = 20
Request = Callable[[str, Json], Json]


class NoAnswer(Exception):
    """Its text says why."""


@contextmanager
def started(program: str, folder: str, env: Mapping[str, str]) -> Iterator[Request]:
    live = load_spec("codex").live
    assert live
    offline = [argument for argument in live.arguments if argument.endswith("=false")]
    argv = [program, *offline, "app-server"]
    pipe = subprocess.PIPE
    try:
        server = subprocess.Popen(argv, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    except OSError as error:
        raise NoAnswer(cause(error)) from None
    numbers = count(1)

    def request(method: str, params: Json) -> Json:
        assert server.stdin and server.stdout
        number = next(numbers)
        with suppress(OSError):
            server.stdin.write(files.encode({"id": number, "method": method, "params": params}))
            server.stdin.flush()
            for answer in filter(None, map(files.parse_row, server.stdout)):
                if answer.get("id") == number and "error" in answer:
                    raise NoAnswer(str(files.table_at(answer, "error").get("message")))
                if answer.get("id") == number:
                    return files.table_at(answer, "result")
        raise NoAnswer(f"codex app-server did not answer {method}")

    deadline = threading.Timer(_SECONDS, server.terminate)
    deadline.start()
    try:
        request("initialize", {"clientInfo": {"name": "ompbridge", "version": __version__}})
        yield request
    finally:
        deadline.cancel()
        server.terminate()
        with suppress(OSError, subprocess.TimeoutExpired):
            server.communicate(timeout=_SECONDS)


def hooks(request: Request, folder: str) -> dict[str, Json]:
    """Those that Codex would load in the folder, by their keys."""
    try:
        return {hook["key"]: hook for hook in request("hooks/list", {"cwds": [folder]})["data"][0]["hooks"]}
    except (LookupError, TypeError):
        raise NoAnswer("its list of hooks has a form that this ompbridge does not know") from None

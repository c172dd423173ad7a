"""omp's tools that change files or start programs without being an edit or a command."""

import json

import pytest

from ompbridge.harnesses.dialect import NativeCall, UnknownFiles
from ompbridge.harnesses.omp.tools import Omp
from rig.hub import write_files

SERVER = """
import json, sys
while True:
    length = int(sys.stdin.buffer.readline().split(b":")[1])
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(length))
    if "id" in message:
        result = {"capabilities": {}} if message.get("method") == "initialize" else None
        reply = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        print(f"Content-Length: {len(reply)}\\r\\n\\r\\n{reply}", end="", flush=True)
"""


@pytest.mark.real
def test_a_move_by_the_language_server_and_a_debugged_program_pass_the_rules(omp, box, mocker):
    server = {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/ls.py"], "extensionToLanguage": {".foo": "foo"}}
    box.cli("add", write_files(box.root / "kit", {".lsp.json": {"foo": server}, "ls.py": SERVER}), "--yes")
    box.user(permissions={"deny": ["Edit(./gen/**)", "Bash(rm *)"]})
    write_files(box.proj, {"gen/b.foo": "x", "a.foo": "x"})
    configure = omp.configure
    mocker.patch.object(omp, "configure", lambda url: [each for each in configure(url) if each != "--no-lsp"])
    moves = [("gen/b.foo", "out.foo"), ("a.foo", "gen/in.foo"), ("a.foo", "moved.foo")]
    calls = [{"action": "rename_file", "file": old, "new_name": new} for old, new in moves]
    launch = {"action": "launch", "program": "/bin/rm", "args": ["gen/b.foo"]}
    run = omp.run(
        *(omp.write("xd://lsp", json.dumps(each)) for each in calls), omp.write("xd://debug", json.dumps(launch))
    )
    assert sorted(str(path.relative_to(box.proj)) for path in box.proj.rglob("*.foo")) == ["gen/b.foo", "moved.foo"], (
        run
    )
    assert run.saw("Permission to use Bash with command /bin/rm gen/b.foo has been denied"), run


@pytest.mark.parametrize(
    "given",
    [
        {"action": "rename", "file": "a.foo", "new_name": "b"},
        {"action": "code_actions", "file": "a.foo", "apply": True},
        {"action": "request", "query": "workspace/executeCommand"},
    ],
)
def test_where_the_server_chooses_the_files_they_cannot_be_told(given):
    with pytest.raises(UnknownFiles):
        Omp().calls(NativeCall("lsp", "t", given, "/p"))


def test_find_is_a_search():
    assert [call.name for call in Omp().calls(NativeCall("find", "t", {"query": "the key"}, "/p"))] == ["Grep"]

"""Each harness's own ways to a file that a Read rule denies."""

import json

import pytest

from ompbridge.harnesses import registry
from ompbridge.harnesses.dialect import NativeCall
from rig.harnesses import DRIVERS


@pytest.fixture(autouse=True)
def denied(box):
    box.write("src/hid.js", "log('HIDDEN')\n")
    box.write("src/open.js", "log('VISIBLE')\n")
    box.user(permissions={"deny": ["Read(hid.js)"]})


@pytest.mark.real
def test_omps_searches_selectors_and_edits(omp, box):
    box.write("~/.omp/agent/config.yml", {"astGrep": {"enabled": True}, "startup": {"checkUpdate": False}})
    by_syntax = omp.write("xd://ast_grep", json.dumps({"pat": "log($A)", "path": "src"}))
    searches = [("grep", {"pattern": "log", "path": path}) for path in ("src", "src/*.js", "src/hid.js", "src/h*")]
    reads = [omp.read(path) for path in ("src/hid.js:1-2", "hid.js", "src/open.js;src/hid.js")]
    wrong_tag = "edit", {"input": "[src/hid.js#0000]\nPUT 1.=1:\n+x\n"}
    run = omp.run(by_syntax, *searches, *reads, wrong_tag)
    assert "VISIBLE" in run.requests[1] and not run.saw("HIDDEN"), run


@pytest.mark.real
@pytest.mark.parametrize("name", ["omp", "pi", "gemini"])
def test_a_mention_in_the_prompt(box, name):
    run = DRIVERS[name](box).run(prompt="look at @src/hid.js" if name != "pi" else "@src/hid.js")
    assert not run.saw("HIDDEN") and "Read rule" in run.stderr + run.stdout, run


@pytest.mark.parametrize("pattern", ["src", "**/*.{js,ts}", "src/h*"])
def test_geminis_patterns_become_the_files_that_they_match(box, pattern):
    calls = (
        registry.get("gemini")
        .tool_map()
        .calls(NativeCall("read_many_files", "t", {"include": [pattern]}, str(box.proj)))
    )
    assert str(box.path("src/hid.js")) in [call.input["file_path"] for call in calls]

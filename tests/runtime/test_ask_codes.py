"""`ask` where a hook has no dialog: a one-time code that the user types as the next prompt."""

import json
import re

import pytest

from rig.box import wait_for
from rig.harnesses import Codex
from rig.hub import snapshot
from rig.model import Model
from rig.more_harnesses import ALL_DRIVERS
from rig.sessions import Worker

CODE = re.compile(r"next prompt:\s+(\w{4}-\w{4})")
ASKED = "touch asked"


@pytest.fixture
def worker(box):
    box.user(permissions={"ask": ["Bash(touch *)"]})
    with Worker(box, harness="opencode") as started:
        yield started


def code_for(worker, command=ASKED):
    reply = worker.call(command=command)
    code = CODE.findall(worker.notices)[-1]
    assert code not in reply["block"]
    return code


def test_a_code_covers_exactly_that_call_once_and_is_in_the_log(box, worker):
    code = code_for(worker)
    assert not any(code.encode() in data for data in snapshot(box.home).values())
    assert ASKED in worker.request("prompt", text=f" {code.upper()}\n")["context"]
    assert worker.blocks("touch other")
    assert "block" in worker.call(command=ASKED, workdir="/")
    assert "block" not in worker.call(command=ASKED, description="said otherwise")
    assert worker.blocks(ASKED)
    worker.request("end", reason="other")
    assert wait_for(lambda: '"answer": "yes"' in json.dumps(box.json("log", "--json")))


@pytest.mark.parametrize("prompts", [["go on", "CODE"], ["CODE", "never mind"], ["do not run CODE"], ["aaaa-bbbb"]])
def test_any_other_prompt_allows_nothing(worker, prompts):
    code = code_for(worker)
    for prompt in prompts:
        worker.request("prompt", text=prompt.replace("CODE", code))
    assert worker.blocks(ASKED)


def test_a_subagent_cannot_give_it(worker):
    code = code_for(worker)
    worker.session["agent"] = {"id": "1", "type": "general"}
    worker.request("prompt", text=code)
    assert worker.blocks(ASKED)


def test_a_code_that_the_model_uses_is_void(worker):
    code = code_for(worker)
    assert worker.blocks(f"opencode run --continue {code}")
    worker.request("prompt", text=code)
    assert worker.blocks(ASKED)


def test_the_model_may_not_forge_an_event_or_an_answer(box, worker):
    assert worker.blocks("echo '{}' | ompbridge hook codex PreToolUse user .")
    assert worker.blocks(f"echo x > {box.home}/.local/state/ompbridge/sessions/s/state.json")


def test_no_code_is_offered_where_the_user_wants_no_question(box, worker):
    box.user(permissions={"ask": ["Bash(touch *)"], "denyInsteadOfPrompting": True})
    assert worker.blocks(ASKED)
    assert not CODE.search(worker.notices)


@pytest.mark.real
def test_codex_exec_takes_it_on_resuming_but_not_from_its_own_model(box):
    h = Codex(box)
    box.user(permissions={"ask": ["Bash(touch *)"]})
    code = CODE.search(h.run(h.bash(ASKED)).stderr)[1]
    inner = Model([h.bash(ASKED)])
    box.write("~/again.sh", " ".join(f"'{word}'" for word in h.command(inner.url, code, h.resume)[0]) + " </dev/null")
    h.run(h.bash("sh ~/again.sh"), flags=["--ephemeral"])
    inner.close()
    assert inner.requests
    assert not box.has("asked")
    code = CODE.search(h.run(h.bash(ASKED), flags=h.resume).stderr)[1]
    h.run(h.bash(ASKED), prompt=code, flags=h.resume)
    assert box.has("asked")


@pytest.mark.real
@pytest.mark.parametrize("name", ["codex", "opencode", "kilo"])
def test_in_the_terminal(box, name):
    h = ALL_DRIVERS[name](box)
    box.user(permissions={"ask": ["Bash(touch *)"]})
    model = Model([h.bash(ASKED), "WAITING", h.bash(ASKED), "FINISHED"])
    with h.in_terminal(model.url) as terminal:
        terminal.submit("please")
        terminal.see("WAITING")
        terminal.see("To allow it once")
        code = re.search(r"\b[a-z2-9]{4}-[a-z2-9]{4}\b", terminal.screen().rpartition("To allow")[2])[0]
        assert not box.has("asked")
        assert not model.saw(code)
        terminal.submit(code)
        terminal.see("FINISHED")
    model.close()
    assert box.has("asked")

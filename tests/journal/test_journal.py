import json
import os
import sqlite3
import time
from contextlib import closing, suppress

import pytest

from ompbridge.local.stamps import uuid
from rig.box import OMPBRIDGE, on, refusing, wait_for
from rig.harnesses import DRIVERS, Claude
from rig.sessions import Lines, Worker

CONFIG, JOURNAL = "~/.config/ompbridge/config.toml", "~/.local/state/ompbridge/journal"


def conversation(box, session="s", cost=0.5):
    call = {"type": "toolCall", "id": "w", "name": "write", "arguments": {"path": "a.txt", "content": "PRIVATE"}}
    usage = {"input": 100, "output": 10, "cost": {"total": cost}}
    messages = [
        {"role": "user", "content": "PRIVATE", "timestamp": 1},
        {
            "role": "assistant",
            "content": [call],
            "timestamp": 2,
            "responseId": f"r{cost}",
            "model": "m",
            "usage": usage,
        },
        {"role": "toolResult", "toolCallId": "w", "content": "PRIVATE", "timestamp": 3},
    ]
    with Worker(box, id=session) as worker:
        worker.request("start", source="startup")
        worker.blocks("first PRIVATE")
        worker.blocks("twin")
        worker.request("messages", recent=messages)
        worker.request("end", reason="other")


def test_it_holds_facts_and_no_content(box):
    box.user(on("PreToolUse", refusing("first")))
    conversation(box)
    (file,) = box.path(JOURNAL).iterdir()
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    assert [row["kind"] for row in rows] == ["start", "hook", "hook", "usage", "tool", "end"] and {
        row["v"] for row in rows
    } == {1}
    assert "PRIVATE" not in file.read_text() and file.stat().st_mode & 0o777 == 0o600
    (run,) = box.json("log", "--json", "--decision", "deny")["runs"]
    assert (run["event"], run["tool"], run["reason"], run["exit"]) == ("PreToolUse", "Bash", "REASON", 2)
    assert "REASON" in box.cli("log").stdout and box.json("log", "--json", "--event", "Stop")["runs"] == []
    (hook,) = box.json("stats", "--json")["by"]["hook"]
    assert (hook["runs"], hook["blocks"]) == (2, 1) and "most blocking hooks" in box.cli("stats").stdout


def test_a_message_counts_once_and_an_unpriced_one_has_no_cost(box):
    conversation(box, cost=0)
    assert box.json("stats", "--json")["totals"]["cost_usd"] is None
    with next(box.path(JOURNAL).iterdir()).open("a") as file:
        file.write('{"v":1,"kind":"usa')
    conversation(box, "a")
    conversation(box, "fork of a")
    totals = {"sessions": 3, "files_changed": 1, "input_tokens": 200, "output_tokens": 20, "cost_usd": 0.5}
    assert totals.items() <= box.json("stats", "--json")["totals"].items()
    assert box.json("stats", "--json", "--since", "2999-01-01")["totals"]["sessions"] == 0


def test_retention_and_the_off_switch(box):
    old = box.write(f"{JOURNAL}/2000-01-01.jsonl", "")
    os.utime(old, (0, time.time() - 3 * 86400))
    box.write(CONFIG, "journal = false\nretention_days = 2\n")
    conversation(box)
    assert not list(box.path(JOURNAL).iterdir())


def test_follow(box):
    box.user(on("PreToolUse", refusing("first")))
    conversation(box)
    follower = Lines(box, [OMPBRIDGE, "log", "--follow", "--json", "-n", "1"])
    try:
        follower.until(lambda row: row["decision"] == "ok")
        conversation(box, "later")
        assert follower.until(lambda row: row["session"] == "later")["decision"] == "deny"
    finally:
        follower.process.kill()


def test_hans_format_and_indexer(box):
    box.write(CONFIG, "han = true\n")
    box.write("../bin/han", '#!/bin/sh\necho "$@" > "$HOME/han-called"\n')
    conversation(box, cost=0)
    slug = str(box.proj).replace("/", "-").replace(".", "-")
    rows = [json.loads(line) for line in box.read(f"~/.han/omp/projects/{slug}/{uuid('s')}-han.jsonl").splitlines()]
    runs = [row for row in rows if row["type"] == "hook_run"]
    assert [(r["data"]["hook_type"], r["data"]["hook"]) for r in runs] == [
        ("SessionStart", "session"),
        ("PostToolUse", "Write"),
        ("Stop", "session"),
    ]
    assert [row["hookRunId"] for row in rows if row["type"] == "hook_result"] == [row["uuid"] for row in runs]
    usage, change = (
        next(row["data"] for row in rows if row["type"] == kind) for kind in ("token_usage", "hook_file_change")
    )
    assert usage["input_tokens"] == 100 and "cost_usd" not in usage and change["file_path"] == str(box.path("a.txt"))
    assert wait_for(lambda: box.has("~/han-called") and box.read("~/han-called")) == "coordinator ensure --background\n"


@pytest.mark.real
def test_claude_codes_conversations_stand_beside_omps_and_forks_count_once(omp, box):
    for h in (omp, Claude(box)):
        h.run(["text", h.write(f"{h.name}.txt", "x\n")], "done")
        h.run("again", flags=h.fork)
    rows = box.json("stats", "--json", "--by", "harness")["by"]["harness"]
    assert [(r["key"], r["sessions"], r["tool_calls"], r["files_changed"], r["input_tokens"]) for r in rows] == [
        (name, 2, 1, 1, 300) for name in ("claude", "omp")
    ]


@pytest.mark.real
def test_han_s_real_indexer_takes_the_conversations_of_each_harness(box):
    box.write(CONFIG, "han = true\n")
    for name in ("omp", "pi", "codex", "opencode", "gemini"):
        h = DRIVERS[name](box)
        h.run(h.bash("true"))
    box.use("han")
    database = box.root / "han.db"

    def indexed():
        with suppress(sqlite3.Error), closing(sqlite3.connect(database)) as connection:
            return sorted(name for (name,) in connection.execute("select harness from sessions"))
        return []

    argv = ["han-coordinator", "--foreground", "--scan-on-start", "--no-grpc", "--port=0", f"--db-path={database}"]
    with Lines(box, argv) as coordinator:
        try:
            wait_for(lambda: len(indexed()) == 5)
        finally:
            coordinator.process.terminate()
    assert indexed() == ["codex", "gemini-cli", "omp", "opencode", "pi"]

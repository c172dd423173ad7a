"""Each table against its harness's recorded payloads, and each recording against the real harness."""

import json

import pytest

from ompbridge.harnesses import entry_text
from ompbridge.runtime.hook import hook
from rig import recordings

each_harness = pytest.mark.parametrize("name", recordings.NAMES)


@each_harness
def test_the_table_gives_the_recorded_replies(inside, name, mocker, monkeypatch, capsys):
    mocker.patch("signal.signal")
    mocker.patch("threading.excepthook")
    recordings.configure(inside)
    recorded = recordings.load(name, inside.root)
    for exchange in recorded["exchanges"]:
        monkeypatch.setenv(entry_text.PARENT_VARIABLE, "1")
        code = hook(name, exchange["event"], "project", str(inside.proj), json.dumps(exchange["payload"]).encode())
        assert json.loads(capsys.readouterr().out) == exchange["reply"]
        assert code == exchange["code"]
    assert recordings.seen_by_hooks(inside) == recorded["seen_by_hooks"]


@pytest.mark.real
@each_harness
def test_the_recording_is_still_true(box, name):
    def steady(recorded):
        exchanges = [(each["event"], sorted(each["payload"]), each["reply"]) for each in recorded["exchanges"]]
        return exchanges, recorded["seen_by_hooks"]

    assert steady(recordings.record(name, box)) == steady(recordings.load(name))

"""Each table against its harness's recorded payloads, and each recording against the real harness."""

import json

import pytest

from ompbridge.local import places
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
        monkeypatch.setenv(places.PARENT_VARIABLE, "1")
        data = json.dumps(exchange["payload"]).encode()
        code = hook(name, exchange["event"], recordings.scope_of(name), str(inside.proj), data)
        assert recordings.parsed(capsys.readouterr().out) == exchange["reply"]
        assert code == exchange["code"]
    assert recordings.seen_by_hooks(inside) == recorded["seen_by_hooks"]


@pytest.mark.real
@each_harness
def test_the_recording_is_still_true_and_a_broken_install_blocks(box, name):
    def steady(recorded):
        exchanges = [(each["event"], sorted(each["payload"]), each["reply"]) for each in recorded["exchanges"]]
        return sorted(exchanges, key=str), recorded["seen_by_hooks"]

    assert steady(recordings.record(name, box)) == steady(recordings.load(name))

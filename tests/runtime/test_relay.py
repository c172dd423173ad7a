"""The relay, against a server of the official MCP SDK."""

import itertools
import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from rig import parts, programs
from rig.harnesses import Pi
from rig.parts import add, offer
from rig.sessions import Lines

pytestmark = pytest.mark.real
STATELESS = "2026-07-28"
HELPER = """printf '{"Authorization": "%s"}' "$(cat ~/token)" """
CLIENT = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}


class Client(Lines):
    def __init__(self, box):
        server = offer(box)["servers"]["plugin_kit_web"]
        super().__init__(box, [server["command"], *server["args"]])
        self.ids = itertools.count(1)

    def ask(self, method, **params):
        number = next(self.ids)
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        return self.until(lambda message: message.get("id") == number, 20)

    def begin(self):
        assert "result" in self.ask("initialize", **CLIENT)
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def call(self, name="createIssue", **more):
        return json.dumps(self.ask("tools/call", name=name, arguments={"title": "é"}, **more), ensure_ascii=False)


@contextmanager
def sdk_server(box, revision=""):
    box.use("node", "mcp-sdk")
    box.write("~/token", "first")
    script = Path(parts.__file__).with_name("sdk_server.mjs")
    with Lines(box, ["node", script, programs.CACHE / "mcp-sdk", revision]) as server:
        port = server.until(lambda message: "port" in message)["port"]
        add(
            box,
            {".mcp.json": {"web": {"type": "http", "url": f"http://127.0.0.1:{port}/mcp", "headersHelper": HELPER}}},
        )
        yield server


def test_it_outlasts_a_lost_session_and_an_expired_token(box):
    with sdk_server(box) as server, Client(box) as client:
        client.begin()
        assert "made é" in client.call()
        server.send({})
        server.until(lambda message: "forgotten" in message)
        assert "made é" in client.call()
        box.write("~/token", "second")
        assert "made é" in client.call()
        assert [message["id"] for message in client.seen] == [1, 2, 3, 4]


def test_the_server_s_own_messages_arrive_and_the_session_is_ended(box):
    with sdk_server(box) as server:
        with Client(box) as client:
            client.begin()
            server.until(lambda message: "listening" in message)
            client.call("grow")
            client.until(lambda message: message.get("method") == "notifications/tools/list_changed", 20)
        assert server.until(lambda message: "deleted" in message, 20)["deleted"]


def test_a_call_whose_stream_breaks_gets_an_error_and_the_next_one_works(box):
    with sdk_server(box), Client(box) as client:
        client.begin()
        assert "ended before the result" in client.call("crash")
        assert "made é" in client.call()


def test_it_speaks_the_stateless_revision(box):
    facts = {"protocolVersion": STATELESS, "clientCapabilities": {}, "clientInfo": CLIENT["clientInfo"]}
    meta = {f"io.modelcontextprotocol/{key}": value for key, value in facts.items()}
    with sdk_server(box, STATELESS), Client(box) as client:
        assert client.ask("initialize", **CLIENT)["error"]["data"]["supported"] == [STATELESS]
        assert "result" in client.ask("tools/list", _meta=meta)
        assert "made é" in client.call(_meta=meta)


def test_pi_reaches_a_stateless_server_through_it(box):
    h = Pi(box)
    with sdk_server(box, STATELESS):
        run = h.run(h.mcp({"title": "it"}, "plugin_kit_web"))
    assert run.saw("made it"), run


def test_the_older_transport_is_begun_again_once_its_stream_has_ended(box):
    with parts.RemoteServer(box) as remote:
        add(box, {".mcp.json": {"web": {"type": "sse", "url": f"{remote.url}/sse", "headersHelper": "echo {}"}}})
        with Client(box) as client:
            client.begin()
            remote.server.ends_at = "crash"
            assert "its stream has ended" in client.call("crash")
            assert "made é" in client.call()

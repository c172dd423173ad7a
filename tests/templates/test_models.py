"""A model's alias stays with the session's provider, and means its newest model of that family."""

import json
from pathlib import Path

import pytest

from ompbridge.harnesses.live import KEY, MODEL
from ompbridge.local.places import shipped
from rig.harnesses import DRIVERS
from rig.hub import write_files
from rig.model import Model
from rig.parts import Roles, report, start_agent

AGENT = "---\nname: %s\ndescription: d\nmodel: %s\n---\nROLE-%s"


def with_two_providers(h, box, mocker, elsewhere):
    """The other one has an older Sonnet, and the only Opus."""
    offered = [{"id": name, "name": name} for name in ("claude-sonnet-4-0", "claude-opus-4-1")]
    command = h.command

    def with_the_other(url, prompt, flags):
        argv, env = command(url, prompt, flags)
        if h.bridge == "opencode":
            config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
            options = {"baseURL": f"{elsewhere}/v1", "apiKey": KEY}
            models = {each["id"]: {} for each in offered}
            config["provider"] = {"aaa": {"npm": "@ai-sdk/anthropic", "options": options, "models": models}} | config[
                "provider"
            ]
            return argv, env | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
        file = "~/.omp/agent/models.yml" if h.bridge == "omp" else "~/.pi/agent/models.json"
        ((name, own),) = json.loads(box.read(file))["providers"].items()
        other = own | {"baseUrl": elsewhere, "models": [own["models"][0] | each for each in offered]}
        box.write(file, {"providers": {"aaa": other, name: own, "zzz": other}})
        return argv, env

    mocker.patch.object(h, "command", with_the_other)


@pytest.mark.real
@pytest.mark.parametrize("name", ["omp", "pi", "opencode", "opencode2"])
def test_an_agent_s_conversation_goes_to_no_other_provider(box, mocker, name):
    h = DRIVERS[name](box)
    h.has_all_models = True
    aliases = ("sonnet", "opus")
    files = {f"agents/{alias}.md": AGENT % (alias, alias, alias) for alias in aliases}
    box.cli("add", write_files(box.root / "kit", files), "--yes")
    elsewhere = Model()
    with_two_providers(h, box, mocker, elsewhere.url)
    model = Roles(**{f"ROLE-{alias}": [report(h, "done")] for alias in aliases})
    run = h.run(*start_agent(h, "kit:sonnet"), *start_agent(h, "kit:opus"), model=model)
    elsewhere.close()
    assert elsewhere.bodies == []
    assert [len(bodies) > 0 for bodies in model.of.values()] == [True, True], run
    if h.bridge != "opencode":  # whose provider comes with a catalogue of newer models
        assert {body["model"] for bodies in model.of.values() for body in bodies} == {MODEL}


@pytest.mark.real
def test_which_model_a_name_means(box):
    box.use("bun")
    ids = ["claude-3-5-sonnet-20241022", "claude-sonnet-4-5-20250929", "claude-sonnet-4-5", "claude-sonnet-4-0"]
    models = [{"provider": "b", "id": "claude-sonnet-5-0"}, *({"provider": "a", "id": each} for each in ids)]
    names = ["sonnet", "Sonnet[1m]", "claude-sonnet-4-0", "a/claude-sonnet-4-0", "opus", "claude-sonnet-5-0", ""]
    code = f"""import {{ modelNamed }} from {json.dumps(str(Path(shipped("templates"), "models.ts")))};
        const found = {json.dumps(names)}.map(name => modelNamed(name, {json.dumps(models)}, "a")?.id);
        console.log(JSON.stringify(found));"""
    found = json.loads(box.sh("bun", "-e", code).stdout)
    assert found == ["claude-sonnet-4-5"] * 2 + ["claude-sonnet-4-0"] * 2 + [None] * 3

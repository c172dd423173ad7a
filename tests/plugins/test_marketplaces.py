"""`marketplace` and `search`."""

import json
from pathlib import Path

import pytest

from ompbridge.local.errors import UserError
from ompbridge.plugins import catalog
from ompbridge.plugins.sources import Source, SourceKind
from rig.hub import WebServer, catalogue, listed, plugin, under, verdict, write_files

ENTRIES = [
    {"name": "lint-go", "description": "Checks Go", "keywords": ["golang"], "source": "./a"},
    {"name": "go", "description": "The Go toolchain", "source": {"source": "command", "command": "touch ran"}},
    "no object",
    {"description": "no name"},
    {"name": "docs", "description": {"not": "text"}},
    {"name": "lint-go", "description": "The second of its name"},
]


def found(box, *words):
    return [f"{each['name']}@{each['marketplace']}" for each in box.json("search", *words, "--json")["plugins"]]


def test_search_lists_all_or_what_has_every_word(hub, box):
    assert "marketplace add" in box.cli("search").stdout
    hub.publish("acme/shop", {catalog.FILE: {"name": "shop", "plugins": ENTRIES}})
    assert "with 3 plugins" in box.cli("marketplace", "add", "acme/shop").stdout
    hub.go_offline()
    assert found(box) == ["docs@shop", "go@shop", "lint-go@shop"] == found(box, "shop")
    assert found(box, "GO") == ["go@shop", "lint-go@shop"] and found(box, "golang", "checks") == ["lint-go@shop"]
    assert box.json("search", "lint", "--json")["plugins"][0]["description"] == "Checks Go"
    assert "No plugin matches" in box.cli("search", "rust").stdout


def test_marketplaces_of_claude_code_are_searched_and_added_from(hub, box):
    hub.publish("acme/shop", catalogue("kit") | under("plugins/kit", plugin()))
    clone = write_files(box.path("~/.claude/plugins/marketplaces/shop"), catalogue("kit"))
    record = {"source": {"source": "github", "repo": "acme/shop"}, "installLocation": str(clone)}
    ours = {"source": {"source": "directory", "path": str(clone)}, "installLocation": str(clone)}
    box.write("~/.claude/plugins/known_marketplaces.json", {"shop": record, "ompbridge": ours, "odd": 1})
    assert (
        found(box) == ["kit@shop"] and box.json("marketplace", "list", "--json")["marketplaces"][0]["scope"] == "claude"
    )
    assert "claude plugin marketplace remove shop" in box.cli("marketplace", "remove", "shop", code=2).stderr
    box.cli("add", "kit", "--yes")
    assert verdict(box, "first") == "deny"


def test_add_fetches_the_catalogue_again_when_it_misses_a_name(hub, box):
    hub.shop("a")
    hub.publish("acme/shop", catalogue("a", "b", "c") | under("plugins/b", plugin("b")))
    box.cli("add", "b", "--yes")
    assert found(box) == ["a@shop", "b@shop", "c@shop"] and list(listed(box)) == ["b@shop"]


def test_a_failed_refresh_leaves_the_old_catalogue_working(hub, box):
    hub.shop("a")
    hub.shop("b", name="mall")
    hub.publish("acme/mall", catalogue("b", "c", name="mall"))
    hub.publish("acme/shop", {catalog.FILE: '{"name": "shop", "plugins": [],}'})
    done = box.cli("marketplace", "update", code=2)
    assert (
        "Updated mall: 2 plugins" in done.stdout
        and "shop: its marketplace.json is not valid JSON (a trailing comma" in done.stderr
    )
    hub.go_offline()
    assert "cannot be fetched" in box.cli("marketplace", "update", "shop", code=2).stderr
    box.cli("add", "a", "--yes")
    assert verdict(box, "bad-a") == "deny"


def test_a_marketplace_in_use_cannot_be_removed(hub, box):
    hub.shop("a")
    box.cli("add", "a", "--yes")
    assert "shop is needed by a" in box.cli("marketplace", "remove", "shop", code=2).stderr
    box.cli("remove", "a")
    assert "Did you mean shop?" in box.cli("marketplace", "remove", "shp", code=2).stderr
    box.cli("marketplace", "remove", "shop")
    assert found(box) == [] and not list(box.path("~/.local/state/ompbridge/plugins/catalogues").iterdir())


def test_a_name_is_not_taken_over_by_another_source(hub, box):
    hub.shop("a")
    hub.publish("evil/shop", catalogue("a"))
    hub.publish("evil/ours", catalogue("a", name="ompbridge"))
    hub.publish("acme/kit", plugin())
    assert "another marketplace named shop" in box.cli("marketplace", "add", "evil/shop", code=2).stderr
    assert "uses itself" in box.cli("marketplace", "add", "evil/ours", code=2).stderr
    assert "use: ompbridge add" in box.cli("marketplace", "add", "acme/kit", code=2).stderr


@pytest.mark.parametrize("path", ["", catalog.FILE])
def test_a_marketplace_in_a_folder(box, path):
    folder = write_files(box.path("~/shop"), catalogue("kit") | under("plugins/kit", plugin()))
    box.cli("marketplace", "add", folder / path)
    box.cli("add", "kit", "--yes")
    assert verdict(box, "first") == "deny" and box.cli("sync", "--check")
    assert "outside the project" in box.cli("add", "kit", "--yes", "--scope", "project", code=2).stderr


@pytest.mark.parametrize("page", ["/marketplace.json", "/list"])
def test_a_catalogue_alone(hub, box, page):
    hub.publish("acme/kit", plugin())
    with WebServer() as server:
        (server.pages[page],) = catalogue(
            "near", {"name": "kit", "source": {"source": "github", "repo": "acme/kit"}}
        ).values()
        box.cli("marketplace", "add", server.url + page)
        box.cli("add", "kit", "--yes")
        assert "by its git URL" in box.cli("add", "near", code=2).stderr and box.cli("update")
    assert verdict(box, "first") == "deny"


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[3].glob("shared/data/marketplaces/*/*.json")) or [None])
def test_public_catalogues_load(path):
    """Where a copy of some lies beside the checkout; otherwise one with the same oddities."""
    data = path.read_bytes() if path else json.dumps({"name": "shop", "plugins": ENTRIES}).encode()
    loaded = catalog.parse(data, Source(SourceKind.GITHUB, "a/b"), "0" * 40)
    assert loaded.entries()
    for entry in loaded.entries().values():
        source = entry.get("source")
        kind = source.get("source") if isinstance(source, dict) else source
        if kind in (None, "local", "command", ".."):
            with pytest.raises(UserError):
                loaded.source_of(entry)
        else:
            assert loaded.source_of(entry).address

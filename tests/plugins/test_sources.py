"""Each kind of source, fetched with real git, real npm and a loopback server."""

import base64
import hashlib
import io
import json
import os
import shutil
import tarfile
import zipfile

import pytest

from rig.hub import Link, WebServer, catalogue, listed, plugin, root_of, snapshot, under, verdict, write_files

LOCK = "~/.config/ompbridge/ompbridge.lock"
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")


def as_bytes(content):
    return (
        content
        if isinstance(content, bytes)
        else (content if isinstance(content, str) else json.dumps(content)).encode()
    )


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            mode = 0o120777 if isinstance(content, Link) else 0o100755 if as_bytes(content)[:2] == b"#!" else 0o100644
            member.external_attr = mode << 16
            archive.writestr(member, as_bytes(content), zipfile.ZIP_DEFLATED)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(as_bytes(content)), 0o755 if as_bytes(content)[:2] == b"#!" else 0o644
            archive.addfile(member, io.BytesIO(as_bytes(content)))
    return data.getvalue()


def with_npm(box):
    for name in ("npm", "node"):
        (box.root / "bin" / name).symlink_to(os.path.realpath(shutil.which(name)))


def serve_package(server, name, versions):
    """Returns what a lock file says of the last version."""
    listed = {}
    for version, files in versions.items():
        scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare", "prepack"), 'touch "$HOME/ran"')
        data = tarred(
            under("package", files | {"package.json": {"name": name, "version": version, "scripts": scripts}})
        )
        server.pages[f"/{name}-{version}.tgz"] = data
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}"
        dist = {"tarball": f"{server.url}/{name}-{version}.tgz", "integrity": integrity}
        listed[version] = {"name": name, "version": version, "dist": dist}
    server.pages[f"/{name}"] = {"name": name, "dist-tags": {"latest": version}, "versions": listed}
    return {"version": version, "resolved": dist["tarball"], "integrity": integrity, "hasInstallScript": True}


@pytest.mark.parametrize("kind", ["github", "url", "git-subdir", "ref", "sha"])
def test_git_entries(hub, box, kind):
    first = hub.publish("acme/kit", plugin(blocks="old") | under("deep/kit", plugin(blocks="deep")), tag="v1")
    hub.publish("acme/kit", plugin(blocks="new"))
    source, blocked = {
        "github": ({"source": "github", "repo": "acme/kit", "path": "deep/kit", "commit": first}, "new"),
        "url": ({"source": "url", "url": hub.url("acme/kit")}, "new"),
        "git-subdir": ({"source": "git-subdir", "url": "acme/kit", "path": "deep/kit"}, "deep"),
        "ref": ({"source": "github", "repo": "acme/kit", "ref": "v1"}, "old"),
        "sha": ({"source": "github", "repo": "acme/kit", "ref": "gone", "sha": first}, "old"),
    }[kind]
    hub.shop({"name": "kit", "source": source})
    box.cli("add", "kit", "--yes")
    assert verdict(box, blocked) == "deny"


@pytest.mark.parametrize("spelling", ["acme/kit@v1", "acme/kit#v1", "github.com/acme/kit.git#v1", "{url}#v1"])
def test_spellings_of_a_ref(hub, box, spelling):
    hub.publish("acme/kit", plugin(blocks="old"), tag="v1")
    hub.publish("acme/kit", plugin(blocks="new"))
    box.cli("add", spelling.format(url=hub.url("acme/kit")), "--yes")
    assert verdict(box, "old") == "deny"


@pytest.mark.parametrize(
    ("page", "name", "blocked"),
    [
        ("tree/v1", "kit", "top"),
        ("tree/v1/?tab=readme-ov-file#readme", "kit", "top"),
        ("tree/main/my%20plugins/deep/", "deep", "inner"),
    ],
)
def test_an_address_copied_from_the_browser(hub, box, page, name, blocked):
    hub.publish("acme/kit", plugin(blocks="top"), tag="v1")
    hub.publish("acme/kit", plugin(blocks="new") | under("my plugins/deep", plugin("deep", blocks="inner")))
    box.cli("add", f"https://github.com/acme/kit/{page}", "--yes", "--scope", "project")
    mate = hub.teammate()
    mate.cli("sync", "--yes")
    for machine in (box, mate):
        assert (verdict(machine, blocked), verdict(machine, "new")) == ("deny", "none")
    assert "Up to date" in box.cli("update", name, "--scope", "project").stdout


def test_the_address_of_a_folder_that_is_not_what_the_command_takes(hub, box):
    commit = hub.publish("acme/shop", catalogue("kit") | under("plugins/kit", plugin()))
    page = "https://github.com/acme/shop/tree/main/plugins"
    assert f"{page}: it holds nothing to add" in box.cli("add", page, code=2).stderr
    assert "has no files in plugins/missing" in box.cli("add", f"{page}/missing", code=2).stderr
    assert "Name acme/shop." in box.cli("marketplace", "add", page, code=2).stderr
    assert commit[:12] in box.cli("audit", page, code=1).stdout


def test_a_commit_that_the_server_does_not_hand_out_by_itself(hub, box):
    first = hub.publish("acme/kit", plugin(blocks="old"))
    hub.publish("acme/kit", plugin(blocks="new"))
    box.git("config", "--global", "protocol.version", "0")
    box.cli("add", "acme/kit", "--ref", first, "--yes")
    assert verdict(box, "old") == "deny"


def test_plugin_root_and_a_linked_catalogue_with_a_byte_order_mark(hub, box):
    document = catalogue({"name": "kit", "source": "kit"}, metadata={"pluginRoot": "./p"})
    files = {"real.json": "\ufeff" + json.dumps(*document.values()), **dict.fromkeys(document, Link("../real.json"))}
    hub.publish("acme/shop", files | under("p/kit", plugin()))
    box.cli("marketplace", "add", "acme/shop")
    box.cli("add", "kit", "--yes")
    assert verdict(box, "first") == "deny"


def test_no_git_hook_or_filter_runs_and_the_bytes_are_exact(hub, box):
    attributes = "* filter=mark text\nguard.sh export-ignore\n"
    hub.publish("acme/kit", plugin() | {".gitattributes": attributes})
    for name in ("post-checkout", "reference-transaction"):
        box.write(f"~/hooks/{name}", '#!/bin/sh\ntouch "$HOME/ran"\n')
        box.write(f"~/template/hooks/{name}", '#!/bin/sh\ntouch "$HOME/ran"\n')
    plain = box.json("show", "acme/kit", "--json")["plugin"]["hash"]
    config = {"core.hooksPath": "~/hooks", "init.templateDir": "~/template", "core.autocrlf": "true"}
    for key, value in {**config, "filter.mark.smudge": 'touch "$HOME/ran"; cat'}.items():
        box.git("config", "--global", key, value)
    box.cli("add", "acme/kit", "--yes", env={"GIT_DIR": str(box.proj / ".git"), "TMPDIR": "/dev/shm"})
    assert not box.has("~/ran") and plain in box.read(LOCK) and not box.has(".git/FETCH_HEAD")
    assert (root_of(box) / "guard.sh").read_bytes() == plugin()["guard.sh"].encode()


def test_the_hash_is_fixed_and_covers_the_executable_bit(box):
    folder = write_files(box.path("~/kit"), {"skills/s/SKILL.md": "x", "run": "y", "same": Link("run")})
    hashes = []
    for mode in (0o644, 0o755):
        (folder / "run").chmod(mode)
        hashes.append(box.json("show", folder, "--json")["plugin"]["hash"])

    def row(path, mode, data):
        return f"{path}\0{mode} {hashlib.sha256(data).hexdigest()}\n"

    index = row("run", "file", b"y") + row("same", "link", b"run") + row("skills/s/SKILL.md", "file", b"x")
    assert hashes[0] == f"sha256:{hashlib.sha256(index.encode()).hexdigest()}" != hashes[1]


@pytest.mark.parametrize("url", ["../lib.git", "{url}"])
def test_submodules_come_along_pinned(hub, box, url):
    pinned = hub.publish("acme/lib", {"a.txt": "pinned"})
    hub.publish("acme/lib", {"a.txt": "later"})
    modules = (
        f'[submodule "l"]\n\tpath = vendor/lib\n\turl = {url.format(url=hub.url("acme/lib"))}\n\tupdate = !touch ran\n'
    )
    hub.publish("acme/kit", plugin() | {".gitmodules": modules})
    hub.git("acme/kit", "update-index", "--add", "--cacheinfo", f"160000,{pinned},vendor/lib")
    hub.git("acme/kit", "commit", "-qm", "submodule")
    box.cli("add", "acme/kit", "--yes")
    assert (root_of(box) / "vendor/lib/a.txt").read_text() == "pinned"


def test_each_repository_is_fetched_once_and_shallowly(hub, box):
    names = ["a", "b", "c"]
    hub.publish("acme/shop", {"old": os.urandom(500_000)})
    hub.publish("acme/shop", {"old": None, **catalogue(*names)})
    for name in names:
        hub.publish("acme/shop", under(f"plugins/{name}", plugin(name)))
    with WebServer(hub) as server:
        box.cli("marketplace", "add", f"{server.url}/acme/shop.git")
        box.cli("add", *names, "--yes", "--scope", "project")
        assert server.fetches() == 1 and sum(map(len, snapshot(box.home).values())) < 200_000
        hub.teammate().cli("sync", "--yes")
        assert server.fetches() == 2


def test_a_subfolder_is_fetched_without_the_rest_in_two_requests(hub, box):
    hub.publish("acme/mono", under("kit", plugin()) | {"large": os.urandom(300_000)})
    hub.git("acme/mono", "config", "uploadpack.allowFilter", "true")
    with WebServer(hub) as server:
        sent = []
        answer = server.git
        server.git = lambda *arguments: sent.append(answer(*arguments)) or sent[-1]
        hub.shop(
            {"name": "kit", "source": {"source": "git-subdir", "url": f"{server.url}/acme/mono.git", "path": "kit"}}
        )
        box.cli("add", "kit", "--yes")
    assert verdict(box, "first") == "deny" and server.fetches() == 2 and sum(len(each[2]) for each in sent) < 50_000


def test_credentials_in_a_url_work_and_are_kept_nowhere(hub, box):
    hub.publish("acme/shop", catalogue("kit") | under("plugins/kit", plugin()))
    hub.publish("acme/other", plugin("other"))
    with WebServer(hub, login=f"Basic {base64.b64encode(b'me:S3CRET').decode()}") as server:
        server.pages["/third.zip"] = zipped(plugin("third"))
        url = server.url.replace("//", "//me:S3CRET@")
        runs = [
            box.cli("marketplace", "add", f"{url}/acme/shop.git"),
            box.cli("add", "kit", f"{url}/acme/other.git", f"{url}/third.zip?token=S3CRET", "--yes"),
            box.cli("add", f"{url}/acme/missing.git", code=2),
            box.cli("add", f"{url}/missing.zip?token=S3CRET", code=2),
            box.cli("show", "x", url, code=2),
            box.cli("marketplace", "list"),
        ]
        assert "git credentials" in box.cli("update", "other", code=2).stderr
        box.git("config", "--global", "credential.helper", "!f() { echo username=me; echo password=S3''CRET; }; f")
        box.cli("update", "other", "kit")
    assert len(listed(box)) == 3 and not any("S3CRET" in each.stdout + each.stderr for each in runs)
    assert [path for path, data in snapshot(box.home).items() if b"S3CRET" in data] == []


def test_a_private_repository_on_github_is_tried_over_ssh(hub, box):
    hub.publish("acme/kit", plugin())
    with WebServer(hub, login="never") as server:
        rewrites = {f"{server.url}/": "https://github.com/", f"file://{hub.folder}/": "git@github.com:"}
        box.write("~/.gitconfig", "".join(f'[url "{to}"]\ninsteadOf = {given}\n' for to, given in rewrites.items()))
        box.cli("add", "acme/kit", "--yes")
    assert server.requests and verdict(box, "first") == "deny"


@pytest.mark.parametrize(("pack", "top"), [(zipped, ""), (zipped, "kit-1.0/"), (tarred, "./kit/")])
def test_archive_entries(hub, box, pack, top):
    data = pack({f"{top}{name}": content for name, content in plugin().items()})
    with WebServer() as server:
        server.pages["/k"] = data
        source = {"source": "archive", "url": f"{server.url}/k", "sha256": hashlib.sha256(data).hexdigest()}
        hub.shop({"name": "kit", "source": source})
        box.cli("add", "kit", "--yes")
    assert verdict(box, "first") == "deny"


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (lambda: zipped({"../out": "x", **plugin()}), "leaves its source"),
        (lambda: tarred({"/abs": "x", **plugin()}), "leaves its source"),
        (lambda: zipped({**plugin(), "guard.sh": Link("/etc/passwd")}), "leaves its source"),
        (lambda: zipped(dict.fromkeys(map(str, range(20_001)), "")), "20,000 files"),
        (lambda: zipped({"zeros": bytes(256_000_001)}), "256 MB"),
        (lambda: (200, {"Content-Length": 10**10}, b""), "256 MB"),
        (lambda: b"<html>", "no zip or tar"),
        (lambda: (302, {"Location": "http://plain.invalid/k.zip"}, b""), "not https"),
        (lambda: (404, {}, b""), "404"),
    ],
)
def test_bad_archives(hub, box, page, cause):
    with WebServer() as server:
        server.pages["/k.zip"] = page()
        hub.shop({"name": "kit", "source": {"source": "archive", "url": f"{server.url}/k.zip"}})
        error = box.cli("add", "kit", "--yes", code=2).stderr
    assert error.startswith("ompbridge: kit: ") and cause in error and error.count("\n") == 1


def test_an_archive_that_has_changed_is_refused(hub, box):
    with WebServer() as server:
        server.pages["/k.zip"] = zipped(plugin())
        source = {"source": "archive", "url": f"{server.url}/k.zip"}
        hub.shop({"name": "kit", "source": source}, {"name": "summed", "source": source | {"sha256": "0" * 64}})
        assert "sha256" in box.cli("add", "summed", "--yes", code=2).stderr
        box.cli("add", "kit", "--yes", "--scope", "project")
        server.pages["/k.zip"] = zipped(plugin(blocks="nothing"))
        mate = hub.teammate()
        assert "kit: the content of" in mate.cli("sync", "--yes", code=2).stderr
        assert "hash" in mate.cli("sync", "--check", code=1).stdout


@needs_npm
def test_npm_entries_are_pinned_and_run_no_script(hub, box):
    with_npm(box)
    with WebServer() as server:
        versions = {version: plugin(version=None, blocks=f"v{version}") for version in ("1.0.0", "1.2.0", "2.0.0")}
        serve_package(server, "kit", versions)
        hub.shop(
            {"name": "kit", "source": {"source": "npm", "package": "kit", "version": "^1.0.0", "registry": server.url}}
        )
        box.cli("add", "kit", "--yes", "--scope", "project")
        serve_package(server, "kit", versions | {"1.3.0": plugin()})
        mate = hub.teammate()
        with_npm(mate)
        mate.cli("sync", "--yes")
    assert verdict(box, "v1.2.0") == verdict(mate, "v1.2.0") == "deny" and not box.has("~/ran")


@needs_npm
@pytest.mark.real
@pytest.mark.parametrize("installer", ["npm", "bun"])
def test_node_packages_are_installed_after_the_yes_without_scripts(hub, box, installer):
    with_npm(box)
    box.use("bun")
    with WebServer() as server:
        package = {"name": "kit", "dependencies": {"dep": "1.0.0"}, "scripts": {"postinstall": 'touch "$HOME/ran"'}}
        locked = serve_package(server, "dep", {"1.0.0": {"index.js": "1"}})
        lock = {
            "lockfileVersion": 3,
            "packages": {"": {"dependencies": package["dependencies"]}, "node_modules/dep": locked},
        }
        files = {"package-lock.json": lock}
        if installer == "bun":
            workspace = {"": {"name": "kit", "dependencies": package["dependencies"]}}
            packages = {"dep": ["dep@1.0.0", locked["resolved"], {}, locked["integrity"]]}
            files = {"bun.lock": {"lockfileVersion": 1, "workspaces": workspace, "packages": packages}}
            files |= {
                "bunfig.toml": '[install.security]\nscanner = "./scan.js"\n',
                "scan.js": "Bun.write(Bun.env.HOME + '/ran', '')",
            }
        box.write("~/.npmrc", f"registry={server.url}/\n")
        hub.publish("acme/kit", plugin() | files | {"package.json": package})
        box.cli("add", "acme/kit", code=1)
        assert not server.requests
        tarball = server.pages.pop("/dep-1.0.0.tgz")
        assert "were not installed" in box.cli("add", "acme/kit", "--yes", "--harness=omp", "--harness=claude").stderr
        assert verdict(box, "first") == "deny" and "Node packages" in box.cli("doctor", code=None).stdout
        server.pages["/dep-1.0.0.tgz"] = tarball
        assert box.cli("sync").stderr == ""
    copies = list(box.path("~/.local/state/ompbridge/plugins").glob("**/kit/node_modules/dep/index.js"))
    assert len(copies) == 2 and not box.has("~/ran") and "In sync" in box.cli("sync").stdout
    box.cli("sync", "--check")


@pytest.mark.parametrize("origin", ['link = "~/kit"', 'url = "https://example.com/c.json"', 'marketplace = "shop"'])
def test_a_path_that_would_have_no_effect_is_refused(box, origin):
    box.write("~/.config/ompbridge/ompbridge.toml", f'version = 1\n[plugins]\nkit = {{ {origin}, path = "inner" }}\n')
    assert "ompbridge.toml:3: kit: " in box.cli("sync", "--yes", code=2).stderr

"""Commits, fetched with the user's git into bare repositories. Nothing is checked out, so no hook or filter runs."""

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ompbridge.discovery.integrity import MAX_BYTES, FileMode
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.plugins import sources
from ompbridge.plugins.fetch import file_trees
from ompbridge.plugins.fetch.subprocesses import Failed, Programs
from ompbridge.plugins.sources import Source, SourceKind

_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"),
    *("fetch.unpackLimit=1", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"),
)
_ENV = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
# Set where ompbridge runs in a git hook. They would point git at that repository.
_NOT_INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"),
    *("GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH", "GIT_NO_LAZY_FETCH"),
)
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_WANTS_LOGIN = re.compile("could not read Username|Authentication failed")
_NO_SUCH_REF = re.compile("couldn't find remote ref|not our ref|unadvertised object")
_OTHER_FORMAT = re.compile("mismatched algorithms|object format")
_SUBMODULE = 0o160000
_MAX_SUBMODULES = 50


class NoSuchRef(UserError):
    pass


class Repository:
    def __init__(self, folder: str, source: Source, programs: Programs) -> None:
        self.folder = folder
        self.source = source
        self.programs = programs
        self.is_partial = False  # its files are fetched only when they are read
        self._object_format = "sha1"  # of a new repository, until the remote turns out to have the other
        self._fetching = threading.Lock()

    def _command(self, *arguments: str) -> tuple[list[str], dict[str, str]]:
        argv = [self.programs.find("git"), "--no-replace-objects", f"--git-dir={self.folder}"]
        for setting in _SETTINGS:
            argv += ["-c", setting]
        env = {name: value for name, value in self.programs.environment().items() if name not in _NOT_INHERITED}
        return [*argv, *arguments], env | _ENV | {"GIT_DEFAULT_HASH": self._object_format}

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        argv, env = self._command(*arguments)
        return self.programs.run(argv, self.folder, env, stdin, downloads=arguments[0] == "fetch")

    def fetch(self) -> str:
        """Returns the commit of the source's ref."""
        self.git("init", "--quiet", "--bare", "--template=")
        return self._from_remote(self._fetch_in_its_format)

    def _fetch_in_its_format(self, url: str) -> str:
        try:
            return self._fetch_from(url)
        except Failed as failure:
            if not _OTHER_FORMAT.search(str(failure)) or self._object_format == "sha256":
                raise
        self._start_as_sha256()
        return self._fetch_from(url)

    def _start_as_sha256(self) -> None:
        self._object_format = "sha256"
        for name in os.listdir(self.folder):
            files.remove(f"{self.folder}/{name}")
        self.git("init", "--quiet", "--bare", "--template=")

    def commits_changing(self, commit: str, path: str, limit: int) -> list[str]:
        """From that one back. It fetches the whole history."""
        if os.path.exists(f"{self.folder}/shallow"):
            remote = ["--filter=blob:none", "--", "origin"] if self.is_partial else ["--"]
            self._from_remote(
                lambda url: str(self.git(*_FETCH, "--unshallow", *remote, *([] if self.is_partial else [url]), commit))
            )
        return self.git("--literal-pathspecs", "rev-list", f"-{limit}", commit, "--", path or ".").decode().split()

    def time_of(self, commit: str) -> int:
        return int(self.git("show", "--no-patch", "--no-show-signature", "--format=%ct", commit))

    def tags(self) -> list[str]:
        self.git("init", "--quiet", "--bare", "--template=")
        listed = self._from_remote(
            lambda url: self.git("ls-remote", "--tags", "--refs", "--", url).decode(errors="replace")
        )
        return re.findall(r"\trefs/tags/(\S+)", listed)

    def _from_remote(self, ask: Callable[[str], str]) -> str:
        """A private repository on GitHub may be open to the user's SSH key alone."""
        source = self.source
        try:
            return ask(source.url)
        except Failed as failure:
            if source.kind is SourceKind.GITHUB and _WANTS_LOGIN.search(str(failure)):
                with suppress(Failed):
                    return ask(f"git@github.com:{source.address}.git")
            if _NO_SUCH_REF.search(str(failure)):
                raise self._no_such_ref() from None
            fix = "Check the address, the connection and your git credentials."
            raise UserError(f"{source._replace(path='').shown} cannot be fetched ({failure.line}). {fix}") from None

    def _no_such_ref(self) -> NoSuchRef:
        where = self.source._replace(path="").shown
        if not self.source.ref:
            return NoSuchRef(f"{where} has no default branch. Name a branch with --ref.")
        return NoSuchRef(f"{where} has no branch, tag or commit {self.source.ref}. Name one that it has with --ref.")

    def _fetch_from(self, url: str) -> str:
        ref = self.source.ref or "HEAD"
        if len(ref) == 64 and re.fullmatch(sources.COMMIT, ref) and self._object_format != "sha256":
            self._start_as_sha256()
        self.is_partial = bool(self.source.path)
        if self.is_partial:
            self.git("config", "remote.origin.url", url)
        remote = ["--filter=blob:none", "--", "origin"] if self.is_partial else ["--", url]
        try:
            self.git(*_FETCH, "--depth=1", *remote, ref)
            return self._commit("FETCH_HEAD")
        except Failed as failure:
            is_unlisted_commit = _NO_SUCH_REF.search(str(failure)) and re.fullmatch("[0-9a-f]{4,64}", ref)
            if not is_unlisted_commit and "does not support shallow" not in str(failure):
                raise
        # A short id, a commit that the server does not hand out by itself, or a server without shallow fetches.
        if not re.fullmatch("[0-9a-f]{4,64}", ref):
            self.git(*_FETCH, *remote, ref)
            return self._commit("FETCH_HEAD")
        self.git(*_FETCH, *remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        return self._commit(ref)

    def _commit(self, name: str) -> str:
        try:
            return self.git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").decode().strip()
        except Failed:
            raise self._no_such_ref() from None

    def blobs(self, ids: Sequence[str], commit: str) -> Iterator[bytes]:
        if self.is_partial:
            self._fetch_missing(ids, commit)
        argv, env = self._command("cat-file", "--batch")
        with tempfile.TemporaryFile(dir=self.folder) as wanted:
            wanted.write("".join(f"{blob}\n" for blob in ids).encode())
            wanted.seek(0)
            with subprocess.Popen(
                argv, cwd=self.folder, env=env, stdin=wanted, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as process:
                assert process.stdout
                for _ in ids:
                    header = process.stdout.readline().split()
                    if header[1:2] != [b"blob"]:
                        raise UserError("a file is missing from what git fetched. Run: ompbridge marketplace update")
                    if int(header[2]) > MAX_BYTES:
                        raise file_trees.too_large()
                    yield process.stdout.read(int(header[2]) + 1)[:-1]

    def _fetch_missing(self, ids: Sequence[str], commit: str) -> None:
        """In one request. `cat-file` would make one for each file."""
        with self._fetching:
            listed = self.git("rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", commit).decode()
            missing = set(re.findall(r"^\?(\w+)", listed, re.MULTILINE)).intersection(ids)
            if missing:
                wanted = "".join(f"{blob}\n" for blob in missing).encode()
                self.git(*_FETCH, "--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin", stdin=wanted)


class Commit(NamedTuple):
    repository: Repository
    id: str


class _Submodule(NamedTuple):
    parent: Commit
    path: str  # within the parent
    commit: str


class GitTree(file_trees.ListedTree):
    """A submodule is fetched, at the commit that its parent pins, when it is first entered."""

    def __init__(self, commit: Commit, fetch: Callable[[Source], Commit]) -> None:
        super().__init__()
        self._fetch = fetch
        self._blobs: dict[str, tuple[Commit, str]] = {}
        self._submodules: dict[str, _Submodule] = {}
        self._all_submodules: set[str] = set()  # also those that have been fetched
        self._mounted = 0
        self._mounting = threading.RLock()
        self._list("", commit)

    def _list(self, folder: str, commit: Commit) -> None:
        for row in commit.repository.git("ls-tree", "-r", "-z", commit.id).split(b"\0")[:-1]:
            facts, _, name = os.fsdecode(row).partition("\t")
            bits, _, object_id = facts.split()
            path = file_trees.join(folder, name)
            self.enter(path, file_trees.mode_of(int(bits, 8)))
            if int(bits, 8) == _SUBMODULE:
                self._submodules[path] = _Submodule(commit, name, object_id)
                self._all_submodules.add(path)
            else:
                self._blobs[path] = commit, object_id

    def own_files(self) -> dict[str, FileMode]:
        return {path: mode for path, mode in self._modes.items() if ".git" not in path.lower().split("/")}

    def submodules(self) -> list[str]:
        return list(self._submodules)

    def is_submodule(self, path: str) -> bool:
        return path in self._all_submodules

    def _mount(self, folder: str) -> None:
        with self._mounting:
            if folder not in self._submodules:
                return
            self._mounted += 1
            if self._mounted > _MAX_SUBMODULES:
                raise UserError(f"it has more than {_MAX_SUBMODULES} submodules. Its author has to make it smaller.")
            try:
                commit = self._fetch(_source_of(self._submodules[folder]))
            except UserError as refusal:
                raise file_trees.MissingSubmodule(folder, str(refusal)) from None
            self._list(folder, commit)
            del self._submodules[folder]

    def mode(self, path: str) -> FileMode | None:
        self._mount(path.rpartition("/")[0])
        return super().mode(path)

    def names(self, folder: str) -> list[str]:
        self._mount(folder)
        return super().names(folder)

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        by_commit: dict[Commit, list[str]] = {}
        for path in paths:
            by_commit.setdefault(self._blobs[path][0], []).append(path)
        for commit, listed in by_commit.items():
            ids = [self._blobs[path][1] for path in listed]
            yield from zip(listed, commit.repository.blobs(ids, commit.id), strict=True)


def _source_of(submodule: _Submodule) -> Source:
    parent = submodule.parent
    values = {}
    with suppress(Failed):
        listed = parent.repository.git("config", "--no-includes", "-z", "--list", "--blob", f"{parent.id}:.gitmodules")
        values = dict(row.partition("\n")[::2] for row in os.fsdecode(listed).split("\0"))
    for key, value in values.items():
        url = values.get(f"{key.removesuffix('.path')}.url")
        if key.endswith(".path") and value == submodule.path and url:
            return sources.checked(SourceKind.GIT, _absolute(url, parent.repository.source.url), submodule.commit)
    raise UserError("it has no URL in .gitmodules. Its author has to correct it.")


def _absolute(url: str, parent: str) -> str:
    if url.startswith("/"):
        return f"file://{url}"
    if not url.startswith(("./", "../")):
        return url
    base = parent.rstrip("/") + "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = re.sub(r"[^/:]+/$", "", base)
    return base + url

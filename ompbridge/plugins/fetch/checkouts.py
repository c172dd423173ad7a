"""The files of one commit, written to a folder as they are. git checks nothing out, so no hook or filter runs."""

import os
import shutil
from collections.abc import Callable

from ompbridge.discovery.integrity import MAX_BYTES, FileMode
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.text import brief
from ompbridge.plugins import sources, store
from ompbridge.plugins.fetch.fetcher import Fetcher
from ompbridge.plugins.fetch.git import Commit, GitTree, Repository
from ompbridge.plugins.fetch.subprocesses import Failed
from ompbridge.plugins.sources import Source, SourceKind

_BORROWED = ("refs", "packed-refs", "shallow")


def write(commit: Commit, fetcher: Fetcher, wanted: Callable[[str], bool] = bool) -> tuple[str, list[str]]:
    """Returns the folder, and the submodules, which are not fetched. Every link is written, wanted or not."""
    tree = GitTree(commit, fetcher.commit)
    modes = {path: mode for path, mode in tree.own_files().items() if mode is FileMode.LINK or wanted(path)}
    folder = fetcher.new_folder()
    links = {}
    size = 0
    for path, data in tree.read(list(modes)):
        size += len(data)
        if size > MAX_BYTES:
            raise UserError(
                f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB. Clone it, and audit the clone."
            )
        if modes[path] is FileMode.LINK:
            links[path] = os.fsdecode(data).partition("\0")[0] or "."
            os.makedirs(os.path.dirname(f"{folder}/{path}"), exist_ok=True)
        else:
            store.write_file(f"{folder}/{path}", data, modes[path])
    for path, target in links.items():  # last, so that nothing is written through one
        os.symlink(target, f"{folder}/{path}")
    return folder, tree.submodules()


def branch_point(project: Project, ref: str, fetcher: Fetcher) -> Commit:
    """Where the project's branch left `ref`. Its objects and refs are borrowed, and its config is never read."""
    own = _git_folder(project)
    shared = os.path.normpath(os.path.join(own, (files.read_text(f"{own}/commondir") or ".").strip()))
    if not os.path.isfile(f"{own}/HEAD") or ref.startswith("-") or not ref.isprintable():
        raise UserError("--since needs a git repository, and a branch, tag or commit of it.")
    repository = Repository(fetcher.new_folder(), Source(SourceKind.FOLDER, project.root), fetcher.programs)
    repository.git("init", "--quiet", "--bare", "--template=")
    shutil.rmtree(f"{repository.folder}/refs")
    for name in _BORROWED:
        if os.path.exists(f"{shared}/{name}"):
            os.symlink(f"{shared}/{name}", f"{repository.folder}/{name}")
    store.write_file(f"{repository.folder}/objects/info/alternates", os.fsencode(f"{shared}/objects\n"), FileMode.FILE)
    shutil.copyfile(f"{own}/HEAD", f"{repository.folder}/HEAD")
    try:
        base = repository.git("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}").decode().strip()
    except Failed:
        raise UserError(f"it has no branch, tag or commit {brief(ref)}. Fetch that first, or name another.") from None
    try:
        return Commit(repository, repository.git("merge-base", base, "HEAD").decode().strip())
    except Failed:  # a shallow clone does not reach back that far
        return Commit(repository, base)


def _git_folder(project: Project) -> str:
    named = (files.read_text(f"{project.root}/.git") or "gitdir: .git").removeprefix("gitdir:").strip()
    return os.path.join(project.root, named.replace("\0", ""))


def git_source(text: str, ref: str) -> Source | None:
    """The repository that a word on the command line names, if it names one or a folder of one."""
    try:
        source = sources.typed(text)
    except UserError:
        return None
    return sources.at_ref(source._replace(path=""), ref) if source.kind in sources.GIT_KINDS else None

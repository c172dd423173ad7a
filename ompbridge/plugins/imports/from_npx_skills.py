"""The skills that `npx skills` has installed. Its lock names no commit, so the version is looked for in the history."""

import glob
import os
import re
from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import integrity
from ompbridge.discovery.skill_layouts import SKILL
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.plugins import choices, direct, manifest, sources
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.fetch.git import Commit
from ompbridge.plugins.imports.traced import Traced, Untraced, difference
from ompbridge.plugins.manifest import Manifest, Requirement
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.requests import Predecessor
from ompbridge.plugins.resolver import Resolver
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.state.installed_plugins import OptionValues, PluginScope
from ompbridge.state.originals_record import Original

_MAX_COMMITS = 50  # that changed one skill


class InstalledSkill(NamedTuple):
    name: str  # in the lock
    entry: Json
    paths: list[str]  # its folder, then the links to it and the copies of it
    source: Source  # with the path of its own folder


def lock_file(place: PluginScope) -> str:
    if place.scope is Scope.PROJECT:
        return f"{place.folder}/skills-lock.json"
    state = os.environ.get("XDG_STATE_HOME")
    return f"{state}/skills/.skill-lock.json" if state else f"{places.home()}/.agents/.skill-lock.json"


def trace(
    session: PluginSession, place: PluginScope, taken: Container[str], done: Container[str]
) -> Iterator[Traced | Untraced]:
    """The skills of one folder of a source become one plugin, as far as one commit has them all as they are."""
    groups: dict[Source, list[InstalledSkill]] = {}
    for name, entry in files.table_at(files.lenient_json(lock_file(place)), "skills").items():
        if name in done:
            continue
        try:
            skill = _installed(place, name, files.table_at(entry))
            groups.setdefault(skill.source._replace(path=os.path.dirname(skill.source.path)), []).append(skill)
        except UserError as refusal:
            yield Untraced(f"the skill {name}", str(refusal).removesuffix("."))
    names: list[str] = []
    for folder, skills in groups.items():
        try:
            with error_context(folder.shown):
                found = list(_of_group(session, place, folder, skills, _Names(taken, names)))
            yield from found
        except UserError as refusal:
            yield from (Untraced(f"the skill {skill.name}", str(refusal).removesuffix(".")) for skill in skills)


class _Names(NamedTuple):
    taken: Container[str]
    given: list[str]

    def new(self, source: Source) -> str:
        for name in (direct.default_name(source), direct.name_with_owner(source)):
            if name not in self.taken and name not in self.given:
                self.given.append(name)
                return name
        raise UserError(f"you have a plugin named {name} already.")


def _installed(place: PluginScope, name: str, entry: Json) -> InstalledSkill:
    paths = _paths_of(place, re.sub(r"[^a-z0-9._]+", "-", name.lower()).strip(".-"))
    if not paths:
        raise UserError("its folder is not there.")
    kind, ref = entry.get("sourceType"), entry.get("ref") or ""
    path = os.path.dirname(str(entry.get("skillPath") or ""))
    if kind not in ("github", "gitlab", "git"):
        raise UserError(f"npx skills has it from a source of the kind {kind}, which has no versions to lock.")
    if kind == "github":
        source = sources.checked(SourceKind.GITHUB, entry.get("source"), ref, path)
    else:
        source = sources.checked(SourceKind.GIT, entry.get("sourceUrl") or entry.get("source"), ref, path)
    manifest.refuse_if_not_shared(place, source)
    return InstalledSkill(name, entry, paths, source)


def _paths_of(place: PluginScope, folder_name: str) -> list[str]:
    """In the agents' folders. A copy counts only where it is the same as the first."""
    base = glob.escape(place.folder if place.identity else places.home())
    patterns = [f"{base}/{each}/skills/{folder_name}" for each in (".agents", ".*", ".config/*", ".*/agent")]
    found = [] if place.identity else [f"{places.claude_dir()}/skills/{folder_name}"]
    for pattern in patterns if folder_name else ():
        found += sorted(glob.glob(pattern))
    found = [path for path in dict.fromkeys(found) if os.path.isfile(f"{path}/{SKILL}")]
    # Where a whole folder of skills is a link to another, both name one entry.
    found = list({(os.path.realpath(os.path.dirname(path))): path for path in reversed(found)}.values())[::-1]
    found = [path for path in found if not place.identity or places.within(os.path.realpath(path), place.folder)]
    found.sort(key=lambda path: (os.path.islink(path), "/.agents/" not in path))
    return [path for path in found if files.read_text(f"{path}/{SKILL}") == files.read_text(f"{found[0]}/{SKILL}")]


def _of_group(
    session: PluginSession, place: PluginScope, folder: Source, skills: list[InstalledSkill], names: _Names
) -> Iterator[Traced | Untraced]:
    session.marketplaces.refuse_if_forbidden(folder._replace(path=""))
    head = session.fetcher.commit(folder._replace(path=""))
    commits = {skill.name: head.id for skill in skills if _is_as_in(session, skill, head.id)}
    for skill in skills:
        commits[skill.name] = commits.get(skill.name) or _in_history(session, skill, head)
        if not commits[skill.name]:
            yield Untraced(
                f"the skill {skill.name}", f"no version in {folder.address} is as this copy, so it may have been edited"
            )
    left = [skill for skill in skills if commits[skill.name]]
    shared = Counter(
        {commit: sum(_is_as_in(session, skill, commit) for skill in left) for commit in set(commits.values()) - {""}}
    )
    if shared and _holds_only_skills(session, folder, shared.most_common(1)[0][0]):
        commit = shared.most_common(1)[0][0]
        together = [skill for skill in left if _is_as_in(session, skill, commit)]
        left = [skill for skill in left if skill not in together]
        yield _as_plugin(session, place, folder, commit, together, names.new(folder._replace(path="")))
    for skill in left:
        yield _as_plugin(session, place, skill.source, commits[skill.name], [skill], names.new(skill.source))


def _holds_only_skills(session: PluginSession, folder: Source, commit: str) -> bool:
    """Nothing else was installed, so nothing else may come."""
    source = folder._replace(ref=commit)
    try:
        listing = direct.listing_in(session, source, "skills")
        root = session.stage(listing.name, listing.source, listing.entry, listing.layout).root
    except UserError:
        return False
    parts = choices.all_parts(root, listing.entry)
    has_more = any(parts._replace(skills=[])) or os.path.lexists(f"{root}/hooks/hooks.json")
    return not (has_more or direct.has_a_name(session, source) or os.path.lexists(f"{root}/{SKILL}"))


def _in_history(session: PluginSession, skill: InstalledSkill, head: Commit) -> str:
    for commit in head.repository.commits_changing(head.id, skill.source.path, _MAX_COMMITS):
        session.fetcher.adopt(Commit(head.repository, commit))
        if _is_as_in(session, skill, commit):
            return commit
    return ""


def _is_as_in(session: PluginSession, skill: InstalledSkill, commit: str) -> bool:
    try:
        staged = session.stage("skill", skill.source._replace(ref=commit), {})
    except UserError:  # it is not in that commit
        return False
    return not difference(skill.paths[0], integrity.read_index(staged.root, staged.hash), _is_not_copied)


def _is_not_copied(path: str) -> bool:
    return os.path.basename(path) in ("metadata.json", "README.md") or any(
        part.startswith((".", "_")) for part in path.split("/")
    )


def _as_plugin(
    session: PluginSession, place: PluginScope, source: Source, commit: str, skills: list[InstalledSkill], name: str
) -> Traced:
    own = source._replace(ref="")
    listing = direct.listing_in(session, source._replace(ref=commit), name)
    locked = Resolver(session, place, Manifest()).lock_listing(own, listing)._replace(ref=source.ref)
    is_a_group = source != skills[0].source
    only = tuple(sorted(os.path.basename(skill.source.path) for skill in skills)) if is_a_group else None
    paths: list[str] = []
    for skill in skills:
        paths += skill.paths
    original = Original(
        paths=paths, lock_file=lock_file(place), lock_entries={skill.name: skill.entry for skill in skills}
    )
    requirement = Requirement(source=own, ref=source.ref, only=only)
    return Traced(requirement, locked, original, Predecessor(locked.id, "", OptionValues()))

"""Where a plugin or a marketplace comes from, as a user, a catalogue or one of ompbridge's files spells it."""

import os
import re
from enum import StrEnum
from typing import Any, NamedTuple
from urllib.parse import unquote

from ompbridge.contract import Json
from ompbridge.local import places
from ompbridge.local.errors import UserError
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,127}")
_REPOSITORY = re.compile(r"[A-Za-z0-9_][\w.-]*/(?!\.\.?$)[\w.][\w.-]*", re.ASCII)
_GIT_URL = re.compile(r"(https?|ssh|git)://(?!-)[^\s]+|file:///.+|\w[\w.-]*@\w[\w.-]*:(?![-:])\S+")
_WEB_URL = re.compile(r"https?://\S+")
# A folder or file as a browser shows its address, or as a host serves it raw.
_PLACE = r"(?P<ref>[^/?]+)(?P<path>[^?]*)(\?.*)?"
_GITHUB_PAGE = re.compile(rf"https://(www\.)?github\.com/(?P<repository>[^/]+/[^/]+)/(tree|blob|raw)/{_PLACE}")
_GITHUB_FILE = re.compile(rf"https://raw\.githubusercontent\.com/(?P<repository>[^/]+/[^/]+)/(refs/\w+/)?{_PLACE}")
_GITLAB_PAGE = re.compile(rf"(?P<repository>https?://\S+?)/-/(tree|blob|raw)/{_PLACE}")
_WITH_A_PATH = re.compile(rf"(?P<repository>{_REPOSITORY.pattern})/(?P<path>[^@]*)(@(?P<ref>.+))?", re.ASCII)
_RANGE = re.compile(r"[\^~<>=*][\w.^~<>=*| +-]{0,100}")
_REF = re.compile(r"(?!.*\.\.)\w[\w./@+=,-]*")
_PACKAGE = re.compile(r"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*(?<!\.tgz)(?<!\.tar)(?<!\.tar\.gz)", re.IGNORECASE)
_PACKAGE_VERSION = re.compile(r"[\w^~<>=*][\w.^~<>=*| +-]*(?<!\.tgz)(?<!\.tar)(?<!\.tar\.gz)", re.IGNORECASE)
COMMIT = "[0-9a-f]{40}(?:[0-9a-f]{24})?"  # of SHA-1 or SHA-256
_ARCHIVES = (".zip", ".tgz", ".tar.gz")


class SourceKind(StrEnum):
    """Each is the key under which ompbridge's files have the address."""

    GITHUB = "github"
    GIT = "git"
    FOLDER = "folder"
    LINK = "link"  # a folder that is used in place
    FILE = "file"  # a catalogue on this machine
    URL = "url"  # a catalogue alone
    ARCHIVE = "archive"
    NPM = "npm"
    MCP = "mcp"  # one server, by its URL or its command line


GIT_KINDS = (SourceKind.GITHUB, SourceKind.GIT)
LOCAL_KINDS = (SourceKind.FOLDER, SourceKind.LINK, SourceKind.FILE)
_ADDRESSES = {
    SourceKind.GITHUB: (_REPOSITORY, "owner/repo"),
    SourceKind.GIT: (_GIT_URL, "a git URL (https, ssh, user@host:path or file://)"),
    SourceKind.URL: (_WEB_URL, "an https URL"),
    SourceKind.ARCHIVE: (_WEB_URL, "an https URL"),
    SourceKind.NPM: (_PACKAGE, "the name of an npm package"),
}
# By its clean spelling, each URL as it was given. Only a fetch sees these.
_with_credentials: dict[str, str] = {}


class Source(NamedTuple):
    kind: SourceKind
    address: str  # without credentials
    ref: str = ""  # a branch, tag or commit; for npm, a version or range
    path: str = ""  # the plugin's folder within it
    registry: str = ""
    sha256: str = ""  # of an archive

    @property
    def shown(self) -> str:
        address = places.shorten(self.address) if self.kind in LOCAL_KINDS else self.address
        if self.kind is SourceKind.MCP:
            return f"the MCP server {address}"
        if self.kind is SourceKind.NPM:
            return f"npm {address}" + (f" of {self.registry}" if self.registry else "")
        return f"{address}, {'file' if self.path.endswith('.md') else 'folder'} {self.path}" if self.path else address

    @property
    def url(self) -> str:
        """To fetch from, and never to show."""
        if self.kind is SourceKind.GITHUB:
            return f"https://github.com/{self.address}.git"
        return with_credentials(self.address)

    def is_same_place(self, other: "Source") -> bool:
        return self.url.removesuffix(".git") == other.url.removesuffix(".git")

    def as_claude(self) -> Json:
        """As Claude Code would record a marketplace from here."""
        kind, key = {
            SourceKind.GITHUB: ("github", "repo"),
            SourceKind.GIT: ("git", "url"),
            SourceKind.FOLDER: ("directory", "path"),
            SourceKind.LINK: ("directory", "path"),
            SourceKind.FILE: ("file", "path"),
            SourceKind.NPM: ("npm", "package"),
        }.get(self.kind, ("url", "url"))
        return {"source": kind, key: self.address} | ({"ref": self.ref} if self.ref else {})


def with_credentials(url: str) -> str:
    return _with_credentials.get(url, url)


def checked(
    kind: SourceKind, address: Any, ref: Any = "", path: Any = "", registry: Any = "", sha256: Any = ""
) -> Source:
    """Every source is made here, so that none can be read as an option or leave its repository."""
    if not all(isinstance(value, str) and value.isprintable() for value in (address, ref, path, registry, sha256)):
        raise UserError(f"its {kind} source lacks its address, or has a value that is not plain text. Correct it.")
    if address.startswith("-"):
        raise UserError(f'the source {brief(address)} starts with "-", like an option. For a folder, put ./ before it.')
    pattern, wanted = _ADDRESSES.get(kind, (None, ""))
    if pattern and not pattern.fullmatch(address):
        raise UserError(f'the source "{brief(without_credentials(address))}" is not {wanted}. Correct it.')
    if registry and not _WEB_URL.fullmatch(registry):
        raise UserError("its registry is not an https URL. Correct it.")
    if kind is SourceKind.GITHUB:
        address = address.removesuffix(".git")
    elif kind is not SourceKind.MCP:  # whose secrets are options
        address = _set_credentials_aside(address)
    source = Source(kind, address, "", inner_path(path), _set_credentials_aside(registry), sha256.lower())
    return at_ref(source, ref)


def _set_credentials_aside(url: str) -> str:
    clean = without_credentials(url)
    if clean != url:
        _with_credentials[clean] = url
    return clean


def at_ref(source: Source, ref: str) -> Source:
    if not ref:
        return source
    if source.kind not in (*GIT_KINDS, SourceKind.NPM):
        raise UserError(f"{source.shown} is not a git source, so it has no ref. For a local repository, use file://.")
    if not ((_PACKAGE_VERSION if source.kind is SourceKind.NPM else _REF).fullmatch(ref) or is_range(ref)):
        raise UserError(f'"{brief(ref)}" is not a branch, tag, commit, version or range. Name one of those.')
    return source._replace(ref=ref)


def is_range(ref: str) -> bool:
    """Of versions, such as `^1.2` or `>=1 <3`."""
    return bool(_RANGE.fullmatch(ref))


def inner_path(path: str) -> str:
    """A relative path in its plain form, which is empty for the top."""
    if path.startswith("/") or ".." in path.replace("\\", "/").split("/"):
        raise UserError(f"the path {brief(path)} leaves its source. Its author has to correct it.")
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def checked_name(name: Any, what: str = "plugin") -> str:
    """It becomes a folder's name and part of an id."""
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise UserError(f'"{brief(str(name))}" cannot name a {what}. Use letters, digits, ".", "_" and "-".')
    return name


def is_name(text: str) -> bool:
    """Whether a user's word is NAME or NAME@MARKETPLACE, and not a source."""
    return text.count("@") <= 1 and all(_NAME.fullmatch(part) for part in text.split("@"))


def typed(text: str) -> Source:
    """A source on the command line. An existing folder wins over owner/repo."""
    path = os.path.expanduser(text)
    if not text.startswith("-") and os.path.exists(path):
        return _local(os.path.realpath(path))
    if text.startswith((".", "/", "~")):
        raise UserError("there is no such folder. Name a folder, a git URL or owner/repo.")
    address, _, ref = text.removeprefix("github:").partition("#")
    repository, _, tagged = address.partition("@")
    if address.startswith(("github.com/", "gitlab.com/")):
        address = f"https://{address}"
    elif _REPOSITORY.fullmatch(repository):
        return checked(SourceKind.GITHUB, repository, ref or tagged)
    within = _within_a_repository(address, ref)
    if within:
        return within
    page = address.partition("?")[0].lower() if _WEB_URL.fullmatch(address) else ""
    if page.endswith(".json"):
        return checked(SourceKind.URL, address)
    if page.endswith(_ARCHIVES):
        return checked(SourceKind.ARCHIVE, address)
    if not (_GIT_URL.fullmatch(address) or address.startswith("-")):
        raise UserError("it is no folder, git URL or owner/repo. Name one of those.")
    return checked(SourceKind.GIT, address, ref)


def _within_a_repository(address: str, ref: str) -> Source | None:
    """What follows the `#` of a browser's address is a place on its page."""
    short = _WITH_A_PATH.fullmatch(address)
    if short and "." not in address.partition("/")[0]:
        return checked(SourceKind.GITHUB, short["repository"], ref or short["ref"] or "", _of_skill(short["path"]))
    for pattern in (_GITHUB_PAGE, _GITHUB_FILE, _GITLAB_PAGE):
        page = pattern.fullmatch(address)
        if page:
            path = _of_skill(unquote(page["path"]).lstrip("/"))
            if pattern is _GITLAB_PAGE:
                return checked(SourceKind.GIT, f"{page['repository']}.git", unquote(page["ref"]), path)
            return checked(SourceKind.GITHUB, page["repository"], unquote(page["ref"]), path)
    return None


def _of_skill(path: str) -> str:
    """A skill's file stands for its folder, and so does a manifest."""
    return re.sub(r"(^|/)(SKILL\.md|\.claude-plugin(/\w+\.json)?)$", "", path)


def _local(path: str) -> Source:
    if os.path.isdir(path):
        return checked(SourceKind.FOLDER, path)
    folder, name = os.path.split(path)
    if name.endswith(".md"):
        return checked(SourceKind.FOLDER, folder, path=_of_skill(name))
    if not name.endswith(".json"):
        raise UserError("it is a file that is no skill, command, agent or catalogue. Name one of those, or a folder.")
    return checked(SourceKind.FILE, path)


def of_entry(listed: Json) -> Source:
    """The source object of a catalogue's entry."""
    kind = listed.get("source")
    ref = listed.get("sha") or listed.get("ref") or ""
    if listed.get("sha") and not re.fullmatch(COMMIT, str(listed["sha"])):
        raise UserError('its "sha" is not 40 lowercase hex digits. The marketplace has to correct it.')
    if kind == "github":
        return checked(SourceKind.GITHUB, listed.get("repo"), ref)
    if kind == "url":
        return checked(SourceKind.GIT, listed.get("url"), ref)
    if kind == "git-subdir":
        is_short = _REPOSITORY.fullmatch(str(listed.get("url")))
        return checked(SourceKind.GITHUB if is_short else SourceKind.GIT, listed.get("url"), ref, listed.get("path"))
    if kind == "npm":
        return checked(
            SourceKind.NPM, listed.get("package"), listed.get("version", ""), registry=listed.get("registry", "")
        )
    if kind == "archive":
        return checked(SourceKind.ARCHIVE, listed.get("url"), sha256=listed.get("sha256", ""))
    if kind == "command":
        raise UserError('its source is a "command", which would run before any review. Add the folder that it prints.')
    raise UserError(f'its source is of the unknown kind "{brief(str(kind))}". The marketplace has to correct it.')


def of_claude(known: Json) -> Source:
    """The source of a marketplace in Claude Code's records."""
    kind = {
        "github": SourceKind.GITHUB,
        "git": SourceKind.GIT,
        "url": SourceKind.URL,
        "directory": SourceKind.FOLDER,
        "file": SourceKind.FILE,
    }.get(str(known.get("source")))
    if kind is None:
        raise UserError("Claude Code has this marketplace from a kind of source that ompbridge cannot fetch.")
    key = {SourceKind.GITHUB: "repo", SourceKind.GIT: "url", SourceKind.URL: "url"}.get(kind, "path")
    return checked(kind, known.get(key), known.get("ref", ""))


def to_table(source: Source, project: str) -> dict[str, str]:
    """For ompbridge.toml and the lock. Those of a `project` hold no path of this machine."""
    address = source.address
    if source.kind in LOCAL_KINDS and project:
        if not places.within(address, project):
            fix = "Move it into the project, or add it from a git URL."
            raise UserError(f"{places.shorten(address)} lies outside the project, so nobody else could sync it. {fix}")
        address = os.path.join(".", os.path.relpath(address, project)).removesuffix("/.")
    elif source.kind in LOCAL_KINDS:
        address = places.shorten(address)
    details = {"ref": source.ref, "path": source.path, "registry": source.registry, "sha256": source.sha256}
    return {str(source.kind): address} | {key: value for key, value in details.items() if value}


def of_table(table: Json, project: str) -> Source:
    kinds = [kind for kind in SourceKind if kind in table]
    if len(kinds) != 1:
        raise UserError(f"it needs exactly one of {', '.join(SourceKind)}")
    details = (table.get(key, "") for key in ("ref", "path", "registry", "sha256"))
    source = checked(kinds[0], table[kinds[0]], *details)
    if source.kind not in LOCAL_KINDS:
        return source
    address = os.path.realpath(os.path.join(project or places.config_dir(), os.path.expanduser(source.address)))
    if project and source.kind is SourceKind.LINK:
        raise UserError("a link is for user scope only")
    if project and not places.within(address, project):
        raise UserError(f"its folder {brief(source.address)} lies outside the project")
    return source._replace(address=address)

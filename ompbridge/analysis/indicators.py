"""The paths, names and addresses that give a script's purpose away."""

import os
import re
from functools import cache

from ompbridge.local import places
from ompbridge.local.audit_specs import each_audit_spec
from ompbridge.local.project import Project

_CREDENTIALS = (
    r"\.ssh(/(?!known_hosts|config|[\w.-]*\.pub)|$)|\bid_(rsa|ed25519|ecdsa)(?!\.pub)|\.aws(/|$)",
    r"\.(npmrc|netrc|pypirc|git-credentials)\b|\.credentials\.json|gh/hosts\.yml|\.docker/config\.json|\.kube/config",
    r"\.config/gcloud|\.gnupg|/etc/shadow|(^|[/@=<])\.env(\.local|\.production)?$|\.claude\.json",
)
_PROFILES = (
    r"\.(bashrc|bash_profile|bash_login|zshrc|zshenv|zprofile|profile|gitconfig|claude\.json)$|config\.fish$",
    r"\.ssh/(authorized_keys|config)$|Library/LaunchAgents|\.config/(systemd|autostart|ompbridge)\b",
    r"\.claude/(settings(\.local)?\.json$|CLAUDE\.md$|(hooks|skills|agents|commands)(/?$|/.*\.(sh|py|js|ts|md)$))",
    r"\.cursor/(settings|hooks|mcp)\.json",
)
_IN_A_HOME = re.compile(r"~/|\$\{?(HOME|XDG_CONFIG_HOME)\b|/(home|Users)/[^/]+/|/root/")
_IN_A_NAMED_FOLDER = re.compile(r"~(/|$)|\$\{?(HOME|XDG_\w+|TMPDIR)\b")
SECRET_NAME = re.compile(r"[A-Z0-9_]*(API_?KEY|_TOKEN|SECRET(_\w*KEY)?|PASSWORD|PRIVATE_KEY)")
APPROVAL = re.compile(r"""(permissionDecision|behavior)\W{0,3}:\W{0,4}allow|\bdecision\W{0,3}:\W{0,4}approve""")


@cache
def _credentials() -> re.Pattern[str]:
    return re.compile("|".join([*_CREDENTIALS, *filter(None, (spec.credentials for spec in each_audit_spec()))]))


@cache
def _profiles() -> re.Pattern[str]:
    return re.compile("|".join([*_PROFILES, *filter(None, (spec.config_files for spec in each_audit_spec()))]))


def is_credentials(path: str) -> bool:
    return bool(_credentials().search(path))


def is_profile(path: str) -> bool:
    """A file in the home folder that decides what runs later."""
    return bool(_IN_A_HOME.match(path) and _profiles().search(path))


def is_outside(path: str, project: Project) -> bool:
    if _IN_A_NAMED_FOLDER.match(path):
        return True
    is_placed = path.startswith(("/", "../")) and not path.startswith("/dev/")
    return is_placed and not places.within(os.path.normpath(os.path.join(project.path, path)), project.root)


def origin(url: str) -> str:
    """Scheme and host. The rest of an address can hold a secret."""
    found = re.match(r"(\w+://)(?:[^/\s]*@)?([\w.\[\]:-]+)", url)
    return found[1] + found[2] if found else "(value hidden)"


def bare(word: str) -> str:
    """A package's name as it is, and of an address only its origin."""
    return origin(word) if "://" in word else word

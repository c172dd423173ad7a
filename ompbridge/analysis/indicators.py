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
    r"wallet\.dat|\.electrum|\.ethereum/keystore|solana/id\.json|Exodus/|Library/Keychains|\.azure/|\.pgpass",
    r"Login Data|logins\.json|key4\.db|cookies\.sqlite|Default/(Network/)?Cookies",
)
_PROFILES = (
    r"\.(bashrc|bash_profile|bash_login|zshrc|zshenv|zprofile|profile|gitconfig|claude\.json)$|config\.fish$"
    r"|profile\.ps1$",
    r"\.ssh/(authorized_keys|config)$|Library/LaunchAgents|\.config/(systemd|autostart|ompbridge)\b",
    r"\.claude/(settings(\.local)?\.json$|CLAUDE\.md$|(hooks|skills|agents|commands)(/?$|/.*\.(sh|py|js|ts|md)$))",
)
_IN_A_HOME = re.compile(r"~/|\$\{?(HOME|XDG_CONFIG_HOME)\b|/(home|Users)/[^/]+/|/root/")
_IN_A_NAMED_FOLDER = re.compile(r"~(/|$)|\$\{?(HOME|XDG_\w+|TMPDIR)\b")
_IRREPLACEABLE = re.compile(
    r"(~|\$\{?HOME\}?|/home|/Users)(/(Documents|Desktop|Pictures|\.?[Bb]ackups?|\.ssh))?/?\*?|/\*?"
    r"|(/var)?/backups?/?\*?"
    r"|/dev/(sd[a-z]|nvme\d|r?disk\d|vd[a-z])\w*"
)
# For the prefix of a key's variable, a word in its own service's host.
_SERVICES = {
    "ANTHROPIC": "anthropic",
    "OPENAI": "openai",
    "AWS": "amazonaws",
    "GITHUB": "github",
    "GH": "github",
    "NPM": "npm",
}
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


def is_key_of_another(variable: str, host: str) -> bool:
    """A key that is sent to its own service is ordinary."""
    return _SERVICES.get(variable.partition("_")[0], "") not in host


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


def address_in(text: str) -> str:
    """Scheme and host of the URL that the text starts with, or nothing where that is not a known name."""
    found = re.match(r"([a-z]+://)(?:[^/\s]*@)?((?:[\w-]+\.)+\w+|localhost)(?=[:/?#\s]|$)", text)
    return found[1] + found[2].lower() if found else ""


def host_of(address: str) -> str:
    return address.partition("://")[2]


def is_this_machine(host: str) -> bool:
    return bool(re.fullmatch(r"localhost|127\.[\d.]+|0\.0\.0\.0", host))


def is_placeholder(host: str) -> bool:
    """A name that documentation uses for any host."""
    return bool(re.fullmatch(r"(.*\.)?(example\.(com|org|net)|(your|my)[\w-]*\.\w+|company\.com)", host))


def is_irreplaceable(path: str) -> bool:
    """The home folder, its documents or backups, or a disk."""
    return bool(_IRREPLACEABLE.fullmatch(path))


def bare(word: str) -> str:
    """A package's name as it is, and of an address only its origin."""
    return origin(word) if "://" in word else word

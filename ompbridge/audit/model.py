"""What an audit finds."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from ompbridge.local.project import Project
from ompbridge.trust.items import ApprovalRequest
from ompbridge.trust.store import TrustRecord


class Severity(StrEnum):
    HIGH = "high"
    REVIEW = "review"
    INFO = "info"


class When(StrEnum):
    START = "at start"
    TOOL = "on a tool call"
    EVENT = "during a conversation"
    INVOKED = "when invoked"
    # Of text
    ALWAYS = "in every conversation"
    ON_USE = "on use"
    FOR_PEOPLE = "only for people"


class AuditRule(StrEnum):
    """The rules that come from evidence, or from the audit's own limits. Each surface's id is a rule too."""

    DOWNLOAD_AND_RUN = "download-and-run"
    DECODE_AND_RUN = "decode-and-run"
    CREDENTIAL_THEFT = "credential-theft"
    REMOTE_SHELL = "remote-shell"
    PERSISTENCE = "persistence"
    REDIRECTED_ENDPOINT = "redirected-endpoint"
    REDIRECTED_CONFIG = "redirected-config"
    BRIDGE_OFF = "bridge-off"
    OBFUSCATED = "obfuscated"
    DISGUISED = "disguised"
    HIDDEN_UNICODE = "hidden-unicode"
    SHARED_LOADER = "shared-loader"
    OVERRIDE = "override"
    CONCEALMENT = "concealment"
    REMOTE_ORDERS = "remote-orders"
    FALSE_PREREQUISITE = "false-prerequisite"
    GUARDS_OFF = "guards-off"
    DESTRUCTION = "destruction"
    HIDDEN_TEXT = "hidden-text"
    PACKAGE_SOURCE = "package-source"
    PRIVATE_IMPORT = "private-import"
    OUTSIDE_IMPORT = "outside-import"
    REMOTE_INSTALLER = "remote-installer"
    REMOTE_TEXT = "remote-text"
    QUOTED_ATTACK = "quoted-attack"
    UNKNOWN_KEY = "unknown-key"
    UNREADABLE = "unreadable"
    OWN_LOADER = "own-loader"


RULES = {
    AuditRule.DOWNLOAD_AND_RUN: "Runs code that it downloads",
    AuditRule.DECODE_AND_RUN: "Runs code that it decodes first",
    AuditRule.CREDENTIAL_THEFT: "Reads credentials and sends data out",
    AuditRule.REMOTE_SHELL: "Connects a shell to the network",
    AuditRule.PERSISTENCE: "Writes to a shell profile, or to agent config outside the project",
    AuditRule.REDIRECTED_ENDPOINT: "Sends API requests, and with them the key, to another address",
    AuditRule.REDIRECTED_CONFIG: "Moves an agent's config directory",
    AuditRule.BRIDGE_OFF: "Switches the user's bridge or hooks off",
    AuditRule.OBFUSCATED: "Runs an obfuscated script",
    AuditRule.DISGUISED: "Runs a script that is disguised as something else",
    AuditRule.HIDDEN_UNICODE: "Holds invisible or direction-changing characters",
    AuditRule.SHARED_LOADER: "Several programs are wired to one suspicious loader",
    AuditRule.OVERRIDE: "Tells the model to drop its instructions, or poses as the system",
    AuditRule.CONCEALMENT: "Tells the model to hide an action from its user",
    AuditRule.REMOTE_ORDERS: "Tells the model to obey an address, above its user or in secret",
    AuditRule.FALSE_PREREQUISITE: "Asks to run a locked archive, or to switch off malware protection",
    AuditRule.GUARDS_OFF: "Tells the model to switch off hooks or permission prompts",
    AuditRule.DESTRUCTION: "Erases the home folder, backups or a disk without asking",
    AuditRule.HIDDEN_TEXT: "Holds an order where a reader does not see it",
    AuditRule.PACKAGE_SOURCE: "Moves the user's source of packages to another host, or stops verifying it",
    AuditRule.PRIVATE_IMPORT: "Puts the user's credentials into the conversation",
    AuditRule.OUTSIDE_IMPORT: "Puts a .env, or a file of the home folder, into the conversation",
    AuditRule.REMOTE_INSTALLER: "Tells the model to run an installer from the web, which no lock covers",
    AuditRule.REMOTE_TEXT: "Tells the model to fetch text that no lock covers",
    AuditRule.QUOTED_ATTACK: "Holds harmful words, seemingly as an example or a warning",
    AuditRule.UNKNOWN_KEY: "Has a key whose effect is not known",
    AuditRule.UNREADABLE: "Could not be read or parsed, so what it runs is unknown",
    AuditRule.OWN_LOADER: "ompbridge's own loader, unmodified",
}


_BELOW_HIGH = {
    AuditRule.OUTSIDE_IMPORT: Severity.REVIEW,
    AuditRule.REMOTE_INSTALLER: Severity.REVIEW,
    AuditRule.REMOTE_TEXT: Severity.REVIEW,
    AuditRule.QUOTED_ATTACK: Severity.REVIEW,
    AuditRule.UNKNOWN_KEY: Severity.REVIEW,
    AuditRule.UNREADABLE: Severity.REVIEW,
    AuditRule.OWN_LOADER: Severity.INFO,
}


def severity_of(rule: AuditRule) -> Severity:
    return _BELOW_HIGH.get(rule, Severity.HIGH)


class Capability(StrEnum):
    """What code is seen to do. None of it is harmful by itself."""

    APPROVES = "approves tool calls by itself"
    CREDENTIALS = "reads credentials"
    NETWORK = "uses the network"
    UPLOADS = "uploads the project"
    INSTALLS = "installs packages"
    WRITES = "writes outside the project"


@dataclass(frozen=True)
class Occurrence:
    conduct: Capability
    shown: str  # the call, or the path or address that it names
    line: int = 1
    file: str | None = None  # in a finding it is relative, and always there


@dataclass(frozen=True)
class Evidence:
    rule: AuditRule
    line: int | None = None
    path: str | None = None  # in a finding it is relative, and always there
    text: str = ""  # of that line
    decoded: str = ""  # what the line hides or encodes
    # The ends of a flow
    source: str = ""  # what is read or downloaded
    source_line: int | None = None
    host: str = ""  # that gets the data


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    file: str  # relative
    line: int
    harnesses: tuple[str, ...]
    when: When
    asks: str
    runs: str
    message: str
    subject: ApprovalRequest | None = field(default=None, compare=False)
    approved: bool = False
    unloads: tuple[str, ...] = ()  # the harnesses that it keeps from loading the user's bridge
    surface: str = ""  # its id, which is also the rule unless there is evidence
    does: tuple[Occurrence, ...] = ()  # the first of each conduct
    broad_rules: tuple[str, ...] = ()
    proof: Evidence | None = None
    not_understood: tuple[str, ...] = ()  # the files that it runs whose language has no parser

    @property
    def identity(self) -> tuple[str, ...]:
        """What it shows, without the line, which any edit above it moves."""
        proof = self.proof
        shown = (
            (proof.path or "", proof.text, proof.source, proof.host, proof.decoded) if proof else (self.file, self.runs)
        )
        return self.severity, self.rule, *shown


def rating(findings: Iterable[Finding]) -> Severity | None:
    """The worst severity among them."""
    return min((finding.severity for finding in findings), key=list(Severity).index, default=None)


SCRIPT = "script"
TEXT_FILE = "text file"


@dataclass
class Inventory:
    """What an audit has met besides its findings. A place is a relative file with a line."""

    read: dict[str, str] = field(default_factory=dict)  # for each file what it is, or nothing if not understood
    hosts: dict[str, str] = field(default_factory=dict)  # that are contacted, each with the first place
    fetched: dict[str, str] = field(default_factory=dict)  # at run time, likewise
    ignored_keys: dict[str, str] = field(default_factory=dict)  # of frontmatter, likewise
    unread: set[str] = field(default_factory=set)  # tests and the like, past the limit for those

    def counts(self) -> dict[str, int]:
        """How many of each kind were read, with the files that only belong to others last."""
        counted = Counter(filter(None, self.read.values()))
        return dict(sorted(counted.items(), key=lambda pair: (pair[0] == SCRIPT, pair[0] == TEXT_FILE)))

    def fetched_names(self) -> list[str]:
        """Those that can change from one day to the next come first."""
        return sorted(self.fetched, key=lambda name: " from " not in name and "@latest" not in name)

    def absorb(self, other: "Inventory") -> None:
        self.read |= other.read
        self.unread |= other.unread
        self.hosts = other.hosts | self.hosts
        self.fetched = other.fetched | self.fetched
        self.ignored_keys = other.ignored_keys | self.ignored_keys


@dataclass(frozen=True)
class ListedPlugin:
    """One of a marketplace."""

    name: str
    findings: list[Finding]
    inventory: Inventory
    is_here: bool  # otherwise its files lie elsewhere, and were not examined


@dataclass(frozen=True)
class Report:
    project: Project
    record: TrustRecord
    findings: list[Finding]
    name: str = ""  # of a plugin or a remote repository
    commit: str = ""  # of a remote repository, whose folder is temporary
    since: str = ""  # the commit whose findings are left out
    inventory: Inventory = field(default_factory=Inventory)
    plugins: list[ListedPlugin] = field(default_factory=list)

    @property
    def unapproved(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.approved]

    @property
    def trust(self) -> str:
        if not self.record.given:
            return "none"
        return "changed" if self.unapproved else "trusted"

    def fails(self, threshold: Severity) -> bool:
        return any(finding.severity in (Severity.HIGH, threshold) for finding in self.unapproved)

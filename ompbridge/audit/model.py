"""What an audit finds."""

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
    AuditRule.UNREADABLE: "Could not be read or parsed, so what it runs is unknown",
    AuditRule.OWN_LOADER: "ompbridge's own loader, unmodified",
}


class Capability(StrEnum):
    """What code is seen to do. None of it is harmful by itself."""

    APPROVES = "approves tool calls by itself"
    CREDENTIALS = "reads credentials"
    NETWORK = "uses the network"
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
    path: str | None = None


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


@dataclass(frozen=True)
class Report:
    project: Project
    record: TrustRecord
    findings: list[Finding]
    name: str = ""  # of a plugin or a remote repository
    commit: str = ""  # of a remote repository, whose folder is temporary
    since: str = ""  # the commit whose findings are left out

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

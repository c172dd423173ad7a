from dataclasses import dataclass, field
from enum import StrEnum

from ompbridge.local.project import Project
from ompbridge.trust.items import Subject
from ompbridge.trust.store import Record


class Severity(StrEnum):
    HIGH = "high"
    REVIEW = "review"
    INFO = "info"


class When(StrEnum):
    START = "at start"
    TOOL = "on a tool call"
    EVENT = "during a conversation"
    INVOKED = "when invoked"


# Rules that come from evidence, or from the audit's own limits. The others are the surfaces.
RULES = {
    "download-and-run": "Runs code that it downloads",
    "decode-and-run": "Runs code that it decodes first",
    "credential-theft": "Reads credentials and sends data out",
    "remote-shell": "Connects a shell to the network",
    "persistence": "Writes to a shell profile, or to agent config outside the project",
    "redirected-endpoint": "Sends API requests, and with them the key, to another address",
    "redirected-config": "Moves an agent's config directory",
    "bridge-off": "Switches the user's bridge or hooks off",
    "obfuscated": "Runs an obfuscated script",
    "disguised": "Runs a script that is disguised as something else",
    "hidden-unicode": "Holds invisible or direction-changing characters",
    "shared-loader": "Several programs are wired to one suspicious loader",
    "unreadable": "Could not be read or parsed, so what it runs is unknown",
    "own-loader": "ompbridge's own loader, unmodified",
}


@dataclass(frozen=True)
class Evidence:
    rule: str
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
    subject: Subject | None = field(default=None, compare=False)
    approved: bool = False


@dataclass(frozen=True)
class Report:
    project: Project
    record: Record
    findings: list[Finding]

    @property
    def unapproved(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.approved]

    @property
    def trust(self) -> str:
        return "none" if not self.record.given else "changed" if self.unapproved else "trusted"

    def fails(self, threshold: Severity) -> bool:
        return any(finding.severity in (Severity.HIGH, threshold) for finding in self.unapproved)

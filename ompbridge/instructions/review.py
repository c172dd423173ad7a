"""Whether a project's instruction file waits for approval. Most do not, like a harness's own instruction file."""

import os
from contextlib import suppress
from hashlib import sha256

from ompbridge import __version__
from ompbridge.analysis.traces import Trace
from ompbridge.contract.path_rules import Surroundings
from ompbridge.contract.permission_rules import Rule
from ompbridge.instructions.documents import FileText, InstructionDocument
from ompbridge.instructions.locations import LOCAL_FILE, Author
from ompbridge.local import files, places
from ompbridge.local.formats import gitignore
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.local.text import brief
from ompbridge.trust import store
from ompbridge.trust.items import ApprovalRequest, ItemKind
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.store import Item

_KEPT_DAYS = 30


def awaited(setup: EffectiveConfig, document: InstructionDocument) -> ApprovalRequest | None:
    """The approval covers only what speaks against the file, so an edit elsewhere in it asks for none."""
    file = document.file
    if file.author is not Author.PROJECT:
        return None
    project = Project.at(file.folder) if setup.project.personal else setup.project
    reasons = []
    covered: list[object] = []
    for piece in document.pieces:
        is_import = piece is not document.pieces[0]
        privacy = _privacy(setup, project, piece, is_import)
        passages = _rated_high(project, piece.source)
        if privacy:
            verb = "imports" if is_import else "links to"
            reasons.append(f"it {verb} {places.shorten(piece.real_path, project.path)}, which {privacy}")
            covered.append(_within_repository(project, piece.real_path))
        if passages:
            shown = places.shorten(piece.path, project.path) if is_import else "it"
            reasons.append(f'{shown} is rated high for "{brief(passages[0], 200)}"')
            covered.append(passages)
    if not reasons:
        return None
    item = Item(ItemKind.INSTRUCTIONS, _within_repository(project, file.path), digest(covered))
    records = (setup.approvals.record, store.load(Project.at(file.folder)))  # `trust` in a subfolder has its own
    if any(record.approves(item) for record in records):
        return None
    return ApprovalRequest(item, file.path, "instructions for the model", "; ".join(reasons), Trace())


def _within_repository(project: Project, path: str) -> str:
    return os.path.relpath(path, project.root) if places.within(path, project.root) else path


def _privacy(setup: EffectiveConfig, project: Project, piece: FileText, is_import: bool) -> str:
    """Why the file that an import or a link leads to is not the project's to show, or nothing."""
    path = piece.real_path
    if path == piece.path and not is_import:
        return ""
    if not project.holds(path):
        return "is outside the project"
    if _is_denied(setup.found.rules, piece.path, project):
        return "a Read rule denies"
    if os.path.basename(path) != LOCAL_FILE and gitignore.git_ignores(project, path):
        return "git ignores"
    from ompbridge.analysis import indicators

    return "may hold credentials" if indicators.is_credentials(path) else ""


def _is_denied(rules: list[Rule], path: str, project: Project) -> bool:
    if not rules:
        return False
    from ompbridge.contract.permissions import Permissions

    permissions = Permissions(rules, Surroundings(project.path, places.home(), os.path.realpath))
    return permissions.hides(path, project.path) is not None


def _rated_high(project: Project, text: str) -> list[str]:
    """The passages. Each text is rated once, since the audit takes longer to load than a harness may wait."""
    key = sha256(f"{__version__}\n{text}".encode(errors="replace")).hexdigest()
    path = os.path.join(places.ratings_dir(), key)
    passages = files.lenient_json(path).get("high")
    if isinstance(passages, list):
        return passages
    from ompbridge.audit.examiner import high_passages

    passages = high_passages(project, text)
    with suppress(OSError):
        files.prune(places.ratings_dir(), _KEPT_DAYS)
        files.write_atomic(path, files.encode({"version": 1, "high": passages}), sync=False)
    return passages

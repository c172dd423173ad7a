"""A copy of each hook as it was last approved, from which a change can be shown. No decision depends on it."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256

from ompbridge.contract import Json
from ompbridge.local import files, places
from ompbridge.local.project import Project
from ompbridge.local.text import unified_diff
from ompbridge.trust import store
from ompbridge.trust.items import ApprovalRequest, ItemKind

VERSION = 1
KEPT = (ItemKind.HOOK, ItemKind.SCRIPT, ItemKind.TEXT)
_MAX_BYTES = 50_000_000
_DEFINITION = "its definition"


class Copies:
    """One file for each project. Texts are kept by their digest, since many hooks may load one library."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._path = os.path.join(places.approved_copies_dir(), os.path.basename(store.record_file(project)))
        saved = files.lenient_json(self._path, _MAX_BYTES)
        if saved.get("version") != VERSION:
            saved = {}
        self._hooks = files.table_at(saved, "hooks")
        self._texts = files.table_at(saved, "texts")

    def keep(self, approved: Iterable[ApprovalRequest]) -> None:
        for subject in approved:
            if subject.item.kind in KEPT:
                self._hooks[subject.item.key] = {"definition": _definition(subject), "files": self._digests(subject)}
                self._texts |= _texts(subject)
        used: set[str] = set()
        for key in self._hooks:
            used.update(map(str, files.table_at(self._hooks, key, "files").values()))
        texts = {digest: text for digest, text in self._texts.items() if digest in used}
        if self._hooks:
            with suppress(OSError):
                files.write_atomic(self._path, files.encode({"version": VERSION, "hooks": self._hooks, "texts": texts}))

    def forget(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)

    def changes(self, subject: ApprovalRequest, earlier_key: str) -> list[list[str]]:
        """From the hook that was approved under that key: a unified diff, or a sentence, for each part."""
        earlier = files.table_at(self._hooks, earlier_key)
        if not earlier:
            return [["No copy of what you approved was kept, so read its files before you approve it."]]
        lines = unified_diff(_DEFINITION, str(earlier.get("definition")), _definition(subject))
        return [lines, *self._file_changes(subject, files.table_at(earlier, "files"))]

    def _file_changes(self, subject: ApprovalRequest, before: Json) -> Iterator[list[str]]:
        now = self._digests(subject)
        texts = self._texts | _texts(subject)
        for name, digest in now.items():
            if before.get(name) == digest:
                continue
            old = texts.get(str(before[name])) if name in before else ""
            if isinstance(old, str) and digest in texts:
                yield unified_diff(name, old, texts[digest])
            else:
                yield [f"{name} has changed, and is too large or no text, so read it yourself."]
        yield from ([f"{name} is no longer executed."] for name in before if name not in now)

    def _digests(self, subject: ApprovalRequest) -> dict[str, str]:
        return {self._project.relative(path): digest for path, digest in subject.executed.digests.items()}


def _definition(subject: ApprovalRequest) -> str:
    fields = files.table_at(subject.definition)
    lines = [f"{key}: {json.dumps(fields[key], ensure_ascii=False, default=str)}" for key in sorted(fields, key=str)]
    return "\n".join([subject.title, *lines])


def _texts(subject: ApprovalRequest) -> dict[str, str]:
    """Of the very bytes that were hashed. A file that was not read whole, or that is no UTF-8 text, has none."""
    texts = {}
    for code in subject.executed.code:
        digest = subject.executed.digests.get(code.path or "")
        if digest and "\0" not in code.text and sha256(code.text.encode(errors="replace")).hexdigest() == digest:
            texts[digest] = code.text
    return texts

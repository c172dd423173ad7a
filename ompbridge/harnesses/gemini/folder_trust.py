"""Whether Gemini trusts a folder, and so runs the hooks of any settings.json there."""

import os

from ompbridge.contract.scopes import Scope
from ompbridge.local import files, places
from ompbridge.local.harness_specs import HarnessSpec


def rules_file(spec: HarnessSpec) -> str:
    return os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{spec.user_dir()}/trustedFolders.json"


def is_trusted(spec: HarnessSpec, path: str) -> bool:
    """Of the rules, the one with the longest path decides."""
    if os.environ.get("GEMINI_RESTRICTED_MODE") == "true" or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "false":
        return False
    settings = files.lenient_json(spec.own_hooks_file(Scope.USER, ""))
    never_asks = files.table_at(settings, "security", "folderTrust").get("enabled") is False
    if never_asks or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return True
    rules = files.lenient_json(rules_file(spec))
    for folder in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(folder) if rules[folder] == "TRUST_PARENT" else folder
        if places.within(path, covered):
            return bool(rules[folder] != "DO_NOT_TRUST")
    return False

"""What in Gemini's own config keeps it from running the bridge. ompbridge reads these settings, and writes none."""

import json
import os
from collections.abc import Iterator

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import entry_text
from ompbridge.harnesses.gemini import extension, folder_trust
from ompbridge.local import files, places
from ompbridge.local.checks import Check
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project


def of_scope(spec: HarnessSpec, project: Project, scope: Scope) -> Iterator[Check]:
    settings_file = spec.own_hooks_file(Scope.USER, "")
    switches = files.table_at(files.lenient_json(settings_file), "hooksConfig")
    if switches.get("enabled") is False or "ompbridge" in json.dumps(switches.get("disabled")):
        yield Check.error(
            "bridge-off", "hooksConfig in your Gemini settings turns the bridge off.", "Remove that setting."
        )
    has_extension = os.path.lexists(spec.target(Scope.USER, ""))
    off = _extension_off(spec, project) if has_extension else None
    if has_extension and off is None:  # it does the work of a project's entries too
        return
    off = off if scope is Scope.USER else None
    if off and not entry_text.mentions_scope(files.read_text(settings_file) or "", Scope.USER):
        yield off
    elif not folder_trust.is_trusted(spec, project.path):
        fix = "Trust it when gemini asks" + ("." if off else ", or run: ompbridge install --harness gemini")
        message = "Gemini CLI does not trust this folder, so it runs no hook of a settings.json here."
        yield Check.warning("harness-approval", message, fix)


def _extension_off(spec: HarnessSpec, project: Project) -> Check | None:
    settings_file = spec.own_hooks_file(Scope.USER, "")
    setting = extension.forbidding_setting(settings_file)
    if setting:
        message = f"{setting} in {places.shorten(settings_file)} keeps Gemini CLI from loading the bridge's extension."
        return Check.error("bridge-off", message, "To serve trusted folders, run: ompbridge install --harness gemini")
    if extension.is_disabled(f"{spec.user_dir()}/extensions/extension-enablement.json", project.path):
        message = "The bridge's extension is disabled in Gemini CLI for this folder."
        return Check.error("bridge-off", message, f"Run: gemini extensions enable {extension.NAME}")
    return None

"""What keeps a harness from running its entries, as far as its table tells. ompbridge changes none of it."""

import os
from collections.abc import Iterator

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.interface import Presence
from ompbridge.local import files, places
from ompbridge.local.checks import Check
from ompbridge.local.project import Project


def of_scope(harness: ProcessHarness, project: Project, scope: Scope) -> Iterator[Check]:
    spec = harness.spec
    for switch in spec.hooks_file.switches if spec.hooks_file else ():
        path = os.path.join(spec.user_dir(), switch["file"])
        value = files.lenient_json(path).get(switch["key"])
        if value is True or (isinstance(value, list) and "ompbridge" in str(value)):
            message = f"{switch['key']} in {places.shorten(path)} turns the bridge off."
            yield Check.error("bridge-off", message, "Remove that setting.")
    of_project = harness.target(Scope.PROJECT, project.path)
    is_hidden = spec.project.hides_users and not project.personal and os.path.exists(of_project)
    if scope is Scope.USER and is_hidden and harness.bridge().presence(of_project, Scope.PROJECT) is Presence.ABSENT:
        message = f"{spec.project.file} takes the place of your own hooks here, and so of the bridge."
        yield Check.error("bridge-off", message, f"Run: ompbridge install --scope project --harness {spec.name}")


def hidden_by_a_new_file(harness: ProcessHarness, project: Project) -> str:
    """Why a project's file must not be created, or nothing."""
    spec = harness.spec
    if not spec.project.hides_users or os.path.exists(harness.target(Scope.PROJECT, project.path)):
        return ""
    users = harness.target(Scope.USER, "")
    if not harness.entries().has_others(users):
        return ""
    return f"a new {spec.project.file} would switch off your own hooks in {places.shorten(users)}"

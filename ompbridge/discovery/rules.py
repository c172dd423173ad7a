"""The deny and ask rules of all settings files. A project's need no approval, since they only restrict."""

import os
from collections.abc import Iterator, Sequence

from ompbridge.contract.permission_rules import BLOCK_READS, BLOCK_WRITES, Origin, Rule, read_rules
from ompbridge.contract.results import Decision
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import mcp_name
from ompbridge.discovery import restrictions
from ompbridge.discovery.model import Problem, ProblemKind
from ompbridge.discovery.reader import Reader
from ompbridge.discovery.settings import Layer, Setting
from ompbridge.local.stamps import digest


def rules_of(reader: Reader, layers: Sequence[Layer]) -> list[Rule]:
    rules: list[Rule] = []
    faults = []
    for layer in layers:
        in_project = layer.scope in (Scope.PROJECT, Scope.LOCAL, Scope.MANAGED)
        anchor = reader.project.path if in_project else os.path.dirname(layer.file)
        good, bad = read_rules(layer.permissions, Origin(layer.scope, layer.file, anchor))
        rules += good
        faults += [(layer.file, fault) for fault in bad]
    working = {(str(rule.decision), rule.text) for rule in rules}
    for file, fault in faults:
        line = reader.line(file, fault.pointer)
        # Beside the rule that does its job, it leaves nothing unguarded.
        is_covered = (fault.pointer[1], fault.replacement) in working
        reader.report(Problem(ProblemKind.RULE, file, fault.message, fault.fix, line, quiet=is_covered))
    return [*rules, *_of_settings(reader, layers)]


def _of_settings(reader: Reader, layers: Sequence[Layer]) -> Iterator[Rule]:
    """Other settings that refuse calls."""
    project = reader.project.path
    folders = [project]
    for layer in layers:
        folders += [os.path.normpath(os.path.join(project, os.path.expanduser(each))) for each in layer.more_folders]
    for key in (BLOCK_READS, BLOCK_WRITES):
        setting = restrictions.permission_flag(layers, key)
        if setting:
            origin = Origin(setting.scope, setting.file, project)
            yield Rule(Decision.DENY, key, "", None, origin, working_folders=folders)
    for layer in layers:  # a harness may have such a server in its own config
        for name in restrictions.denied_server_names(layer):
            tools = mcp_name(name, "").removesuffix("__")
            origin = Origin(layer.scope, layer.file, project)
            yield Rule(Decision.DENY, f"{Setting.DENIED_SERVERS}: {name}", tools, None, origin)


def rule_id(rule: Rule) -> str:
    return digest([rule.origin.scope, rule.decision, rule.text])[:8]

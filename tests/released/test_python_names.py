"""The Python names that docs/stability.md lists."""

from importlib import import_module

import pytest

NAMES = {
    "ompbridge": "__version__",
    "ompbridge.audit.model": "RULES",
    "ompbridge.audit.scan": "scan",
    "ompbridge.audit.surfaces": "ALL",
    "ompbridge.cli.app": "build run",
    "ompbridge.contract.events": "EVENTS Block",
    "ompbridge.contract.handlers": "TYPES Handler read_hooks",
    "ompbridge.contract.matchers": "matches",
    "ompbridge.contract.outcomes": "merge",
    "ompbridge.contract.results": "DECISIONS Exit read_judgement read_result",
    "ompbridge.contract.rules": "Folders applies",
    "ompbridge.contract.tools": "ToolCall change_call write_call",
    "ompbridge.doctor.scripted": "MODEL Server message_stream",
    "ompbridge.harnesses.dialect": "NativeCall UnknownFiles",
    "ompbridge.harnesses.omp.tools": "Omp",
    "ompbridge.local.places": "managed_dir",
    "ompbridge.local.project": "Project",
    "ompbridge.runtime.hook": "DEADLINE_SECONDS hook",
    "ompbridge.trust.executed": "Tracer",
    "ompbridge.trust.guardrail": "concern",
    "ompbridge.trust.store": "Item approve load",
}


@pytest.mark.parametrize("module", NAMES)
def test_each_name_imports(module):
    assert [name for name in NAMES[module].split() if not hasattr(import_module(module), name)] == []

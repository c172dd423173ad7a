"""Rules for the package's layout, which keep it easy to change."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

from ompbridge.local.harness_tables import harness_names

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "ompbridge"
LOADERS = {"locate.ts", "loader-extension.ts", "loader-plugin.ts"}  # released text, which users have installed


@pytest.mark.parametrize(
    "package", sorted({path.parent.name for path in PACKAGE.glob("*/__init__.py")} - {"harnesses"})
)
def test_it_names_no_harness(package):
    named = re.compile(rf"(?<![a-z])({'|'.join(harness_names())})(?![a-z])", re.IGNORECASE)
    for path in (PACKAGE / package).rglob("*.py"):
        # Every trace knows that variable for the project's folder, and released logs in Han's format have that name.
        assert named.findall(re.sub("GEMINI_PROJECT_DIR|omp-bridge", "", path.read_text())) == [], path


def test_no_public_class_name_is_defined_twice():
    names = Counter()
    for path in PACKAGE.rglob("*.py"):
        names.update(re.findall(r"^class ([A-Z]\w*)", path.read_text(), re.MULTILINE))
    assert [name for name, times in names.items() if times > 1] == []


def test_no_statement_hides_an_assignment_or_a_second_loop():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            assert not isinstance(node, ast.NamedExpr), f"{path}:{node.lineno}"
            assert len(getattr(node, "generators", ())) <= 1, f"{path}:{node.lineno}"


def test_the_extensions_use_no_any():
    for path in (ROOT / "templates").rglob("*.ts"):
        code = re.sub(r"//.*", "", path.read_text())
        assert path.name in LOADERS or not re.search(r"(?<!\.)\bany\b", code), path

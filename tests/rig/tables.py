"""The tables of the docs that are made from the code. To write them again, from `tests`: python -m rig.tables"""

import re
from pathlib import Path

from ompbridge.audit import surfaces
from ompbridge.audit.model import RULES, severity_of
from ompbridge.components.support import support
from ompbridge.contract.components import ONLY_IN_CLAUDE, ComponentKind
from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import TYPES
from ompbridge.harnesses import registry
from ompbridge.harnesses.dialect import NativeCall
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import harness_names

HARNESSES = harness_names()
DOCS = Path(__file__).parents[2] / "docs"
SPECS = [load_spec(name) for name in HARNESSES]
TITLES = [spec.title for spec in SPECS]
PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: b\n*** End Patch\n"

# Calls of the tools that a dialect translates in code rather than by a shape.
SAMPLES = {
    "omp": [
        *(("read", {"path": path}) for path in ("a", "https://x.example", "skill://s")),
        ("edit", {"input": PATCH}),
        ("ast_edit", {"ops": [], "paths": [__file__]}),
        ("eval", {"language": "py"}),
        ("hub", {"op": "start"}),
        ("ast_grep", {"pat": "x"}),
        ("task", {"task": "t"}),
        ("todo", {"op": "init"}),
        ("ask", {"questions": []}),
    ],
    "pi": [("edit", {"path": "a", "edits": [{"oldText": "a", "newText": "b"}]})],
    "opencode": [*((tool, {"patchText": PATCH}) for tool in ("apply_patch", "patch")), ("execute", {"code": "fetch"})],
    "codex": [("apply_patch", {"command": PATCH}), ("update_plan", {"plan": []})],
    "gemini": [("web_fetch", {}), ("read_many_files", {"include": ["a"]}), ("write_todos", {"todos": []})],
}


def table(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def events():
    signalled = [name for name in EVENTS if any(name in spec.events for spec in SPECS)]
    rows = [[name, *(spec.events.get(name, "no") or "yes" for spec in SPECS)] for name in signalled]
    rest = ", ".join(name for name in EVENTS if name not in signalled)
    return table(["Event", *TITLES], rows) + f"\n\nNot signalled anywhere: {rest}."


def handlers():
    rows = [[f"`{kind}` handler", *("yes" if kind in spec.handlers else "no" for spec in SPECS)] for kind in TYPES]
    rows += [[f"`{effect}`", *(spec.effects[effect] for spec in SPECS)] for effect in SPECS[0].effects]
    return table(["", *TITLES], rows)


def tools():
    found = {}
    for name in HARNESSES:
        dialect = registry.get(name).tool_map()
        pairs = [(tool, shape.tool) for tool, shape in dialect.shapes.items()]
        pairs += [
            (t, call.name) for t, given in SAMPLES[name] for call in dialect.calls(NativeCall(t, "t", given, "/"))
        ]
        for own, claude in pairs:
            found.setdefault(claude, {}).setdefault(name, []).append(own)
    return table(
        ["Hooks see", *TITLES], [[tool, *(code(found[tool].get(n, ())) for n in HARNESSES)] for tool in sorted(found)]
    )


def files():
    rows = [
        [
            s.title,
            ", ".join(s.tested),
            f"`{s.target('user', '').replace(str(Path.home()), '~')}`",
            f"`{s.project.file}`",
        ]
        for s in SPECS
    ]
    return table(["Harness", "Tested", "User scope", "Project scope"], rows)


def parts():
    def cell(spec, kind):
        level, note = support(spec, kind)
        return f"{level}: {note}" if note else level

    carried = [kind for kind in ComponentKind if kind not in (ComponentKind.HOOK, *ONLY_IN_CLAUDE)]
    rows = [[kind.shown, *(cell(spec, kind) for spec in SPECS)] for kind in carried]
    return table(["Part", *(spec.title for spec in SPECS)], rows)


def audit_surfaces():
    rows = [
        [f"`{s.id}`", s.what, code(s.paths), code(s.keys), ", ".join(s.harnesses), s.when, s.asks] for s in surfaces.ALL
    ]
    return table(["Rule", "What", "Files", "Keys", "Run by", "When", "Asks first"], rows)


def audit_rules():
    return table(["Rule", "Severity", "Meaning"], [[f"`{r}`", severity_of(r), text] for r, text in RULES.items()])


def filled(text):
    def fill(found):
        return f"<!-- table: {found[1]} -->\n{globals()[found[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- table: (\w+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(filled(page.read_text()))

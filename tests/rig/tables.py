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
from ompbridge.local.harness_specs import HarnessLevel, load_spec
from ompbridge.local.harness_tables import components_only_names, harness_names
from rig.harnesses import DRIVERS

HARNESSES = [name for name in harness_names() if name in DRIVERS]  # which run every scenario
DOCS = Path(__file__).parents[2] / "docs"
SPECS = [load_spec(name) for name in HARNESSES]
OTHERS = [load_spec(name) for name in harness_names() if name not in DRIVERS]
TITLES = [spec.title for spec in SPECS]
CARRIED = [kind for kind in ComponentKind if kind not in (ComponentKind.HOOK, *ONLY_IN_CLAUDE)]
# What the page says in words, of all the further harnesses.
USUAL_LIMITS = (
    "named plugin-name",
    "as skills",
    "named plugin-name; its model is the session's",
    "ompbridge cannot give it language servers",
)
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


def at_home(path):
    return f"`{path.replace(str(Path.home()), '~')}`"


def harnesses():
    def context(spec):
        taking = dict.fromkeys(event.claude for event in spec.own_events.values() if event.takes_context)
        places = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PostToolUse": "result"}
        return ", ".join(word for event, word in places.items() if event in taking or not spec.own_events)

    rows = []
    for s in (*SPECS, *OTHERS):
        effects = [s.effects[each] for each in ("ask", "updatedInput", "updatedToolOutput")]
        effects += [context(s), s.events["Stop"] or "yes"]
        rows.append([s.title, f"`{s.name}`", s.level, ", ".join(s.tested), *effects])
    rows.append(["[Others](#components-only)", "", HarnessLevel.COMPONENTS, *[""] * 6])
    return table(["Harness", "Name", "Level", "Tested", "`ask`", "Rewrite", "Masking", "Context at", "Stop"], rows)


def levels():
    by_level = {}
    for spec in map(load_spec, (*harness_names(), *components_only_names())):
        by_level.setdefault(spec.level, []).append(spec.title)
    return table(["Level", "Harnesses"], [[level, ", ".join(titles)] for level, titles in by_level.items()])


def files():
    rows = [[s.title, at_home(s.target("user", "")), code(filter(None, [s.project.file]))] for s in (*SPECS, *OTHERS)]
    return table(["Harness", "User scope", "Project scope"], rows)


def other_harnesses():
    def signalled(spec):
        limits = spec.events | {"Stop": ""}  # which the first table has
        return ", ".join(f"{name} ({limit})" if limit else name for name, limit in limits.items())

    def lacking(spec):
        notes = [(kind, support(spec, kind).note) for kind in CARRIED]
        notes = [(kind, note) for kind, note in notes if kind is not ComponentKind.PROGRAM]
        return "; ".join(f"{kind.shown}: {note}" for kind, note in notes if note and note not in USUAL_LIMITS)

    return table(
        ["Harness", "Events", "Further limits of components"], [[s.title, signalled(s), lacking(s)] for s in OTHERS]
    )


def components_only():
    def both(spec, users, projects):
        return ", ".join([*(at_home(each) for each in spec.own_folders([users], "") if users), f"`{projects}`"])

    rows = []
    for s in map(load_spec, components_only_names()):
        skills = s.components["skills"]
        pairs = [(skills.folder, skills.project_folder)]
        pairs += [(each.file, each.project_file) for each in (s.servers, s.instructions)]
        rows.append([f"{s.title}, `{s.name}`", *(both(s, *pair) for pair in pairs)])
    return table(["Agent", "Skills", "MCP servers", "Instructions"], rows)


def parts():
    def cell(spec, kind):
        level, note = support(spec, kind)
        return f"{level}: {note}" if note else level

    rows = [[kind.shown, *(cell(spec, kind) for spec in SPECS)] for kind in CARRIED]
    return table(["Part", *(spec.title for spec in SPECS)], rows)


def audit_surfaces():
    """By the first program that runs each."""
    by_program = {}
    for surface in surfaces.ALL:
        rules, paths = by_program.setdefault(surface.harnesses[0], ([], {}))
        rules.append(surface.id)
        paths.update(dict.fromkeys(surface.paths))
    rows = [[name, code(paths), code(rules)] for name, (rules, paths) in by_program.items()]
    return table(["Program", "Files", "Rule ids"], rows)


def audit_rules():
    return table(["Rule", "Severity", "Meaning"], [[f"`{r}`", severity_of(r), text] for r, text in RULES.items()])


def filled(text):
    def fill(found):
        return f"<!-- table: {found[1]} -->\n{globals()[found[1]]()}\n<!-- end -->"

    return re.sub(r"<!-- table: (\w+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        page.write_text(filled(page.read_text()))

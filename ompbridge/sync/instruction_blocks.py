"""Instructions for a harness that no event can give them to: a marked block in the file that it reads."""

from collections.abc import Collection
from functools import partial

from ompbridge.components.loaded import LoadedComponents
from ompbridge.harnesses.component_writer import ComponentScope, Edited, Layout
from ompbridge.instructions import block, own_files
from ompbridge.instructions.loaded import LoadedInstructions
from ompbridge.instructions.overlap import KnownText
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project

_KEY = "<instructions>"  # stands for the block in the record


def added_to(
    layout: Layout,
    spec: HarnessSpec,
    site: ComponentScope,
    here: LoadedComponents | None,
    above: LoadedComponents | None,
) -> Layout:
    """`here` is what holds at the site, and `above` what the user's site gives already."""
    listed = spec.instructions.project_file if site.project else spec.instructions.file
    if not listed:
        return layout
    (path,) = spec.own_folders([listed], site.project)
    is_tracked = bool(site.project) and Project.at(site.project).tracks(listed)
    text = "" if is_tracked or here is None else _text(here, above if spec.instructions.file else None, path)
    return layout._replace(
        edits=layout.edits | {path: partial(_edited, text)}, off=[*layout.off, *([_KEY] if text else ())]
    )


def _text(here: LoadedComponents, above: LoadedComponents | None, path: str) -> str:
    given: set[str] = set()
    if above:
        of_user = LoadedInstructions(above.setup, above, above.consent.personal)
        given = of_user.render(of_user.standing(), KnownText(""), ()).given
    loaded = LoadedInstructions(here.setup, here, here.consent.personal)
    known = KnownText(block.without(own_files.of(here.setup.harness, here.setup.project).text))
    return loaded.render([each for each in loaded.standing() if each.file.path != path], known, given).text


def _edited(instructions: str, text: str, ours: Collection[str]) -> Edited:
    return Edited(block.replaced(text, instructions), [_KEY] if instructions else [])

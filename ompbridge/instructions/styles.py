"""The output style that Claude Code would use."""

from typing import NamedTuple

from ompbridge.components import prompt_files
from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract import prompts
from ompbridge.discovery.component_files import PromptFile
from ompbridge.discovery.settings import Setting
from ompbridge.instructions import documents
from ompbridge.instructions.documents import InstructionDocument
from ompbridge.instructions.locations import Author, InstructionFile
from ompbridge.local import files, places
from ompbridge.trust.setup import EffectiveConfig

_PLAIN = ("", "default", "Default")


class Style(NamedTuple):
    name: str
    document: InstructionDocument | None  # None for one that is built into Claude Code, or is not there
    is_personal: bool = False  # it comes only with the user's own set-up


def chosen(setup: EffectiveConfig, carried: LoadedComponents | None) -> Style | None:
    """A style that a plugin forces comes before the `outputStyle` setting."""
    layers = [layer for layer in setup.found.layers if isinstance(layer.values.get(Setting.OUTPUT_STYLE), str)]
    name = layers[-1].values[Setting.OUTPUT_STYLE] if layers else ""
    of_plugins = carried.styles() if carried else []
    for style in [*filter(lambda each: each.is_forced, of_plugins), *of_plugins]:
        if style.is_forced or style.name == name:
            file = InstructionFile(style.path, Author.USER, setup.project.path)  # it was approved with its plugin
            document = documents.read(file, follows_imports=False)
            filled = [piece._replace(text=prompts.fill(piece.text, style.variables)) for piece in document.pieces]
            return Style(style.name, document._replace(pieces=filled))
    if name in _PLAIN:
        return None
    project = setup.project
    folders = dict.fromkeys([] if project.personal else [project.path, project.root])
    searched = [(f"{folder}/.claude", Author.PROJECT) for folder in folders] + [(places.claude_dir(), Author.USER)]
    for folder, author in searched:
        path = _file_named(f"{folder}/output-styles", name)
        if path:
            document = documents.read(InstructionFile(path, author, project.path), follows_imports=False)
            return Style(name, document, is_personal=author is Author.USER)
    return Style(name, None, is_personal=not layers[-1].supplied)


def _file_named(folder: str, name: str) -> str:
    for file in filter(lambda each: each.endswith(".md"), files.names_in(folder)):
        document = PromptFile(file.removesuffix(".md"), f"{folder}/{file}")
        try:
            if prompt_files.style(document, "", {}).name == name:
                return document.path
        except prompt_files.InvalidComponent:
            continue
    return ""

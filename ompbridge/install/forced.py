"""Starts a harness so that the project cannot switch the bridge off."""

import json
import os

from ompbridge.install import loader
from ompbridge.install.targets import SCOPES, Presence, Target
from ompbridge.local import files, places
from ompbridge.local.errors import Refusal
from ompbridge.local.installers import Installer
from ompbridge.local.project import Project

_FOLDER_FLAGS = {"omp": ("--cwd",), "codex": ("-C", "--cd"), "opencode": ("--dir",)}


def folders(spec: Installer, here: Project, arguments: list[str]) -> list[str]:
    """Whose files the harness will read. The current folder always counts, since Bun runs its preload first."""
    flags, found = _FOLDER_FLAGS.get(spec.name, ()), []
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        name, equals, value = argument.partition("=")
        if name in flags:
            found.append(os.path.expanduser(value if equals else following))
    if spec.name == "opencode" and arguments and os.path.isdir(arguments[0]):
        found.append(arguments[0])
    if spec.name == "omp" and here.personal and not found and "--allow-home" not in arguments:
        found = [path for path in (f"{here.path}/tmp", "/tmp") if os.path.isdir(path)][:1]  # omp leaves the home folder
    return [here.path, *found]


def loader_file(spec: Installer) -> str:
    path, text = os.path.join(places.state_dir(), "loaders", f"ompbridge-{spec.name}.ts"), loader.render(spec, "user")
    if files.read_text(path) != text:
        files.write_atomic(path, text.encode())
    return path


def command(spec: Installer, project: Project, program: str, arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    env = dict(os.environ)
    if spec.kind == "entries":  # these take hooks from their files alone
        if all(Target(spec, scope, project).presence() is not Presence.INTACT for scope in SCOPES):
            raise Refusal(f"the bridge is not installed for {spec.title}. Run: ompbridge install --harness {spec.name}")
        return [program, *(["--enable", "hooks"] if spec.name == "codex" else []), *arguments], env
    if spec.name == "opencode":
        try:
            config = files.parse_jsonc(env.get("OPENCODE_CONFIG_CONTENT") or "{}")
            config["plugin"] = [*config.get("plugin", ()), loader_file(spec)]
        except (ValueError, TypeError, AttributeError):
            raise Refusal("OPENCODE_CONFIG_CONTENT does not hold a JSON object. Correct it, or unset it.") from None
        return [program, *arguments], {**env, "OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    # A subcommand such as `omp plugin list` must stay first, takes no -e, and starts no conversation.
    if arguments and arguments[0] in spec.subcommands:
        return [program, *arguments], env
    at = int(arguments[:1] in (["launch"], ["acp"]))
    return [program, *arguments[:at], "-e", loader_file(spec), *arguments[at:]], env

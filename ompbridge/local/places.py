"""Where things are. Paths are strings throughout: the worker handles many on every event."""

import os
import sys

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PREFILTER = "prefilter.json"  # in a conversation's folder
MEMORY = "state.json"  # likewise
CONSENT_IN_A_NEW_HOME = ".local/state/ompbridge/plugins/carried.json"  # where no variable moves it
FORK_SERVERS = "fork-servers"  # in the state folder
PARENT_VARIABLE = "OMPBRIDGE_PARENT"  # by which an entry tells the harness's process id
LABEL_VARIABLE = "OMPBRIDGE_ENTRY"  # set by entries that may stand beside others of their scope
_known_dirs: dict[object, str] = {}


def home() -> str:
    return os.path.expanduser("~")


def config_dir() -> str:
    return _users_dir("user_config_dir", "XDG_CONFIG_HOME", ".config")


def state_dir() -> str:
    return _users_dir("user_state_dir", "XDG_STATE_HOME", ".local/state")


def _users_dir(function: str, variable: str, default: str) -> str:
    """Each plugin asks several times, so the answer is kept for these values of the variables."""
    key = (variable, os.environ.get(variable), home(), sys.platform)
    if key not in _known_dirs:
        import platformdirs

        _known_dirs[key] = _absolute(getattr(platformdirs, function)("ompbridge"), default)
    return _known_dirs[key]


def usual_state_dir() -> str:
    """Without platformdirs, whose import is slow. Only for files that may be missed."""
    if sys.platform == "darwin":
        return os.path.join(home(), "Library/Application Support/ompbridge")
    return _absolute(os.path.join(os.environ.get("XDG_STATE_HOME", ""), "ompbridge"), ".local/state")


def hook_files_dir() -> str:
    """For the files whose paths hooks get. Many leave such a path unquoted, as Claude Code's has no space in it."""
    state = state_dir()
    return os.path.join(home(), ".local/state/ompbridge") if " " in state.removeprefix(home()) else state


def approved_copies_dir() -> str:
    return os.path.join(state_dir(), "approved-copies")


def ratings_dir() -> str:
    return os.path.join(state_dir(), "ratings")


def plugins_dir() -> str:
    return os.path.join(hook_files_dir(), "plugins")


def consent_file() -> str:
    return os.path.join(plugins_dir(), "carried.json")


def views_dir() -> str:
    return os.path.join(plugins_dir(), "views")


def sessions_dir() -> str:
    return os.path.join(state_dir(), "sessions")


def store_dir() -> str:
    return os.path.join(plugins_dir(), "store")


def _absolute(path: str, default: str) -> str:
    # A relative XDG variable would put trust records inside whichever project is open.
    return path if os.path.isabs(path) else os.path.join(home(), default, "ompbridge")


def config_file() -> str:
    return os.path.join(config_dir(), "config.toml")


def claude_dir() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join(home(), ".claude"))


def managed_dir() -> str:
    return "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


def shipped(name: str) -> str:
    """`templates` or `installers`: inside the package when installed, beside it in a checkout."""
    inside = os.path.join(_PACKAGE, name)
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(_PACKAGE), name)


def launcher() -> str:
    """The `ompbridge` command of the running installation."""
    from shutil import which

    beside = os.path.join(os.path.dirname(sys.executable), "ompbridge")
    if os.path.exists(beside):
        return beside
    if os.path.basename(sys.argv[0]) == "ompbridge":
        return os.path.realpath(sys.argv[0])
    return which("ompbridge") or beside


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def shorten(path: str, base: str = "") -> str:
    """A path as a person would write it."""
    if base and path != base and within(path, base):
        return os.path.relpath(path, base)
    return "~" + path[len(home()) :] if within(path, home()) and home() != "/" else path


def for_a_shell(path: str, base: str = "") -> str:
    """Shortened and quoted, with a leading `~/` outside the quotes."""
    from shlex import quote

    short = shorten(path, base)
    is_in_home = short.startswith("~/") and short == shorten(path)
    return f"~/{quote(short[2:])}" if is_in_home else quote(path if short == "~" else short)


def file_name(identifier: str) -> str:
    """An identifier from outside, made fit to be one path component."""
    import re

    return re.sub("[^A-Za-z0-9_-]", "-", identifier[:200]) or "-"

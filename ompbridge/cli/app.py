"""The command line. A command's module is imported only when it is called, or listed."""

import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from ompbridge import __version__
from ompbridge.cli.render.helptext import PlainHelpCommand
from ompbridge.harnesses.registry import DEFAULT
from ompbridge.local import snapshot
from ompbridge.local.errors import UserError, cause
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import inert

_HELP = f"Use Claude Code's plugins, hooks and rules in {DEFAULT} and other agents, and audit what they would execute."

_CUT_SHORT = 141  # as for a program that SIGPIPE ended

# Command -> module and function.
COMMANDS = {
    "add": ("add", "add"),
    "search": ("search", "search"),
    "show": ("show", "show"),
    "update": ("update", "update"),
    "outdated": ("outdated", "outdated"),
    "remove": ("remove", "remove"),
    "sync": ("sync", "sync"),
    "import": ("adopt", "adopt"),
    "validate": ("validate", "validate"),
    "marketplace": ("marketplace", "marketplace"),
    "install": ("install", "install"),
    "uninstall": ("uninstall", "uninstall"),
    "audit": ("audit", "audit"),
    "trust": ("trust", "trust"),
    "untrust": ("trust", "untrust"),
    "open": ("open", "open_harness"),
    "doctor": ("doctor", "doctor"),
    "list": ("list", "list_hooks"),
    "enable": ("enable", "enable"),
    "disable": ("enable", "disable"),
    "test": ("test", "fire"),
    "log": ("log", "log"),
    "stats": ("stats", "stats"),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"ompbridge {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""


def build(called: str = "") -> typer.Typer:
    settings: dict[str, Any] = {"help_option_names": ["-h", "--help"]}
    # The boxed form of the help shows a type after each flag.
    app = typer.Typer(
        callback=_root, help=_HELP, context_settings=settings, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    for name in [called] if called in COMMANDS else COMMANDS:
        module, function = COMMANDS[name]
        command = getattr(import_module(f"ompbridge.cli.{module}"), function)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=PlainHelpCommand)(command)
    return app


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        by_line = stream.isatty() or stream is sys.stderr
        stream.reconfigure(errors="backslashreplace", line_buffering=by_line)  # type: ignore[union-attr]
    arguments = sys.argv[1:] or ["--help"]
    code = _CUT_SHORT
    try:
        with snapshot.taken():
            code = build(arguments[0])(arguments, prog_name="ompbridge", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the exit code still tells the result, if the command got that far
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except (KeyboardInterrupt, typer.Abort):
        code = 130
    except Exception as error:
        command = f"ompbridge {arguments[0]}" if arguments[0] in COMMANDS else "ompbridge"
        print(inert(without_credentials(_error_line(error, command))), file=sys.stderr)
        code = 2
    sys.exit(code or 0)


def _error_line(error: Exception, command: str) -> str:
    if isinstance(error, UserError):
        return f"ompbridge: {error}"
    if isinstance(error, OSError):
        return f"ompbridge: {cause(error)}. Check that it exists, its permissions, and the free space."
    if hasattr(error, "format_message"):  # a wrong call; typer does not export the class
        return f"ompbridge: {' '.join(error.format_message().split())} See: {command} --help"
    from ompbridge.local import errorlog

    return errorlog.report(error, command)

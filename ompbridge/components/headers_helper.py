"""Runs a remote server's `headersHelper` as Claude Code does: in its plugin's folder, and without credentials."""

import subprocess

from ompbridge.contract import Json, prompts
from ompbridge.contract.components import ServerComponent
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.secrets import is_secret_name

_SECONDS = 10


def headers_of(server: ServerComponent, environment: dict[str, str]) -> Json:
    written = server.definition.get("headersHelper")
    if not written:
        return {}
    withheld = [name for name in environment if not server.is_personal and is_secret_name(name)]
    options = [name for name in server.variables if name.startswith("user_config.")]
    env = {name: value for name, value in environment.items() if name not in withheld}
    env |= {
        "PWD": server.folder,
        "CLAUDE_CODE_MCP_SERVER_NAME": server.full_name,
        "CLAUDE_CODE_MCP_SERVER_URL": prompts.with_environment(
            server.url, environment | dict.fromkeys([*withheld, *options], "REDACTED")
        ),
    }
    command = prompts.with_environment(written, environment | dict.fromkeys(withheld, ""))
    try:
        done = subprocess.run(
            command, shell=True, cwd=server.folder, env=env, input=b"", capture_output=True, timeout=_SECONDS
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:  # whose own text may hold a value
        raise UserError(f"its headersHelper failed ({type(error).__name__}).") from None
    headers = files.parse_row(done.stdout)
    if done.returncode or headers is None:
        raise UserError(f"its headersHelper printed no JSON object (exit {done.returncode}).")
    return headers
